// Reads pyproject.toml and lock files.

#include "facts/platform.hpp"
#include "knowledge/frameworks.hpp"
#include "knowledge/indexes.hpp"
#include "knowledge/toml_table.hpp"
#include "recipes/commands.hpp"
#include "recipes/installers.hpp"
#include "support/format.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

// Converts a Poetry range ("^2.1", "~2.1", "2.1.0") to pip syntax.
std::string convert_poetry_range(std::string_view range) {
  range = trim(range);
  if (range.empty() || range == "*" || range.contains('|')) return "";
  if (is_digit(range[0])) return "==" + std::string(range);
  if (range.size() > 1 && range[0] == '=' && range[1] != '=') return "=" + std::string(range);
  if (range[0] != '^' && (range[0] != '~' || range.starts_with("~="))) return std::string(range);
  const Version lower_bound(trim(range.substr(1)));
  const bool pins_minor = range[0] == '~' ? lower_bound.size() > 1 : lower_bound.major() == 0;
  return format_string(">={},<{}.{}", lower_bound.get_text(),
                       lower_bound.major() + (pins_minor ? 0 : 1),
                       pins_minor ? lower_bound.minor() + 1 : 0);
}

// `table[key]` is a table or an array of tables. Returns those that apply to `cpu`, CPU-only
// sources last.
std::vector<TomlTable> list_applicable_entries(const TomlTable& table, const std::string& key,
                                               Cpu cpu) {
  std::vector<TomlTable> all_entries = table.get_tables(key);
  if (!table.get_table(key).get_keys().empty()) all_entries.push_back(table.get_table(key));
  std::vector<TomlTable> entries;
  for (const bool is_cpu_source : {false, true}) {
    std::ranges::copy_if(all_entries, std::back_inserter(entries), [&](const TomlTable& entry) {
      return entry.get_string("source").contains("cpu") == is_cpu_source &&
             evaluate_marker(entry.get_string("marker") + entry.get_string("markers"), {cpu}) &&
             (!entry.contains("platform") || entry.get_string("platform") == "linux");
    });
  }
  return entries;
}

class PyprojectReader {
 public:
  PyprojectReader(RecipeBuilder& builder, const SourceFile& source)
      : builder_(&builder),
        source_(&source),
        document_(TomlTable::parse(source.text, source.start)),
        uv_table_(document_.get_table("tool").get_table("uv")),
        poetry_table_(document_.get_table("tool").get_table("poetry")) {}

  void read_dependencies(const ProjectSelection& selection) {
    const TomlTable project = document_.get_table("project");
    const TomlTable poetry_dependencies = poetry_table_.get_table("dependencies");
    builder_->recipe.python_range =
        VersionRange(project.contains("requires-python")
                         ? project.get_string("requires-python")
                         : convert_poetry_range(poetry_dependencies.get_string("python")));
    const size_t initial_request_count = builder_->recipe.package_requests.size();
    add_requirement_list(project, "dependencies");
    for (const std::string& name : poetry_dependencies.get_keys()) {
      add_poetry_dependency(poetry_dependencies, name);
    }
    const TomlTable optional_dependencies = project.get_table("optional-dependencies");
    for (const std::string& extra : selection.has_all_extras
                                        ? optional_dependencies.get_keys()
                                        : list_selected_extras(project, selection.extras)) {
      add_requirement_list(optional_dependencies, extra);
    }
    if (selection.infers_gpu_extra) {
      add_gpu_extra(project, builder_->recipe.package_requests.size() == initial_request_count);
    }
    add_groups(selection);
    add_requirement_list(uv_table_, "constraint-dependencies", true);
    report_unmodelled_settings();
  }

 private:
  void add_groups(const ProjectSelection& selection) {
    const TomlTable groups = document_.get_table("dependency-groups");
    Strings names = selection.groups;
    if (selection.has_default_groups) {
      names.append_range(uv_table_.contains("default-groups")
                             ? uv_table_.get_as_strings("default-groups")
                             : Strings{"dev"});
      add_requirement_list(uv_table_, "dev-dependencies");
    }
    const bool selects_all_groups =
        selection.has_all_groups || (contains(names, "all") && !groups.contains("all"));
    if (selects_all_groups) names = groups.get_keys();
    std::set<std::string> visited_groups;
    for (size_t index = 0; index < names.size(); ++index) {
      const std::string name = names[index];
      if (!visited_groups.insert(name).second) continue;
      add_requirement_list(groups, name);
      for (const TomlTable& item : groups.get_tables(name)) {
        names.push_back(item.get_string("include-group"));
      }
    }
    const TomlTable poetry_groups = poetry_table_.get_table("group");
    for (const std::string& name : poetry_groups.get_keys()) {
      const TomlTable group = poetry_groups.get_table(name);
      if (!selects_all_groups && !contains(selection.groups, name) &&
          (group.get_bool("optional") || !selection.has_default_groups)) {
        continue;
      }
      const TomlTable dependencies = group.get_table("dependencies");
      for (const std::string& package : dependencies.get_keys()) {
        add_poetry_dependency(dependencies, package);
      }
    }
  }

