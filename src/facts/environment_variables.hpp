#pragma once

#include <map>
#include <string>

#include "support/text.hpp"

namespace cuvet {

// The shell state that determines which files a program finds.
struct EnvironmentVariables {
  std::map<std::string, std::string, std::less<>> values;
  std::string working_directory = "/";
  // Variables whose values cannot be determined statically, each with the path of the script that
  // sets it.
  std::map<std::string, std::string, std::less<>> uncertain;

  // The libraries mapped by a running process; lookups try these first.
  Strings mapped_libraries;

  // Returns "" if `name` is unset.
  [[nodiscard]] std::string get_value(std::string_view name) const {
    const std::string* value = find_map_value(values, name);
    return value == nullptr ? "" : *value;
  }

  // Adds a NAME=value entry, unless NAME is already set. Text without `=` is ignored.
  void add_assignment(std::string_view assignment) {
    const size_t equals_offset = assignment.find('=');
    if (equals_offset != std::string_view::npos) {
      values.emplace(assignment.substr(0, equals_offset), assignment.substr(equals_offset + 1));
    }
  }

  void prepend_directories(const std::string& name, const std::string& directories) {
    const std::string current_value = get_value(name);
    values[name] = current_value.empty() ? directories : directories + ":" + current_value;
  }
};

}  // namespace cuvet
