#include "recipes/other_install_methods.hpp"

#include "knowledge/indexes.hpp"
#include "support/encoding.hpp"
#include "support/path.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

constexpr size_t k_max_install_file_count = 256;
constexpr size_t k_max_install_file_size = size_t{256} << 10;

bool may_be_install_file(const std::string& name, bool is_top_level) {
  static const Regex k_install_file_pattern(
      R"(dockerfile|containerfile|^(?:install|setup|launch|bootstrap).*\.(?:py|sh|md)$|(?:env|conda|compose).*\.ya?ml$|req.*\.(?:txt|in)$)");
  static const Regex k_top_level_file_pattern(
      R"(^readme|\.sh$|^makefile$|^pyproject\.toml$|^setup\.cfg$)");
  static const Regex k_excluded_name_pattern(R"(cpu|rocm|xpu|npu|mac|win|test|docs?\b|dev\b)");
  return (k_install_file_pattern.has_match(name) ||
          (is_top_level && k_top_level_file_pattern.has_match(name))) &&
         !k_excluded_name_pattern.has_match(name);
}

Strings list_install_files(const FileTree& tree, const std::string& project_directory) {
  Strings paths;
  Strings directories{project_directory};
  for (size_t index = 0; index < std::min(directories.size(), k_max_install_file_count); ++index) {
    const std::string directory = directories[index];
    for (const std::string& name : tree.list_names_or_empty(directory)) {
      const std::string path = join_path(directory, name);
      if (may_be_install_file(name, index == 0) && tree.has_type(FileType::regular, path)) {
        if (paths.size() < k_max_install_file_count) paths.push_back(path);
      } else if (index == 0 && !name.contains('.') &&
                 !contains_token("test tests doc docs example examples third_party ci", name)) {
        directories.push_back(path);
      }
    }
  }
  return paths;
}

// Matches a version pin, or the URL of an index page for one CUDA release.
Regex make_request_pattern() {
  std::string pattern = R"([\w.-]+(?:\[[\w,-]+\])? ?(?:==?|~=|<=?) ?\d[\w.+*]*)";
  for (const VendorIndex& index : get_vendor_indexes()) {
    if (!index.has_variant_pages()) continue;
    pattern +=
        "|" + replace_all(replace_all(index.get_url(R"(cu\d+)"), "https://", ""), ".", R"(\.)");
  }
  return Regex(pattern);
}

bool is_framework_conda_package(const std::string& name) {
  return std::ranges::any_of(get_catalogue_metadata().families, [&](const FrameworkFamily& family) {
    return contains(family.conda_packages, name);
  });
}

// Returns the first version pin or index page in `text` that the recipe of `builder` lacks, or ""
// if there is none.
std::string_view find_differing_request(std::string_view text, const RecipeBuilder& builder) {
  static const Regex k_request_pattern = make_request_pattern();
  constexpr size_t k_max_request_count = 4096;
  for (const std::string_view request :
       k_request_pattern.find_captures(text, k_max_request_count)) {
    const bool is_index = request.contains('/');
    const Requirement requirement = parse_requirement(request);
    const auto matches_request = [&](const PackageRequest& recipe_request) {
      return is_index ? contains(recipe_request.indexes, parse_index_url(request))
                      : recipe_request.requirement.name == requirement.name &&
                            recipe_request.requirement.range.get_lower_bound() &&
                            requirement.range.contains(
                                recipe_request.requirement.range.get_lower_bound());
    };
    const bool is_for_cuda = requirement.variant.empty() || requirement.variant.starts_with("cu");
    const bool is_relevant = is_index ||
                             builder.get_catalogue().contains(requirement.name, Ecosystem::pip) ||
                             is_framework_conda_package(requirement.name);
    if (is_relevant && is_for_cuda &&
        std::ranges::none_of(builder.recipe.package_requests, matches_request)) {
      return request;
    }
  }
  return {};
}

}  // namespace

void report_other_install_methods(const FileTree& tree, const std::string& recipe_path,
                                  RecipeBuilder& builder) {
  const std::string project_directory = get_parent_path(recipe_path);
  for (const std::string& path : list_install_files(tree, project_directory)) {
    if (path == recipe_path || builder.get_opened_paths().contains(path)) continue;
    const SourceFile file{.name = std::string(trim(path.substr(project_directory.size()), "/"))};
    try {
      const std::string text =
          decode_text_file(tree.read_prefix(path, k_max_install_file_size).value_or(""));
      const std::string_view request = find_differing_request(text, builder);
      if (request.empty()) continue;
      const SourceRange range = SourceCursor(text, file.start).find_range(request);
      builder.report_unchecked_version(file.make_evidence(range, request),
                                       "this installation method was not evaluated; pass " +
                                           get_file_name(recipe_path) +
                                           " to check that file alone");
    } catch (const ReadError& error) {
      builder.report_unchecked({Location::from_file(file.name)}, error.what(),
                               Relevance::without_pinned_framework);
    }
  }
}

}  // namespace cuvet
