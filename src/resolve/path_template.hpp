#pragma once

#include <map>

#include "resolve/resolve_context.hpp"

namespace cuvet {

// Expands the path templates of data/frameworks.toml. A template with an unset placeholder, such as
// {conda} in a venv, yields no path; one with a list placeholder yields several.
class PathTemplates {
 public:
  explicit PathTemplates(const ResolveContext& context);

  void define_placeholder(const std::string& name, const std::string& value);
  // In each result, `path` is the expanded template and `detail` is the source variable, if any.
  [[nodiscard]] std::vector<SearchDirectory> expand_templates(const Strings& templates) const;
  [[nodiscard]] Strings expand_paths(const Strings& templates) const;

 private:
  [[nodiscard]] Strings get_placeholder_values(const std::string& name) const;
  [[nodiscard]] Strings get_variable_values(std::string_view reference, std::string& name) const;
  void expand_into(const std::string& expanded_prefix, std::string_view remaining,
                   const std::string& variable, std::vector<SearchDirectory>& expansions) const;

  const ResolveContext* context_;
  std::map<std::string, Strings> placeholders_;
};

}  // namespace cuvet
