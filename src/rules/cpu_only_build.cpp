#include "fixes/install.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

void check_cpu_only_build(const RootContext& context) {
  if (!context.root.is_cpu_only) return;
  const Root& root = context.root;
  Finding finding{.rule_id = RuleId::cpu_only_build,
                  .deduplication_key = root.family.key,
                  .rank = root.base ? 1 : 0};
  if (root.overwritten_by != nullptr) {
    finding.summary = format_string("{}, which is for the CPU only, has overwritten {}",
                                    root.overwritten_by->get_label(), root.package->get_label());
    finding.evidence = {{context.locate_file(root.path), "both packages install into it"}};
  } else {
    finding.summary = format_string("{} is built without CUDA", root.name);
    const std::string build =
        root.package == nullptr
            ? ""
            : std::string(trim(root.package->get_label() + " " + root.package->build_string)) +
                  "; ";
    if (!root.recipe_origin) {
      finding.evidence = {
          {context.locate_file(root.path), build + "no GPU code, and no CUDA library is loaded"}};
    }
  }
  if (!root.framework->cpu_symptom.empty()) finding.symptoms = {root.framework->cpu_symptom};

  if (root.base && !root.base->is_cpu_only) {
    const Version& cuda = root.base->cuda;
    InstallPackages install =
        make_pip_install(context.software, {root.id + "==" + root.version.get_text()},
                         {"--force-reinstall", "--no-deps"});
    install.index = find_cuda_index(*root.base->framework, cuda);
    finding.fixes.push_back(
        {.summary = format_string("install its build for CUDA {}", cuda.get_text()),
         .actions = {install}});
  }
  if (finding.fixes.empty()) {
    context.request_alternative_build(finding, "install a CUDA build of " + root.framework->name);
  }
  context.report_finding(std::move(finding), "");
}

}  // namespace cuvet
