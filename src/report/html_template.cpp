#include "report/html_template.hpp"

namespace cuvet {

std::string get_html_template() {
  // NOLINTNEXTLINE(*-avoid-c-arrays): #embed determines the size
  static constexpr unsigned char k_bytes[] = {
#embed "report.html.mustache"
  };
  return {std::begin(k_bytes), std::end(k_bytes)};
}

}  // namespace cuvet
