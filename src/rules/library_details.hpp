#pragma once

#include "analysis/link_errors.hpp"
#include "rules/root_context.hpp"

// Evidence and fixes shared by the rules about libraries.
namespace cuvet {

// Adds evidence that `loaded` has `defect`. If `alternative` is not null, also adds it as evidence,
// with the variable changes that load it instead.
void add_wrong_library_details(const RootContext& context, const LoadedObject& loaded,
                               const FileCandidate* alternative, const std::string& defect,
                               Finding& finding);

}  // namespace cuvet
