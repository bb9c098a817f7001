#pragma once

#include "knowledge/catalogue.hpp"

namespace cuvet {

// The newest build in the range of `companion` that was released for `base_version` of the
// framework that it extends, or null.
const Build* find_companion_build(const CatalogueView& catalogue, const Requirement& companion,
                                  const Version& base_version);

}  // namespace cuvet
