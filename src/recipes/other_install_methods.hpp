#pragma once

#include "recipes/recipe_builder.hpp"

namespace cuvet {

// Reports as unchecked each README, script or recipe in the directory of `recipe_path`, or one
// level below it, that `builder` has not opened and that requests another version or index of a GPU
// package.
void report_other_install_methods(const FileTree& tree, const std::string& recipe_path,
                                  RecipeBuilder& builder);

}  // namespace cuvet
