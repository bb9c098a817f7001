#include "shell/interpreter.hpp"

#include <fnmatch.h>

#include <optional>
#include <utility>

#include "facts/parse_error.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

using ConditionResult = std::optional<bool>;  // nullopt if unknown
using RawWords = std::span<const RawWord>;

ConditionResult evaluate_test_command(ShellWords words) {
  if (!words.empty() && words.back().text.starts_with(']')) words = words.first(words.size() - 1);
  if (!std::ranges::all_of(words, &ShellWord::is_certain)) return std::nullopt;
  if (words.size() <= 1) return !words.empty() && !words[0].text.empty();
  if (words.size() == 2 && (words[0].text == "-n" || words[0].text == "-z")) {
    return words[1].text.empty() == (words[0].text == "-z");
  }
  if (words.size() != 3 || !contains(Strings{"=", "==", "!="}, words[1].text)) return std::nullopt;
  return (fnmatch(words[2].text.c_str(), words[0].text.c_str(), 0) == 0) == (words[1].text != "!=");
}

// Whether the command is a query with an unknown exit status. Other commands are assumed to
// succeed.
bool is_query_command(ShellWords words) {
  const auto is_query_argument = [](const ShellWord& word) {
    return contains_token("-c show list freeze info --version", word.text);
  };
  return contains_token("command which type hash grep egrep ls stat dpkg nvidia-smi lspci",
                        words[0].text) ||
         (std::ranges::any_of(words, is_query_argument) &&
          !std::ranges::contains(words, "install", &ShellWord::text));
}

// Ordered from most to least certain to run, so that std::max combines them.
enum class Reachability : uint8_t { taken, alternative, unreachable };

struct ControlBlock {
  Reachability outer_reachability = Reachability::taken;  // of the enclosing block
  Reachability reachability = Reachability::taken;
  bool has_taken_branch = false;
  bool is_branch_assumed = false;  // another branch may run instead
  bool is_conditional = false;     // this or an enclosing block depends on an assumed branch
  bool is_in_condition = false;
  bool expects_pattern = false;
  std::optional<ExpandedWord> case_subject;
  // For a `for` loop: the assignments of the remaining iterations in reverse order, and the command
  // index at which the body starts.
  std::vector<ShellWord> pending_iterations;
  size_t body_index = 0;
};

class ScriptEvaluator {
 public:
  ScriptEvaluator(ShellState state, std::optional<std::vector<ExpandedWord>> arguments,
                  const std::function<void(const ScriptCommand&)>& on_command)
      : state_(std::move(state)), arguments_(std::move(arguments)), on_command_(&on_command) {}

  void evaluate_commands(std::span<const RawCommand> commands) {
    for (command_index_ = 0; command_index_ < commands.size() && !has_returned_; ++command_index_) {
      state_.budget->charge_statements(1);
      if (!define_function(commands)) evaluate_command(commands[command_index_]);
      previous_command_ = &commands[command_index_];
    }
  }

 private:
  bool define_function(std::span<const RawCommand> commands) {
    if (blocks_.back().expects_pattern) return false;
    const auto definition = find_function_definition(commands, command_index_);
    if (!definition) return false;
    command_index_ = definition->last_index;
    state_.budget->charge_statements(definition->body.size() - 1);
    if (blocks_.back().reachability == Reachability::taken) {
      (*state_.functions)[definition->name] =
          std::make_shared<const ShellFunction>(definition->body, commands_file_name_);
    }
    previous_operator_ = ";";
    return true;
  }

  void evaluate_command(const RawCommand& raw) {
    RawWords words = raw.words;
    if (blocks_.back().expects_pattern && (words.empty() || words[0].text != "esac")) {
      return match_case_pattern(raw);
    }
    while (!words.empty() && is_shell_keyword(words[0].text)) words = consume_keyword(words, raw);
    if (!words.empty() || !raw.here_document.text.empty()) run_command(words, raw);
    if (!words.empty() || raw.terminator != "(") previous_operator_ = raw.terminator;
    if (words.empty() && raw.terminator == "(") enter_subshell();
    if (raw.terminator == ")" && scopes_.size() > 1) leave_subshell();
    if (raw.terminator == ";;" && blocks_.back().case_subject) {
      blocks_.back().expects_pattern = true;
    }
  }

  void run_builtin(const char* name, const Strings& operands) {
    ScriptCommand command{.words = {{{name}}}};
    for (const std::string& operand : operands) command.words.push_back({{operand}});
    (*on_command_)(command);
  }

  void enter_subshell() {
    scopes_.emplace_back();
    run_builtin("pushd", {"."});
  }

