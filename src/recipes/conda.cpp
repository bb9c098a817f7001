#include <yaml-cpp/yaml.h>

#include "facts/parse_error.hpp"
#include "knowledge/conda_names.hpp"
#include "recipes/installers.hpp"
#include "support/format.hpp"
#include "support/path.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

// Converts a conda version range to pip syntax. A single = is a prefix match: =1.12 becomes
// ==1.12.*
std::string convert_conda_range(std::string_view range, bool has_build) {
  if (range.empty() || range == "*" || range == "=*" || range.contains('|')) return "";
  if (range.starts_with("==") || std::string_view("<>!~").contains(range[0])) {
    return std::string(range);
  }
  return format_string("=={}{}", trim(range, "=.*"),
                       has_build && !range.ends_with('*') ? "" : ".*");
}

// Returns "cu113" for the build string py3.9_cuda11.3_cudnn8.3.2_0.
std::string parse_build_variant(std::string_view build) {
  static const Regex k_cuda_version_pattern(R"(cu(?:da)?(\d+\.\d|\d\d\d?))");
  if (build.contains("cpu")) return "cpu";
  const std::string digits =
      replace_all(std::string(k_cuda_version_pattern.find_capture(build)), ".", "");
  return digits.empty() ? "" : "cu" + digits;
}

// Returns the version range that a label implies: nvidia/label/cuda-12.1.1 contains only that
// release.
std::string find_label_range(std::string_view spec, const Strings& channels) {
  static const Regex k_label_pattern(R"(label/cuda-(\d+\.\d+))");
  const std::string text = std::string(spec) + " " + join(channels, " ");
  const std::string_view release = k_label_pattern.find_capture(text);
  return release.empty() ? "" : format_string("=={}.*", release);
}

void request_cpu_build(RecipeBuilder& builder, const CondaPackage& package,
                       const Evidence& origin) {
  builder.add_request({.requirement = {.name = package.name, .variant = "cpu"},
                       .installer = Installer::conda,
                       .indexes = {package.channel.value_or(PackageIndex::make_conda_defaults())},
                       .origin = origin});
}

// Charged per visit, because a YAML alias repeats a node without repeating its text.
void charge_yaml_node(const RecipeBuilder& builder, const YAML::Node& node) {
  builder.get_budget().charge_statements(node.IsMap() ? 1 + node.size() : 1);
  builder.get_budget().charge_bytes(node.Scalar().size());
}

SourcePosition convert_yaml_mark(const SourceFile& source, const YAML::Mark& mark) {
  const uint64_t line = source.start.line + std::max(mark.line, 0);
  if (source.start.column == 0 || mark.is_null()) return {line};
  return {line, (mark.line == 0 ? source.start.column : 1) + mark.column};
}

// yaml-cpp records only where a node begins, so the range has columns only for a scalar that occurs
// verbatim, with or without quotes.
SourceRange get_yaml_range(const SourceFile& source, const YAML::Node& node) {
  const SourceRange start{convert_yaml_mark(source, node.Mark())};
  const std::string& scalar = node.Scalar();
  const auto offset = static_cast<size_t>(node.Mark().pos);
  if (scalar.empty() || offset >= source.text.size()) return drop_columns(start);
  const char first = source.text[offset];
  const bool is_quoted = first == '"' || first == '\'';
  const std::string spelling = is_quoted ? first + scalar + first : scalar;
  if ((is_quoted && scalar.contains(first)) ||
      !std::string_view(source.text).substr(offset).starts_with(spelling)) {
    return drop_columns(start);
  }
  return join_ranges(start, {.end = advance_position(start.begin, spelling)});
}

void set_python_version(Recipe& recipe, const std::string& bounds) {
  const bool is_exact =
      bounds.starts_with("==") && VersionRange(bounds).get_lower_bound().size() > 1;
  recipe.python = is_exact ? VersionRange(bounds).get_lower_bound().get_major_minor() : Version();
  recipe.python_range = VersionRange(is_exact ? "" : bounds);
}

}  // namespace

void add_conda_spec(RecipeBuilder& builder, std::string_view spec, const Strings& channels,
                    const Evidence& origin) {
  PackageRequest request{
      .installer = Installer::conda, .indexes = {}, .uses_first_index = true, .origin = origin};
  spec = trim(spec);
  const std::string_view spec_with_channel = spec;
  if (const size_t separator_offset = spec.find("::"); separator_offset != std::string_view::npos) {
    request.indexes.push_back(parse_conda_channel(spec.substr(0, separator_offset)));
    spec.remove_prefix(separator_offset + 2);
  }
  for (const std::string& channel : channels) {
    builder.get_budget().charge_bytes(sizeof(std::string) + channel.size());
    append_unique(request.indexes, parse_conda_channel(channel));
  }
  const size_t name_end = std::min(spec.find_first_of(" =<>!~["), spec.size());
  const std::string name = normalize_package_name(spec.substr(0, name_end));
  std::string_view range = trim(spec.substr(name_end));
  const size_t last_bound_offset = range.find_first_not_of("=<>!~, ", range.rfind(',') + 1);
  const size_t build_start = range.find_first_of("= ", last_bound_offset);
  const bool has_build = build_start != std::string_view::npos;
  const std::string_view build = has_build ? range.substr(build_start + 1) : "";
  if (has_build) range = range.substr(0, build_start);
  std::string bounds = convert_conda_range(range, has_build);
  if (range.find_first_of("|[") != std::string_view::npos &&
      builder.get_catalogue().is_cuda_related(name)) {
    return builder.report_unchecked(origin, "that match specification was not evaluated", true);
  }
  if (bounds.empty() && name.starts_with("cuda")) {
    bounds = find_label_range(spec_with_channel, channels);
  }

  if (name == "python") return set_python_version(builder.recipe, bounds);
  if (const auto package = find_cpu_switch_target(name)) {
    return request_cpu_build(builder, *package, origin);
  }
  if (build == "pypi_0") {
    return builder.add_request({.requirement = parse_requirement(name + bounds), .origin = origin});
  }
  if (is_conda_companion(name)) {
    if (!bounds.empty()) {
      builder.report_unchecked(origin, "dependencies not resolved",
                               Relevance::without_pinned_framework);
    }
    return;
  }
  const CondaPackage package = rewrite_conda_package(name, VersionRange(bounds), build);
  if (package.channel) request.indexes = {*package.channel};
  append_unique(request.indexes, PackageIndex::make_conda_defaults());
  request.requirement = {
      .name = package.name,
      .range = VersionRange(bounds),
      .variant = has_variant_in_build_string(package.name) ? parse_build_variant(build) : ""};
  builder.add_request(std::move(request));
}

