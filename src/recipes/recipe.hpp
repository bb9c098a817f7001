#pragma once

#include "facts/target.hpp"
#include "files/file_tree.hpp"
#include "knowledge/catalogue.hpp"

namespace cuvet {

enum class RecipeScope : uint8_t {
  file,
  project,  // the recipe represents its directory; other install instructions there are reported as
            // unchecked
};

// Reads the recipe for the CPU of `catalogue`. Returns nullopt if `path` is not a recipe. Throws
// ReadError.
std::optional<Target> read_recipe(const FileTree& tree, const std::string& path,
                                  const CatalogueView& catalogue,
                                  RecipeScope scope = RecipeScope::file);

// Returns the path of the highest-priority recipe file in `directory`, or "" if there is none.
std::string find_project_recipe(const FileTree& tree, const std::string& directory);

// Returns "a100" for a batch script that requests --gres=gpu:a100:2, or "" if `path` names no GPU
// type.
std::string read_job_gpu_type(const FileTree& tree, const std::string& path);

}  // namespace cuvet