  void leave_subshell() {
    leave_scope();
    run_builtin("popd", {});
  }

  // Previous values are not restored, so a later use of these variables is unknown.
  void leave_scope() {
    for (const std::string& name : scopes_.back()) run_builtin("unset", {name});
    scopes_.pop_back();
  }

  void record_scoped_variables(const std::string& program, ShellWords words) {
    const bool is_assignment =
        program == "export" || !parse_assignment_name(words.back().text).empty();
    if (program != "local" && (scopes_.size() == 1 || !is_assignment)) return;
    for (const ShellWord& word : words) {
      if (!parse_assignment_name(word.text).empty()) {
        scopes_.back().emplace_back(parse_assignment_name(word.text));
      }
    }
  }

  [[nodiscard]] Reachability get_reachability() const {
    // A command is assumed to succeed, so the right operand of || is only a fallback.
    const Reachability operator_reachability =
        previous_operator_ == "&&" && last_result_ == false   ? Reachability::unreachable
        : previous_operator_ != "||" || last_result_ == false ? Reachability::taken
        : last_result_                                        ? Reachability::unreachable
                                                              : Reachability::alternative;
    return std::max(blocks_.back().reachability, operator_reachability);
  }

  [[nodiscard]] bool is_conditional() const {
    return blocks_.back().is_conditional || (previous_operator_ == "&&" && !last_result_);
  }

  ControlBlock& open_block() {
    const Reachability reachability = get_reachability();
    blocks_.push_back({.outer_reachability = reachability,
                       .reachability = reachability,
                       .is_conditional = is_conditional()});
    previous_operator_ = ";";
    return blocks_.back();
  }

  [[nodiscard]] static Reachability get_next_branch_reachability(const ControlBlock& block) {
    return std::max(block.outer_reachability, !block.has_taken_branch ? Reachability::taken
                                              : block.is_branch_assumed
                                                  ? Reachability::alternative
                                                  : Reachability::unreachable);
  }

  void enter_branch(ConditionResult condition) {
    ControlBlock& block = blocks_.back();
    block.is_in_condition = false;
    block.reachability =
        condition == false ? Reachability::unreachable : get_next_branch_reachability(block);
    if (block.reachability == Reachability::unreachable) return;
    block.has_taken_branch = true;
    block.is_branch_assumed = !condition;
    block.is_conditional = block.is_conditional || !condition;
  }

  void open_loop(RawWords words) {
    ControlBlock& block = open_block();
    if (words.size() < 2 || block.reachability == Reachability::unreachable) return;
    const std::vector<RawWord> all_arguments{{"\"$@\"", drop_columns(words[0].range)}};
    block.pending_iterations =
        expand_raw_words(words.size() > 2 ? words.subspan(3) : RawWords(all_arguments));
    for (ShellWord& item : block.pending_iterations) {
      // A glob pattern is not expanded, so its value is unknown.
      item.is_certain = item.is_certain && !item.text.contains('*');
      item.text = words[1].text + "=" + item.text;
    }
    std::ranges::reverse(block.pending_iterations);
    block.body_index = command_index_;
    if (!start_iteration()) blocks_.back().reachability = Reachability::unreachable;
  }

  bool start_iteration() {
    ControlBlock& block = blocks_.back();
    if (block.pending_iterations.empty()) return false;
    (*on_command_)({.words = {std::move(block.pending_iterations.back())}});
    block.pending_iterations.pop_back();
    command_index_ = block.body_index;
    return true;
  }

  // Handles the keyword `words[0]` and returns the remaining words.
  RawWords consume_keyword(RawWords words, const RawCommand& raw) {
    const std::string& keyword = words[0].text;
    if (keyword == "done" && start_iteration()) return {};
    if (contains_token("fi esac done }", keyword)) {
      if (blocks_.size() > 1) blocks_.pop_back();
      last_result_ = true;
    } else if (contains_token("then else", keyword) && blocks_.size() > 1) {
      enter_branch(keyword == "then" ? last_result_ : true);
    } else if (keyword == "elif" && blocks_.size() > 1) {
      blocks_.back().reachability = get_next_branch_reachability(blocks_.back());
      blocks_.back().is_in_condition = true;
    } else if (keyword == "case" && words.size() > 2) {
      open_block().case_subject = expand_raw_word(words[1]);
      blocks_.back().expects_pattern = true;
      match_case_pattern({.words = {words.begin() + 3, words.end()}, .terminator = raw.terminator});
      return {};
    } else if (keyword == "for") {
      open_loop(words);
      return {};
    } else if (keyword == "!") {
      is_negated_ = true;
    } else if (keyword == "do") {
      blocks_.back().is_in_condition = false;
    } else if (contains_token("if while until {", keyword)) {
      open_block().is_in_condition = keyword != "{";
    }
    return words.subspan(1);
  }

