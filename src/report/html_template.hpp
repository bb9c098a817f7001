#pragma once

#include <string>

namespace cuvet {

// Returns the text of report.html.mustache.
std::string get_html_template();

}  // namespace cuvet
