#include "recipes/formats.hpp"

#include "knowledge/frameworks.hpp"
#include "recipes/commands.hpp"
#include "recipes/installers.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

// What format detection sees of a file.
struct FileSample {
  std::string lowercase_name;
  std::string prefix;

  // Whether a line of `prefix` starts with `lowercase_text`, ignoring case.
  [[nodiscard]] bool has_line_prefix(std::string_view lowercase_text) const {
    return ("\n" + to_lowercase(prefix)).contains("\n" + std::string(lowercase_text));
  }
};

// A file has the format if it matches `name_patterns` or `matches_content`.
struct RecipeFormat {
  Strings name_patterns;  // lowercase globs
  bool (*matches_content)(const FileSample&) = nullptr;
  RecipeParser parse = nullptr;
  Strings project_file_names;  // mark a directory as a project, in order of preference
  int project_rank = 0;        // among the formats in one directory, the lowest is read
};

void read_batch_script(RecipeBuilder& builder, const SourceFile& source) {
  builder.recipe.kind = Recipe::Kind::script;
  builder.recipe.job = read_batch_directives(source);
  read_script(builder, source);
}

void read_shell_profile(RecipeBuilder& builder, const SourceFile& source) {
  builder.recipe.kind = Recipe::Kind::profile;
  builder.is_startup_file = matches_any_glob({"*shrc", "*.zshenv", "*profile"}, source.name);
  read_script(builder, source);
}

void read_pip_file(RecipeBuilder& builder, const SourceFile& source) {
  read_requirements(builder, source);
}

void read_standalone_pyproject(RecipeBuilder& builder, const SourceFile& source) {
  const auto python_version_file = builder.open_file(".python-version");
  const Version python_version(python_version_file ? python_version_file->text : "");
  if (python_version.size() > 1) builder.recipe.python = python_version.get_major_minor();
  read_pyproject(builder, source, {.infers_gpu_extra = true});
  for (const char* name : {"uv.lock", "poetry.lock", "pdm.lock", "pixi.lock"}) {
    if (builder.read_file_prefix(name)) {
      builder.report_unchecked({Location::from_file(name)}, "that lock file was not read",
                               Relevance::without_pinned_framework);
    }
  }
}

void read_standalone_lock_file(RecipeBuilder& builder, const SourceFile& source) {
  read_lock_file(builder, source);
}

bool has_dockerfile_header(const FileSample& file) {
  static const Regex k_dockerfile_pattern(
      R"(^(?:\s*#.*\n|\s*\n)*\s*(?:arg\s+\w+|from\s+(?:--\S+\s+)?\S+\s*(?:as\s+\S+\s*)?(?:\n|$)))");
  return k_dockerfile_pattern.has_match(file.prefix);
}

bool has_project_table(const FileSample& file) {
  return file.has_line_prefix("[project]") || file.has_line_prefix("[tool.poetry");
}

bool has_shell_syntax(const FileSample& file) {
  static const Regex k_shell_script_pattern(
      R"(^#!.*\b(?:ba|z|k|da)?sh\b|(?m:^\s*(?:export \w+=|module load )))");
  return k_shell_script_pattern.has_match(file.prefix);
}

bool has_requirement_line(const FileSample& file) {
  static const Regex k_version_pin_pattern(R"((?m)^[\w.-]+(?:\[.*\])? ?[=><~]= ?\d)");
  const auto starts_line = [&](std::string_view keyword) { return file.has_line_prefix(keyword); };
  return k_version_pin_pattern.has_match(file.prefix) ||
         (file.lowercase_name.ends_with(".txt") &&
          std::ranges::any_of(list_recipe_keywords(), starts_line));
}

// In detection order: the first row that matches selects the parser.
const std::vector<RecipeFormat>& get_recipe_formats() {
  static const std::vector<RecipeFormat> k_formats{
      {.matches_content = [](const FileSample& file) { return file.has_line_prefix("#sbatch"); },
       .parse = read_batch_script},
      {.matches_content = [](const FileSample& file) { return file.has_line_prefix("bootstrap:"); },
       .parse = read_apptainer_definition},
      {.name_patterns = {"*dockerfile*", "containerfile*"},
       .matches_content = has_dockerfile_header,
       .parse = read_dockerfile,
       .project_file_names = {"Dockerfile"},
       .project_rank = 2},
      {.name_patterns = {"uv.lock", "poetry.lock", "pylock*.toml"},
       .matches_content = [](const FileSample& file) { return file.has_line_prefix("[[package"); },
       .parse = read_standalone_lock_file,
       .project_file_names = {"uv.lock", "poetry.lock", "pylock.toml"},
       .project_rank = 1},
      {.name_patterns = {"*pyproject*.toml"},
       .matches_content = has_project_table,
       .parse = read_standalone_pyproject,
       .project_file_names = {"pyproject.toml"},
       .project_rank = 5},
      {.name_patterns = {"env*.yml", "env*.yaml"},
       .matches_content =
           [](const FileSample& file) { return file.has_line_prefix("dependencies:"); },
       .parse = read_conda_environment,
       .project_file_names = {"environment.yml", "environment.yaml"},
       .project_rank = 3},
      {.name_patterns = {"*req*.txt", "*req*.in", "constraints*.txt"},
       .parse = read_pip_file,
       .project_file_names = {"requirements.txt"},
       .project_rank = 4},
      {.name_patterns = {"*.sh", "*bashrc", "*zshrc", "*.zshenv", "*profile"},
       .matches_content = has_shell_syntax,
       .parse = read_shell_profile},
      // A requirements file with another name. It is last because a script can contain pins too.
      {.matches_content = has_requirement_line, .parse = read_pip_file},
  };
  return k_formats;
}

}  // namespace

RecipeParser find_recipe_parser(const std::string& file_name, const std::string& prefix) {
  const FileSample file{to_lowercase(file_name), prefix};
  if (prefix.contains('\0') ||
      matches_any_glob({"nvcc", "ptxas", "*.ptx", "*.py", "*.json", "*.md"}, file.lowercase_name)) {
    return nullptr;
  }
  for (const RecipeFormat& format : get_recipe_formats()) {
    if (matches_any_glob(format.name_patterns, file.lowercase_name) ||
        (format.matches_content != nullptr && format.matches_content(file))) {
      return format.parse;
    }
  }
  return nullptr;
}

Strings list_project_file_names() {
  std::map<int, Strings> names_by_rank;
  for (const RecipeFormat& format : get_recipe_formats()) {
    names_by_rank[format.project_rank].append_range(format.project_file_names);
  }
  Strings names;
  for (const auto& [rank, rank_names] : names_by_rank) names.append_range(rank_names);
  return names;
}

}  // namespace cuvet