  void match_case_pattern(const RawCommand& pattern) {
    if (pattern.words.empty()) return;
    const ExpandedWord& case_subject = *blocks_.back().case_subject;
    has_pattern_match_ =
        has_pattern_match_ ||
        fnmatch(expand_raw_word(pattern.words[0]).text.c_str(), case_subject.text.c_str(), 0) == 0;
    if (pattern.terminator != ")") return;
    enter_branch(case_subject.is_certain ? ConditionResult(has_pattern_match_) : std::nullopt);
    has_pattern_match_ = blocks_.back().expects_pattern = false;
  }

  // Substitutes the common idioms for the script's directory and the working directory in `text`.
  [[nodiscard]] std::string replace_directories(std::string text) const {
    static const Regex k_script_directory_pattern(
        R"re(\$\(\s*cd\s+(?:--\s+)?"?\$\(\s*dirname\s+(?:--\s+)?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\s*\)"?[^()]*pwd(?: -P)?\s*\)|)re"
        R"re(\$\(\s*dirname\s+(?:--\s+)?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\s*\))re");
    static const Regex k_working_directory_pattern(R"((?-i:\$\(pwd\)|\$PWD\b|\$\{PWD\}))");
    for (const auto& [pattern, directory] :
         {std::pair(&k_script_directory_pattern, &state_.script_directory),
          std::pair(&k_working_directory_pattern, &state_.variables->working_directory)}) {
      const std::string matched_text(pattern->find_capture(text));
      if (!matched_text.empty() && shell_quote(*directory) == *directory) {
        text = replace_all(std::move(text), matched_text, *directory);
      }
    }
    return text;
  }

  // Callers attribute each command to `state_.file_name`, where the columns of a function from
  // another file would select unrelated text.
  [[nodiscard]] SourceRange get_word_range(const RawWord& raw) const {
    return commands_file_name_ == state_.file_name ? raw.range : drop_columns(raw.range);
  }

  [[nodiscard]] ShellWord expand_raw_word(const RawWord& raw) const {
    std::string text = raw.text;
    if (text.contains("$(uname")) {
      text = replace_all(std::move(text), "$(uname -m)", to_string(state_.cpu));
      text = replace_all(replace_all(std::move(text), "$(uname -s)", "Linux"), "$(uname)", "Linux");
    }
    if (text.contains("dirname") || text.contains("pwd") || text.contains("PWD")) {
      text = replace_directories(std::move(text));
    }
    if (text.starts_with("<(") || text.starts_with(">(")) {
      return {{text, false}, get_word_range(raw), raw.text};
    }
    ShellWord word{
        expand_word(text, *state_.variables, UnsetPolicy::treat_as_unknown,
                    arguments_ ? std::span(*arguments_) : std::span<const ExpandedWord>()),
        get_word_range(raw), raw.text};
    state_.budget->charge_bytes(sizeof word + raw.text.size() + word.text.size());
    return word;
  }

  [[nodiscard]] std::vector<ShellWord> expand_raw_words(RawWords words) const {
    std::vector<ShellWord> fields;
    const auto add_field = [&](ExpandedWord field, const SourceRange& range) {
      state_.budget->charge_bytes(sizeof(ShellWord) + field.text.size());
      fields.push_back({std::move(field), range});
    };
    for (const RawWord& raw : words) {
      if (arguments_ && contains_token("$@ $* ${@}", trim(raw.text, "\""))) {
        for (const ExpandedWord& argument : *arguments_) add_field(argument, get_word_range(raw));
        continue;
      }
      ShellWord word = expand_raw_word(raw);
      const bool is_split = word.is_certain && raw.text.starts_with('$') && !raw.text.contains('"');
      const auto parts = split_tokens(is_split ? std::string_view(word.text) : "", " \t\n");
      if (!is_split || (parts.size() == 1 && parts[0] == word.text)) {
        fields.push_back(std::move(word));
        continue;
      }
      for (const std::string_view part : parts) {
        add_field({std::string(part)}, get_word_range(raw));
        // The shell expands the wildcards in such a field, and nothing else.
        const std::string literal = replace_all(replace_all(std::string(part), "*", ""), "?", "");
        if (shell_quote(literal) == literal) fields.back().source_text = part;
      }
    }
    return fields;
  }

