#include "fixes/variables.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// WSL's libraries have no version in their file names, unlike those of a Linux driver.
void check_wsl_shadowing_file(const NodeContext& context, const DriverSearch& search,
                              const DriverFile& file, Severity severity) {
  if (!file.version) return;
  Finding finding{
      .rule_id = RuleId::wsl_driver_shadowed,
      .severity = severity,
      .summary = format_string(
          "{} is from a Linux driver, and shadows the one that Windows supplies", file.name),
      .evidence = {make_driver_evidence(file)},
      .symptoms = {"cuInit: CUDA_ERROR_NO_DEVICE, while nvidia-smi works"},
      .deduplication_key = file.real_path};
  if (severity == Severity::note) {
    finding.feature = "programs that open it by that name";
  }
  context.add_alternative_libcuda_fixes(finding, file);
  add_node_fixes(
      finding, context.node,
      file.is_compat() ? NodeFixId::remove_compat_driver : NodeFixId::purge_linux_driver);
  context.report_finding(std::move(finding), search);
}

void check_wsl_search_path(const NodeContext& context, const DriverSearch& search,
                           std::string_view name, Severity severity) {
  const DriverFile* wsl_libcuda = context.find_off_path_libcuda();
  if (wsl_libcuda == nullptr || !find_driver_candidates(context.machine, search, name).empty()) {
    return;
  }
  context.report_finding(
      {.rule_id = RuleId::wsl_driver_shadowed,
       .severity = severity,
       .summary = format_string("WSL's {} is on no search path", name),
       .feature = severity == Severity::note ? "what opens it by that name, as cuDNN 8.9 does" : "",
       .evidence = {{Location::from_file(wsl_libcuda->path),
                     "is the driver that Windows supplies"}},
       .symptoms = {format_string("{}: cannot open shared object file", name)},
       .fixes = {make_prepend_directories_fix("put its directory on the library path",
                                              "LD_LIBRARY_PATH",
                                              {get_parent_path(wsl_libcuda->path)})},
       .deduplication_key = "off the path"},
      search);
}

}  // namespace

void check_wsl_driver_shadowed(const NodeContext& context) {
  if (!context.execution_context.is_wsl) return;
  for (const DriverSearch& search : context.driver_searches) {
    if (const DriverFile* file = find_libcuda(context.machine, search)) {
      check_wsl_shadowing_file(context, search, *file, Severity::error);
    }
    const auto links = find_driver_candidates(context.machine, search, k_libcuda_link);
    if (!links.empty()) check_wsl_shadowing_file(context, search, *links.front(), Severity::note);
    check_wsl_search_path(context, search, k_libcuda, Severity::error);
    check_wsl_search_path(context, search, k_libcuda_link, Severity::note);
  }
}

}  // namespace cuvet
