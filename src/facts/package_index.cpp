#include "facts/package_index.hpp"

namespace cuvet {

PackageIndex PackageIndex::parse(std::string_view text) {
  const size_t colon_offset = text.find(':');
  const bool has_suffix = colon_offset != std::string_view::npos;
  const std::string prefix(text.substr(0, colon_offset));
  const std::string suffix(has_suffix ? text.substr(colon_offset + 1) : "");
  if (text == "pypi") return make_pypi();
  if (text == "withdrawn") return {Kind::withdrawn};
  if (prefix == "conda" && has_suffix) return make_conda(suffix);
  if (prefix == "other") return make_uncatalogued(suffix);
  return {Kind::vendor, prefix, has_suffix ? std::optional(suffix) : std::nullopt};
}

}  // namespace cuvet
