
#include "api/machines.hpp"
#include "cli/commands.hpp"
#include "files/save.hpp"
#include "report/markdown.hpp"
#include "support/format.hpp"
#include "support/regex.hpp"
#include "targets/image_pull.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

// Whether `text` is a snapshot or a report, to which nothing has been appended.
bool is_cuvet_output(const std::string& text) {
  static const Regex k_output_suffix(R"((?:\}|\n```|</details>|</html>)\s*$)");
  static const Regex k_output_prefix(
      R"(^(?:\{(?:\s*"cuvet":.*?,)?\s*"format":\s*"cuvet-snapshot"|\{\s*"schema": \d+,\s*"verdict":|### cuvet \d|(?s:<!doctype html>.*<title>cuvet: )))");
  return k_output_prefix.has_match(text) && k_output_suffix.has_match(text);
}

// Throws UsageError if writing to `path` would destroy anything but an earlier output.
void require_replaceable(const CliContext& cli, const std::string& path, const Strings& targets) {
  const auto throw_write_error = [&](std::string_view reason) {
    throw UsageError(
        format_string("cannot write '{}': {}; name another file with -o", path, reason));
  };
  if (find_descriptor(path) || !cli.host.tree->has_type(FileType::regular, path)) return;
  try {
    const FileStatus status = *cli.host.tree->get_status(path);
    for (const std::string& target : targets) {
      if (is_image_reference(target)) continue;
      const auto input = cli.host.tree->get_status(
          resolve_argument_path(*cli.host.tree, target, cli.host.variables));
      if (input && input->identity == status.identity) throw_write_error("it is the input file");
    }
    if (status.size > 0 && !is_cuvet_output(cli.host.tree->read_text(path).value_or(""))) {
      throw_write_error("the file exists, and is not a cuvet snapshot or report");
    }
  } catch (const ReadError& error) {
    throw_write_error(error.what());
  }
}

}  // namespace

CommandOutput run_snapshot(const CliContext& cli, const Checker& checker,
                           const CheckOptions& options, const std::string& format,
                           const std::string& output_file) {
  const bool is_report = format == "markdown";
  const bool writes_to_file = !output_file.empty() && output_file != "-";
  const std::string path = join_path(cli.host.variables.working_directory, output_file);
  if (writes_to_file) require_replaceable(cli, path, options.targets);
  if (!is_report && !options.targets.empty() &&
      is_snapshot_argument(cli.host, options.targets.front())) {
    throw UsageError(format_string("'{}' is a snapshot already; to write one there, use -o",
                                   options.targets.front()));
  }
  std::string text = is_report ? to_markdown(get_value_or_throw(checker.check(options)))
                               : to_json(get_value_or_throw(checker.take_snapshot(options)));
  if (!writes_to_file) return {std::move(text)};
  save_file(path, text);
  return {};
}

}  // namespace cuvet
