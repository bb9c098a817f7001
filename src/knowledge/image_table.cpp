#include "knowledge/image_table.hpp"

#include <ranges>

#include "knowledge/row_conversion.hpp"

namespace cuvet {

const SystemComponents* ImageTable::find_image(std::string_view reference) {
  const std::scoped_lock lock(mutex_);
  auto entry = images_by_reference_.find(reference);
  if (entry == images_by_reference_.end()) {
    entry =
        images_by_reference_.emplace(reference, match_image(normalize_image_name(reference))).first;
  }
  const std::optional<SystemComponents>& image = entry->second;
  return image ? &*image : nullptr;
}

Strings ImageTable::list_recommended_images() {
  Strings tags;
  for (const data::RecommendationRow& row : data::k_recommendations.recommendations) {
    tags.append_range(copy_strings(row.tags));
  }
  const std::scoped_lock lock(mutex_);
  for (const ImagePattern& pattern : load_patterns()) {
    if (pattern.is_literal() && pattern.get_row().framework) {
      tags.emplace_back(pattern.get_row().name);
    }
  }
  return tags;
}

const std::vector<ImagePattern>& ImageTable::load_patterns() {
  if (!patterns_.empty()) return patterns_;
  for (const UserRows& rows : std::views::reverse(*user_files_)) {
    for (const data::ImageRow& row : rows.images) patterns_.emplace_back(row);
  }
  for (const data::ImageRow& row : data::k_images.images) patterns_.emplace_back(row);
  return patterns_;
}

std::optional<SystemComponents> ImageTable::match_image(const std::string& name) {
  for (const ImagePattern& pattern : load_patterns()) {
    std::optional<SystemComponents> image = pattern.match_name(name);
    if (!image) continue;
    if (pattern.get_row().framework) {
      image->vendor_build = &add_vendor_build(pattern.get_row(), *image);
    }
    return image;
  }
  return std::nullopt;
}

const Build& ImageTable::add_vendor_build(const data::ImageRow& row,
                                          const SystemComponents& image) {
  const Release& release = vendor_releases_.emplace_back(
      Release{.indexes = {{PackageIndex::Kind::image}},
              .cuda = image.cuda,
              .cudnn = image.cudnn,
              .targets = std::string(row.targets),
              .required_components = {{Component::cuda, Component::cudnn}}});
  const std::string package(row.framework.value_or(""));
  return vendor_builds_.emplace_back(
      make_build(package, row.version, release, builds_->get_builds(package, Ecosystem::pip)));
}

}  // namespace cuvet
