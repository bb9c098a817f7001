#pragma once

#include "knowledge/build_table.hpp"
#include "knowledge/image_pattern.hpp"

namespace cuvet {

// The container images of one `Catalogue`, which owns the arguments of the constructor.
// Thread-safe.
class ImageTable {
 public:
  ImageTable(const std::vector<UserRows>& user_files, BuildTable& builds)
      : user_files_(&user_files), builds_(&builds) {}

  // See `CatalogueView`.
  const SystemComponents* find_image(std::string_view reference);
  Strings list_recommended_images();

 private:
  // These require `mutex_` to be held.
  const std::vector<ImagePattern>& load_patterns();
  std::optional<SystemComponents> match_image(const std::string& name);
  const Build& add_vendor_build(const data::ImageRow& row, const SystemComponents& image);

  const std::vector<UserRows>* user_files_;
  BuildTable* builds_;
  std::mutex mutex_;
  std::vector<ImagePattern> patterns_;  // in order of precedence; empty until the first lookup
  std::map<std::string, std::optional<SystemComponents>, std::less<>> images_by_reference_;
  std::deque<Release> vendor_releases_;
  std::deque<Build> vendor_builds_;
};

}  // namespace cuvet
