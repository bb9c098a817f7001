#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "diagnostics/action.hpp"

namespace cuvet {

// Identifies a framework together with its extensions, or another set of roots that is built and
// replaced as a whole. It is never shown.
struct FamilyId {
  std::string key;
  auto operator<=>(const FamilyId&) const = default;
};

// The notation in which the actions of a fix are shown.
enum class CommandSyntax : uint8_t { shell, dockerfile, apptainer_definition };

CommandSyntax get_command_syntax(const Recipe& recipe);

// A `std::vector<Action>` that is copied, compared and destroyed in one translation unit. Every
// file that handles a finding would otherwise compile that code for each alternative of `Action`.
class ActionList {
 public:
  ActionList();
  ActionList(std::initializer_list<Action> actions);
  ActionList(const ActionList& other);
  ActionList(ActionList&& other) noexcept;
  ActionList& operator=(const ActionList& other);
  ActionList& operator=(ActionList&& other) noexcept;
  ~ActionList();

  void push_back(const Action& action);
  void append_range(const ActionList& other);
  bool operator==(const ActionList& other) const;

  [[nodiscard]] const Action* begin() const { return actions_.data(); }
  [[nodiscard]] const Action* end() const { return actions_.data() + actions_.size(); }
  [[nodiscard]] bool empty() const { return actions_.empty(); }

  // Returns the first action of type `Kind`, or null.
  template <typename Kind>
  [[nodiscard]] const Kind* find() const {
    for (const Action& action : *this) {
      if (const auto* match = std::get_if<Kind>(&action)) return match;
    }
    return nullptr;
  }

 private:
  std::vector<Action> actions_;
};

// One way to resolve a finding.
struct Fix {
  std::string summary;
  Strings caveats;     // clauses that follow `summary`, such as "on Ubuntu:"
  ActionList actions;  // empty if the fix is only advice
  CommandSyntax syntax = CommandSyntax::shell;
  bool needs_root = false;
  // The actions only mitigate the fault, or take effect in a way that the facts do not record.
  bool skips_verification = false;
  bool is_verified = false;  // with the fix applied, the finding is gone and there is no new one
  // If set, search/build_recommender.hpp puts other builds of this family at this position among
  // the fixes. The fix itself stays if it has actions, or if no build is found.
  std::optional<FamilyId> build_request;
};

// Returns the summary followed by the caveats.
std::string format_summary(const Fix& fix);

// Whether the actions of `fix` can be applied to the facts: they change only variables or the
// driver.
bool can_verify(const Fix& fix);

}  // namespace cuvet
