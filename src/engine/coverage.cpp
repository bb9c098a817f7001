#include "engine/coverage.hpp"

#include <ranges>

#include "support/format.hpp"
#include "support/unique.hpp"

namespace cuvet {
namespace {

bool is_main_framework(const Root& root) {
  return root.framework != nullptr && !root.base && root.feature.empty();
}

bool is_unpinned_framework(const Root& root) {
  return is_main_framework(root) && root.recipe_origin && root.recipe_origin->is_assumed;
}

// Returns how `relevance` applies to `software`, as a clause for the reason; empty if it does not.
std::string describe_relevance(Relevance relevance, const Software& software) {
  if (relevance == Relevance::never) return "";
  if (std::ranges::none_of(software.roots, is_main_framework)) {
    return "; it could contain GPU code";
  }
  const auto unpinned = std::ranges::find_if(software.roots, is_unpinned_framework);
  if (relevance != Relevance::without_pinned_framework || unpinned == software.roots.end()) {
    return "";
  }
  return format_string(
      "; it could select another {0}, so pin {0} or check the installed environment",
      unpinned->framework->name);
}

// The variables that the rules read when a target has no software.
bool is_evaluated_variable(const std::string& name) {
  return contains(get_framework_table().path_variables, "${" + name + "}") ||
         contains_token("CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_CACHE_MAXSIZE", name);
}

bool has_evaluated_input(const Software& software) {
  const std::optional<Recipe>& recipe = software.target->recipe;
  if (!software.roots.empty() || software.target->is_machine_only()) return true;
  if (recipe && recipe->kind == Recipe::Kind::profile) {
    return std::ranges::any_of(recipe->variables.values | std::views::keys, is_evaluated_variable);
  }
  // The package's own files are another target.
  return recipe && recipe->kind == Recipe::Kind::dependencies;
}

}  // namespace

std::vector<Unchecked> compute_coverage(const Software& software) {
  std::vector<Unchecked> coverage;
  for (const Unchecked& entry : software.unchecked) {
    const std::string consequence =
        entry.affects_verdict ? "" : describe_relevance(entry.relevance, software);
    coverage.push_back({software.format_path(entry.subject), entry.reason + consequence,
                        entry.affects_verdict || !consequence.empty()});
  }
  if (!has_evaluated_input(software) &&
      std::ranges::none_of(software.unchecked, &Unchecked::affects_verdict)) {
    coverage.insert(coverage.begin(), {software.format_path(software.target->path),
                                       "no CUDA software was found in it"});
  }
  return coverage;
}

void remove_repeated_entries(std::vector<Unchecked>& unchecked) {
  remove_duplicates(unchecked, [](const Unchecked& entry) {
    return std::tuple(entry.subject, entry.reason, entry.affects_verdict);
  });
}

bool has_uncertain_version(const Software& software) {
  return std::ranges::contains(software.unchecked, Relevance::without_pinned_framework,
                               &Unchecked::relevance) &&
         std::ranges::any_of(software.roots, is_unpinned_framework);
}

Verdict compute_verdict(const std::vector<Finding>& findings,
                        const std::vector<Unchecked>& unchecked) {
  Verdict verdict =
      std::ranges::any_of(unchecked, &Unchecked::affects_verdict) ? Verdict::unknown : Verdict::ok;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::error) return Verdict::fails;
    if (finding.severity == Severity::warning) verdict = std::max(verdict, Verdict::degraded);
  }
  return verdict;
}

}  // namespace cuvet
