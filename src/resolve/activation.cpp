#include "resolve/activation.hpp"

#include "shell/expansion.hpp"
#include "support/path.hpp"

namespace cuvet {
EnvironmentVariables activate_environment(const PythonEnvironment& environment,
                                          EnvironmentVariables variables) {
  if (environment.kind == PythonEnvironment::Kind::plain) return variables;
  const std::string prefix_variable =
      environment.kind == PythonEnvironment::Kind::conda ? "CONDA_PREFIX" : "VIRTUAL_ENV";
  const std::string bin_directory = join_path(environment.prefix, "bin");
  const std::string path = variables.get_value("PATH");
  const bool is_on_path = contains(split(path, ":"), bin_directory);
  if (is_on_path && variables.get_value(prefix_variable) == environment.prefix) return variables;

  if (!is_on_path) variables.prepend_directories("PATH", bin_directory);
  variables.values[prefix_variable] = environment.prefix;
  for (const VariableAssignment& assignment : environment.activation_assignments) {
    ExpandedWord value = expand_word(assignment.value, variables, UnsetPolicy::treat_as_empty);
    if (value.is_certain) {
      variables.values[assignment.name] = std::move(value.text);
    } else {
      variables.uncertain[assignment.name] = assignment.script;
    }
  }
  return variables;
}

}  // namespace cuvet
