#include "analysis/image_requirements.hpp"

#include "knowledge/cuda.hpp"
#include "knowledge/gpus.hpp"
#include "solver/install_plan.hpp"

namespace cuvet {
namespace {

constexpr const char* k_require_cuda_variable = "NVIDIA_REQUIRE_CUDA";

bool matches_brand(const Gpu& gpu, std::string_view brand) {
  const std::string name = to_lowercase(gpu.name);
  if (get_market_segment(gpu) == MarketSegment::unknown) return true;
  if (get_market_segment(gpu) == MarketSegment::data_centre) {
    return brand == "tesla" || brand == "nvidia";
  }
  if (name.contains("geforce")) return brand.starts_with("geforce");
  return name.contains("titan") ? brand.starts_with("titan")
                                : brand.starts_with("quadro") || brand == "nvidiartx";
}

Version get_max_cuda_version(const Version& driver) {
  Version cuda;
  for (const CudaRelease& release : get_cuda_table().releases) {
    if (driver.major() >= release.ptx_driver.major()) cuda = release.version;
  }
  return cuda;
}

bool evaluate_constraint(std::string_view constraint, const Gpu& gpu, const Version& driver) {
  const std::string subject = to_lowercase(constraint.substr(0, constraint.find_first_of("<>=!")));
  const std::string_view comparison = constraint.substr(subject.size());
  if (subject == "brand") {
    return matches_brand(gpu, to_lowercase(trim(comparison, "!="))) != comparison.starts_with('!');
  }
  return VersionRange(comparison)
      .contains(subject == "cuda"   ? get_max_cuda_version(driver)
                : subject == "arch" ? Version(gpu.arch.format_dotted())
                                    : driver);
}

// In `condition`, spaces mean OR and commas mean AND.
bool is_condition_satisfied(const std::string& condition, const Gpu& gpu, const Version& driver) {
  return std::ranges::any_of(split_tokens(condition), [&](std::string_view alternative) {
    return std::ranges::all_of(split_tokens(alternative, ","), [&](std::string_view constraint) {
      return evaluate_constraint(constraint, gpu, driver);
    });
  });
}

// The (variable, condition) pairs, derived as in the NVIDIA Container Toolkit's cuda_image.go.
std::vector<std::pair<std::string, std::string>> collect_image_conditions(
    const EnvironmentVariables& variables) {
  std::vector<std::pair<std::string, std::string>> conditions;
  for (const auto& [name, value] : variables.values) {
    if (name.starts_with("NVIDIA_REQUIRE_") && !name.starts_with("NVIDIA_REQUIRE_JETPACK") &&
        !trim(value).empty()) {
      conditions.emplace_back(name, value);
    }
  }
  const Version cuda(variables.get_value("CUDA_VERSION"));
  if (cuda && variables.get_value(k_require_cuda_variable).empty()) {
    conditions.emplace_back("CUDA_VERSION", "cuda>=" + cuda.get_major_minor().get_text());
  }
  return conditions;
}

}  // namespace

bool ImageRequirements::is_met_by(const Gpu& gpu, const Version& driver) const {
  if (conditions.empty()) {
    return get_market_segment(gpu) == MarketSegment::data_centre ||
           driver.is_at_least(get_minimum_runtime_driver(cuda).driver);
  }
  return std::ranges::all_of(conditions, [&](const std::string& condition) {
    return is_condition_satisfied(condition, gpu, driver);
  });
}

std::optional<ImageRequirements> find_image_requirements(const Software& software) {
  const Target& target = *software.target;
  const bool is_built_image = target.artifact && target.artifact->kind == Artifact::Kind::image;
  const bool is_dockerfile = target.recipe && target.recipe->kind == Recipe::Kind::dockerfile &&
                             software.install_plan->image != nullptr &&
                             software.install_plan->image->has_compat_driver;
  if ((!is_built_image && !is_dockerfile) ||
      contains_token("1 t T true TRUE True",
                     software.variables->get_value("NVIDIA_DISABLE_REQUIRE"))) {
    return std::nullopt;
  }
  if (is_dockerfile) {
    const Version& cuda = software.install_plan->image->cuda;
    return ImageRequirements{
        cuda, {}, get_cuda_release(cuda).ptx_driver, {target.recipe->image->origin}};
  }
  ImageRequirements requirements{.compat_driver =
                                     parse_driver_version(target.artifact->compat_driver)};
  for (const auto& [name, condition] : collect_image_conditions(*software.variables)) {
    if (condition.starts_with("cuda>=")) requirements.cuda = Version(condition.substr(6));
    requirements.conditions.push_back(condition);
    requirements.origins.push_back(
        {Location::from_variable(name), condition.substr(0, condition.find(' '))});
  }
  return requirements.conditions.empty() ? std::nullopt : std::optional(requirements);
}

}  // namespace cuvet