  void report_unchecked_key(const TomlTable& table, const std::string& key, bool affects_verdict) {
    const std::vector<SourceRange> ranges = table.get_ranges(key);
    if (ranges.empty()) return;
    const Evidence origin = source_->make_evidence(drop_columns(ranges[0]), key);
    constexpr std::string_view k_reason = "that setting was not evaluated";
    affects_verdict
        ? builder_->report_unchecked(origin, k_reason, true)
        : builder_->report_unchecked(origin, k_reason, Relevance::without_pinned_framework);
  }

  void report_unmodelled_settings() {
    const auto is_gpu_package = [&](const std::string& text) {
      return builder_->get_catalogue().is_cuda_related(parse_requirement(text).name);
    };
    for (const char* key : {"override-dependencies", "exclude-dependencies"}) {
      if (std::ranges::any_of(uv_table_.get_strings(key), is_gpu_package)) {
        report_unchecked_key(uv_table_, key, true);
      }
    }
    for (const char* key : {"exclude-newer", "exclude-newer-package", "resolution", "workspace",
                            "dependency-metadata"}) {
      report_unchecked_key(uv_table_, key, false);
    }
    report_unchecked_key(uv_table_, "torch-backend", true);
    for (const char* key : {"torch-backend", "index-url", "extra-index-url", "find-links"}) {
      const TomlTable pip = uv_table_.get_table("pip");
      if (std::string_view(key) == "torch-backend" ||
          contains_recipe_keyword(join(pip.get_as_strings(key), " "))) {
        report_unchecked_key(pip, key, true);
      }
    }
    const TomlTable tool = document_.get_table("tool");
    report_unchecked_key(tool, "pixi", true);
    for (const char* key : {"source", "resolution"}) {
      report_unchecked_key(tool.get_table("pdm"), key, true);
    }
    report_unchecked_key(tool.get_table("rye"), "sources", true);
    const TomlTable project = document_.get_table("project");
    if (contains(project.get_strings("dynamic"), "dependencies") &&
        !poetry_table_.contains("dependencies")) {
      builder_->report_unchecked({Location::from_file(source_->name)},
                                 "dependencies are dynamic: check the file that lists them", true);
    }
    if (const auto uv_config =
            builder_->open_file(join_path(get_parent_path(source_->path), "uv.toml"))) {
      check_installer_configuration(*builder_, "uv.toml", uv_config->text,
                                    {Location::from_file(uv_config->name)});
    }
  }

  // For projects that select the build by an extra: adds the last extra with a GPU-related name.
  void add_gpu_extra(const TomlTable& project, bool has_no_other_requests) {
    const TomlTable optional_dependencies = project.get_table("optional-dependencies");
    std::string selected_extra;
    for (const std::string& extra : optional_dependencies.get_keys()) {
      const bool is_for_gpu =
          extra.contains("gpu") || extra.contains("cuda") || matches_glob("cu[0-9]*", extra);
      if (is_for_gpu ||
          (has_no_other_requests && selected_extra.empty() && contains_recipe_keyword(extra))) {
        selected_extra = extra;
      }
    }
    if (selected_extra.empty()) return;
    builder_->report_unchecked({Location::from_file(source_->name)},
                               format_string("evaluated with the extra `{}`", selected_extra),
                               false);
    for (const std::string& extra :
         list_selected_extras(project, {normalize_package_name(selected_extra)})) {
      add_requirement_list(optional_dependencies, extra);
    }
  }

  void add_requirement_list(const TomlTable& table, const std::string& key,
                            bool is_constraint = false) {
    const std::vector<SourceRange> ranges = table.get_ranges(key);
    const Strings specs = table.get_strings(key);
    for (size_t index = 0; index < specs.size(); ++index) {
      PackageRequest request{
          .requirement = parse_requirement(specs[index]),
          .installer = poetry_table_.get_keys().empty() ? Installer::uv : Installer::poetry,
          .uses_first_index = !uv_table_.get_string("index-strategy").contains("best"),
          .is_constraint = is_constraint,
          .origin = source_->make_evidence(ranges[index], specs[index])};
      if (request.requirement.name ==
          normalize_package_name(document_.get_table("project").get_string("name"))) {
        continue;
      }
      request.indexes = specs[index].contains('@')
                            ? PackageIndexes{PackageIndex::make_uncatalogued()}
                            : get_package_indexes(request.requirement.name, key);
      builder_->add_request(request);
    }
  }

