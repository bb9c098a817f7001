#include "knowledge/build_table.hpp"

#include "knowledge/row_conversion.hpp"

namespace cuvet {
namespace {

Release make_release(const data::ReleaseRow& row) {
  Release release{.variant = std::string(row.variant),
                  .python_versions = copy_tokens(row.python),
                  .cuda = Version(row.cuda),
                  .cudnn = Version(row.cudnn),
                  .targets = std::string(row.targets),
                  .provided_components = ComponentSet::parse(row.holds),
                  .required_components = ComponentSet::parse(row.opens),
                  .is_cpu_only = row.cpu_only,
                  .requirements = copy_strings(row.requires_)};
  for (const std::string_view index : split_tokens(row.from)) {
    release.indexes.push_back(PackageIndex::parse(index));
  }
  for (const auto& [names, requirements] : row.extras) {
    for (const std::string_view name : split_tokens(names)) {
      release.extras.emplace(name, copy_strings(requirements));
    }
  }
  return release;
}

bool is_row_of_package(const data::ReleaseRow& row, std::string_view package, Ecosystem ecosystem) {
  return row.package == package &&
         row.from.starts_with("conda:") == (ecosystem == Ecosystem::conda);
}

}  // namespace

BuildTable::BuildTable(Cpu cpu, const std::vector<UserRows>& user_files) : cpu_(cpu) {
  for (const UserRows& rows : user_files) add_rows(rows.releases);
}

const std::vector<Build>& BuildTable::get_builds(const std::string& package, Ecosystem ecosystem) {
  const std::scoped_lock lock(mutex_);
  return load_package({package, ecosystem});
}

bool BuildTable::contains(const std::string& package, Ecosystem ecosystem) {
  const std::scoped_lock lock(mutex_);
  const auto* loaded_builds = find_map_value(builds_, PackageKey(package, ecosystem));
  if (loaded_builds != nullptr && !loaded_builds->empty()) return true;
  static const Strings k_patterns = copy_strings(data::k_catalogue.catalogued_patterns);
  return (ecosystem == Ecosystem::pip && matches_any_glob(k_patterns, package)) ||
         std::ranges::any_of(data::k_releases.releases, [&](const data::ReleaseRow& row) {
           return is_row_of_package(row, package, ecosystem);
         });
}

const std::vector<Build>& BuildTable::load_package(const PackageKey& key) {
  if (loaded_packages_.insert(key).second) {
    std::vector<data::ReleaseRow> rows;
    for (const data::ReleaseRow& row : data::k_releases.releases) {
      if (is_row_of_package(row, key.first, key.second)) rows.push_back(row);
    }
    add_rows(rows);
  }
  return builds_[key];
}

void BuildTable::add_rows(std::span<const data::ReleaseRow> rows) {
  for (const data::ReleaseRow& row : rows) {
    if (!row.like && row.cpu == to_string(cpu_)) add_versions(row, make_release(row));
  }
  for (const data::ReleaseRow& row : rows) {
    if (row.like) add_companion_builds(row);
  }
}

void BuildTable::add_companion_builds(const data::ReleaseRow& row) {
  const Requirement base_requirement = parse_requirement(*row.like);
  for (const Build& base : std::vector(load_package({base_requirement.name, Ecosystem::pip}))) {
    if (base.version != base_requirement.range.get_lower_bound()) continue;
    const Release& base_release = *base.release;
    add_versions(row, {.variant = base_release.variant,
                       .indexes = base_release.indexes,
                       .python_versions = base_release.python_versions,
                       .cuda = base_release.cuda,
                       .targets = base_release.targets,
                       .is_cpu_only = base_release.is_cpu_only,
                       .requirements = copy_strings(row.requires_),
                       .base_version = base.version});
  }
}

void BuildTable::add_versions(const data::ReleaseRow& row, Release new_release) {
  const Release& release = releases_.emplace_back(std::move(new_release));
  const std::string package = normalize_package_name(row.package);
  const Ecosystem ecosystem = release.get_ecosystem();
  std::vector<Build>& package_builds = builds_[{package, ecosystem}];
  const auto is_preferred = [](const Build& a, const Build& b) {
    return std::tie(a.version, a.version_text, a.release->cuda, a.release->variant) >
           std::tie(b.version, b.version_text, b.release->cuda, b.release->variant);
  };
  for (const std::string_view version : split_tokens(row.versions)) {
    const Build build = make_build(package, version, release, package_builds);
    package_builds.insert(std::ranges::upper_bound(package_builds, build, is_preferred), build);
  }
}

}  // namespace cuvet
