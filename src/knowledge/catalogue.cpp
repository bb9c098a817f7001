#include "knowledge/catalogue.hpp"

#include "knowledge/build_table.hpp"
#include "knowledge/image_table.hpp"
#include "knowledge/packages.hpp"
#include "knowledge/row_conversion.hpp"

namespace cuvet {

class Catalogue {
 public:
  struct CpuTables {
    CpuTables(Cpu cpu, const std::vector<UserRows>& user_files)
        : builds(cpu, user_files), images(user_files, builds) {}

    BuildTable builds;
    ImageTable images;
  };

  explicit Catalogue(std::vector<UserRows> user_files) : user_files_(std::move(user_files)) {}

  // The tables are thread-safe caches: the result of a lookup does not depend on earlier ones.
  CpuTables& get_tables(Cpu cpu) const {
    const std::scoped_lock lock(mutex_);
    return tables_.try_emplace(cpu, cpu, user_files_).first->second;
  }

 private:
  std::vector<UserRows> user_files_;
  mutable std::mutex mutex_;
  mutable std::map<Cpu, CpuTables> tables_;
};

std::shared_ptr<const Catalogue> make_builtin_catalogue() {
  return make_catalogue({});
}

std::shared_ptr<const Catalogue> make_catalogue(const std::vector<UserRows>& user_files) {
  return std::make_shared<const Catalogue>(user_files);
}

const std::vector<Build>& CatalogueView::get_builds(const std::string& package,
                                                    Ecosystem ecosystem) const {
  return catalogue_->get_tables(cpu_).builds.get_builds(package, ecosystem);
}

bool CatalogueView::contains(const std::string& package, Ecosystem ecosystem) const {
  return catalogue_->get_tables(cpu_).builds.contains(package, ecosystem);
}

bool CatalogueView::is_cuda_related(const std::string& package) const {
  return contains(package, Ecosystem::pip) || contains(package, Ecosystem::conda) ||
         matches_any_glob(get_catalogue_metadata().uncatalogued, package) ||
         !get_gpu_dependencies(package).empty();
}

const SystemComponents* CatalogueView::find_image(std::string_view reference) const {
  return catalogue_->get_tables(cpu_).images.find_image(reference);
}

Strings CatalogueView::list_recommended_images() const {
  return catalogue_->get_tables(cpu_).images.list_recommended_images();
}

const CatalogueMetadata& get_catalogue_metadata() {
  static const CatalogueMetadata k_metadata = [] {
    const data::CatalogueDocument& document = data::k_catalogue;
    CatalogueMetadata metadata{.date = std::string(document.date),
                               .uncatalogued = copy_strings(document.uncatalogued)};
    for (const std::string_view python : split_tokens(document.python_versions)) {
      metadata.python_versions.emplace_back(python);
    }
    metadata.families = convert_rows(document.families, [](const data::FamilyRow& row) {
      return FrameworkFamily{std::string(row.module),
                             copy_strings(row.pip),
                             copy_strings(row.conda),
                             copy_strings(row.extras),
                             row.listed_names.empty() ? Strings{std::string(row.module)}
                                                      : copy_strings(row.listed_names),
                             Version(row.breaking_version)};
    });
    return metadata;
  }();
  return k_metadata;
}

const FrameworkFamily* find_family(const std::string& module) {
  const auto found =
      std::ranges::find(get_catalogue_metadata().families, module, &FrameworkFamily::module);
  return found == get_catalogue_metadata().families.end() ? nullptr : &*found;
}

}  // namespace cuvet
