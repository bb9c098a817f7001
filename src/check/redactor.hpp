#pragma once

#include "facts/node.hpp"

namespace cuvet {

// Replaces user names, home directories and host names with placeholders.
class Redactor {
 public:
  void add_node(const Node& node);
  void add_host(const std::string& host);
  void add_user(const EnvironmentVariables& variables);

  std::string operator()(std::string text) const;

 private:
  void add_replacement(const std::string& name, const std::string& placeholder);

  std::vector<std::pair<std::string, std::string>>
      replacements_;  // name and placeholder, longest name first
};

}  // namespace cuvet
