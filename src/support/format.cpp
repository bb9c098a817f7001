#include "support/format.hpp"

namespace cuvet {

std::string vformat_string(std::string_view format, std::format_args values) {
  return std::vformat(format, values);
}

}  // namespace cuvet
