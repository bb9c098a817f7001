#include "recipes/recipe.hpp"

#include "recipes/commands.hpp"
#include "recipes/formats.hpp"
#include "recipes/other_install_methods.hpp"
#include "support/encoding.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

constexpr size_t k_detection_prefix_size = 8192;

}  // namespace

std::optional<Target> read_recipe(const FileTree& tree, const std::string& path,
                                  const CatalogueView& catalogue, RecipeScope scope) {
  if (!tree.has_type(FileType::regular, path) || has_binary_name(get_file_name(path))) {
    return std::nullopt;
  }
  const std::string prefix = tree.read_prefix(path, k_detection_prefix_size).value_or("");
  const RecipeParser parse =
      prefix.starts_with(
          "\x7f"
          "ELF")
          ? nullptr
          : find_recipe_parser(get_file_name(path), decode_text_file(prefix));
  if (parse == nullptr) return std::nullopt;
  RecipeBuilder builder(tree, get_parent_path(path), catalogue);
  builder.recipe.variables.working_directory = get_parent_path(path);
  builder.read_source({get_file_name(path), path, read_recipe_text(tree, path)},
                      [&](const SourceFile& source) { parse(builder, source); });
  builder.report_unresolved();
  if (scope == RecipeScope::project) report_other_install_methods(tree, path, builder);
  Recipe& recipe = builder.recipe;
  if (recipe.kind == Recipe::Kind::profile && !recipe.package_requests.empty()) {
    recipe.kind = Recipe::Kind::script;
  }
  if (recipe.kind == Recipe::Kind::profile && recipe.variables.values.empty()) {
    recipe.kind = Recipe::Kind::script;
  }
  return Target{
      .path = path, .unchecked = std::move(builder.unchecked), .recipe = std::move(recipe)};
}

std::string read_job_gpu_type(const FileTree& tree, const std::string& path) {
  if (!tree.has_type(FileType::regular, path)) return "";
  return read_batch_directives({.text = decode_text_file(
                                    tree.read_prefix(path, k_detection_prefix_size).value_or(""))})
      .gpu_type;
}

std::string find_project_recipe(const FileTree& tree, const std::string& directory) {
  for (const std::string& name : list_project_file_names()) {
    if (tree.has_type(FileType::regular, join_path(directory, name))) {
      return join_path(directory, name);
    }
  }
  return "";
}

}  // namespace cuvet
