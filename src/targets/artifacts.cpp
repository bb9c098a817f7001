#include "targets/artifacts.hpp"

#include "support/format.hpp"
#include "support/path.hpp"
#include "targets/image_pull.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

using ArchiveMembers = std::vector<std::pair<std::string, ArchiveMember>>;

MemberCallback make_member_appender(ArchiveMembers& members) {
  return [&members](const std::string& name, ArchiveMember member) {
    if (members.size() == k_max_entry_count) {
      throw ReadError(format_string("archive entry count exceeds {}", k_max_entry_count));
    }
    members.emplace_back(name.starts_with("./") ? name.substr(2) : name, std::move(member));
  };
}

std::shared_ptr<ArchiveTree> make_archive_tree(const ArchiveMembers& members) {
  auto tree = std::make_shared<ArchiveTree>();
  for (const auto& [name, member] : members) tree->add_member(name, member);
  return tree;
}

bool has_member(const ArchiveMembers& members, const Strings& patterns) {
  return std::ranges::any_of(members, [&](const auto& member) {
    return member.first.size() < 256 && matches_any_glob(patterns, member.first);
  });
}

// A .conda file is a zip archive that contains two tar archives.
ArchiveMembers read_conda_members(const ArchiveMembers& zip_members,
                                  const ProgressCallback& progress) {
  ArchiveMembers members;
  const auto tree = make_archive_tree(zip_members);
  for (const auto& [name, member] : zip_members) {
    if (name.ends_with(".tar.zst")) {
      read_tar(decompress_tar(tree->get_slice("/" + name), progress),
               make_member_appender(members));
    }
  }
  return members;
}

}  // namespace

std::optional<ArtifactLoader::OpenedArtifact> ArtifactLoader::open_directory(
    const std::string& directory) {
  const FileTree& host = *host_context_.host;
  const auto root_tree = std::make_shared<ChrootTree>(host, directory);
  if (is_layered_image(host, directory)) {
    const auto open_blob = [&](const std::string& path) {
      if (!root_tree->has_type(FileType::regular, "/" + path)) {
        throw ReadError("incomplete image: " + path + " is missing");
      }
      return FileSlice::open_file(directory + *root_tree->get_real_path("/" + path));
    };
    return OpenedArtifact{
        open_layered_image(*root_tree, "", catalogue_.get_cpu(), open_blob, progress_)};
  }
  if (host.has_type(FileType::regular, directory + "/config.json") &&
      host.has_type(FileType::directory, directory + "/rootfs")) {
    return OpenedArtifact{{std::make_shared<ChrootTree>(host, directory + "/rootfs"),
                           read_bundle_variables(host, directory)}};
  }
  return directory != "/" && is_system_root(host, directory)
             ? std::optional(OpenedArtifact{{root_tree}})
             : std::nullopt;
}

std::optional<ArtifactLoader::OpenedArtifact> ArtifactLoader::open_file(const FileSlice& file) {
  OpenedArtifact artifact;
  const std::string header = file.read_up_to(0, 512);
  if (const auto squashfs = find_squashfs(file)) {
    const auto tree = std::make_shared<ArchiveTree>();
    read_squashfs(*squashfs, tree->make_member_callback(""));
    return OpenedArtifact{{tree}};
  }
  if (is_zip(header)) {
    read_zip(file, make_member_appender(artifact.members), progress_);
    if (has_member(artifact.members, {"pkg-*.tar.zst"})) {
      artifact.members = read_conda_members(artifact.members, progress_);
    }
    return artifact;
  }
  if (!is_compressed(header) && !is_tar(header)) return std::nullopt;

  const FileSlice tar = decompress_tar(file, progress_);
  if (!is_tar(tar.read_up_to(0, 512))) {
    throw ReadError("the compressed data is not a tar archive; decompress the file first");
  }
  read_tar(tar, make_member_appender(artifact.members));
  if (!has_member(artifact.members, {"oci-layout", "manifest.json", "etc/*", ".singularity.d/*"})) {
    return artifact;
  }
  const auto tree = make_archive_tree(artifact.members);
  if (is_layered_image(*tree, "")) {
    return OpenedArtifact{open_layered_image(
        *tree, "", catalogue_.get_cpu(),
        [&](const std::string& path) { return tree->get_slice("/" + path); }, progress_)};
  }
  return is_system_root(*tree, "") ? OpenedArtifact{{tree}} : artifact;
}

std::optional<ArtifactLoader::OpenedArtifact> ArtifactLoader::open_argument(
    const std::string& argument) {
  const FileTree& host = *host_context_.host;
  if (is_image_reference(argument)) {
    return open_file(pull_image(host, *host_context_.shell_variables, argument));
  }
  const std::string path = resolve_argument_path(host, argument, *host_context_.shell_variables);
  if (host.has_type(FileType::directory, path)) return open_directory(path);
  auto artifact =
      host.has_type(FileType::regular, path) ? open_file(FileSlice::open_file(path)) : std::nullopt;
  if (!artifact && matches_any_glob({"*.whl", "*.conda", "*.zip", "*.tar", "*.tar.*", "*.tgz",
                                     "*.sif", "*.sqsh"},
                                    get_file_name(path))) {
    throw ReadError("empty or corrupt archive: the file has no known archive signature");
  }
  return artifact;
}

bool ArtifactLoader::add_argument(const std::string& argument) {
  try {
    auto artifact = open_argument(argument);
    if (!artifact) return false;
    if (artifact->image.tree) {
      std::ranges::move(read_image_targets(argument, artifact->image, host_context_, catalogue_),
                        std::back_inserter(targets_));
    } else {
      packages_.push_back({argument, std::move(artifact->members)});
    }
  } catch (const ReadError& error) {
    targets_.push_back({.path = argument, .unchecked = {{argument, error.what()}}});
  }
  return true;
}

std::vector<Target> ArtifactLoader::take_targets() && {
  for (const PackageArchive& package : packages_) {
    try {
      std::ranges::move(read_package_targets(package, packages_, catalogue_),
                        std::back_inserter(targets_));
    } catch (const ReadError& error) {
      targets_.push_back({.path = package.name, .unchecked = {{package.name, error.what()}}});
    }
  }
  return std::move(targets_);
}

std::shared_ptr<const FileTree> ArtifactLoader::open_tree(const std::string& argument) {
  const auto artifact = open_argument(argument);
  if (!artifact) return nullptr;
  return artifact->image.tree ? artifact->image.tree : make_archive_tree(artifact->members);
}

}  // namespace cuvet
