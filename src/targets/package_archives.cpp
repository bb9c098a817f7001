#include "targets/package_archives.hpp"

#include "knowledge/frameworks.hpp"
#include "support/json.hpp"
#include "support/path.hpp"
#include "targets/directory_scan.hpp"
#include "targets/image.hpp"
#include "targets/python_packages.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

struct PackageMetadata {
  enum class Kind : uint8_t { archive, wheel, conda };
  Kind kind = Kind::archive;
  std::string name;
  std::string metadata_path;
  std::vector<Requirement> requirements;
};

std::string read_member_text(const ArchiveMember& member) {
  constexpr uint64_t k_max_text_size = uint64_t{1} << 20;
  std::string text(std::min(member.size, k_max_text_size), '\0');
  member.store->open_member(member.key)(0, text);
  return text;
}

PackageMetadata read_package_metadata(const PackageArchive& package) {
  for (const auto& [path, member] : package.members) {
    if (member.type != FileType::regular || member.is_hard_link) continue;
    if (matches_glob("*.dist-info/METADATA", path)) {
      const std::string text = read_member_text(member);
      Package wheel;
      parse_python_metadata(text, wheel);
      return {PackageMetadata::Kind::wheel, normalize_package_name(get_line_value(text, "Name:")),
              path, std::move(wheel.requirements)};
    }
    if (path != "info/index.json") continue;
    const auto index_json = parse_json(read_member_text(member));
    if (!index_json.is_object() || !index_json.value("name", nlohmann::json()).is_string()) {
      throw ReadError("corrupt conda package: info/index.json has no 'name' string");
    }
    PackageMetadata metadata{PackageMetadata::Kind::conda,
                             normalize_package_name(index_json["name"].get<std::string>()), path};
    for (const auto& item : index_json.value("depends", nlohmann::json::array())) {
      if (item.is_string()) {
        metadata.requirements.push_back(parse_requirement(item.get<std::string>()));
      }
    }
    return metadata;
  }
  return {};
}

// An installer moves NAME.data/purelib and NAME.data/platlib into site-packages.
std::string get_installed_path(const std::string& path, const PackageMetadata& metadata) {
  const auto parts = split(path, "/");
  const bool is_relocated = metadata.kind == PackageMetadata::Kind::wheel && parts.size() > 2 &&
                            parts[0].ends_with(".data") && parts[1].ends_with("lib");
  return is_relocated ? path.substr(parts[0].size() + parts[1].size() + 2) : path;
}

// Returns a recipe target for the pinned requirements that are not in `provided_names`. Unpinned
// ones are not checked, since the installer chooses their versions.
std::optional<Target> make_dependency_target(const PackageArchive& package,
                                             const PackageMetadata& metadata,
                                             const Strings& provided_names,
                                             const CatalogueView& catalogue) {
  const bool is_conda = metadata.kind == PackageMetadata::Kind::conda;
  Recipe recipe;
  for (const Requirement& requirement : metadata.requirements) {
    const bool is_pinned =
        !requirement.range.contains(Version(9999, 0)) && requirement.required_by_extra.empty();
    const Framework* framework = find_framework_by_package(requirement.name);
    const bool is_secondary = framework != nullptr && !framework->secondary_to.empty();
    if (!is_pinned || is_secondary || contains(provided_names, requirement.name) ||
        !catalogue.contains(requirement.name, is_conda ? Ecosystem::conda : Ecosystem::pip)) {
      continue;
    }
    recipe.package_requests.push_back(
        {.requirement = requirement,
         .installer = is_conda ? Installer::conda : Installer::pip,
         .indexes = {is_conda ? PackageIndex::make_conda_forge() : PackageIndex::make_pypi()},
         .origin = {Location::from_file(metadata.metadata_path),
                    requirement.name + requirement.range.get_text()}});
  }
  if (recipe.package_requests.empty()) return std::nullopt;
  recipe.kind = Recipe::Kind::dependencies;
  return Target{.path = "dependencies of " + get_file_name(package.name),
                .recipe = std::move(recipe)};
}

}  // namespace

std::vector<Target> read_package_targets(const PackageArchive& package,
                                         std::span<const PackageArchive> all_packages,
                                         const CatalogueView& catalogue) {
  const PackageMetadata metadata = read_package_metadata(package);
  const std::string install_root =
      metadata.kind == PackageMetadata::Kind::wheel ? "/site-packages" : "/prefix";
  const auto tree = std::make_shared<ArchiveTree>();
  tree->add_member(install_root, {});
  const auto add_package_files = [&](const PackageArchive& archive) {
    const MemberCallback add_member = tree->make_member_callback(install_root);
    for (const auto& [path, member] : archive.members) {
      add_member(get_installed_path(path, metadata), member);
    }
  };
  add_package_files(package);
  Artifact artifact{
      .kind = metadata.name.empty() ? Artifact::Kind::archive : Artifact::Kind::package,
      .name = package.name,
      .package = metadata.name,
      .root_directory = install_root};
  DirectoryScan scan = find_binaries(*tree, install_root);
  artifact.package_files = std::move(scan.files);
  Strings provided_names{metadata.name};
  for (const PackageArchive& other : all_packages) {
    const PackageMetadata other_metadata =
        &other == &package || metadata.name.empty() ? metadata : read_package_metadata(other);
    if (other_metadata.kind != metadata.kind || contains(provided_names, other_metadata.name)) {
      continue;
    }
    provided_names.push_back(other_metadata.name);
    add_package_files(other);
  }

  const bool is_for_windows =
      std::ranges::any_of(artifact.package_files, is_windows_library_name) &&
      std::ranges::none_of(artifact.package_files, is_library_name);
  std::vector<Target> targets{read_target(*tree, install_root, artifact.variables, catalogue)};
  if (is_for_windows || (!targets[0].files.empty() && !metadata.name.empty())) {
    targets[0] = {.path = install_root, .is_directory = true, .files = artifact.package_files};
  }
  for (const Unchecked& entry : scan.unchecked) append_unique(targets[0].unchecked, entry);
  artifact.file_index = make_file_index(tree, targets);
  targets[0].artifact = std::move(artifact);
  if (auto dependency_target =
          is_for_windows ? std::nullopt
                         : make_dependency_target(package, metadata, provided_names, catalogue)) {
    targets.push_back(std::move(*dependency_target));
  }
  return targets;
}

}  // namespace cuvet
