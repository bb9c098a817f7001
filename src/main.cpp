#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "cli/arguments.hpp"
#include "cli/signal_handlers.hpp"
#include "files/host_tree.hpp"
#include "support/format.hpp"
#include "support/secrets.hpp"

namespace cuvet {
namespace {

EnvironmentVariables read_process_environment(const FileTree& tree) {
  EnvironmentVariables variables{.working_directory = tree.get_real_path(".").value_or("/")};
  for (char* const* entry = environ; *entry != nullptr; ++entry) variables.add_assignment(*entry);
  return variables;
}

TerminalOptions detect_terminal(const EnvironmentVariables& variables, int descriptor) {
  if (isatty(descriptor) == 0) return {};
  constexpr size_t k_default_width = 80;
  constexpr size_t k_max_width = 120;
  winsize window{};
  const bool has_size = ioctl(descriptor, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  return {.use_colour =
              variables.get_value("NO_COLOR").empty() && variables.get_value("TERM") != "dumb",
          .width = has_size ? std::min<size_t>(window.ws_col, k_max_width) : k_default_width};
}

ExitCode print_error(std::string_view message, ExitCode exit_code) {
  (void)std::fputs(("cuvet: " + escape_unprintable(redact_secrets(message)) + "\n").c_str(),
                   stderr);
  return exit_code;
}

ExitCode run_main(Strings arguments) {
  try {
    const auto tree = std::make_shared<const HostTree>();
    const EnvironmentVariables variables = read_process_environment(*tree);
    const CommandOutput output = run_command_line({{tree, variables},
                                                   detect_terminal(variables, STDOUT_FILENO),
                                                   detect_terminal(variables, STDERR_FILENO)},
                                                  std::move(arguments));
    if (std::fputs(output.text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
      return print_error("cannot write the output: " + std::generic_category().message(errno),
                         ExitCode::usage);
    }
    return output.exit_code;
  } catch (const UsageError& error) {
    return print_error(error.what(), ExitCode::usage);
  } catch (const std::exception& error) {
    return print_error(format_string("could not finish: {}", error.what()), ExitCode::unknown);
  }
}

}  // namespace
}  // namespace cuvet

int main(int argc, char** argv) {
  cuvet::install_signal_handlers();
  return static_cast<int>(cuvet::run_main({argv + std::min(argc, 1), argv + argc}));
}
