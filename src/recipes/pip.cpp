#include <utility>

#include "knowledge/indexes.hpp"
#include "recipes/commands.hpp"
#include "recipes/installers.hpp"
#include "recipes/pip_options.hpp"
#include "support/format.hpp"
#include "support/path.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

// Returns torch==2.1.0+cu118 for https://.../torch-2.1.0%2Bcu118-cp310-cp310-linux_x86_64.whl, or
// "" if `url` is not a wheel.
std::string parse_wheel_spec(const std::string& url) {
  const std::string name =
      replace_all(get_file_name(url.substr(0, url.find_first_of("#?"))), "%2B", "+");
  const auto fields = split(name, "-");
  return name.ends_with(".whl") && fields.size() >= 5
             ? format_string("{}=={}", fields[0], fields[1])
             : "";
}

// Collects the requests of one `pip install`. An index option applies to all of them, regardless of
// its position.
class PipInstall {
 public:
  // `line` is the command's line number in `source`.
  PipInstall(RecipeBuilder& builder, Installer installer, const SourceFile& source, uint64_t line)
      : builder_(&builder),
        request_template_{.installer = installer, .uses_first_index = installer != Installer::pip} {
    const bool is_uv = installer != Installer::pip;
    add_arguments(
        source,
        parse_pip_variables(builder.recipe.variables, is_uv ? "UV_" : "PIP_", {.begin = {line}}),
        ".");
    if (const auto uv_config = is_uv ? builder.open_file("uv.toml") : std::nullopt) {
      check_installer_configuration(builder, "uv.toml", uv_config->text,
                                    {Location::from_file(uv_config->name)});
    }
    static const Regex k_uv_settings_pattern(
        R"((?m)^(?:constraint|override)-dependencies|^\[tool\.uv\.pip)");
    const auto project = is_uv ? builder.open_file("pyproject.toml") : std::nullopt;
    if (project && k_uv_settings_pattern.has_match(project->text)) {
      defer_unchecked({Location::from_file(project->name)},
                      "its settings for `uv pip` were not evaluated");
    }
  }

  void add_arguments(const SourceFile& source, const ParsedArguments& arguments,
                     const std::string& base_directory) {
    for (const auto& [name, value] : arguments.options) {
      if (is_known_pip_option(name, value)) continue;
      const Evidence origin = source.make_evidence(value.range, name + " " + value.text);
      constexpr std::string_view k_reason = "that option was not evaluated";
      selects_packages(name) ? builder_->report_unchecked(origin, k_reason, true)
                             : defer_unchecked(origin, k_reason);
    }
    add_indexes(source, arguments);
    is_dry_run_ = is_dry_run_ || arguments.has_any_option("--dry-run");
    request_template_.is_upgrade =
        request_template_.is_upgrade ||
        arguments.has_any_option(
            "-U --upgrade --force-reinstall --reinstall -I --ignore-installed");
    request_template_.skips_dependencies = request_template_.skips_dependencies ||
                                           arguments.has_any_option("--no-deps --no-dependencies");
    for (const ShellWord& word : arguments.operands) add_spec(source, word);
    for (const ShellWord& word : arguments.get_values("-e --editable")) add_spec(source, word);
    for (const ShellWord& word : arguments.get_values("-r --requirement --requirements")) {
      const std::string path = join_path(base_directory, word.text);
      const Evidence origin = source.make_evidence(word);
      if (get_file_name(path) == "pyproject.toml") {
        add_project(get_parent_path(path), {}, origin);
        continue;
      }
      builder_->include_file(path, origin, [&](const SourceFile& file) {
        file.path.ends_with(".toml") ? read_lock_file(*builder_, file)
                                     : add_requirements_file(file);
      });
    }
    for (const ShellWord& word : arguments.get_values("-c --constraint --constraints")) {
      const size_t first_index = requests_.size();
      builder_->include_file(join_path(base_directory, word.text), source.make_evidence(word),
                             [&](const SourceFile& file) { add_requirements_file(file); });
      for (PackageRequest& request : std::span(requests_).subspan(first_index)) {
        request.is_constraint = true;
      }
    }
  }

