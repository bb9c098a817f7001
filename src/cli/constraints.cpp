#include "cli/constraints.hpp"

#include "support/errors.hpp"
#include "support/format.hpp"
#include "support/regex.hpp"

namespace cuvet {

Requirement parse_package(const std::string& argument) {
  static const Regex k_valid_requirement(
      R"(^[a-z][\w.-]*(?:\[[\w,-]*\])?(?: ?(?:[<>=]=?|[!~]=) ?\d[\d.]*\*?,?)*$)");
  if (!k_valid_requirement.has_match(trim(argument))) {
    throw UsageError(
        format_string("'{}' is not a package such as torch, torch=2.4 or 'torch<2.5'", argument));
  }
  Requirement package = parse_requirement(argument);
  const std::string& range = package.range.get_text();
  if (range.starts_with('=') && !range.contains(',')) {
    package.range = VersionRange("==" + package.range.get_lower_bound().get_text() + ".*");
  }
  return package;
}

Version parse_python(const std::string& argument) {
  const Version python(argument == "2" ? "2.7" : argument);
  if (argument.empty() || (python.size() > 1 && python.major() >= 2 && python.major() <= 3)) {
    return python.get_major_minor();
  }
  throw UsageError(format_string("'{}' is not a Python version such as 3.11", argument));
}

FixConstraints parse_keep_arguments(const Strings& arguments, const CatalogueView& catalogue,
                                    std::string& python, std::string& driver) {
  FixConstraints constraints;
  for (const std::string& argument : arguments) {
    const Requirement requirement = parse_package(argument);
    const std::string version = requirement.range.get_lower_bound().get_text();
    if (requirement.name != "python" && requirement.name != "driver") {
      if (!catalogue.is_cuda_related(requirement.name)) {
        throw UsageError(
            format_string("cannot keep '{}': name python, driver or a CUDA package", argument));
      }
      constraints.packages.push_back(requirement);
      continue;
    }
    (requirement.name == "python" ? constraints.keeps_python : constraints.keeps_driver) = true;
    std::string& option = requirement.name == "python" ? python : driver;
    if (option.empty()) option = version;
  }
  return constraints;
}

}  // namespace cuvet
