#include "resolve/object_usage.hpp"

#include "support/format.hpp"

namespace cuvet {
namespace {

void open_sublibraries(Root& root, size_t index, const ExtraSearchPaths& extra_paths) {
  const ObjectUsage usage = root.usages[index];
  const Binary& main_library = root.process.get_objects()[index].get_binary();
  const Library::Sublibraries* sublibraries =
      usage.is_used && usage.library != nullptr
          ? usage.library->find_sublibraries(main_library.get_name())
          : nullptr;
  if (sublibraries == nullptr) return;
  const auto open_sublibrary = [&](const std::string& stem, const std::string& feature) {
    Strings names;
    // From version 9, the exact release is asked for first.
    if (sublibraries->major >= 9 && main_library.version) {
      names = {
          format_string("{}.so.{}", stem, main_library.version.get_leading_fields(3).get_text()),
          format_string("{}.so.{}", stem, main_library.version.get_major_minor().get_text())};
    }
    names.push_back(format_string("{}.so.{}", stem, sublibraries->major));
    open_library(root, names, index, feature, extra_paths);
  };
  for (const std::string& stem : sublibraries->required) open_sublibrary(stem, usage.feature);
  for (const std::string& stem : sublibraries->optional) {
    open_sublibrary(stem, usage.feature.empty() ? "some of " + usage.library->name + "'s operations"
                                                : usage.feature);
  }
}

void find_off_path_libraries(MissingLibrary& missing, const ResolveContext& context, Cpu cpu) {
  const std::string stem = get_library_stem(missing.name) + ".so.";
  Strings directories = context.list_likely_library_directories();
  for (const FileCandidate& candidate : find_candidates(
           *context.files, make_extra_directories(directories, ""), missing.name, cpu)) {
    if (candidate.binary->error.empty()) missing.off_path_files.push_back(candidate.path);
  }
  for (const SearchDirectory& search_directory : missing.searched_directories) {
    if (search_directory.search_method != SearchMethod::cache) {
      directories.push_back(search_directory.path);
    }
  }
  for (const std::string& path : directories) {
    const DirectoryListing& listing = context.files->get_directory(path);
    const Strings other_versions = listing.find_matching_names(stem + "*");
    if (!other_versions.empty() && !listing.contains(missing.name)) {
      append_unique(missing.other_versions, join_path(listing.path, other_versions.front()));
    }
  }
}

// Frameworks link libraries that most programs never call. Any other root is assumed to call the
// libraries that it links directly.
void assign_code_features(Root& root) {
  std::vector<size_t> required_indices;
  for (size_t index = 0; index < root.usages.size() && root.kind != Root::Kind::framework;
       ++index) {
    if (!root.usages[index].is_entry_point) continue;
    required_indices.push_back(index);
    for (const size_t dependency : root.process.get_objects()[index].dependencies) {
      required_indices.push_back(dependency);
    }
  }
  for (size_t index = 0; index < root.usages.size(); ++index) {
    ObjectUsage& usage = root.usages[index];
    const bool is_optional = usage.library != nullptr && !usage.library->feature.empty() &&
                             !contains(required_indices, index);
    usage.code_feature = is_optional ? usage.library->feature : usage.feature;
  }
}

}  // namespace

void mark_used(Root& root, size_t index, const std::string& feature) {
  root.usages.resize(root.process.get_objects().size());
  for (std::vector<size_t> pending{index}; !pending.empty();) {
    const LoadedObject& object = root.process.get_objects()[pending.back()];
    ObjectUsage& usage = root.usages[pending.back()];
    pending.pop_back();
    if (usage.is_used && (usage.feature.empty() || !feature.empty())) continue;
    usage.is_used = true;
    usage.feature = feature;
    usage.library = find_library(object.get_binary().get_name());
    pending.append_range(object.dependencies);
  }
}

bool load_entry_point(Root& root, const std::string& path, const std::string& feature,
                      const ExtraSearchPaths& extra_paths) {
  const auto index = root.process.open_library(path, std::nullopt, extra_paths);
  if (!index) return false;
  mark_used(root, *index, feature);
  root.usages[*index].is_entry_point = true;
  return true;
}

void open_library(Root& root, const Strings& names, std::optional<size_t> caller,
                  const std::string& feature, const ExtraSearchPaths& extra_paths) {
  for (const std::string& name : names) {
    if (const auto index = root.process.open_library(name, caller, extra_paths)) {
      return mark_used(root, *index, feature);
    }
  }
  if (std::ranges::contains(root.missing_libraries, names.back(), &MissingLibrary::name)) {
    return;
  }
  root.missing_libraries.push_back(
      {.name = names.back(),
       .needed_by = caller ? root.process.get_objects()[*caller].file.path : root.path,
       .searched_directories = root.process.get_search_directories(caller, extra_paths),
       .feature = feature});
}

void finish_loading(Root& root, const ResolveContext& context,
                    const ExtraSearchPaths& extra_paths) {
  root.usages.resize(root.process.get_objects().size());
  for (size_t index = root.first_object_index; index < root.usages.size(); ++index) {
    open_sublibraries(root, index, extra_paths);
  }
  assign_code_features(root);
  root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
    for (const UnresolvedLibrary& unresolved : object.missing_libraries) {
      root.missing_libraries.push_back(
          {unresolved.name, object.file.path, unresolved.searched_directories, usage.feature});
    }
  });
  for (MissingLibrary& missing : root.missing_libraries) {
    find_off_path_libraries(missing, context, root.process.get_cpu());
  }
}

}  // namespace cuvet
