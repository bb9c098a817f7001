#pragma once

#include <nlohmann/json.hpp>

#include <string_view>

namespace cuvet {

// Parses untrusted JSON. The result `is_discarded()` if `text` is invalid or nested more than 100
// levels deep, since copying or comparing deeply nested values overflows the stack.
nlohmann::json parse_json(std::string_view text);

}  // namespace cuvet
