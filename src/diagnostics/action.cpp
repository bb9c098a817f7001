#include "diagnostics/action.hpp"

namespace cuvet {

const std::string* find_changed_variable(const Action& action) {
  if (const auto* set = std::get_if<SetVariable>(&action)) return &set->name;
  if (const auto* unset = std::get_if<UnsetVariable>(&action)) return &unset->name;
  if (const auto* prepend = std::get_if<PrependPath>(&action)) return &prepend->name;
  return nullptr;
}

void apply_action(const Action& action, EnvironmentVariables& variables) {
  if (const auto* set = std::get_if<SetVariable>(&action)) {
    variables.values[set->name] = set->value;
  } else if (const auto* unset = std::get_if<UnsetVariable>(&action)) {
    variables.values.erase(unset->name);
  } else if (const auto* prepend = std::get_if<PrependPath>(&action)) {
    variables.prepend_directories(prepend->name, join(prepend->directories, ":"));
  }
  variables.mapped_libraries.clear();
}

bool installs_packages(const Action& action) {
  return std::holds_alternative<InstallPackages>(action) ||
         std::holds_alternative<CreateCondaEnvironment>(action) ||
         std::holds_alternative<InstallSystemPackage>(action);
}

}  // namespace cuvet
