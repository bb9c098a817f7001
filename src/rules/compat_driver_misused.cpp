#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

std::string format_compat_failure(const DriverFile& file, DriverCompatibility compatibility,
                                  const Version& kernel_driver) {
  if (compatibility == DriverCompatibility::unsupported_gpu) {
    return "works only on data-centre GPUs";
  }
  if (file.version < kernel_driver) {
    return "is older than the machine's driver " + kernel_driver.get_text();
  }
  return format_string("does not work with branch {} of the driver", kernel_driver.major());
}

}  // namespace

void check_compat_driver_misused(const NodeContext& context) {
  for (const DriverSearch& search : context.driver_searches) {
    const DriverFile* file = find_libcuda(context.machine, search);
    if (file == nullptr || !file->is_compat()) continue;
    const DriverCompatibility compatibility =
        compute_driver_compatibility(*file, context.node, context.visibility);
    if (compatibility == DriverCompatibility::unknown && context.node.live_test_results.empty()) {
      context.add_unchecked(
          {file->path,
           "this compatibility library does not list its supported drivers; --live tests it",
           search.feature.empty()});
    }
    if (compatibility != DriverCompatibility::mismatch &&
        compatibility != DriverCompatibility::unsupported_gpu) {
      continue;
    }
    const Version& kernel_driver = context.node.driver.version;
    Finding finding{
        .rule_id = RuleId::compat_driver_misused,
        .summary =
            format_string("the forward-compatibility libcuda {} {}", file->version.get_text(),
                          format_compat_failure(*file, compatibility, kernel_driver)),
        .evidence = {make_driver_evidence(*file), {"the kernel module", kernel_driver.get_text()}},
        .symptoms =
            {compatibility == DriverCompatibility::unsupported_gpu
                 ? "Error 804: forward compatibility was attempted on non supported HW"
                 : "Error 803: system has unsupported display driver / cuda driver combination"},
        .deduplication_key = file->real_path};
    if (compatibility == DriverCompatibility::unsupported_gpu) {
      finding.evidence.push_back({Location::from_gpu(context.visibility.visible_gpus.front()->name),
                                  "is not a GPU brand that the library supports"});
    } else if (file->forward_note && file->version > kernel_driver) {
      Strings branches;
      for (const int branch : file->forward_note->branches) {
        branches.push_back(std::to_string(branch));
      }
      finding.evidence.push_back({"its ELF note", "lists branches " + format_list(branches, 12)});
    }
    context.add_alternative_libcuda_fixes(finding, *file);
    if (file->origin == DriverFile::Origin::system_search_path || finding.fixes.empty()) {
      add_node_fixes(finding, context.node, NodeFixId::remove_compat_driver);
    }
    context.report_finding(std::move(finding), search);
  }
}

}  // namespace cuvet
