#pragma once

#include "search/build_search.hpp"

namespace cuvet {

struct SuggestRequest {
  CatalogueView catalogue;
  std::vector<Requirement> packages;
  Version python;                      // empty: any
  Machine machine;                     // all GPUs to support, and the oldest driver
  std::optional<Installer> installer;  // nullopt requests a container image
};

struct Suggestion {
  struct SuggestedPackage {
    std::string name;
    std::string version;
    std::string variant;
    Version cuda;
  };

  Verdict verdict = Verdict::ok;
  ActionList actions;
  std::string image;
  std::vector<SuggestedPackage> packages;
  Version python;
  MinimumDriver minimum_driver;
  Strings
      remarks;  // if `actions` is empty: the conflict, and the result of relaxing each constraint
  std::vector<Unchecked> unchecked;
  SuggestRequest request;
  std::string catalogue_date;
};

// Returns the newest package set that passes the rules. Throws UsageError for an unknown package.
Suggestion compute_suggestion(const SuggestRequest& request);

}  // namespace cuvet
