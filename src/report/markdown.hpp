#pragma once

#include "check/redactor.hpp"
#include "check/report_builder.hpp"

namespace cuvet {

// Formats `report` for a bug tracker, with user names, home directories and host names redacted.
std::string to_markdown(const Report& report);

}  // namespace cuvet
