#include "rules/registry.hpp"
#include "support/format.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

Finding make_version_mismatch_finding(const NodeContext& context, const std::string& library) {
  return {.rule_id = RuleId::driver_version_mismatch,
          .summary = format_string("{} does not match the kernel driver {}", library,
                                   context.node.driver.version.get_text()),
          .evidence = {{"the kernel module", context.node.driver.version.get_text()}},
          .symptoms = {"Failed to initialize NVML: Driver/library version mismatch"}};
}

void report_version_mismatch(const NodeContext& context, const DriverSearch& search,
                             const DriverFile& file, Finding finding) {
  finding.evidence.push_back(make_driver_evidence(file));
  context.add_alternative_libcuda_fixes(finding, file);
  if (finding.fixes.empty() || context.execution_context.is_in_container()) {
    add_node_fixes(finding, context.node, NodeFixId::match_driver_versions);
  }
  context.report_finding(std::move(finding), search);
}

void check_driver_library_versions(const NodeContext& context, const DriverSearch& search) {
  const DriverFile* libcuda = find_libcuda(context.machine, search);
  const DriverCompatibility compatibility =
      libcuda == nullptr || libcuda->is_compat()
          ? DriverCompatibility::same_version
          : compute_driver_compatibility(*libcuda, context.node, context.visibility);
  if (compatibility != DriverCompatibility::same_version &&
      compatibility != DriverCompatibility::forward_compatible) {
    Finding finding =
        make_version_mismatch_finding(context, "libcuda " + libcuda->version.get_text());
    if (compatibility == DriverCompatibility::unsupported_gpu) {
      finding.symptoms.emplace_back(
          "Error 804: forward compatibility was attempted on non supported HW");
      finding.remarks.emplace_back(
          "error 804 refers to forward compatibility, but no such package is in use");
    } else {
      finding.symptoms.emplace_back(
          "Error 803: system has unsupported display driver / cuda driver combination");
    }
    return report_version_mismatch(context, search, *libcuda, std::move(finding));
  }
  // NVML has no forward compatibility.
  const auto candidates = find_driver_candidates(context.machine, search, k_nvml);
  if (candidates.empty() || !candidates.front()->version ||
      candidates.front()->version == context.node.driver.version) {
    return;
  }
  Finding finding = make_version_mismatch_finding(
      context, "libnvidia-ml " + candidates.front()->version.get_text());
  finding.severity = Severity::warning;
  finding.remarks.emplace_back(
      "CUDA itself starts; nvidia-smi, NCCL and whatever else uses NVML do not");
  report_version_mismatch(context, search, *candidates.front(), std::move(finding));
}

Severity get_driver_severity(const NodeContext& context, const Artifact& image,
                             const Version& image_driver) {
  const Version& host_driver = context.machine.driver;
  // Docker's runtime mounts the host's driver next to the image's, and ldconfig links the higher
  // version.
  if (image.kind == Artifact::Kind::image) {
    return host_driver && image_driver > host_driver ? Severity::error : Severity::warning;
  }
  // --nv appends the host's directory to LD_LIBRARY_PATH. If that is unset, Apptainer from 1.5.0
  // puts the image's own library directories first.
  const std::string search_path = context.software.variables->get_value("LD_LIBRARY_PATH");
  for (const std::string_view directory : split_tokens(search_path, ":")) {
    if (directory == "/.singularity.d/libs") return Severity::note;
    if (trim(directory, "/") == trim(get_parent_path(image.bundled_driver), "/")) {
      return host_driver ? Severity::error : Severity::warning;
    }
  }
  return search_path.empty() ? Severity::warning : Severity::note;
}

}  // namespace

void check_driver_version_mismatch(const NodeContext& context) {
  if (!context.has_standard_driver()) return;
  for (const DriverSearch& search : context.driver_searches) {
    check_driver_library_versions(context, search);
  }
}

// If the file names have no version, the driver's error code is the only evidence.
void check_mismatch_error_code(const NodeContext& context) {
  const bool driver_reports_mismatch =
      context.cuda_call.has_result_code(cuda_error::k_mismatch) ||
      context.cuda_call.has_result_code(cuda_error::k_compat_unsupported) ||
      (context.node.probe_results.nvml.has_result_code(nvml_error::k_mismatch) &&
       context.cuda_call.has_error_code());
  if (!driver_reports_mismatch || !context.has_standard_driver()) return;
  Finding finding = make_version_mismatch_finding(context, context.node.probe_results.libcuda_path);
  context.add_driver_evidence(finding);
  add_node_fixes(finding, context.node, NodeFixId::match_driver_versions);
  context.report_finding(std::move(finding));
}

void check_bundled_driver(const NodeContext& context) {
  if (!context.software.target->artifact) return;
  const Artifact& image = *context.software.target->artifact;
  const Version image_driver = parse_driver_version(image.bundled_driver);
  const Version& host_driver = context.machine.driver;
  if (!image_driver ||
      (host_driver && image_driver.get_leading_fields(host_driver.size()) == host_driver)) {
    return;
  }
  const Severity severity = get_driver_severity(context, image, image_driver);
  const bool shadows_host_driver = severity == Severity::error;
  context.report_finding(
      {.rule_id = RuleId::driver_version_mismatch,
       .severity = severity,
       .summary =
           format_string("the image bundles driver {}, which {} the host's",
                         image_driver.get_text(), shadows_host_driver ? "shadows" : "can shadow"),
       .evidence = {{Location::from_file(image.bundled_driver),
                     "belongs to the host, and should not be in an image"}},
       .symptoms = {"system has unsupported display driver / cuda driver combination"},
       .fixes = {{.summary = "leave the driver's packages out of the image, or remove the driver "
                             "at the end of its recipe",
                  .actions = {RunCommand{
                      format_string("rm -f {0}/libcuda.so* {0}/libnvidia-*.so*",
                                    shell_quote(get_parent_path(image.bundled_driver)))}},
                  .syntax = CommandSyntax::dockerfile}},
       .deduplication_key = image.bundled_driver});
}

}  // namespace cuvet
