// Layouts follow the OCI image specification and moby/docker-image-spec 1.2.

#include "targets/oci.hpp"

#include <atomic>

#include "support/format.hpp"
#include "support/json.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

using Json = nlohmann::json;

constexpr size_t k_max_layer_count = 512;
constexpr int k_max_index_depth = 4;

constexpr size_t k_max_manifest_count = 1024;

struct ImageManifest {
  std::string config_path;
  std::vector<std::pair<std::string, uint64_t>> layers;  // path and size; 0 if unspecified
  std::string selection_note;
};

Json read_json_file(const FileTree& tree, const std::string& path) {
  const auto text = tree.read_text(path);
  if (!text) throw ReadError("incomplete image: " + get_file_name(path) + " is missing");
  return parse_json(*text);
}

std::string get_blob_path(const Json& descriptor) {
  return "blobs/" + replace_all(descriptor.at("digest").get<std::string>(), ":", "/");
}

std::string get_platform_field(const Json& descriptor, const char* key) {
  return descriptor.value("platform", Json::object()).value(key, "");
}

// An index also lists attestations, SBOMs and unknown media types, which a reader must skip. The
// manifests of other platforms may be absent.
bool is_linux_image(const FileTree& tree, const std::string& root, const Json& descriptor) {
  const std::string type = descriptor.value("mediaType", "");
  const bool is_manifest_or_index =
      type.empty() ||
      matches_any_glob({"application/vnd.oci.image.manifest.*", "application/vnd.oci.image.index.*",
                        "application/vnd.docker.distribution.manifest.*"},
                       type);
  if (!is_manifest_or_index ||
      !contains(Strings{"linux", ""}, get_platform_field(descriptor, "os")) ||
      descriptor.value("annotations", Json::object()).contains("vnd.docker.reference.type") ||
      !tree.exists(root + "/" + get_blob_path(descriptor))) {
    return false;
  }
  const Json document = read_json_file(tree, root + "/" + get_blob_path(descriptor));
  const std::string config_type = document.value(
      "artifactType", document.value("config", Json::object()).value("mediaType", ""));
  return contains(Strings{"", "application/vnd.oci.image.config.v1+json",
                          "application/vnd.docker.container.image.v1+json"},
                  config_type);
}

ImageManifest read_oci_manifest(const FileTree& tree, const std::string& root, Cpu cpu) {
  ImageManifest manifest;
  Json document = read_json_file(tree, root + "/index.json");
  for (int depth = 0; document.contains("manifests"); ++depth) {
    std::vector<Json> candidates = document["manifests"];
    if (candidates.size() > k_max_manifest_count) {
      throw ReadError(
          format_string("manifest count {} exceeds {}", candidates.size(), k_max_manifest_count));
    }
    std::erase_if(candidates,
                  [&](const Json& candidate) { return !is_linux_image(tree, root, candidate); });
    if (candidates.empty()) throw ReadError("the image index lists no image for Linux");
    if (depth == k_max_index_depth) {
      throw ReadError(format_string("image index depth exceeds {}", k_max_index_depth));
    }
    std::ranges::stable_partition(candidates, [&](const Json& candidate) {
      return get_platform_field(candidate, "architecture") == get_container_architecture(cpu);
    });
    const std::string name = candidates[0]
                                 .value("annotations", Json::object())
                                 .value("org.opencontainers.image.ref.name",
                                        get_platform_field(candidates[0], "architecture"));
    if (candidates.size() > 1) {
      manifest.selection_note = format_string("of its {} images, {} was checked", candidates.size(),
                                              name.empty() ? "the first" : name);
    }
    document = read_json_file(tree, root + "/" + get_blob_path(candidates[0]));
  }
  manifest.config_path = get_blob_path(document.at("config"));
  for (const Json& layer : document.at("layers")) {
    manifest.layers.emplace_back(get_blob_path(layer), layer.value("size", uint64_t{0}));
  }
  return manifest;
}

ImageManifest read_docker_manifest(const FileTree& tree, const std::string& root) {
  const Json images = read_json_file(tree, root + "/manifest.json");
  ImageManifest manifest{.config_path = images.at(0).at("Config")};
  for (const Json& layer : images.at(0).at("Layers")) manifest.layers.emplace_back(layer, 0);
  if (images.size() > 1) {
    manifest.selection_note =
        format_string("of its {} images, the first was checked", images.size());
  }
  return manifest;
}

Strings get_string_array(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_array() ? object[key].get<Strings>() : Strings();
}

// Throws ReadError if `digest` contains a SHA-256 that does not match `blob`. `digest` may be a
// file name, or use another algorithm, which is not verified. Compressed layers have their own
// checksum.
void verify_digest(const FileSlice& blob, std::string_view digest) {
  constexpr size_t k_sha256_digit_count = 64;
  for (const std::string_view part : split(digest, ":/.")) {
    if (part.size() == k_sha256_digit_count && part != blob.compute_sha256()) {
      throw ReadError(format_string("corrupt image: blob checksum does not match sha256:{}", part));
    }
  }
}