  [[nodiscard]] static PackageIndex get_named_index(const std::vector<TomlTable>& indexes,
                                                    const std::string& name) {
    for (const TomlTable& index : indexes) {
      if (index.get_string("name") == name) return parse_index_url(index.get_string("url"));
    }
    return PackageIndex::make_pypi();
  }

  [[nodiscard]] PackageIndexes get_package_indexes(const std::string& name,
                                                   const std::string& extra) const {
    for (const TomlTable& entry :
         list_applicable_entries(uv_table_.get_table("sources"), name, builder_->get_cpu())) {
      if (entry.contains("extra") && entry.get_string("extra") != extra) continue;
      return {entry.contains("index")
                  ? get_named_index(uv_table_.get_tables("index"), entry.get_string("index"))
                  : PackageIndex::make_uncatalogued()};
    }
    for (const TomlTable& entry : list_applicable_entries(poetry_table_.get_table("dependencies"),
                                                          name, builder_->get_cpu())) {
      if (entry.contains("source")) {
        return {get_named_index(poetry_table_.get_tables("source"), entry.get_string("source"))};
      }
    }
    return default_indexes_;
  }

  [[nodiscard]] PackageIndexes list_default_indexes() const {
    PackageIndexes indexes;
    PackageIndex fallback_index = parse_index_url(uv_table_.get_string("index-url"));
    for (const TomlTable& index : uv_table_.get_tables("index")) {
      if (index.get_bool("explicit")) continue;
      if (index.get_bool("default")) fallback_index = parse_index_url(index.get_string("url"));
      if (!index.get_bool("default")) {
        append_unique(indexes, parse_index_url(index.get_string("url")));
      }
    }
    for (const char* key : {"extra-index-url", "find-links"}) {
      for (const std::string& url : uv_table_.get_strings(key)) {
        append_unique(indexes, parse_index_url(url));
      }
    }
    for (const TomlTable& index : poetry_table_.get_tables("source")) {
      const bool is_primary = !index.get_bool("secondary") &&
                              (!index.contains("priority") ||
                               contains_token("primary default", index.get_string("priority")));
      if (is_primary) append_unique(indexes, parse_index_url(index.get_string("url")));
    }
    append_unique(indexes, fallback_index);
    return indexes;
  }

  void add_poetry_dependency(const TomlTable& table, const std::string& name) {
    const std::vector<TomlTable> entries =
        list_applicable_entries(table, name, builder_->get_cpu());
    if (name == "python" || (table.get_string(name).empty() && entries.empty())) return;
    const TomlTable entry = entries.empty() ? table.get_table(name) : entries.front();
    const std::string poetry_range =
        entries.empty() ? table.get_string(name) : entry.get_string("version");
    if (poetry_range.contains('|') &&
        builder_->get_catalogue().is_cuda_related(normalize_package_name(name))) {
      return report_unchecked_key(table, name, true);
    }
    const std::string range = convert_poetry_range(poetry_range);
    const SourceRange first_value = table.get_ranges(name).front();
    const SourceRange source_range =
        entries.empty() ? first_value : restrict_to_line(entry.get_range(), first_value.begin.line);
    PackageRequest request{
        .requirement = parse_requirement(name + range),
        .installer = Installer::poetry,
        .indexes = entry.contains("git") || entry.contains("url") || entry.contains("path")
                       ? PackageIndexes{PackageIndex::make_uncatalogued()}
                       : get_package_indexes(name, ""),
        .origin = source_->make_evidence(source_range, name + range)};
    request.requirement.extras = entry.get_strings("extras");
    builder_->add_request(std::move(request));
  }

  RecipeBuilder* builder_;
  const SourceFile* source_;
  TomlTable document_;
  TomlTable uv_table_;
  TomlTable poetry_table_;
  PackageIndexes default_indexes_ = list_default_indexes();
};

