#include "search/build_recommender.hpp"

#include "fixes/build_installation.hpp"
#include "search/replacements.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

bool is_build_request(const Fix& fix) {
  return fix.build_request.has_value();
}

std::string format_replacement(const SearchBaseline& baseline,
                               const BuildReplacement& replacement) {
  const Alternative& alternative = replacement.alternative;
  const std::vector<SelectedPackage> added_packages = alternative.get_added_packages();
  const Framework* framework = baseline.root->framework;
  Strings parts;
  if (!added_packages.empty()) {
    const Build& build = *added_packages.front().build;
    parts.push_back(format_string("{} {} for CUDA {}", build.get_framework_label(),
                                  build.version_text,
                                  alternative.get_cuda_version(*framework).get_text()));
  }
  const auto& image = alternative.get_recipe().image;
  if (image && image->name != baseline.base_recipe.image->name) {
    parts.push_back("the image " + image->name);
  }
  if (std::ranges::any_of(added_packages, [](const SelectedPackage& selected) {
        return selected.build->is_conda() && selected.build->framework == nullptr;
      })) {
    parts.back() += ", with its libraries";
  }
  const Version& python = alternative.plan->python;
  const Version& default_python =
      baseline.python ? baseline.python : get_catalogue_metadata().python_versions.front();
  Strings other_versions;
  for (const Version& other : replacement.python_versions) {
    if (other != python) other_versions.push_back(other.get_text());
  }
  return join(parts, ", on ") +
         (python == default_python ? "" : ", with Python " + python.get_text()) +
         (other_versions.empty() ? ""
                                 : format_string(" (or {}, with another build)",
                                                 format_list(other_versions, 6, "or")));
}

// Adds the lines that replace the base image and the install commands of a recipe to `fix`.
void add_recipe_actions(const SearchBaseline& baseline, const Recipe& new_recipe,
                        const BuildSelection& selection, Fix& fix) {
  fix.syntax = get_command_syntax(new_recipe);
  if (new_recipe.image && new_recipe.image->name != baseline.base_recipe.image->name) {
    fix.actions.push_back(SetBaseImage{new_recipe.image->name});
  }
  if (!selection.selected_packages.empty()) {
    fix.actions.append_range(make_install_actions(selection, baseline.installer));
  }
}

// The search uses catalogue data only, so it misses libraries that a search path variable puts
// first.
bool may_be_shadowed(const SearchBaseline& baseline, const Alternative& alternative) {
  bool is_shadowed = false;
  baseline.root->for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
    is_shadowed = is_shadowed || (usage.library != nullptr &&
                                  object.file.directory.search_method == SearchMethod::variable);
  });
  return is_shadowed && alternative.get_cuda_version(*baseline.root->framework).major() ==
                            baseline.root->cuda.major();
}

Fix make_replacement_fix(const SearchBaseline& baseline, const BuildReplacement& replacement,
                         const Machine& machine) {
  const Software& software = *baseline.software;
  BuildSelection selection{
      replacement.alternative.get_added_packages(), replacement.alternative.plan.get(), {}, true};
  if (!selection.selected_packages.empty() &&
      selection.selected_packages.front().build->is_conda()) {
    for (const Requirement& companion : baseline.companions) {
      selection.unpinned_packages.push_back(companion.name);
    }
  }
  Fix fix{.summary = format_string(
              "{} {}, which supports {}", software.install_plan ? "switch to" : "install",
              format_replacement(baseline, replacement), format_gpu_list(machine.gpus)),
          .is_verified = baseline.unknown_extensions.empty()};
  if (software.install_plan) {
    add_recipe_actions(baseline, replacement.alternative.get_recipe(), selection, fix);
  } else {
    fix.actions = replacement.python_versions.empty() ? make_install_actions(selection, software)
                                                      : make_new_environment_actions(selection);
    fix.is_verified = fix.is_verified && !may_be_shadowed(baseline, replacement.alternative);
  }
  if (replacement.has_new_api) fix.caveats.emplace_back("the program has to be ported to it");
  for (const std::string& warning : replacement.alternative.warnings) {
    fix.caveats.push_back("but " + warning);
  }
  fix.is_verified = fix.is_verified && replacement.alternative.warnings.empty();
  if (!baseline.unknown_extensions.empty()) {
    fix.caveats.push_back("then reinstall " + format_list(baseline.unknown_extensions, 4));
  }
  return fix;
}

// The search inputs with one constraint removed.
struct RelaxedSearch {
  std::string dropped_constraint;
  FixConstraints constraints;
  Machine machine;
};

std::vector<RelaxedSearch> list_relaxed_searches(const SearchBaseline& baseline,
                                                 const Machine& machine,
                                                 const FixConstraints& constraints) {
  std::vector<RelaxedSearch> searches;
  if (constraints.keeps_python && baseline.python) {
    searches.push_back({"Python " + baseline.python.get_text(),
                        {false, constraints.keeps_driver, constraints.packages},
                        machine});
  }
  if (machine.driver) {
    searches.push_back(
        {"driver " + machine.driver.get_text(), constraints, {.gpus = machine.gpus}});
  }
  for (const Requirement& package : constraints.packages) {
    FixConstraints remaining = constraints;
    std::erase_if(remaining.packages,
                  [&](const Requirement& other) { return other.name == package.name; });
    searches.push_back({package.name + package.range.get_text(), remaining, machine});
  }
  return searches;
}

}  // namespace

std::string format_gpu_list(std::span<const Gpu> gpus) {
  Strings names;
  for (const Gpu& gpu : gpus) append_unique(names, gpu.name);
  return "the " + format_list(names);
}

