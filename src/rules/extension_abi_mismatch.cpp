#include "analysis/link_errors.hpp"
#include "fixes/install.hpp"
#include "fixes/replace.hpp"
#include "fixes/variables.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// The requirement on the base framework in the extension's metadata; null if it has no version
// range.
const Requirement* find_base_requirement(const Root& root) {
  if (root.package == nullptr) return nullptr;
  for (const Requirement& requirement : root.package->requirements) {
    if (requirement.required_by_extra.empty() &&
        find_framework_by_package(requirement.name) == root.base->framework &&
        !requirement.range.get_text().empty()) {
      return &requirement;
    }
  }
  return nullptr;
}

Finding make_abi_mismatch_finding(const RootContext& context, const std::string& reason) {
  const Root& root = context.root;
  const Root& base = *root.base;
  Finding finding{.rule_id = RuleId::extension_abi_mismatch,
                  .summary = format_string("{} {}", root.name, reason)};
  finding.evidence.push_back(
      {context.locate_file(base.path),
       base.cuda ? format_string("{} for CUDA {}", base.name, base.cuda.get_text()) : base.name});
  const Requirement* requirement = find_base_requirement(root);
  if (requirement != nullptr && !requirement->range.contains(base.version)) {
    finding.evidence.push_back({Location::from_package(root.package->get_label()),
                                "requires " + requirement->name + requirement->range.get_text()});
  }
  if (root.framework != nullptr && !root.framework->symptom.empty()) {
    finding.symptoms.push_back(root.framework->symptom);
  }

  if (root.from_conda) {
    finding.fixes.push_back(
        {.summary = "let conda select compatible builds",
         .actions = {make_conda_install(context.software,
                                        {root.package->name, base.framework->conda_package})}});
  } else if (requirement != nullptr && requirement->range.get_text().starts_with("==")) {
    // With its base pinned, the installer finds the release that was published for it.
    InstallPackages install = make_pip_install(
        context.software, {root.package->name, base.id + "==" + base.version.get_text()},
        {"--force-reinstall"});
    if (root.framework != nullptr && root.framework->requires_same_cuda && base.cuda) {
      install.index = find_cuda_index(*base.framework, base.cuda);
    }
    finding.fixes.push_back(
        {.summary = "install the release that matches " + base.name, .actions = {install}});
  } else if (root.missing_variant.empty()) {
    finding.fixes.push_back(make_rebuild_fix(context.software, root, context.requested_gpus));
    finding.fixes.back().summary = "rebuild it against " + base.name;
  }
  return finding;
}

void check_extension_symbols(const RootContext& context) {
  for (const LinkError& link_error : find_link_errors(context.root, LinkErrorSource::framework)) {
    // Mangled names that contain std::string differ between the two libstdc++ ABIs.
    const bool may_be_abi_mismatch =
        link_error.missing_name.contains("__cxx11") || link_error.missing_name.contains("Ss");
    Finding finding = make_abi_mismatch_finding(
        context, format_string("was built for another {}{}", context.root.base->framework->name,
                               may_be_abi_mismatch ? " release or C++ ABI" : " release"));
    finding.evidence.push_back(
        {context.locate_file(link_error.object->file.path),
         format_string(
             "needs {}{}", link_error.missing_name,
             link_error.other_missing_count == 0
                 ? ""
                 : " and " + format_count(link_error.other_missing_count, "more missing symbol"))});
    finding.symptoms.push_back(link_error.format_symptom());
    context.report_finding(std::move(finding), link_error.feature);
  }
}

