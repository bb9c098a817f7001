#pragma once

#include "facts/package_index.hpp"
#include "facts/version.hpp"

// The pip indexes of data/catalogue.toml, which explains the fields.
namespace cuvet {

struct VendorIndex {
  std::string name;
  std::string url_template;
  Version combined_page_end;
  bool uses_find_links = false;
  std::string third_party;

  [[nodiscard]] bool has_variant_pages() const { return url_template.contains("{variant}"); }
  [[nodiscard]] std::string get_url(std::string_view variant) const;
};

const std::vector<VendorIndex>& get_vendor_indexes();
// Returns null unless `index` is a vendor index with a row.
const VendorIndex* find_vendor_index(const PackageIndex& index);

// An unlisted `url` is assumed to mirror PyPI.
PackageIndex parse_index_url(std::string_view url);
// Empty unless `index` is a vendor index with a row.
std::string get_index_url(const PackageIndex& index);
// The index that is assumed for a URL that is known only at run time.
PackageIndex get_unknown_index();

}  // namespace cuvet
