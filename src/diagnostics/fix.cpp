#include "diagnostics/fix.hpp"

namespace cuvet {

CommandSyntax get_command_syntax(const Recipe& recipe) {
  if (recipe.kind == Recipe::Kind::dockerfile) return CommandSyntax::dockerfile;
  return recipe.kind == Recipe::Kind::definition ? CommandSyntax::apptainer_definition
                                                 : CommandSyntax::shell;
}

ActionList::ActionList() = default;
ActionList::ActionList(std::initializer_list<Action> actions) : actions_(actions) {}
ActionList::ActionList(const ActionList& other) = default;
ActionList::ActionList(ActionList&& other) noexcept = default;
ActionList& ActionList::operator=(const ActionList& other) = default;
ActionList& ActionList::operator=(ActionList&& other) noexcept = default;
ActionList::~ActionList() = default;

void ActionList::push_back(const Action& action) {
  actions_.push_back(action);
}

void ActionList::append_range(const ActionList& other) {
  for (const Action& action : other) push_back(action);
}

bool ActionList::operator==(const ActionList& other) const = default;

std::string format_summary(const Fix& fix) {
  return fix.caveats.empty() ? fix.summary : fix.summary + "; " + join(fix.caveats, "; ");
}

bool can_verify(const Fix& fix) {
  return !fix.skips_verification && !fix.actions.empty() &&
         std::ranges::all_of(fix.actions, [](const Action& action) {
           return find_changed_variable(action) != nullptr ||
                  std::holds_alternative<SetDriver>(action);
         });
}

}  // namespace cuvet
