#include "targets/activation_script.hpp"

#include "shell/grammar.hpp"

namespace cuvet {
namespace {

// Returns the words of `command` that may assign a variable of the shell.
std::span<const RawWord> get_assignment_words(const RawCommand& command) {
  const std::span<const RawWord> words = command.words;
  if (words.front().text == "export") return words.subspan(1);
  // In `NAME=value program`, the assignment applies only to the program.
  const bool has_program = std::ranges::any_of(
      words, [](const RawWord& word) { return parse_assignment_name(word.text).empty(); });
  return has_program ? std::span<const RawWord>() : words;
}

}  // namespace

std::vector<VariableAssignment> read_assignments(std::string_view text,
                                                 const std::string& script_path) {
  const std::vector<RawCommand> commands =
      split_script(replace_all(std::string(text), "\r\n", "\n"), {1, 1});
  std::vector<VariableAssignment> assignments;
  uint64_t previous_line = 0;
  for (size_t index = 0; index < commands.size(); ++index) {
    if (const auto function = find_function_definition(commands, index)) {
      index = function->last_index;
      continue;
    }
    const RawCommand& command = commands[index];
    if (command.words.empty()) continue;
    // A later command on a line is usually guarded by the first, as in `[ -d lib ] && NAME=lib`.
    const bool starts_line = command.words.front().range.begin.line != previous_line;
    previous_line = command.words.back().range.begin.line;
    if (!starts_line) continue;
    for (const RawWord& word : get_assignment_words(command)) {
      const std::string name(parse_assignment_name(word.text));
      if (!name.empty()) {
        assignments.push_back({name, word.text.substr(name.size() + 1), script_path});
      }
    }
  }
  return assignments;
}

}  // namespace cuvet
