#include "fixes/install.hpp"
#include "fixes/replace.hpp"
#include "rules/library_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

void add_reinstall_fix(const RootContext& context, const LoadedObject& loaded, Finding& finding) {
  if (!finding.fixes.empty()) return;
  const Fix text_only_fix{
      .summary = format_string("replace {} with the release that {} was built with",
                               context.format_path(loaded.file.path), context.root.name)};
  finding.fixes.push_back(
      make_reinstall_library_fix(context.software, context.root, loaded.get_binary().get_name())
          .value_or(text_only_fix));
}

template <typename Predicate>
const FileCandidate* find_shadowed_candidate(const LoadedObject& loaded,
                                             const Predicate& predicate) {
  const auto found = std::ranges::find_if(loaded.shadowed, [&](const FileCandidate& candidate) {
    return predicate(*candidate.binary);
  });
  return found == loaded.shadowed.end() ? nullptr : &*found;
}

void check_library_symbols(const RootContext& context) {
  for (const LinkError& link_error : find_link_errors(context.root, LinkErrorSource::library)) {
    const std::string dependent_name = link_error.object->get_binary().get_name();
    Finding finding{.rule_id = RuleId::library_conflict,
                    .evidence = {{context.locate_file(link_error.object->file.path),
                                  "needs " + link_error.missing_name}},
                    .symptoms = {link_error.format_symptom()}};
    if (link_error.provider == nullptr) {
      finding.summary = format_string(
          "{} needs a symbol that none of its libraries has: one of them is the wrong release",
          dependent_name);
    } else {
      finding.summary = format_string("the loaded {} is incompatible with {}",
                                      link_error.provider->get_binary().get_name(), dependent_name);
      finding.deduplication_key = link_error.provider->get_binary().path;
      add_wrong_library_details(context, *link_error.provider, link_error.alternative, "lacks it",
                                finding);
      add_reinstall_fix(context, *link_error.provider, finding);
    }
    if (finding.fixes.empty()) {
      finding.fixes.push_back(
          {.summary = format_string("reinstall {} along with the libraries that it was built with",
                                    context.root.name)});
    }
    context.report_finding(std::move(finding), link_error.feature);
  }
}

// cuDNN's sublibraries reject a primary sublibrary from another release, and frameworks reject a
// cuDNN older than the one they were built with. The frontend library only forwards calls.
void check_sublibraries(const RootContext& context, const Library::Sublibraries& sublibraries,
                        const ObjectUsage& frontend_usage) {
  const Library& library = *frontend_usage.library;
  const auto primary_index = context.root.process.find_by_stem(sublibraries.required.front());
  if (!primary_index) return;
  const LoadedObject& primary = context.root.process.get_objects()[*primary_index];
  const Version& primary_version = primary.get_binary().version;
  context.root.for_each_object([&](const LoadedObject& sublibrary, const ObjectUsage& usage) {
    const Version& version = sublibrary.get_binary().version;
    const bool is_frontend =
        library.find_sublibraries(sublibrary.get_binary().get_name()) != nullptr;
    if (usage.library != &library || is_frontend || !version ||
        version.major() != primary_version.major()) {
      return;
    }
    if (version.get_leading_fields(3) == primary_version.get_leading_fields(3) ||
        get_parent_path(sublibrary.get_binary().path) ==
            get_parent_path(primary.get_binary().path)) {
      return;
    }
    Finding finding{
        .rule_id = RuleId::library_conflict,
        .summary = format_string("{} {} loads sublibraries of {} {}", library.name,
                                 primary_version.get_leading_fields(3).get_text(), library.name,
                                 version.get_leading_fields(3).get_text()),
        .evidence = {{context.locate_file(primary.file.path), primary_version.get_text()}},
        .symptoms = {"CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH, or an undefined symbol in one of "
                     "its sublibraries"},
        .deduplication_key = get_parent_path(sublibrary.get_binary().path)};
    const FileCandidate* matching_primary =
        find_shadowed_candidate(primary, [&](const Binary& candidate) {
          return candidate.version.get_leading_fields(3) == version.get_leading_fields(3);
        });
    if (primary.file.directory.search_method == SearchMethod::variable &&
        matching_primary != nullptr) {
      finding.evidence = {{context.locate_file(sublibrary.file.path), version.get_text()}};
      add_wrong_library_details(context, primary, matching_primary, "of another release", finding);
    } else {
      add_wrong_library_details(
          context, sublibrary,
          find_shadowed_candidate(sublibrary,
                                  [&](const Binary& candidate) {
                                    return candidate.version.get_leading_fields(3) ==
                                           primary_version.get_leading_fields(3);
                                  }),
          "of another release", finding);
    }
    add_reinstall_fix(context, primary, finding);
    context.report_finding(std::move(finding), usage.feature);
  });

  const Version minimum_version = context.root.cudnn.get_major_minor();
  if (!primary_version || primary_version.major() != minimum_version.major() ||
      primary_version >= minimum_version) {
    return;
  }
  Finding finding{
      .rule_id = RuleId::library_conflict,
      .basis = Basis::documented,
      .summary =
          format_string("{} needs {} {} or later, but loads {}", context.root.name, library.name,
                        minimum_version.get_text(), primary_version.get_major_minor().get_text()),
      .symptoms = {format_string(
          "Loaded runtime CuDNN library: {} but source was compiled with: {}",
          primary_version.get_leading_fields(3).get_text(), minimum_version.get_text())},
      .deduplication_key = get_parent_path(primary.get_binary().path)};
  add_wrong_library_details(
      context, primary,
      find_shadowed_candidate(
          primary, [&](const Binary& candidate) { return candidate.version >= minimum_version; }),
      "too old", finding);
  add_reinstall_fix(context, primary, finding);
  context.report_finding(std::move(finding), frontend_usage.feature);
}