void check_extension_cuda(const RootContext& context) {
  const Root& root = context.root;
  for (const MissingLibrary& missing : root.missing_libraries) {
    if (!is_for_another_cuda(root, missing.name)) continue;
    Finding finding =
        make_abi_mismatch_finding(context, "was built for another CUDA than " + root.base->name);
    finding.evidence.push_back({context.locate_file(missing.needed_by), "needs " + missing.name});
    finding.symptoms.push_back(missing.name +
                               ": cannot open shared object file: No such file or directory");
    context.report_finding(std::move(finding), missing.feature);
  }
  if (root.framework == nullptr || !root.framework->requires_same_cuda || !root.base->cuda) return;
  for (const auto& [unit, compatibility] : context.code_units) {
    if (!unit->runtime_version || unit->runtime_version.major() == root.base->cuda.major()) {
      continue;
    }
    Finding finding =
        make_abi_mismatch_finding(context, "was built for another CUDA than " + root.base->name);
    finding.evidence.push_back({context.locate_file(unit->get_main_binary().path),
                                "CUDA " + unit->runtime_version.get_text()});
    finding.symptoms = {
        format_string("Detected that PyTorch and {} were compiled with different CUDA versions",
                      root.framework->name)};
    context.report_finding(std::move(finding), unit->feature);
  }
}

void check_extension_variants(const RootContext& context) {
  const Root& root = context.root;
  if (root.missing_variant.empty()) return;
  Finding finding =
      make_abi_mismatch_finding(context, "has no build for CUDA " + root.missing_variant);
  finding.evidence.push_back({context.locate_file(root.path),
                              "has builds for CUDA " + format_list(root.available_variants, 20)});
  const std::string& variable = root.framework->steps.front().variable;
  for (auto available_variant = root.available_variants.rbegin();
       available_variant != root.available_variants.rend(); ++available_variant) {
    if (Version(*available_variant).major() != root.base->cuda.major()) continue;
    finding.fixes.push_back(make_set_variable_fix("use its build for CUDA " + *available_variant,
                                                  variable,
                                                  replace_all(*available_variant, ".", "")));
    break;
  }
  finding.fixes.push_back(
      {.summary = "install a later release",
       .actions = {make_pip_install(context.software, {root.id}, {"--upgrade", "--no-deps"})}});
  context.report_finding(std::move(finding), "");
}

// Class layouts can differ between releases even if every symbol resolves.
void check_base_requirement(const RootContext& context) {
  const Requirement* requirement = find_base_requirement(context.root);
  if (requirement == nullptr || !requirement->range.get_text().starts_with("==") ||
      !context.root.base->version) {
    return;
  }
  if (requirement->range.get_lower_bound().get_major_minor() ==
      context.root.base->version.get_major_minor()) {
    return;
  }
  Finding finding = make_abi_mismatch_finding(
      context, format_string("was built for {} {}", context.root.base->framework->name,
                             requirement->range.get_lower_bound().get_text()));
  finding.severity = Severity::warning;
  finding.basis = Basis::documented;
  context.report_finding(std::move(finding), "");
}

// A framework and its CUDA plugin are released together, with the same version.
void check_plugin_versions(const RootContext& context) {
  for (const Package* plugin : context.root.plugins) {
    if (!context.root.version ||
        plugin->get_version().get_leading_fields(3) == context.root.version.get_leading_fields(3)) {
      continue;
    }
    context.report_finding(
        {.rule_id = RuleId::extension_abi_mismatch,
         .severity = Severity::warning,
         .summary =
             format_string("{} is not the plugin for {}", plugin->get_label(), context.root.name),
         .evidence = {{Location::from_package(plugin->get_label()),
                       "must have the version of " + context.root.id}},
         .symptoms =
             {"is not compatible with the installed jaxlib version, so it will not be used"},
         .fixes = {{.summary = "install the plugin of the same release",
                    .actions = {make_pip_install(
                        context.software,
                        {plugin->name + "==" + context.root.version.get_text()})}}},
         .rank = plugin->name.ends_with("-plugin") ? 0 : 1},
        "");
  }
}

}  // namespace

void check_extension_abi_mismatch(const RootContext& context) {
  check_plugin_versions(context);
  if (!context.root.base) return;
  check_extension_symbols(context);
  check_extension_cuda(context);
  check_extension_variants(context);
  check_base_requirement(context);
}

}  // namespace cuvet