  void add_requirements_file(const SourceFile& source) {
    ShellWord line;
    SourceCursor cursor(source.text, source.start);
    for (std::string_view text : split(source.text, "\n")) {
      text = trim(text);
      text =
          text.starts_with('#') ? "" : text.substr(0, std::min(text.find(" #"), text.find("\t#")));
      const std::string_view content = text.substr(0, text.size() - (text.ends_with('\\') ? 1 : 0));
      if (!trim(content).empty()) {
        const SourceRange range = cursor.find_range(trim(content));
        line.range = line.text.empty() ? range : join_ranges(line.range, range);
      }
      line.text += content;
      if (text.ends_with('\\')) continue;
      add_requirement_line(source, line);
      line.text.clear();
    }
    add_requirement_line(source, line);
  }

  // The requirement and its options all get the range of the whole `line`.
  void add_requirement_line(const SourceFile& source, ShellWord line) {
    line.text = trim(line.text);
    if (line.text.empty()) return;
    builder_->get_budget().charge_bytes(line.text.size());
    if (line.text.starts_with('-')) {
      std::vector<ShellWord> tokens;
      for (const std::string_view word : split_tokens(line.text, " \t")) {
        tokens.push_back(
            {expand_word(word, builder_->recipe.variables, UnsetPolicy::treat_as_unknown),
             line.range});
        builder_->get_budget().charge_statements(1);
        builder_->get_budget().charge_bytes(tokens.back().text.size());
      }
      return add_arguments(source, parse_pip_arguments(tokens), get_parent_path(source.path));
    }
    const size_t options_offset = std::min(line.text.find(" --"), line.text.find(" -f "));
    if (options_offset != std::string::npos && !line.text.contains("--hash")) {
      add_requirement_line(source, {{line.text.substr(options_offset)}, line.range});
    }
    line.text = line.text.substr(0, options_offset);
    line.is_certain = !line.text.contains("${");
    add_spec(source, line);
  }

  void commit_requests(bool is_uninstall = false) {
    if (is_dry_run_) return;
    extra_indexes_.push_back(primary_index_);
    const size_t initial_request_count = builder_->recipe.package_requests.size();
    for (PackageRequest& pending_request : requests_) {
      PackageRequest request = request_template_;
      request.requirement = std::move(pending_request.requirement);
      request.origin = std::move(pending_request.origin);
      request.indexes = pending_request.indexes.empty() ? extra_indexes_ : pending_request.indexes;
      request.is_removal = is_uninstall;
      request.is_constraint = pending_request.is_constraint;
      builder_->add_request(std::move(request));
    }
    if (builder_->recipe.package_requests.size() == initial_request_count || is_uninstall) return;
    for (const auto& [origin, reason] : deferred_unchecked_) {
      builder_->report_unchecked(origin, reason, true);
    }
  }

 private:
  // The entry is reported only if the command installs a GPU package.
  void defer_unchecked(Evidence origin, std::string_view reason) {
    deferred_unchecked_.emplace_back(std::move(origin), reason);
  }

  void add_indexes(const SourceFile& source, const ParsedArguments& arguments) {
    const auto resolve_index = [&](const ShellWord& url) {
      const Evidence origin = source.make_evidence(url);
      PackageIndex index = parse_index_url(url.text);
      if (!url.is_certain && (!index.is_pypi() || !url.text.contains("://"))) {
        defer_unchecked(origin, "the index is known only at run time");
        return get_unknown_index();
      }
      if (!url.text.contains("://") && !builder_->has_built_wheels) {
        defer_unchecked(origin, "the wheels in that directory were not read");
      }
      return index;
    };
    if (arguments.has_any_option("--no-index") && !arguments.has_any_option("-f --find-links")) {
      primary_index_ = PackageIndex::make_uncatalogued();
    }
    for (const ShellWord& url : arguments.get_values("-i --index-url --default-index")) {
      primary_index_ = resolve_index(url);
    }
    for (const ShellWord& url : arguments.get_values("--extra-index-url --index -f --find-links")) {
      const PackageIndex extra_index = resolve_index(url);
      // With PyPI as another index, pip selects a nightly build only with --pre.
      if (!url.text.contains("/nightly") || arguments.has_any_option("--pre") ||
          request_template_.uses_first_index) {
        append_unique(extra_indexes_, extra_index);
      }
    }
    if (arguments.get_last_value("--index-strategy").contains("best")) {
      request_template_.uses_first_index = false;
    }
    const std::string backend = arguments.get_last_value("--torch-backend");
    if (!backend.empty() && backend != "auto") {
      // uv defines this option as a page of the PyTorch index.
      const PackageIndex page{PackageIndex::Kind::vendor, "pytorch", backend};
      extra_indexes_.insert(extra_indexes_.begin(), parse_index_url(get_index_url(page)));
    }
  }