const BuildRecommender::Recommendation& BuildRecommender::get_recommendation(
    const FamilyId& family, std::span<const Software> software, const Machine& machine,
    std::span<const Gpu> requested_gpus) {
  const Machine combined_machine{.gpus = {requested_gpus.begin(), requested_gpus.end()},
                                 .driver = machine.driver};
  Strings gpu_names;
  for (const Gpu& gpu : requested_gpus) append_unique(gpu_names, gpu.name);
  const auto [entry, is_new] = cache_.try_emplace({family, gpu_names, machine.driver});
  Recommendation& recommendation = entry->second;
  std::optional<SearchBaseline> baseline;
  for (const Software& item : is_new ? software : software.first(0)) {
    if (!baseline) baseline = make_search_baseline(item, family);
  }
  const auto is_catalogued_gpu = [](const Gpu& gpu) {
    return find_generation(gpu.arch) != nullptr && !is_tegra(gpu.arch);
  };
  if (!baseline || !std::ranges::all_of(requested_gpus, is_catalogued_gpu)) return recommendation;
  const Cpu cpu = baseline->root->process.get_cpu();
  if (cpu != Cpu::other && cpu != baseline->software->catalogue.get_cpu()) return recommendation;

  for (const BuildReplacement& replacement :
       find_nearest_replacements(*baseline, combined_machine, constraints_)) {
    recommendation.fixes.push_back(make_replacement_fix(*baseline, replacement, combined_machine));
    recommendation.is_degraded = !replacement.alternative.warnings.empty();
  }
  if (!recommendation.fixes.empty()) return recommendation;
  Strings constraint_labels;
  for (const RelaxedSearch& relaxed :
       list_relaxed_searches(*baseline, combined_machine, constraints_)) {
    constraint_labels.push_back(relaxed.dropped_constraint);
    const std::vector<BuildReplacement> replacements =
        find_nearest_replacements(*baseline, relaxed.machine, relaxed.constraints);
    if (replacements.empty()) continue;
    const bool is_driver = !relaxed.machine.driver && machine.driver;
    if (is_driver && !constraints_.keeps_driver) {
      Fix& fix = recommendation.fixes.emplace_back(
          make_replacement_fix(*baseline, replacements.front(), combined_machine));
      (fix.caveats.empty() ? fix.summary : fix.caveats.back()) +=
          format_string(", once the driver is {} or later",
                        replacements.front().alternative.minimum_driver.to_string());
      fix.is_verified = false;
      return recommendation;
    }
    recommendation.remarks.push_back(
        format_string("without the constraint {}: {}", relaxed.dropped_constraint,
                      format_replacement(*baseline, replacements.front())));
  }
  recommendation.remarks.insert(
      recommendation.remarks.begin(),
      format_string("no known build supports {}{}{}", format_gpu_list(requested_gpus),
                    constraint_labels.empty() ? "" : " with " + format_list(constraint_labels),
                    baseline->base_recipe.package_requests.empty()
                        ? ""
                        : ", together with the other packages"));
  return recommendation;
}

void BuildRecommender::recommend_builds(Finding& finding, std::span<const Software> software,
                                        const Machine& machine,
                                        std::span<const Gpu> requested_gpus) {
  for (auto placeholder = finding.fixes.begin();
       (placeholder = std::ranges::find_if(finding.fixes, is_build_request)) !=
       finding.fixes.end();) {
    const FamilyId family = *std::exchange(placeholder->build_request, std::nullopt);
    static const Recommendation k_no_recommendation;
    const Recommendation* recommendation = &k_no_recommendation;
    // Searching is the slowest step, and fixes for notes are rarely used.
    for (const std::span<const Gpu> gpus : {requested_gpus, std::span<const Gpu>(machine.gpus)}) {
      if (finding.severity != Severity::note && !gpus.empty() && recommendation->fixes.empty()) {
        recommendation = &get_recommendation(family, software, machine, gpus);
      }
    }
    for (const std::string& remark : recommendation->remarks) {
      append_unique(finding.remarks, remark);
    }
    // For a warning, a build that is itself degraded is no improvement.
    const bool is_no_better = recommendation->is_degraded && finding.severity != Severity::error;
    if (is_no_better) recommendation = &k_no_recommendation;
    const bool keeps_request = !placeholder->actions.empty() ||
                               (recommendation->fixes.empty() && !placeholder->summary.empty());
    placeholder = keeps_request ? placeholder + 1 : finding.fixes.erase(placeholder);
    for (const Fix& fix : recommendation->fixes) {
      if (!std::ranges::contains(finding.fixes, fix.actions, &Fix::actions)) {
        placeholder = finding.fixes.insert(placeholder, fix) + 1;
      }
    }
  }
  remove_constrained_fixes(finding);
}

void BuildRecommender::remove_constrained_fixes(Finding& finding) const {
  std::erase_if(finding.fixes, [&](const Fix& fix) {
    const auto* install = fix.actions.find<InstallPackages>();
    const auto is_installed = [&](const Requirement& constraint) {
      // The search has already applied the constraints on frameworks, and to the fixes that it
      // verified.
      if (install == nullptr || fix.is_verified ||
          find_framework_by_package(constraint.name) != nullptr) {
        return false;
      }
      return std::ranges::any_of(install->requirements, [&](const std::string& requirement) {
        return parse_requirement(requirement).name.contains(constraint.name);
      });
    };
    return (constraints_.keeps_driver && fix.actions.find<SetDriver>() != nullptr) ||
           std::ranges::any_of(constraints_.packages, is_installed);
  });
  if (finding.fixes.empty() && finding.severity != Severity::note) {
    finding.fixes.push_back({.summary = "use mutually compatible builds that support this GPU"});
  }
}

}  // namespace cuvet
