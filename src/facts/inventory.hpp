#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "facts/binary.hpp"

namespace cuvet {

struct DirectoryListing {
  std::string path;  // with symlinks resolved; empty if the directory does not exist
  Strings names;     // sorted
  std::string error;

  // The names that a lookup has matched. A snapshot omits all other names.
  mutable std::set<std::string> accessed_names;

  [[nodiscard]] bool contains(const std::string& name) const;
  // The names that match the glob `pattern`.
  [[nodiscard]] Strings find_matching_names(const std::string& pattern) const;
};

// The dynamic loader's configuration: ld.so.cache and ld.so.preload.
struct LoaderConfig {
  std::map<std::string, Strings> cache;  // soname to paths, best first
  Strings preload;
};

// All facts read from files. Keys are the paths as requested.
struct Inventory {
  std::map<std::string, DirectoryListing> directories;
  std::map<std::string, std::string> real_paths;  // to a key of `binaries`; empty: no such file
  std::map<std::string, Binary> binaries;
  std::map<std::pair<std::string, std::string>, std::string> lines;  // by path and key
  std::optional<LoaderConfig> loader;
};

struct ContentsRequest {
  const Binary* binary;
  BinaryScanScope scan_scope;
};

// The file queries that resolution makes. This base class uses only an `Inventory`, so resolution
// is a pure function, and a missing directory or binary is returned with `error` set.
// `LazyFileIndex` reads missing entries from disk instead. The index owns all returned objects.
class FileIndex {
 public:
  explicit FileIndex(Inventory inventory = {}) : inventory_(std::move(inventory)) {}
  virtual ~FileIndex() = default;
  FileIndex(const FileIndex&) = delete;
  FileIndex& operator=(const FileIndex&) = delete;

  [[nodiscard]] const Inventory& get_inventory() const { return inventory_; }

  virtual const DirectoryListing& get_directory(const std::string& path);
  // Returns null if the file does not exist.
  virtual const Binary* find_binary(const std::string& path);
  // The text after the whole word `key` on the first line that contains it; empty if there is none.
  virtual std::string find_text_after_key(const std::string& path, const std::string& key);
  virtual const LoaderConfig& get_loader_config();

  // Hints at upcoming queries, so that the files can be read in parallel.
  virtual void prefetch_binaries(const Strings& /*paths*/) {}
  virtual void prefetch_contents(const std::vector<ContentsRequest>& /*requests*/) {}

  // The paths that match the absolute glob `pattern`. Components without wildcards need not exist.
  Strings expand_glob(const std::string& pattern);

 protected:
  Inventory& get_mutable_inventory() { return inventory_; }

 private:
  Inventory inventory_;
};

}  // namespace cuvet
