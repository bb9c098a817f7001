#pragma once

#include <deque>
#include <mutex>
#include <set>

#include "knowledge/builds.hpp"
#include "knowledge/user_rows.hpp"

namespace cuvet {

// The builds for one CPU. The built-in rows of a package are converted on its first lookup, because
// converting all rows would dominate start-up. Thread-safe.
class BuildTable {
 public:
  BuildTable(Cpu cpu, const std::vector<UserRows>& user_files);

  // See `CatalogueView`.
  const std::vector<Build>& get_builds(const std::string& package, Ecosystem ecosystem);
  bool contains(const std::string& package, Ecosystem ecosystem);

 private:
  using PackageKey = std::pair<std::string, Ecosystem>;

  // These require `mutex_` to be held, except during construction.
  const std::vector<Build>& load_package(const PackageKey& key);
  void add_rows(std::span<const data::ReleaseRow> rows);
  void add_companion_builds(const data::ReleaseRow& row);
  void add_versions(const data::ReleaseRow& row, Release new_release);

  Cpu cpu_;
  std::mutex mutex_;
  std::set<PackageKey> loaded_packages_;  // their builds never change again
  std::deque<Release> releases_;
  std::map<PackageKey, std::vector<Build>> builds_;
};

}  // namespace cuvet