// A lock file can contain megabytes of hashes. Replaces each package that is unrelated to CUDA with
// its newlines, which preserves line numbers.
std::string strip_unrelated_packages(std::string_view text, const CatalogueView& catalogue) {
  const std::string_view header =
      text.substr(0, 4096).contains("[[packages]]") ? "\n[[packages]]" : "\n[[package]]";
  std::string stripped_text;
  while (!text.empty()) {
    const std::string_view block = text.substr(0, text.find(header, 1));
    text.remove_prefix(block.size());
    const std::string_view name = trim(get_line_value(block.substr(0, 200), "name ="), "\"' ");
    const bool is_package = trim(block).starts_with("[[package");
    if (!is_package || name.empty() || text.empty() ||
        catalogue.is_cuda_related(normalize_package_name(name))) {
      stripped_text += block;
    } else {
      stripped_text.append(count_lines(block), '\n');
    }
  }
  return stripped_text;
}

// Returns the range of the `name` of `package`, which normally follows the table's header.
SourceRange get_locked_package_range(const TomlTable& package) {
  const std::vector<SourceRange> ranges = package.get_ranges("name");
  return restrict_to_line(ranges.empty() ? SourceRange() : ranges[0],
                          package.get_range().begin.line + 1);
}

bool is_for_platform(const TomlTable& package, const Platform& platform) {
  const Strings resolution_markers = package.get_strings("resolution-markers");
  const auto evaluate_marker_text = [&](const std::string& marker) {
    return evaluate_marker(marker, platform);
  };
  if (!resolution_markers.empty() &&
      std::ranges::none_of(resolution_markers, evaluate_marker_text)) {
    return false;
  }
  const std::vector<TomlTable> wheels = package.get_tables("wheels");
  return evaluate_marker_text(package.get_string("marker") + package.get_string("markers")) &&
         (wheels.empty() || std::ranges::any_of(wheels, [&](const TomlTable& wheel) {
            const std::string name = wheel.get_string("url") + wheel.get_string("name");
            return name.contains("-any.") ||
                   (name.contains("linux") && name.contains(to_string(platform.cpu)));
          }));
}

}  // namespace

void read_pyproject(RecipeBuilder& builder, const SourceFile& source,
                    const ProjectSelection& selection) {
  PyprojectReader(builder, source).read_dependencies(selection);
}

void read_lock_file(RecipeBuilder& builder, const SourceFile& source, const Strings& extras) {
  const TomlTable lock = TomlTable::parse(
      strip_unrelated_packages(source.text, builder.get_catalogue()), source.start);
  builder.recipe.python_range =
      VersionRange(lock.get_string("requires-python") +
                   convert_poetry_range(lock.get_table("metadata").get_string("python-versions")));
  std::map<std::string, PackageRequest> requests_by_name;
  Strings ambiguous_frameworks;  // those with several locked builds
  for (const TomlTable& package :
       lock.get_tables(lock.contains("packages") ? "packages" : "package")) {
    if (!is_for_platform(package, {builder.get_cpu(), builder.recipe.python})) continue;
    const TomlTable package_source = package.get_table("source");
    const std::string spec = package.get_string("name") + "==" + package.get_string("version");
    const bool is_source_build =
        package_source.contains("git") || package_source.contains("path") ||
        package_source.get_string("type") == "git" || package.contains("vcs");
    const PackageRequest request{
        .requirement = parse_requirement(spec),
        .installer = lock.contains("metadata") ? Installer::poetry : Installer::uv,
        .indexes = {is_source_build ? PackageIndex::make_uncatalogued()
                                    : parse_index_url(package_source.get_string("registry") +
                                                      package_source.get_string("url") +
                                                      package.get_string("index"))},
        .skips_dependencies = true,
        .origin = source.make_evidence(get_locked_package_range(package), spec)};
    // Among entries for different Python versions or extras, prefers a variant in `extras`, then
    // the newest GPU build.
    const auto compute_rank = [&](const Requirement& locked) {
      return std::tuple(contains(extras, locked.variant),
                        locked.variant.empty() || locked.variant.starts_with("cu"),
                        locked.range.get_lower_bound(), locked.variant);
    };
    const auto [entry, is_new] = requests_by_name.try_emplace(request.requirement.name, request);
    if (is_new) continue;
    if (compute_rank(request.requirement) > compute_rank(entry->second.requirement)) {
      entry->second = request;
    }
    if (contains(list_recipe_keywords(), entry->first)) {
      append_unique(ambiguous_frameworks, entry->first);
    }
  }
  for (const std::string& name : ambiguous_frameworks) {
    if (contains(extras, requests_by_name[name].requirement.variant)) continue;
    // An extra whose name is not a build variant can still select a build.
    builder.report_unchecked(
        {Location::from_file(source.name)},
        format_string("several builds of {} are locked; the newest GPU build was evaluated", name),
        !extras.empty());
  }
  for (auto& [name, request] : requests_by_name) builder.add_request(std::move(request));
}

}  // namespace cuvet
