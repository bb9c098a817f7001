#pragma once

#include "knowledge/catalogue.hpp"
#include "search/fix_constraints.hpp"

// Parses constraint options. Each function throws UsageError for an invalid argument.
namespace cuvet {

// Accepts a requirement such as "torch<2.5". "torch=2.4" and "torch==2.4" match any 2.4.x.
Requirement parse_package(const std::string& argument);
// Returns an empty version if `argument` is empty.
Version parse_python(const std::string& argument);
// Parses --keep. The versions in `python=3.8` and `driver=535` become defaults for `python`
// and `driver`.
FixConstraints parse_keep_arguments(const Strings& arguments, const CatalogueView& catalogue,
                                    std::string& python, std::string& driver);

}  // namespace cuvet