  void call_function(const ShellFunction& function, const ScriptCommand& call) {
    constexpr int k_max_call_depth = 16;
    if (call_depth_ == k_max_call_depth) {
      throw ParseError(call.words[0].range.begin,
                       format_string("function call depth exceeds {}", k_max_call_depth));
    }
    ScriptEvaluator callee(
        state_, std::vector<ExpandedWord>(call.words.begin() + 1, call.words.end()), *on_command_);
    callee.call_depth_ = call_depth_ + 1;
    callee.blocks_[0].reachability =
        call.is_alternative ? Reachability::alternative : Reachability::taken;
    callee.blocks_[0].is_conditional = call.is_conditional;
    callee.commands_file_name_ = function.file_name;
    callee.evaluate_commands(function.body);
    callee.leave_scope();
  }

  void run_command(RawWords words, const RawCommand& raw) {
    const bool is_negated = std::exchange(is_negated_, false);
    const Reachability reachability = get_reachability();
    if (reachability == Reachability::unreachable) return;
    const bool follows_unknown_result = previous_operator_ == "&&" && !last_result_;
    ScriptCommand command{
        .words = expand_raw_words(words),
        .output_path = expand_raw_word({raw.output_path}).text,
        .appends_output = raw.appends_output,
        .redirections = raw.redirections,
        .here_document = {raw.here_document.text, get_word_range(raw.here_document)},
        .is_conditional = is_conditional(),
        .is_alternative = reachability == Reachability::alternative};
    state_.budget->charge_bytes(raw.here_document.text.size());
    if (command.words.empty() && raw.here_document.text.empty()) return;
    for (const RawWord& word : previous_operator_ == "|" && previous_command_ != nullptr
                                   ? RawWords(previous_command_->words)
                                   : RawWords()) {
      command.upstream_command += word.text + " ";
    }
    const std::string program = command.words.empty() ? "" : command.words[0].text;
    if (contains_token("[ [[ test", program)) {
      last_result_ = evaluate_test_command(ShellWords(command.words).subspan(1));
      if ((follows_unknown_result && last_result_ == true) ||
          (command.is_alternative && previous_operator_ == "||" && last_result_ == false)) {
        last_result_.reset();
      }
    } else {
      dispatch_command(program, command);
      const bool is_result_tested =
          (blocks_.back().is_in_condition && raw.terminator != "&&") ||
          (raw.terminator == "||" && !program.empty() && is_query_command(command.words));
      last_result_ = program == "true" || program == "false" ? ConditionResult(program == "true")
                     : is_result_tested || follows_unknown_result ? std::nullopt
                                                                  : ConditionResult(true);
    }
    if (is_negated && last_result_) last_result_ = !*last_result_;
  }

  void dispatch_command(const std::string& program, const ScriptCommand& command) {
    if (const auto* definition = find_map_value(*state_.functions, program)) {
      const auto function = *definition;  // the function may redefine itself
      return call_function(*function, command);
    }
    if (program == "shift" && arguments_ && !arguments_->empty() && !command.is_alternative) {
      const int64_t count = command.words.size() > 1 ? parse_integer(command.words[1].text) : 1;
      arguments_->erase(
          arguments_->begin(),
          arguments_->begin() + std::clamp<int64_t>(count, 0, std::ssize(*arguments_)));
    }
    if (!command.words.empty()) record_scoped_variables(program, command.words);
    has_returned_ = contains_token("exit return", program) && !command.is_conditional &&
                    !command.is_alternative && scopes_.size() == 1 &&
                    blocks_.size() == (call_depth_ == 0 ? 1 : 2);
    (*on_command_)(command);
  }

  ShellState state_;
  std::string commands_file_name_ = state_.file_name;  // the file that contains the commands
  std::optional<std::vector<ExpandedWord>> arguments_;
  const std::function<void(const ScriptCommand&)>* on_command_;
  int call_depth_ = 0;
  size_t command_index_ = 0;
  const RawCommand* previous_command_ = nullptr;
  std::vector<ControlBlock> blocks_{{}};
  std::string previous_operator_ = ";";  // the operator before this command
  ConditionResult last_result_ = true;
  // The variables that are local to the function, and then to each open subshell.
  std::vector<Strings> scopes_ = std::vector<Strings>(1);
  bool has_returned_ = false;
  bool is_negated_ = false;
  bool has_pattern_match_ = false;
};

}  // namespace

void evaluate_script(std::string_view text, SourcePosition start, const ShellState& state,
                     std::optional<std::vector<ExpandedWord>> arguments,
                     const std::function<void(const ScriptCommand&)>& on_command) {
  ScriptEvaluator(state, std::move(arguments), on_command)
      .evaluate_commands(split_script(text, start));
}

}  // namespace cuvet
