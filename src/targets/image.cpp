#include "targets/image.hpp"

#include "knowledge/frameworks.hpp"
#include "targets/apptainer_variables.hpp"
#include "targets/directory_scan.hpp"
#include "targets/lazy_file_index.hpp"
#include "targets/python_environment.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

constexpr const char* k_image_default_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// enroot stores the image's variables in /etc/environment. A plain root file system inherits
// LD_LIBRARY_PATH from `shell_variables`, as under chroot.
EnvironmentVariables read_root_variables(const FileTree& tree,
                                         const EnvironmentVariables& shell_variables) {
  EnvironmentVariables variables;
  const std::string text = tree.read_text_or_empty("/etc/environment");
  for (const std::string_view line : split_tokens(text, "\n")) {
    variables.add_assignment(replace_all(std::string(line), "\"", ""));
  }
  if (!shell_variables.get_value("LD_LIBRARY_PATH").empty()) {
    variables.values.emplace("LD_LIBRARY_PATH", shell_variables.get_value("LD_LIBRARY_PATH"));
  }
  return variables;
}

bool has_cuda_software(const Target& target) {
  return target.environment &&
         std::ranges::any_of(target.environment->packages, [](const Package& package) {
           const Framework* framework = find_framework_by_package(package.name);
           return framework != nullptr && !framework->allows_cpu_only;
         });
}

std::vector<Target> find_environments(const std::shared_ptr<const FileTree>& tree,
                                      const EnvironmentVariables& variables,
                                      const CatalogueView& catalogue) {
  std::vector<Target> targets{read_active_environment(*tree, variables, catalogue)};
  if (has_cuda_software(targets[0])) return targets;
  targets.clear();
  const auto files = make_file_index(tree, {});
  Strings prefixes{"/usr", "/usr/local"};
  for (const char* pattern : {"/*", "/*/*", "/*/.venv", "/*/*/.venv", "/*/*/envs/*", "/*/envs/*",
                              "/home/*/*", "/home/*/*/envs/*", "/usr/src/*/.venv"}) {
    for (const std::string& path : files->expand_glob(pattern)) {
      const std::string real_path =
          tree->has_type(FileType::directory, path) ? *tree->get_real_path(path) : "/";
      if (tree->exists(real_path + "/pyvenv.cfg") || tree->exists(real_path + "/conda-meta")) {
        append_unique(prefixes, real_path);
      }
    }
  }
  for (const std::string& prefix : prefixes) {
    if (!is_environment_prefix(*tree, prefix)) continue;
    Target target = read_target(*tree, prefix, variables, catalogue);
    const bool is_duplicate = prefix == "/usr/local" && !targets.empty();
    if (has_cuda_software(target) && !is_duplicate) targets.push_back(std::move(target));
  }
  return targets;
}

// Of the distribution's files, only NVIDIA's libraries are relevant.
DirectoryScan find_image_binaries(const FileTree& tree) {
  DirectoryScan scan = find_binaries(tree, "/");
  std::erase_if(scan.files, [&](const std::string& path) {
    const bool is_system_file =
        !is_inside(path, "/usr/local") &&
        matches_any_glob({"usr", "lib*", "bin", "sbin", "etc", "var", "dev", "proc", "sys"},
                         path.substr(1, path.find('/', 1) - 1));
    return (is_system_file && find_nvidia_library(path) == nullptr) || path.contains("/nsight") ||
           !tree.has_type(FileType::regular, path) || is_driver_library(get_file_name(path));
  });
  return scan;
}

// Appends to `paths` the executables that `text` (a command line or shell script) references, and
// recurses into scripts up to `remaining_depth`. A token in any position counts, since wrappers
// such as tini and `sh -c` are common.
void add_referenced_programs(const FileTree& tree, std::string_view text,
                             const EnvironmentVariables& variables, int remaining_depth,
                             Strings& paths) {
  constexpr size_t k_max_script_size = size_t{16} << 10;
  constexpr size_t k_max_program_count = 256;
  for (const std::string_view line : split_tokens(text.substr(0, k_max_script_size), "\n")) {
    for (const std::string_view token :
         split_tokens(line.substr(0, line.find('#')), " \t\r;&|()=\"'")) {
      const std::string path = token.contains('/')
                                   ? join_path(variables.working_directory, token)
                                   : find_on_path(tree, std::string(token), variables);
      if (path.empty() || !tree.has_type(FileType::regular, path) || contains(paths, path) ||
          has_binary_name(get_file_name(path)) || paths.size() == k_max_program_count) {
        continue;
      }
      const std::string file_start = tree.read_prefix(path, k_max_script_size).value_or("");
      const bool is_script =
          path.ends_with(".sh") ||
          matches_glob("#!*sh", replace_all(file_start.substr(0, file_start.find('\n')), "/", " "));
      if (is_script || file_start.starts_with("\177ELF")) paths.push_back(path);
      if (is_script && remaining_depth > 0) {
        add_referenced_programs(tree, file_start, variables, remaining_depth - 1, paths);
      }
    }
  }
}