  void add_spec(const SourceFile& source, const ShellWord& word) {
    static const Regex k_valid_requirement_pattern(
        R"(^[a-z0-9][\w.-]*\s*(?:\[[\w\s,.-]*\])?\s*\(?\s*(?:(?:[<>]=?|[!~]=|===?)\s*v?\d[\w.*+!-]*\s*,?\s*)*\)?\s*(?:;.*)?$)");
    builder_->get_budget().charge_statements(1);
    const Evidence origin = source.make_evidence(word);
    const std::string spec = word.text.substr(0, word.text.find(';'));
    const std::string wheel_spec = parse_wheel_spec(std::string(trim(spec)));
    Requirement requirement = parse_requirement(
        wheel_spec.empty() ? word.text : wheel_spec + word.text.substr(spec.size()));
    if (!wheel_spec.empty()) {
      const bool is_published = spec.contains("://") && !spec.contains("github.com");
      requests_.push_back(
          {std::move(requirement),
           {},
           {is_published ? parse_index_url(spec) : PackageIndex::make_uncatalogued()}});
      requests_.back().origin = origin;
    } else if (!word.is_certain && !spec.contains("://")) {
      builder_->report_unchecked_package(requirement.name, origin);
    } else if (spec.starts_with('.') || spec.find_first_of("/@") != std::string::npos ||
               matches_any_glob({"*.tar.gz", "*.whl", "*.zip"}, spec)) {
      add_source_package(std::string(trim(spec)), origin);
    } else if (!k_valid_requirement_pattern.has_match(word.text)) {
      const bool has_single_equals_sign = spec.find('=') == spec.rfind('=') && spec.contains('=') &&
                                          spec.find_first_of("<>!~") == std::string::npos;
      builder_->report_unchecked(
          origin, has_single_equals_sign ? "pip requires == here" : "not a valid pip requirement",
          true);
    } else {
      requests_.push_back({.requirement = std::move(requirement), .indexes = {}, .origin = origin});
    }
  }

  // `spec` is a directory, an archive or a repository URL.
  void add_source_package(const std::string& spec, const Evidence& origin) {
    static const Regex k_package_name_pattern(R"(^([\w.-]+)(?:\[.*\])? *@|[#&]egg=([\w.-]+))");
    static const Regex k_repository_name_pattern(R"(://[^/]+/[^/]+/([\w-]+))");
    if (spec.contains("://")) {
      const std::string_view name = k_package_name_pattern.has_match(spec)
                                        ? k_package_name_pattern.find_capture(spec)
                                        : k_repository_name_pattern.find_capture(spec);
      return requests_.push_back({.requirement = {.name = normalize_package_name(name)},
                                  .indexes = {PackageIndex::make_uncatalogued()},
                                  .origin = origin});
    }
    if (matches_any_glob({"*.tar.gz", "*.whl", "*.zip", "*[*]"}, get_file_name(spec))) {
      return builder_->report_unchecked(origin, "that package was not read",
                                        !builder_->has_built_wheels);
    }
    const std::string directory = spec.substr(0, spec.find('['));
    add_project(directory, parse_requirement("project" + spec.substr(directory.size())).extras,
                origin);
  }

