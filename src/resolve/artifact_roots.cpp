#include "resolve/artifact_roots.hpp"

#include "resolve/environment_roots.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

const Library* find_entry_library(const Root& root) {
  const Library* library = nullptr;
  root.for_each_object([&](const LoadedObject& /*object*/, const ObjectUsage& usage) {
    if (usage.is_entry_point) library = usage.library;
  });
  return library;
}

// NVIDIA libraries bundled with first-party code matter only for the features that they provide.
void mark_bundled_libraries_optional(std::vector<Root>& roots) {
  const auto is_first_party = [](const Root& root) { return find_entry_library(root) == nullptr; };
  for (Root& root : roots) {
    if (!is_first_party(root) && std::ranges::any_of(roots, is_first_party)) {
      root.feature = find_entry_library(root)->feature;
    }
  }
}

// The CUDA runtime determines the minimum driver even if another package provides it.
Version infer_required_cuda(const Root& root, const std::string& package) {
  static const Regex k_cuda_suffix(R"(-cu(?:da)?(1\d)\b)");
  Strings sonames;
  for (const MissingLibrary& missing : root.missing_libraries) sonames.push_back(missing.name);
  const Version cuda = find_required_cuda(sonames);
  return cuda ? cuda : Version(k_cuda_suffix.find_capture(package));
}

}  // namespace

RootSet find_artifact_roots(const ResolveContext& context, const Strings& selected_packages) {
  const Artifact& artifact = *context.target->artifact;
  RootSet roots;
  if (context.target->environment && context.target->files.empty()) {
    const auto& packages = context.get_environment().packages;
    const bool is_listed = std::ranges::contains(packages, artifact.package, &Package::name);
    roots =
        find_environment_roots(context, is_listed ? Strings{artifact.package} : selected_packages);
  }
  if (roots.list.empty()) {
    roots = {};
    add_file_roots(context, artifact.package_files, import_base_frameworks(context), roots);
    mark_bundled_libraries_optional(roots.list);
    for (Root& root : roots.list) {
      if (!artifact.package.empty() && find_entry_library(root) == nullptr &&
          root.kind != Root::Kind::compiler) {
        root.name = root.id = artifact.package;
      }
    }
  }
  Strings external_libraries;
  for (Root& root : roots.list) {
    for (const MissingLibrary& missing : root.missing_libraries) {
      append_unique(external_libraries, missing.name);
    }
    if (!root.cuda && find_entry_library(root) == nullptr) {
      root.cuda = infer_required_cuda(root, artifact.package);
    }
    root.missing_libraries.clear();
    std::erase_if(root.tools, [](const Tool& tool) { return tool.candidates.empty(); });
    root.unknown_sonames.clear();
  }
  if (!external_libraries.empty()) {
    roots.unchecked.push_back(
        {artifact.name,
         "requires " + format_list(external_libraries, 4) + " from other packages or the system",
         false});
  }
  return roots;
}

}  // namespace cuvet
