#include "targets/conda_packages.hpp"

#include "knowledge/frameworks.hpp"
#include "support/json.hpp"
#include "support/parallel.hpp"
#include "targets/python_packages.hpp"

namespace cuvet {
namespace {

using Json = nlohmann::json;

// Collects the strings of the top-level array `key`, then stops parsing: a conda record can be
// megabytes long.
class JsonArrayReader final : public nlohmann::json_sax<Json> {
 public:
  explicit JsonArrayReader(std::string_view key) : array_key_(key) {}

  // Returns nullopt if `text` is truncated or invalid before the end of the array.
  std::optional<Strings> read_items(const std::string& text) {
    const bool is_fully_parsed = Json::sax_parse(text, this);
    return is_fully_parsed || is_done_ ? std::optional(items_) : std::nullopt;
  }

  bool key(std::string& name) override {
    is_in_array_ = depth_ == 1 && name == array_key_;
    return true;
  }
  bool string(std::string& value) override {
    if (is_in_array_) items_.push_back(value);
    return true;
  }
  bool end_array() override {
    is_done_ = is_in_array_;
    return !is_done_;
  }
  bool start_object(size_t /*size*/) override { return ++depth_ > 0; }
  bool end_object() override { return --depth_ >= 0; }
  bool start_array(size_t /*size*/) override { return true; }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  std::string_view array_key_;
  Strings items_;
  int depth_ = 0;
  bool is_in_array_ = false;
  bool is_done_ = false;
};

Strings read_json_array(const FileTree& tree, const std::string& record_path,
                        std::string_view key) {
  constexpr size_t k_initial_read_size = 8192;
  auto items = JsonArrayReader(key).read_items(
      tree.read_prefix(record_path, k_initial_read_size).value_or(""));
  if (!items) items = JsonArrayReader(key).read_items(tree.read_text(record_path).value_or(""));
  if (!items) throw ReadError("invalid JSON in or before the array '" + std::string(key) + "'");
  return *items;
}

bool depends_on_cuda(const Package& package) {
  return std::ranges::any_of(package.requirements, [](const Requirement& requirement) {
    const Framework* framework = find_framework_by_package(requirement.name);
    return find_library_by_package(requirement.name) != nullptr ||
           (framework != nullptr && !framework->libraries.empty());
  });
}

void read_conda_record(const FileTree& tree, const std::string& prefix,
                       const std::string& record_path, Package& package) {
  if (contains(get_framework_table().cpu_only_packages, package.name) ||
      find_library_by_package(package.name) != nullptr) {
    return;
  }
  for (const std::string& item : read_json_array(tree, record_path, "depends")) {
    package.requirements.push_back(parse_requirement(item));
  }
  // A framework's libraries can be a separate package, such as libtorch.
  const bool is_known_framework = find_framework_by_package(package.name) != nullptr ||
                                  find_framework_by_library(package.name) != nullptr;
  if (is_known_framework || !depends_on_cuda(package)) return;
  for (const std::string& file : read_json_array(tree, record_path, "files")) {
    if (is_library_name(get_file_name(file)) || file.starts_with("bin")) {
      package.binaries.push_back({join_path(prefix, file)});
    }
  }
}

}  // namespace

std::vector<Package> read_conda_packages(const FileTree& tree, const std::string& prefix) {
  const std::string metadata_directory = join_path(prefix, "conda-meta");
  std::vector<Package> packages;
  Strings record_names;
  for (const DirectoryEntry& entry : tree.list_directory(metadata_directory)) {
    if (!entry.name.ends_with(".json")) continue;
    // NAME-VERSION-BUILD.json, where only NAME can contain dashes
    const std::string stem = entry.name.substr(0, entry.name.rfind('.'));
    const auto fields = split(stem, "-");
    if (fields.size() < 3) continue;
    const std::string_view version = fields[fields.size() - 2];
    const size_t name_size = stem.size() - version.size() - fields.back().size() - 2;
    packages.push_back({.name = normalize_package_name(stem.substr(0, name_size)),
                        .version_text = std::string(version),
                        .is_from_conda = true,
                        .build_string = std::string(fields.back())});
    record_names.push_back(entry.name);
  }
  parallel_for_io(packages.size(), [&](size_t index) {
    try {
      read_conda_record(tree, prefix, join_path(metadata_directory, record_names[index]),
                        packages[index]);
    } catch (const ReadError& error) {
      packages[index].error = "conda-meta/" + record_names[index] + ": " + error.what();
    }
  });
  return packages;
}

std::vector<VariableAssignment> read_conda_variables(const FileTree& tree,
                                                     const std::string& prefix) {
  const std::string path = join_path(prefix, "conda-meta/state");
  const Json state = parse_json(tree.read_text(path).value_or("{}"));
  std::vector<VariableAssignment> assignments;
  if (!state.contains("env_vars")) return assignments;
  for (const auto& [name, value] : state["env_vars"].items()) {
    if (value.is_string()) {
      assignments.push_back({name, shell_quote(value.get<std::string>()), path});
    }
  }
  return assignments;
}

}  // namespace cuvet