Strings find_entry_points(const ContainerImage& image, const EnvironmentVariables& variables) {
  constexpr int k_max_script_depth = 2;
  // A SIF image stores its command in a runscript.
  const std::string command = image.command.empty()
                                  ? image.tree->read_text_or_empty("/.singularity.d/runscript")
                                  : join(image.command, " ");
  Strings paths;
  add_referenced_programs(*image.tree, command, variables, k_max_script_depth, paths);
  return paths;
}

Target make_program_target(const ContainerImage& image, const EnvironmentVariables& variables) {
  DirectoryScan scan = find_image_binaries(*image.tree);
  try {
    if (!image.command.empty()) {
      append_unique(scan.files,
                    resolve_argument_path(*image.tree, image.command.front(), variables));
    }
  } catch (const UsageError&) {
    scan.unchecked.push_back(
        {image.command.front(), "the image's command was not found in the image", false});
  }
  for (const std::string& path : find_entry_points(image, variables)) {
    append_unique(scan.files, path);
  }
  return {.path = "/",
          .is_directory = true,
          .files = std::move(scan.files),
          .unchecked = std::move(scan.unchecked)};
}

// Adds to `targets[0]` the image's binaries that are outside its environments and toolkits.
void add_files_outside_environments(const ContainerImage& image,
                                    const EnvironmentVariables& variables,
                                    std::vector<Target>& targets) {
  DirectoryScan scan = find_image_binaries(*image.tree);
  std::erase_if(scan.files, [&](const std::string& path) {
    return path.contains("-packages/") || path.starts_with("/usr/local/cuda") ||
           path.contains("/pkgs/") || std::ranges::any_of(targets, [&](const Target& target) {
             const PythonEnvironment& environment = *target.environment;
             return environment.kind != PythonEnvironment::Kind::plain &&
                    is_inside(path, environment.prefix);
           });
  });
  targets[0].other_files = std::move(scan.files);
  targets[0].entry_points = find_entry_points(image, variables);
  for (const Unchecked& entry : scan.unchecked) {
    targets[0].unchecked.push_back({entry.subject, entry.reason, false});
  }
}

void find_image_drivers(FileIndex& files, Artifact& artifact) {
  for (const char* directory_pattern : {"/usr/local/cuda/compat", "/usr/local/cuda/compat/lib*",
                                        "/usr/lib/*-linux-gnu", "/usr/lib64"}) {
    for (const std::string& path :
         files.expand_glob(std::string(directory_pattern) + "/libcuda.so.*")) {
      // A container runtime leaves empty files where it bind-mounted the host's driver.
      const Binary* binary = parse_driver_version(path) ? files.find_binary(path) : nullptr;
      if (binary != nullptr && binary->size > 0) {
        (path.contains("/compat/") ? artifact.compat_driver : artifact.bundled_driver) = path;
      }
    }
  }
}

}  // namespace

bool is_system_root(const FileTree& tree, const std::string& directory) {
  const auto has_entry = [&](const char* subdirectory, const char* name) {
    return contains(tree.list_names_or_empty(directory + subdirectory), name);
  };
  return has_entry("/", ".singularity.d") ||
         (has_entry("/", "usr") &&
          (has_entry("/etc", "os-release") || has_entry("/etc", "ld.so.cache") ||
           has_entry("/etc", "passwd")));
}

std::shared_ptr<FileIndex> make_file_index(std::shared_ptr<const FileTree> tree,
                                           std::span<const Target> targets) {
  struct TreeWithIndex {
    std::shared_ptr<const FileTree> tree;
    LazyFileIndex file_index{*tree};
  };
  const auto owner = std::make_shared<TreeWithIndex>(std::move(tree));
  for (const Target& target : targets) owner->file_index.register_wheel_versions(target);
  return {owner, &owner->file_index};
}

std::vector<Target> read_image_targets(const std::string& name, const ContainerImage& image,
                                       const HostContext& host_context,
                                       const CatalogueView& catalogue) {
  RootedTree& tree = *image.tree;
  Artifact artifact{.kind = Artifact::Kind::image, .name = name};
  if (!image.variables && tree.exists("/.singularity.d")) {
    artifact.kind = Artifact::Kind::apptainer;
    artifact.variables = compute_apptainer_variables(tree, *host_context.shell_variables,
                                                     host_context.forwards_variables);
    const std::string home = host_context.shell_variables->get_value("HOME");
    if (host_context.binds_home && home.size() > 1) {
      tree.bind_mount(*host_context.host, join_path(home, ".local"));
    }
  } else {
    artifact.variables = image.variables ? *image.variables
                                         : read_root_variables(tree, *host_context.shell_variables);
  }
  artifact.variables.values.emplace("PATH", k_image_default_path);
  artifact.variables.values.emplace("HOME", "/root");

  std::vector<Target> targets = find_environments(image.tree, artifact.variables, catalogue);
  if (targets.empty()) {
    targets = {make_program_target(image, artifact.variables)};
  } else {
    add_files_outside_environments(image, artifact.variables, targets);
  }
  artifact.file_index = make_file_index(image.tree, targets);
  find_image_drivers(*artifact.file_index, artifact);
  if (!image.selection_note.empty()) {
    targets[0].unchecked.push_back({name, image.selection_note, false});
  }
  for (Target& target : targets) target.artifact = artifact;
  return targets;
}

}  // namespace cuvet
