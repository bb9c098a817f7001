#pragma once

#include "search/build_search.hpp"
#include "search/fix_constraints.hpp"
#include "search/search_baseline.hpp"

namespace cuvet {

struct BuildReplacement {
  Alternative alternative;
  std::vector<Version>
      python_versions;  // if Python must change: every version that works with this release
  bool has_new_api = false;
};

// Returns the smallest changes that make the family run on `machine`: another build or release if
// one suffices, otherwise at most one each with another image, another Python and a new API.
std::vector<BuildReplacement> find_nearest_replacements(const SearchBaseline& baseline,
                                                        const Machine& machine,
                                                        const FixConstraints& constraints);

}  // namespace cuvet
