#include "resolve/installation.hpp"

#include <functional>

namespace cuvet {
namespace {

// The value after `source.key` in `source.file`, without quotes, or "". The key is followed by text
// such as `= '12.6'`, `: Optional[str] = None` or `', '12.2')`.
std::string read_version_value(FileIndex& files, const std::string& site_directory,
                               const VersionSource& source) {
  for (const std::string& path : files.expand_glob(join_path(site_directory, source.file))) {
    const std::string line = files.find_text_after_key(path, source.key);
    const size_t start = line.find_first_of("=,");
    if (start == std::string::npos) continue;
    const auto tokens = split_tokens(std::string_view(line).substr(start), "=,'\" )");
    if (!tokens.empty()) return std::string(tokens.front());
  }
  return "";
}

// The CUDA release in cupy-cuda12x, nvidia-cublas-cu12, 2.5.1+cu124 or cuda129_py312.
Version parse_cuda_label(std::string_view label) {
  for (size_t offset = label.find("cu"); offset != std::string_view::npos;
       offset = label.find("cu", offset + 1)) {
    std::string_view rest = label.substr(offset + 2);
    if (rest.starts_with("da")) rest.remove_prefix(2);
    const int number = Version(rest).major();
    if (number >= 10 && number < 80) return Version(std::to_string(number));
    if (number >= 80 && number < 800) return {number / 10, number % 10};
  }
  return {};
}

std::vector<const Package*> find_plugins(const ResolveContext& context,
                                         const Installation& installation) {
  std::vector<const Package*> packages;
  for (const Package& package : context.get_environment().packages) {
    // `jax` lists the CUDA libraries of all its backends, so only a name with a CUDA tag counts.
    if (matches_any_glob(installation.framework->plugins, package.name) &&
        parse_cuda_label(package.name)) {
      packages.push_back(&package);
    }
  }
  return packages;
}

Version infer_package_cuda(const Package& package) {
  for (const std::string& label : {package.name, package.version_text, package.build_string}) {
    if (Version cuda = parse_cuda_label(label)) return cuda;
  }
  std::vector<Version> cuda_versions;
  for (const Requirement& requirement : package.requirements) {
    if (requirement.name.starts_with("nvidia-cublas-")) {
      append_unique(cuda_versions, parse_cuda_label(requirement.name));
    }
    if (contains(Strings{"nvidia-cublas", "cuda-version", "cudatoolkit"}, requirement.name) &&
        cuda_versions.empty()) {
      cuda_versions.push_back(requirement.range.get_lower_bound());
    }
  }
  // With extras for several releases, the metadata does not identify the release of this build.
  return cuda_versions.size() == 1 ? cuda_versions.front() : Version();
}

Version infer_package_cudnn(const Package& package, const Version& cuda) {
  for (const Requirement& requirement : package.requirements) {
    if (requirement.name == "nvidia-cudnn-cu" + cuda.get_leading_fields(1).get_text() ||
        requirement.name == "cudnn") {
      return requirement.range.get_lower_bound();
    }
  }
  return {};
}

// Replaces `version` only if it is empty or `other` extends it with more components.
void refine_version(Version& version, const Version& other) {
  if (!version ||
      (other.size() > version.size() && other.get_leading_fields(version.size()) == version)) {
    version = other;
  }
}

Version find_build_version(const ResolveContext& context, Installation& installation,
                           const std::vector<VersionSource>& sources,
                           const std::function<Version(const Package&)>& infer_version) {
  Version version;
  for (const VersionSource& source : sources) {
    if (source.file.empty() || version) continue;
    const std::string value =
        read_version_value(*context.files, installation.site_directory, source);
    if (value == "None" && &sources == &installation.framework->cuda) {
      installation.declares_no_cuda = true;
    }
    version = Version(value);
  }
  for (const auto& packages : {installation.plugins, installation.packages}) {
    for (const Package* package : packages) refine_version(version, infer_version(*package));
  }
  for (const VersionSource& source : sources) {
    if (source.file.empty() && source.versions.contains(installation.version)) {
      refine_version(version, source.value);
    }
  }
  return version;
}

void assign_owning_packages(const ResolveContext& context, Installation& installation) {
  const Framework& framework = *installation.framework;
  const bool is_site_directory =
      std::ranges::any_of(context.get_environment().packages, [&](const Package& package) {
        return package.site_directory == installation.site_directory;
      });
  std::vector<const Package*> conda_packages;
  for (const std::string& pattern : framework.packages) {
    for (const Package& package : context.get_environment().packages) {
      if (!matches_glob(pattern, package.name)) continue;
      if (package.is_from_conda &&
          is_inside(installation.site_directory, context.get_conda_prefix())) {
        append_unique(conda_packages, &package);
      }
      // An editable install has its metadata and its module in different directories.
      if (!package.is_from_conda &&
          (package.site_directory == installation.site_directory || !is_site_directory)) {
        append_unique(installation.packages, &package);
      }
    }
  }
  // pip can overwrite conda's files, and leaves conda's metadata in place when it does.
  installation.from_conda = !conda_packages.empty() && (installation.packages.empty() ||
                                                        installation.packages[0]->get_version() ==
                                                            conda_packages[0]->get_version());
  if (installation.from_conda) installation.packages = conda_packages;
}

}  // namespace

std::optional<Installation> find_installation(const ResolveContext& context,
                                              const Framework& framework) {
  Installation installation{.framework = &framework,
                            .site_directory = context.find_module_directory(framework.module)};
  if (installation.site_directory.empty()) return std::nullopt;
  assign_owning_packages(context, installation);
  installation.plugins = find_plugins(context, installation);
  if (!framework.version_file.file.empty()) {
    installation.version = Version(
        read_version_value(*context.files, installation.site_directory, framework.version_file));
  }
  if (!installation.version && !installation.packages.empty()) {
    installation.version = installation.packages.front()->get_version();
  }
  installation.cuda = find_build_version(context, installation, framework.cuda, infer_package_cuda)
                          .get_major_minor();
  installation.cudnn = find_build_version(
      context, installation, framework.cudnn,
      [&](const Package& package) { return infer_package_cudnn(package, installation.cuda); });
  return installation;
}

}  // namespace cuvet