std::shared_ptr<ArchiveTree> unpack_layers(const ImageManifest& manifest, const Strings& digests,
                                           const BlobOpener& open_blob,
                                           const ProgressCallback& progress) {
  if (manifest.layers.size() > k_max_layer_count) {
    throw ReadError(
        format_string("layer count {} exceeds {}", manifest.layers.size(), k_max_layer_count));
  }
  std::vector<FileSlice> layers;
  uint64_t total_size = 0;
  for (const auto& [path, size] : manifest.layers) {
    total_size += layers.emplace_back(open_blob(path)).size();
    if (size != 0 && layers.back().size() != size) {
      throw ReadError(format_string("corrupt image: layer size {} differs from the manifest's {}",
                                    layers.back().size(), size));
    }
  }
  std::vector<FileSlice*> largest_first;
  largest_first.reserve(layers.size());
  for (FileSlice& layer : layers) largest_first.push_back(&layer);
  std::ranges::stable_sort(largest_first, std::greater(), &FileSlice::size);
  std::atomic<uint64_t> processed_size = 0;
  std::atomic<uint64_t> unpacked_size = 0;
  progress(0, total_size);
  parallel_for(layers.size(), [&](size_t index) {
    if (unpacked_size > k_max_uncompressed_size) {
      throw ReadError(
          format_string("uncompressed image size exceeds {} GiB", k_max_uncompressed_size >> 30));
    }
    FileSlice& layer = *largest_first[index];
    const uint64_t compressed_size = layer.size();
    if (const size_t layer_index = &layer - layers.data();
        layer_index < digests.size() && is_tar(layer.read_up_to(0, 512))) {
      verify_digest(layer, digests[layer_index]);
    }
    uint64_t reported_size = 0;
    layer = decompress_tar(layer, [&](uint64_t completed, uint64_t total) {
      const double fraction =
          std::min(static_cast<double>(completed) / static_cast<double>(total), 1.0);
      const uint64_t current_size = std::max(
          reported_size, static_cast<uint64_t>(fraction * static_cast<double>(compressed_size)));
      progress(processed_size += current_size - reported_size, total_size);
      reported_size = current_size;
    });
    unpacked_size += layer.size();
    progress(processed_size += compressed_size - reported_size, total_size);
  });
  auto tree = std::make_shared<ArchiveTree>();
  for (const FileSlice& layer : layers) tree->add_layer(layer);
  return tree;
}

ContainerImage open_manifest(const ImageManifest& manifest, const Json& config_document,
                             const BlobOpener& open_blob, const ProgressCallback& progress) {
  const Json config = config_document.value("config", Json()).is_object()
                          ? config_document["config"]
                          : Json::object();
  const Strings digests =
      get_string_array(config_document.value("rootfs", Json::object()), "diff_ids");
  ContainerImage image{
      unpack_layers(manifest, digests, open_blob, progress),
      EnvironmentVariables{.working_directory = join_path("/", config.value("WorkingDir", ""))},
      get_string_array(config, "Entrypoint"), manifest.selection_note};
  std::ranges::move(get_string_array(config, "Cmd"), std::back_inserter(image.command));
  for (const std::string& assignment : get_string_array(config, "Env")) {
    image.variables->values.erase(assignment.substr(0, assignment.find('=')));
    image.variables->add_assignment(assignment);
  }
  return image;
}

}  // namespace

bool is_layered_image(const FileTree& tree, const std::string& root) {
  if (tree.exists(root + "/oci-layout")) return true;
  return tree.has_type(FileType::regular, root + "/manifest.json") &&
         tree.read_text_or_empty(root + "/manifest.json").contains("\"Layers\"");
}

ContainerImage open_layered_image(const FileTree& tree, const std::string& root, Cpu cpu,
                                  const BlobOpener& open_blob, const ProgressCallback& progress) {
  try {
    const ImageManifest manifest = tree.exists(root + "/index.json")
                                       ? read_oci_manifest(tree, root, cpu)
                                       : read_docker_manifest(tree, root);
    verify_digest(open_blob(manifest.config_path), manifest.config_path);
    return open_manifest(manifest, read_json_file(tree, root + "/" + manifest.config_path),
                         open_blob, progress);
  } catch (const Json::exception&) {
    throw ReadError("corrupt image: the manifest or configuration has a missing or invalid field");
  }
}

EnvironmentVariables read_bundle_variables(const FileTree& tree, const std::string& directory) {
  EnvironmentVariables variables;
  try {
    for (const std::string& assignment :
         get_string_array(read_json_file(tree, directory + "/config.json").at("process"), "env")) {
      variables.add_assignment(assignment);
    }
  } catch (const Json::exception&) {
    throw ReadError("invalid OCI bundle: config.json has a missing or invalid 'process' field");
  }
  return variables;
}

}  // namespace cuvet
