#include "cli/config.hpp"

#include "api/machines.hpp"
#include "facts/parse_error.hpp"
#include "knowledge/rule_docs.hpp"
#include "knowledge/toml_table.hpp"
#include "recipes/recipe_builder.hpp"
#include "support/format.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

Waiver read_waiver(const TomlTable& table) {
  table.validate_keys("file rule gpus reason");
  if (table.get_string("file").empty()) {
    throw ParseError(table.get_range().begin, "a waiver needs a `file`, which may have wildcards");
  }
  Waiver waiver{.file_pattern = table.get_string("file")};
  if (table.contains("rule")) waiver.rule = parse_rule_id(table.get_string("rule"));
  for (const std::string& gpu : table.get_as_strings("gpus")) {
    waiver.gpus.push_back(parse_gpu(gpu).arch);
  }
  return waiver;
}

// A snapshot, --machine and --live each supply the machine, which settings must not replace.
bool has_explicit_machine(const HostAccess& host, const CheckOptions& options) {
  return !options.machine.snapshots.empty() || options.runs_live_tests ||
         std::ranges::any_of(options.targets, [&](const std::string& target) {
           return is_snapshot_argument(host, target);
         });
}

void apply_config_table(const TomlTable& table, bool applies_machine, CheckOptions& options,
                        OutputOptions& output) {
  table.validate_keys("gpus driver strict ignore waive");
  if (applies_machine && options.machine.gpus.empty()) {
    options.machine.gpus = table.get_as_strings("gpus");
  }
  if (applies_machine && options.machine.driver.empty()) {
    options.machine.driver = join(table.get_as_strings("driver"), "");
  }
  if (table.contains("strict") && !table.get_as_strings("strict").empty()) {
    throw ReadError("`strict` should be true or false");
  }
  output.strict = output.strict || table.get_bool("strict");
  std::ranges::move(table.get_as_strings("ignore"), std::back_inserter(options.ignored_rules));
  options.waivers = table.map_tables("waive", read_waiver);
}

}  // namespace

void apply_config(const HostAccess& host, CheckOptions& options, OutputOptions& output) {
  // Without a target, cuvet checks this machine regardless of the working directory.
  if (options.config_file.empty() && options.targets.empty()) return;
  for (const std::string& name : options.config_file.empty()
                                     ? Strings{"cuvet.toml", "pyproject.toml"}
                                     : Strings{options.config_file}) {
    if (options.config_file.empty() &&
        !host.tree->has_type(FileType::regular,
                             join_path(host.variables.working_directory, name))) {
      continue;
    }
    const bool applies_machine = !has_explicit_machine(host, options);
    try {
      const std::string text =
          read_recipe_text(*host.tree, resolve_argument_path(*host.tree, name, host.variables));
      const bool is_pyproject = get_file_name(name) == "pyproject.toml";
      // A syntax error in a pyproject.toml that has no settings for cuvet is not reported.
      if (is_pyproject && !text.contains("tool.cuvet")) return options.config_file.clear();
      const TomlTable document = TomlTable::parse(text);
      const TomlTable tool_table = document.get_table("tool");
      const bool has_tool_section = tool_table.contains("cuvet");
      if (is_pyproject && !has_tool_section) return options.config_file.clear();
      options.config_file = name;
      return apply_config_table(has_tool_section ? tool_table.get_table("cuvet") : document,
                                applies_machine, options, output);
    } catch (const std::runtime_error& error) {
      throw UsageError(format_string("{}: {}", name, error.what()));
    }
  }
}

}  // namespace cuvet