// The cuDNN soname does not identify the CUDA major that it was built for.
void check_library_cuda_major(const RootContext& context) {
  for (const auto& [unit, compatibility] : context.code_units) {
    if (unit->nvidia_library == nullptr || !unit->nvidia_library->requires_same_cuda ||
        !unit->runtime_version || !context.root.cuda) {
      continue;
    }
    if (unit->runtime_version.major() == context.root.cuda.major()) continue;
    Finding finding{
        .rule_id = RuleId::library_conflict,
        .severity = Severity::warning,
        .summary = format_string("{} is for CUDA {}, but loads a {} for CUDA {}", context.root.name,
                                 context.root.cuda.major(), unit->nvidia_library->name,
                                 unit->runtime_version.major()),
        .evidence = {{context.locate_file(unit->get_main_binary().path),
                      "has the runtime of CUDA " + unit->runtime_version.get_text()}},
        .symptoms = {format_string("Could not load library libcublasLt.so.{}",
                                   unit->runtime_version.major())},
        .deduplication_key = get_parent_path(unit->get_main_binary().path)};
    if (auto fix = make_reinstall_library_fix(context.software, context.root,
                                              unit->binaries.front()->get_name())) {
      finding.fixes.push_back(std::move(*fix));
    }
    context.report_finding(std::move(finding), unit->feature);
  }
}

void check_overwritten_package(const RootContext& context) {
  const Package* overwriting_package = context.root.overwritten_by;
  if (overwriting_package == nullptr || context.root.is_cpu_only ||
      overwriting_package->name == context.root.package->name) {
    return;
  }
  const std::string pinned_requirement =
      context.root.package->name + "==" + context.root.package->version_text;
  context.report_finding(
      {.rule_id = RuleId::library_conflict,
       .severity = Severity::warning,
       .summary =
           format_string("{} has overwritten the files of {}", overwriting_package->get_label(),
                         context.root.package->get_label()),
       .evidence = {{context.locate_file(context.root.path), "both packages install into it"}},
       .fixes = {{.summary = "remove both, and install only the one that you want",
                  .actions = {make_pip_uninstall(context.software, {overwriting_package->name,
                                                                    context.root.package->name}),
                              make_pip_install(context.software, {pinned_requirement})}}}},
      "");
}

}  // namespace

void check_library_conflict(const RootContext& context) {
  check_library_symbols(context);
  context.root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
    const auto* sublibraries =
        usage.library == nullptr ? nullptr
                                 : usage.library->find_sublibraries(object.get_binary().get_name());
    if (sublibraries != nullptr) check_sublibraries(context, *sublibraries, usage);
  });
  check_library_cuda_major(context);
  check_overwritten_package(context);
}

}  // namespace cuvet
