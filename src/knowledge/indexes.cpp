#include "knowledge/indexes.hpp"

#include "knowledge/row_conversion.hpp"

namespace cuvet {

std::string VendorIndex::get_url(std::string_view variant) const {
  return replace_all(url_template, "{variant}", variant);
}

const std::vector<VendorIndex>& get_vendor_indexes() {
  static const std::vector<VendorIndex> k_indexes =
      convert_rows(data::k_catalogue.vendor_indexes, [](const data::VendorIndexRow& row) {
        return VendorIndex{std::string(row.name), std::string(row.url),
                           Version(row.combined_page_end), row.find_links,
                           std::string(row.third_party)};
      });
  return k_indexes;
}

const VendorIndex* find_vendor_index(const PackageIndex& index) {
  if (index.kind != PackageIndex::Kind::vendor) return nullptr;
  const auto found = std::ranges::find(get_vendor_indexes(), index.name, &VendorIndex::name);
  return found == get_vendor_indexes().end() ? nullptr : &*found;
}

PackageIndex parse_index_url(std::string_view url) {
  const std::string lowercase_url = to_lowercase(url);
  for (const data::IndexRow& row : data::k_catalogue.indexes) {
    if (!lowercase_url.contains(row.url_substring)) continue;
    PackageIndex index = PackageIndex::parse(row.index);
    const VendorIndex* vendor = find_vendor_index(index);
    if (vendor == nullptr || !vendor->has_variant_pages()) return index;
    const auto parts = split_tokens(lowercase_url, "/");
    const auto variant = std::ranges::find_if(parts, [](std::string_view part) {
      return part == "cpu" || (part.size() > 2 && part.starts_with("cu") && is_digit(part[2]));
    });
    if (variant != parts.end()) index.variant = *variant;
    return index;
  }
  return PackageIndex::make_pypi();
}

std::string get_index_url(const PackageIndex& index) {
  const VendorIndex* vendor = find_vendor_index(index);
  return vendor == nullptr ? "" : vendor->get_url(index.variant.value_or(""));
}

PackageIndex get_unknown_index() {
  return PackageIndex::parse(data::k_catalogue.unknown_index);
}

}  // namespace cuvet
