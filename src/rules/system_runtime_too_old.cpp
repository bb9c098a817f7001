#include "fixes/install.hpp"
#include "rules/library_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// GLIBCXX_3.4.30 is "GLIBCXX_" and 3.4.30.
std::pair<std::string, Version> split_symbol_version(const std::string& name) {
  const size_t start = name.rfind('_') + 1;
  return {name.substr(0, start), Version(name.substr(start))};
}

std::string format_newest_symbol_version(const std::string& required_version,
                                         const Binary& library) {
  const std::string prefix = split_symbol_version(required_version).first;
  Version newest;
  for (const std::string& name : library.linkage.versions_defined) {
    if (split_symbol_version(name).first == prefix) {
      newest = std::max(newest, split_symbol_version(name).second);
    }
  }
  return newest ? "goes up to " + prefix + newest.get_text() : "lacks it";
}

Fix make_runtime_upgrade_fix(const RootContext& context, const LinkError& link_error) {
  if (link_error.missing_name.starts_with("GLIBC_")) {
    return {.summary =
                format_string("run it in a container, or on a system, with glibc {} or later; "
                              "or build it on this one",
                              split_symbol_version(link_error.missing_name).second.get_text())};
  }
  if (is_conda_environment(context.software)) {
    return {
        .summary = "update the environment's C++ runtime",
        .actions = {make_conda_install(context.software, {"libstdcxx-ng>=14", "libgcc-ng>=14"})}};
  }
  const std::string prefix = std::string(k_home_prefix) + "libstdcxx";
  return {.summary = "get a newer C++ runtime, without root",
          .actions = {CreateCondaEnvironment{.prefix = prefix, .requirements = {"libstdcxx"}},
                      SetVariable{"LD_PRELOAD", prefix + "/lib/libstdc++.so.6"}}};
}

}  // namespace

void check_system_runtime_too_old(const RootContext& context) {
  std::vector<LinkError> link_errors = find_link_errors(context.root, LinkErrorSource::system);
  std::ranges::stable_sort(link_errors, std::greater(), [](const LinkError& link_error) {
    return split_symbol_version(link_error.missing_name).second;
  });
  std::vector<std::pair<const LoadedObject*, std::string>> reported;
  for (const LinkError& link_error : link_errors) {
    if (contains(reported, std::pair(link_error.provider, link_error.feature))) continue;
    reported.emplace_back(link_error.provider, link_error.feature);
    const Binary& provider = link_error.provider->get_binary();
    Finding finding{
        .rule_id = RuleId::system_runtime_too_old,
        .summary = format_string("{} needs {}, and the loaded {} is older", context.root.name,
                                 link_error.missing_name, provider.get_name()),
        .evidence = {{context.locate_file(link_error.object->file.path),
                      "needs " + link_error.missing_name}},
        .symptoms = {link_error.format_symptom()},
        .deduplication_key =
            link_error.missing_name.starts_with("GLIBC_") ? "glibc" : provider.path};
    add_wrong_library_details(context, *link_error.provider, link_error.alternative,
                              format_newest_symbol_version(link_error.missing_name, provider),
                              finding);
    if (finding.fixes.empty()) {
      finding.fixes.push_back(make_runtime_upgrade_fix(context, link_error));
    }
    context.report_finding(std::move(finding), link_error.feature);
  }
}

}  // namespace cuvet
