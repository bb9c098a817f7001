#include "recipes/recipe_builder.hpp"

#include <filesystem>
#include <ranges>
#include <utility>

#include "facts/parse_error.hpp"
#include "knowledge/libraries.hpp"
#include "knowledge/packages.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"
#include "support/path.hpp"
#include "support/secrets.hpp"

namespace cuvet {
namespace {

constexpr int k_max_include_depth = 8;
constexpr int k_max_source_count = 2048;
constexpr size_t k_max_package_request_count = 512;

bool changes_library_version(const PackageRequest& request) {
  const Requirement& requirement = request.requirement;
  return !request.is_conda() && !request.is_constraint &&
         (request.is_removal || !requirement.get_exact_version().empty() ||
          requirement.range.get_text().contains('<'));
}

template <typename Map>
std::optional<typename Map::mapped_type> copy_map_value(const Map& map,
                                                        const typename Map::key_type& key) {
  const auto* value = find_map_value(map, key);
  return value == nullptr ? std::nullopt : std::optional(*value);
}

template <typename Map>
void restore_map_value(Map& map, const std::string& key,
                       std::optional<typename Map::mapped_type> value) {
  map.erase(key);
  if (value) map.emplace(key, std::move(*value));
}

std::string format_unchecked_reason(const Evidence& origin, std::string_view reason) {
  return origin.text.empty() ? std::string(reason) : format_string("{}: {}", origin.text, reason);
}

}  // namespace

Evidence SourceFile::make_evidence(const SourceRange& range, std::string_view excerpt) const {
  constexpr size_t k_max_excerpt_length = 160;
  // Redact before truncating: a truncated secret might not be recognised.
  return {Location::from_file(name, range),
          redact_secrets(trim(excerpt)).substr(0, k_max_excerpt_length)};
}

Evidence SourceFile::make_evidence(const ShellWord& word) const {
  return make_evidence(word.range, word.text);
}

Evidence SourceFile::make_evidence(ShellWords command) const {
  // Quoting lets redaction find the end of a secret that contains spaces.
  Strings texts;
  for (const ShellWord& word : command) {
    texts.push_back(word.text.contains(' ') ? shell_quote(word.text) : word.text);
  }
  return make_evidence(join_ranges(command.front().range, command.back().range), join(texts, " "));
}

std::string read_recipe_text(const FileTree& tree, const std::string& path) {
  constexpr size_t k_max_recipe_size = size_t{16} << 20;
  if (const uint64_t size = tree.get_status(path).value_or(FileStatus()).size;
      size > k_max_recipe_size) {
    throw ReadError(format_string("file size {} exceeds {} MiB", size, k_max_recipe_size >> 20));
  }
  return decode_text_file(tree.read_prefix(path, k_max_recipe_size).value_or(""));
}

void RecipeBuilder::charge_for_copy() const {
  constexpr size_t k_entry_size = 512;
  size_t size =
      k_entry_size * (recipe.package_requests.size() + recipe.library_changes.size() +
                      unchecked.size() + recipe.system_packages.size() +
                      recipe.compilations.size() + conda_channels.size() + functions.size());
  for (const auto& [name, value] : recipe.variables.values) {
    size += k_entry_size + name.size() + value.size();
  }
  for (const auto& [source_path, destination_path] : copies_) {
    size += k_entry_size + source_path.size() + destination_path.size();
  }
  for (const auto& [path, source] : written_files_) {
    size += k_entry_size + path.size() + source.text.size();
  }
  for (const auto& [path, writer_location] : invalidated_files_) size += k_entry_size + path.size();
  get_budget().charge_bytes(size);
}

RecipeBuilder RecipeBuilder::make_scratch_builder() const {
  RecipeBuilder scratch_builder(*tree_, recipe_directory_, catalogue_);
  scratch_builder.recipe.variables.working_directory = recipe.variables.working_directory;
  scratch_builder.is_startup_file = is_startup_file;
  scratch_builder.is_in_image_ = is_in_image_;
  scratch_builder.copies_ = copies_;
  scratch_builder.include_depth_ = include_depth_;
  scratch_builder.shared_ = shared_;
  scratch_builder.charge_for_copy();
  return scratch_builder;
}

// An unpinned package normally accepts the newest framework, and an old release often does not.
void RecipeBuilder::record_unresolved(const PackageRequest& request) {
  constexpr size_t k_max_name_count = 3;
  const Requirement& requirement = request.requirement;
  const DependencyClass dependency_class =
      classify_dependencies(requirement.name, request.get_ecosystem());
  const bool depends_on_framework =
      !request.is_conda() && !get_gpu_dependencies(requirement.name).empty();
  if (dependency_class == DependencyClass::independent ||
      (dependency_class == DependencyClass::unbounded && depends_on_framework)) {
    return;
  }
  const bool is_pinned = !requirement.range.contains(Version(9999, 0)) ||
                         contains(request.indexes, PackageIndex::make_uncatalogued());
  const bool may_constrain = dependency_class == DependencyClass::constraining ||
                             (dependency_class == DependencyClass::unknown && is_pinned);
  if (depends_on_framework && !may_constrain) return;
  if (dependency_class == DependencyClass::constraining) {
    constraining_packages_.emplace(install_step, request.origin);
  }
  UnresolvedGroup& group = unresolved_[may_constrain ? Relevance::without_pinned_framework
                                                     : Relevance::without_framework];
  if (group.count++ == 0) group.location = to_string(request.origin.location);
  if (group.names.size() < k_max_name_count) group.names.push_back(request.origin.text);
}

void RecipeBuilder::report_unresolved() {
  // A pin constrains the packages of the same command, and replaces what earlier commands
  // installed.
  int last_pinned_step = -1;
  for (const PackageRequest& request : recipe.package_requests) {
    if (!request.requirement.get_exact_version().empty()) {
      last_pinned_step = std::max(last_pinned_step, request.step.index);
    }
  }
  for (const auto& [package_step, origin] : std::exchange(constraining_packages_, {})) {
    if (package_step > last_pinned_step && (recipe.image || last_pinned_step >= 0)) {
      report_unchecked_version(origin,
                               "it constrains the version of a previously installed framework");
    }
  }
  for (auto& [relevance, group] : std::exchange(unresolved_, {})) {
    if (group.count > group.names.size()) {
      group.names.push_back(format_string("{} more", group.count - group.names.size()));
    }
    add_unchecked({group.location, format_list(group.names) + ": dependencies not resolved", false,
                   relevance});
  }
}

// The later of two installs of one package replaces the earlier, unless a condition skips it or it
// goes to another environment.
void RecipeBuilder::report_repeated_install(const PackageRequest& request) {
  environments_.emplace(install_step, environment_name);
  for (const PackageRequest& other : recipe.package_requests) {
    const std::string& range = request.requirement.range.get_text();
    if (other.requirement.name != request.requirement.name || other.step == request.step ||
        other.is_removal || request.is_removal ||
        (other.requirement.range.get_text() == range && other.indexes == request.indexes)) {
      continue;
    }
    if ((other.is_conditional || request.is_conditional) && !range.empty()) {
      return report_unchecked_version(request.origin,
                                      "a condition decides between this and an earlier install");
    }
    if (copy_map_value(environments_, other.step.index).value_or(environment_name) !=
        environment_name) {
      return report_unchecked(
          other.origin, "this may be in another environment than the one that was evaluated", true);
    }
  }
}

void RecipeBuilder::add_request(PackageRequest request) {
  get_budget().charge_statements(1);
  const std::string name = request.requirement.name;
  const bool has_gpu_code = catalogue_.contains(name, request.get_ecosystem()) ||
                            matches_any_glob(get_catalogue_metadata().uncatalogued, name);
  const bool installs_dependencies =
      !request.is_removal && !request.skips_dependencies && !request.is_constraint;
  const Strings implied_dependencies = get_gpu_dependencies(name);
  const Ecosystem other_ecosystem = request.is_conda() ? Ecosystem::pip : Ecosystem::conda;
  const bool is_tracked =
      has_gpu_code || (implied_dependencies.empty() && catalogue_.contains(name, other_ecosystem));
  request.step = {RequestOrigin::recipe, install_step};
  if (!is_tracked && find_library_by_package(name) == nullptr) {
    if (installs_dependencies) record_unresolved(request);
  } else if (!is_tracked && changes_library_version(request)) {
    recipe.library_changes.push_back(request);
  }
  if (!is_tracked && implied_dependencies.empty()) return;
  if (recipe.package_requests.size() >= k_max_package_request_count) {
    throw ReadError(format_string("CUDA package count exceeds {}", k_max_package_request_count));
  }
  request.is_conditional = is_conditional;
  if (is_tracked) {
    request.is_upgrade = request.is_upgrade || is_in_new_environment;
    report_repeated_install(request);
    recipe.package_requests.push_back(request);
  }
  if (!installs_dependencies || request.is_conda() || catalogue_.contains(name, Ecosystem::pip)) {
    return;
  }
  request.is_upgrade = false;
  if (contains(request.indexes, PackageIndex::make_uncatalogued())) {
    request.indexes = {PackageIndex::make_pypi()};
  }
  for (const std::string& dependency : implied_dependencies) {
    request.requirement = {.name = dependency, .marker = request.requirement.marker};
    recipe.package_requests.push_back(request);
  }
}

void RecipeBuilder::save_variable(const std::string& name) {
  if (scope_depth_ == 0) return;
  undo_log_.push_back({name, copy_map_value(recipe.variables.values, name),
                       copy_map_value(recipe.variables.uncertain, name),
                       copy_map_value(recipe.variable_origins, name)});
  get_budget().charge_bytes(undo_log_.back().value.value_or("").size());
}

void RecipeBuilder::set_variable(const std::string& name, const std::string& value, bool is_certain,
                                 Evidence origin) {
  get_budget().charge_bytes(name.size() + value.size());
  unset_variable(name);
  // A secret is never expanded, so that it cannot reach a report without its name.
  const bool is_secret = !value.empty() && is_secret_variable(name);
  recipe.variables.values[name] = is_secret ? "" : value;
  if (!is_certain || is_secret) recipe.variables.uncertain[name] = to_string(origin.location);
  recipe.variable_origins[name] = std::move(origin);
}

void RecipeBuilder::unset_variable(const std::string& name) {
  save_variable(name);
  recipe.variables.values.erase(name);
  recipe.variables.uncertain.erase(name);
}

void RecipeBuilder::run_in_variable_scope(const std::function<void()>& callback) {
  const size_t initial_log_size = undo_log_.size();
  const auto restore_variables = [&] {
    for (--scope_depth_; undo_log_.size() > initial_log_size; undo_log_.pop_back()) {
      SavedVariable& saved = undo_log_.back();
      restore_map_value(recipe.variables.values, saved.name, std::move(saved.value));
      restore_map_value(recipe.variables.uncertain, saved.name,
                        std::move(saved.uncertain_location));
      restore_map_value(recipe.variable_origins, saved.name, std::move(saved.origin));
    }
  };
  ++scope_depth_;
  try {
    callback();
  } catch (const ReadError&) {
    restore_variables();
    throw;
  }
  restore_variables();
}

// Beyond `k_max_entry_count`, `entry` is kept only if it is more severe than every existing entry.
void RecipeBuilder::add_unchecked(const Unchecked& entry) {
  constexpr size_t k_max_entry_count = 100;
  const auto is_at_least_as_severe = [&](const Unchecked& other) {
    return std::pair(other.affects_verdict, other.relevance) >=
           std::pair(entry.affects_verdict, entry.relevance);
  };
  if (unchecked.size() < k_max_entry_count ||
      std::ranges::none_of(unchecked, is_at_least_as_severe)) {
    append_unique(unchecked, entry);
  }
}

void RecipeBuilder::report_unchecked(const Evidence& origin, std::string_view reason,
                                     bool affects_verdict) {
  add_unchecked(
      {to_string(origin.location), format_unchecked_reason(origin, reason), affects_verdict});
}

void RecipeBuilder::report_unchecked(const Evidence& origin, std::string_view reason,
                                     Relevance relevance) {
  add_unchecked(
      {to_string(origin.location), format_unchecked_reason(origin, reason), false, relevance});
}

void RecipeBuilder::report_unchecked_version(const Evidence& origin, std::string_view reason) {
  add_unchecked({to_string(origin.location), format_unchecked_reason(origin, reason), true,
                 Relevance::without_pinned_framework});
}

void RecipeBuilder::report_unchecked_package(const std::string& name, const Evidence& origin) {
  constexpr std::string_view k_reason = "the requirement is known only at run time";
  const bool is_name_unknown = name.find_first_of("$`") != std::string::npos;
  if (find_library_by_package(name) != nullptr) {
    recipe.is_self_contained = false;
    report_unchecked(origin, k_reason, false);
  } else if (is_name_unknown || catalogue_.is_cuda_related(name)) {
    if (is_name_unknown) recipe.is_self_contained = false;
    report_unchecked(origin, k_reason, true);
  } else {
    record_unresolved({.requirement = {.name = name},
                       .indexes = {PackageIndex::make_uncatalogued()},
                       .origin = origin});
  }
}

void RecipeBuilder::merge_unchecked(const RecipeBuilder& other) {
  for (const Unchecked& entry : other.unchecked) add_unchecked(entry);
  unresolved_.insert(other.unresolved_.begin(), other.unresolved_.end());
}

void RecipeBuilder::enter_image() {
  is_in_image_ = recipe.is_self_contained = true;
  recipe.variables.working_directory = "/";
}

void RecipeBuilder::record_copy(const std::string& source_path,
                                const std::string& destination_path) {
  get_budget().charge_statements(1);
  copies_.emplace_back(source_path, make_absolute(destination_path));
}

void RecipeBuilder::write_file(const std::string& path, SourceFile source) {
  source.path = make_absolute(path);
  invalidated_files_.erase(source.path);
  written_files_[source.path] = std::move(source);
}

void RecipeBuilder::invalidate_file(const std::string& path, const Evidence& origin) {
  invalidated_files_[make_absolute(path)] = to_string(origin.location);
}

std::string RecipeBuilder::make_absolute(const std::string& path) const {
  const std::filesystem::path joined = join_path(recipe.variables.working_directory, path);
  return "/" + std::string(trim(joined.lexically_normal().string(), "/"));
}

std::optional<std::string> RecipeBuilder::find_host_path(const std::string& path) const {
  if (!is_in_image_) {
    return tree_->has_type(FileType::regular, path) ? std::optional(path) : std::nullopt;
  }
  for (const auto& [source_path, destination_path] : std::views::reverse(copies_)) {
    get_budget().charge_bytes(source_path.size() + destination_path.size());
    Strings candidates;
    if (path == destination_path) candidates = {source_path};
    if (is_inside(path, destination_path)) {
      candidates = {join_path(source_path, trim(path.substr(destination_path.size()), "/"))};
    }
    if (get_parent_path(path) == destination_path &&
        matches_glob(get_file_name(source_path), get_file_name(path))) {
      candidates.push_back(join_path(get_parent_path(source_path), get_file_name(path)));
    }
    // The build context is often one or two directories above the recipe file.
    for (const char* context : {"/", "/../", "/../../"}) {
      for (const std::string& candidate : candidates) {
        get_budget().charge_statements(1);
        std::string host_path = recipe_directory_ + context + candidate;
        if (tree_->has_type(FileType::regular, host_path)) return host_path;
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> RecipeBuilder::read_file_prefix(const std::string& path) const {
  constexpr size_t k_prefix_size = 256;
  if (const SourceFile* source = find_map_value(written_files_, make_absolute(path))) {
    return source->text.substr(0, k_prefix_size);
  }
  const auto host_path = find_host_path(make_absolute(path));
  return host_path ? tree_->read_prefix(*host_path, k_prefix_size) : std::nullopt;
}

std::optional<SourceFile> RecipeBuilder::open_file(const std::string& path) const {
  const std::string absolute_path = make_absolute(path);
  if (invalidated_files_.contains(absolute_path)) return std::nullopt;
  std::optional<SourceFile> source = copy_map_value(written_files_, absolute_path);
  if (const auto host_path = source ? std::nullopt : find_host_path(absolute_path)) {
    const std::filesystem::path normalized_path =
        std::filesystem::path(*host_path).lexically_normal();
    shared_->opened_paths.insert(normalized_path);
    source = {normalized_path.lexically_relative(recipe_directory_), absolute_path,
              read_recipe_text(*tree_, *host_path)};
  }
  if (source) get_budget().charge_bytes(source->text.size());
  return source;
}

void RecipeBuilder::read_source(const SourceFile& source,
                                const std::function<void(const SourceFile&)>& reader) {
  ++include_depth_;
  try {
    if (include_depth_ > k_max_include_depth) {
      throw ReadError(format_string("include depth exceeds {}; the file may include itself",
                                    k_max_include_depth));
    }
    if (++shared_->source_count > k_max_source_count) {
      throw ReadError(format_string("included file count exceeds {}", k_max_source_count));
    }
    reader(source);
  } catch (const BudgetExceeded&) {
    throw;
  } catch (const ParseError& error) {
    report_unchecked({Location::from_file(source.name, {.begin = error.position})}, error.reason,
                     true);
  } catch (const ReadError& error) {
    report_unchecked({Location::from_file(source.name)}, error.what(), true);
  }
  --include_depth_;
}

void RecipeBuilder::include_file(const std::string& path, const Evidence& origin,
                                 const std::function<void(const SourceFile&)>& reader) {
  const auto source = open_file(path);
  if (source) return read_source(*source, reader);
  const std::string* writer_location = find_map_value(invalidated_files_, make_absolute(path));
  report_unchecked(origin,
                   writer_location == nullptr
                       ? "that file was not found, so what it installs is not known"
                       : format_string("{} writes that file, so what it installs is not known",
                                       *writer_location),
                   true);
}

}  // namespace cuvet