void read_conda_command(RecipeBuilder& builder, const SourceFile& source, ShellWords tokens) {
  const ParsedArguments arguments(tokens,
                                  {"-n --name -p --prefix -c --channel -f --file -r --root-prefix "
                                   "--solver --add --append --prepend --set --clone"});
  std::vector<ShellWord> operands = arguments.operands;
  const bool is_env_command = !operands.empty() && operands.front().text == "env";
  if (is_env_command) operands.erase(operands.begin());
  if (operands.empty()) return;
  const std::string subcommand = operands.front().text;
  Strings& configured_channels = builder.conda_channels;
  if (subcommand == "config" &&
      arguments.get_last_value("--add --append --prepend") == "channels" && operands.size() > 1) {
    configured_channels.insert(arguments.has_any_option("--append") ? configured_channels.end()
                                                                    : configured_channels.begin(),
                               operands[1].text);
  }
  const Evidence command_origin = source.make_evidence(tokens);
  const auto is_gpu_package = [&](const ShellWord& word) {
    return builder.get_catalogue().is_cuda_related(parse_requirement(word.text).name);
  };
  if (arguments.has_any_option("-d --dry-run")) return;
  if (arguments.has_any_option("--clone") || ((contains_token("remove uninstall", subcommand) ||
                                               arguments.has_any_option("--only-deps --no-deps")) &&
                                              std::ranges::any_of(operands, is_gpu_package))) {
    builder.report_unchecked(command_origin,
                             "what this command installs or removes was not evaluated", true);
  }
  if (!contains_token("create install update upgrade", subcommand)) return;
  ++builder.install_step;
  builder.is_in_new_environment = builder.is_in_new_environment || subcommand == "create";
  Strings channels;
  for (const ShellWord& channel : arguments.get_values("-c --channel")) {
    channels.push_back(channel.text);
  }
  channels.append_range(configured_channels);
  for (const ShellWord& spec : ShellWords(operands).subspan(1)) {
    const Evidence origin = source.make_evidence(spec);
    if (spec.is_certain) {
      add_conda_spec(builder, spec.text, channels, origin);
    } else {
      builder.report_unchecked_package(parse_requirement(spec.text).name, origin);
    }
  }
  std::vector<ShellWord> files = arguments.get_values("-f --file");
  if (is_env_command && files.empty()) {
    files = {{{"environment.yml"}, drop_columns(operands.front().range)}};
  }
  for (const ShellWord& file : files) {
    // In older conda versions -f meant --force, so the next argument may not be a file.
    if (file.is_certain && !file.text.contains('.')) continue;
    builder.include_file(
        file.text, source.make_evidence(file), [&](const SourceFile& included_file) {
          included_file.path.ends_with(".txt") ? read_requirements(builder, included_file)
                                               : read_conda_environment(builder, included_file);
        });
  }
}

void read_conda_environment(RecipeBuilder& builder, const SourceFile& source) {
  try {
    // yaml-cpp takes about 500 bytes for each node.
    builder.get_budget().charge_statements(
        std::ranges::count_if(source.text,
                              [](char c) { return c == ',' || c == '\n' || c == '['; }) /
        2);
    const YAML::Node document = YAML::Load(source.text);
    if (!document.IsMap() || !document["dependencies"] || !document["dependencies"].IsSequence()) {
      throw ParseError(source.start, "`dependencies` is missing or not a list");
    }
    Strings channels;
    for (const YAML::Node& channel : document["channels"]) {
      charge_yaml_node(builder, channel);
      channels.push_back(channel.Scalar());
    }
    std::vector<ShellWord> pip_lines;
    for (const YAML::Node& item : document["dependencies"]) {
      charge_yaml_node(builder, item);
      if (item.IsScalar()) {
        add_conda_spec(builder, item.Scalar(), channels,
                       source.make_evidence(get_yaml_range(source, item), item.Scalar()));
      }
      if (!item.IsMap()) continue;
      for (const YAML::Node& line : item["pip"]) {
        charge_yaml_node(builder, line);
        pip_lines.push_back({{line.Scalar()}, get_yaml_range(source, line)});
      }
    }
    read_requirement_lines(builder, source, pip_lines);
    for (const auto& variable : document["variables"]) {
      const std::string& name = variable.first.Scalar();
      const SourceRange range = join_ranges(get_yaml_range(source, variable.first),
                                            get_yaml_range(source, variable.second));
      builder.set_variable(name, variable.second.Scalar(), true,
                           source.make_evidence(range, name + ": " + variable.second.Scalar()));
    }
  } catch (const YAML::Exception& error) {
    throw ParseError(convert_yaml_mark(source, error.mark), "not valid YAML: " + error.msg);
  }
}

}  // namespace cuvet
