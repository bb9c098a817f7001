#pragma once

#include "check/report_builder.hpp"

namespace cuvet {

// Formats `report` as one self-contained HTML page.
std::string to_html(const Report& report);

}  // namespace cuvet
