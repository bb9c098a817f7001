#pragma once

#include "recipes/recipe_builder.hpp"

// The table of recipe formats. A new format needs one parser and one row in formats.cpp.
namespace cuvet {

using RecipeParser = void (*)(RecipeBuilder&, const SourceFile&);

// Returns the parser of the first format that matches `file_name` or `prefix`, the decoded start of
// the file. Returns nullptr for an unknown format.
RecipeParser find_recipe_parser(const std::string& file_name, const std::string& prefix);

// Returns the file names that mark a directory as a project, in order of preference.
Strings list_project_file_names();

}  // namespace cuvet