  void add_project(const std::string& directory, const Strings& extras, const Evidence& origin) {
    if (request_template_.skips_dependencies) return;
    const auto project =
        read_project_metadata(*builder_, directory, extras, request_template_.installer, origin);
    if (!project) return;
    builder_->read_source(project->file, [&](const SourceFile& file) {
      for (const ShellWord& line : project->lines) add_requirement_line(file, line);
    });
  }

  RecipeBuilder* builder_;
  PackageRequest request_template_;
  PackageIndex primary_index_ = PackageIndex::make_pypi();
  PackageIndexes extra_indexes_;
  std::vector<PackageRequest> requests_;
  std::vector<std::pair<Evidence, std::string_view>> deferred_unchecked_;
  bool is_dry_run_ = false;
};

// `pip config set global.index-url URL` is equivalent to PIP_INDEX_URL, but persists after the
// shell exits.
void set_pip_configuration(RecipeBuilder& builder, const std::string& key, const ShellWord& value) {
  const std::string name =
      "PIP_" + to_uppercase(replace_all(key.substr(key.find('.') + 1), "-", "_"));
  builder.recipe.variables.values[name] = value.text;
  if (!value.is_certain) builder.recipe.variables.uncertain[name] = key;
}

bool is_conda_export(std::string_view text) {
  static const Regex k_export_line_pattern(R"((?m)^[\w.-]+=[\w.+!]+=\w+$)");
  return k_export_line_pattern.has_match(text.substr(0, 4096));
}

}  // namespace

void read_pip_command(RecipeBuilder& builder, const SourceFile& source, ShellWords tokens,
                      Installer installer) {
  ParsedArguments arguments = parse_pip_arguments(tokens);
  if (arguments.operands.empty()) return;
  const ShellWord subcommand_word = arguments.operands.front();
  const std::string& subcommand = subcommand_word.text;
  const Evidence origin = source.make_evidence(tokens);
  arguments.operands.erase(arguments.operands.begin());
  if (subcommand == "config" && arguments.operands.size() == 3) {
    return set_pip_configuration(builder, arguments.operands[1].text, arguments.operands[2]);
  }
  if (subcommand == "compile" && arguments.has_any_option("-o --output-file")) {
    builder.invalidate_file(arguments.get_last_value("-o --output-file"), origin);
  }
  if (!subcommand_word.is_certain) {
    builder.report_unchecked(origin, "the subcommand is known only at run time", true);
  }
  if (!contains_token("install uninstall wheel download sync", subcommand)) return;
  builder.has_built_wheels =
      builder.has_built_wheels || contains_token("wheel download", subcommand);
  if (subcommand == "sync") {
    for (ShellWord& file : std::exchange(arguments.operands, {})) {
      arguments.options.emplace_back("-r", std::move(file));
    }
  }
  ++builder.install_step;
  const std::string interpreter = arguments.get_last_value("-p --python");
  if (interpreter.contains('/')) {
    record_environment_switch(
        builder, interpreter.contains("/bin/") ? get_parent_path(interpreter) : interpreter);
  }
  record_environment_switch(builder, arguments.get_last_value("-t --target --prefix"));
  PipInstall install(builder, installer, source, subcommand_word.range.begin.line);
  install.add_arguments(source, arguments, ".");
  install.commit_requests(subcommand == "uninstall");
}

void read_requirements(RecipeBuilder& builder, const SourceFile& source, Installer installer) {
  if (is_conda_export(source.text)) {
    SourceCursor cursor(source.text, source.start);
    for (const std::string_view line : split(source.text, "\n")) {
      if (line.starts_with('#')) continue;
      const SourceRange range = cursor.find_range(trim(line).empty() ? line : trim(line));
      add_conda_spec(builder, line, {}, source.make_evidence(range, line));
    }
    return;
  }
  PipInstall install(builder, installer, source, source.start.line);
  install.add_requirements_file(source);
  install.commit_requests();
}

void read_requirement_lines(RecipeBuilder& builder, const SourceFile& source, ShellWords lines) {
  ++builder.install_step;
  PipInstall install(builder, Installer::pip, source, source.start.line);
  for (const ShellWord& line : lines) install.add_requirement_line(source, line);
  install.commit_requests();
}

}  // namespace cuvet
