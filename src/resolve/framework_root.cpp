#include "resolve/framework_root.hpp"

#include "resolve/object_usage.hpp"
#include "resolve/path_template.hpp"
#include "resolve/tools.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

PathTemplates make_path_templates(const ResolveContext& context, const Installation& installation) {
  PathTemplates templates(context);
  templates.define_placeholder("site", installation.site_directory);
  templates.define_placeholder("conda_build",
                               installation.from_conda ? context.get_conda_prefix() : "");
  templates.define_placeholder("cuda",
                               installation.cuda ? std::to_string(installation.cuda.major()) : "");
  templates.define_placeholder("cuda_release",
                               installation.cuda.size() > 1 ? installation.cuda.get_text() : "");
  return templates;
}

// The files that match `patterns`, including those that the package metadata lists but are missing.
Strings find_entry_paths(const ResolveContext& context, const Installation& installation,
                         const Strings& patterns) {
  Strings paths;
  const PathTemplates templates = make_path_templates(context, installation);
  for (const std::string& pattern : patterns) {
    // A plugin can be installed in another directory of the search path.
    for (const std::string& path :
         templates.expand_paths({"{site}/" + pattern, "{path}/" + pattern})) {
      const bool is_shadowed_module =
          !is_inside(path, installation.site_directory) &&
          matches_glob(installation.framework->module + "*", std::string(split(pattern, "/")[0]));
      if (!is_shadowed_module && context.files->find_binary(path) != nullptr) {
        append_unique(paths, path);
      }
    }
    for (const Package* package : installation.packages) {
      for (const PackageFile& file : package->binaries) {
        if (is_inside(file.path, installation.site_directory) &&
            matches_glob(pattern, file.path.substr(installation.site_directory.size() + 1))) {
          append_unique(paths, file.path);
        }
      }
    }
  }
  return paths;
}

// Runs the steps of a framework's table entry against the simulated process of `root`.
class ImportSimulator {
 public:
  ImportSimulator(const ResolveContext& context, const Installation& installation, Root& root)
      : context_(&context),
        installation_(&installation),
        templates_(make_path_templates(context, installation)),
        root_(&root) {}

  void simulate() {
    const auto& steps = installation_->framework->steps;
    for (const LoadStep& step : steps) {
      if (step.feature.empty() && step.versions.contains(root_->version)) run_step(step);
    }
    root_->first_lazy_object_index = root_->process.get_objects().size();
    for (const LoadStep& step : steps) {
      if (!step.feature.empty() && step.versions.contains(root_->version)) run_step(step);
    }
    finish_loading(*root_, *context_);
    if (!is_cpu_only()) add_framework_tools(*root_, *context_, templates_);
  }

  [[nodiscard]] bool is_cpu_only() const {
    if (installation_->framework->is_gpu_only || !root_->missing_variant.empty()) return false;
    if (installation_->declares_no_cuda) return true;
    bool may_use_cuda = !root_->missing_libraries.empty() || !root_->unchecked.empty();
    root_->for_each_object([&](const LoadedObject& object, const ObjectUsage& /*use*/) {
      may_use_cuda = may_use_cuda || uses_cuda(object.get_binary()) || !object.is_loadable() ||
                     !object.missing_libraries.empty();
    });
    return !may_use_cuda;
  }

 private:
  void run_step(const LoadStep& step) {
    for (const std::string& path : find_entry_paths(*context_, *installation_, step.load)) {
      load_step_file(step, path);
    }
    if (!step.variant.empty()) load_variant(step);
    for (const std::string& stem : step.preload) preload_library(stem);
    if (!step.open.empty() && !is_cpu_only()) {
      for (const std::string& stem : step.open) open_step_library(step, stem);
    }
  }

  void load_step_file(const LoadStep& step, const std::string& path) {
    if (!step.retry_preload.empty() && !can_load(path)) {
      for (const std::string& stem : step.retry_preload) preload_library(stem);
    }
    const ExtraSearchPaths extra_paths = make_extra_search_paths(
        step, path, std::nullopt, templates_.expand_paths(step.search_after));
    if (!load_entry_point(*root_, path, step.feature, extra_paths)) {
      root_->unchecked.push_back(
          {path, "listed in the package's metadata, but not found", step.feature.empty()});
    }
  }

  // Loads from a set of files, one for each CUDA release, with names such as ...cuda124.so.
  void load_variant(const LoadStep& step) {
    const std::string prefix = join_path(installation_->site_directory, step.variant);
    const std::string version_override = context_->variables->get_value(step.variable);
    const Version& cuda = root_->base ? root_->base->cuda : root_->cuda;
    int expected_digits = version_override.empty() ? cuda.major() * 10 + cuda.minor()
                                                   : Version(version_override).major();
    std::vector<int> available_digits;
    for (const std::string& path : context_->files->expand_glob(prefix + "*.so")) {
      append_unique(available_digits, Version(path.substr(prefix.size())).major());
    }
    // With no base framework to select a release, as in a standalone wheel, use the newest.
    if (expected_digits == 0 && !root_->base && !available_digits.empty()) {
      expected_digits = std::ranges::max(available_digits);
    }
    if (expected_digits == 0) return;
    const auto compute_distance = [&](int digits) {
      return digits <= expected_digits ? expected_digits - digits : 100 + digits - expected_digits;
    };
    std::ranges::sort(available_digits, {}, compute_distance);
    for (const int digits : available_digits) {
      const bool allows_nearest = step.allows_nearest_minor && version_override.empty() &&
                                  digits / 10 == expected_digits / 10;
      if (digits != expected_digits && !allows_nearest) continue;
      const std::string preferred_path =
          format_string("{}{}{}.so", prefix, digits, step.fallback_suffix);
      return load_step_file(step, context_->files->find_binary(preferred_path) != nullptr
                                      ? preferred_path
                                      : format_string("{}{}.so", prefix, digits));
    }
    if (available_digits.empty()) return;
    std::ranges::sort(available_digits);
    root_->missing_variant = Version(expected_digits / 10, expected_digits % 10).get_text();
    for (const int digits : available_digits) {
      root_->available_variants.push_back(Version(digits / 10, digits % 10).get_text());
    }
  }

  // Loads `stem` by its path in an NVIDIA wheel. A failure is ignored until the library is needed.
  void preload_library(const std::string& stem) {
    if (root_->process.find_by_stem(stem)) return;
    const auto candidate = find_in_directories(stem, {"{wheels}"});
    if (!candidate) return;
    const size_t first_index = root_->process.get_objects().size();
    root_->process.open_library(candidate->path);
    if (!root_->process.is_valid_from(first_index)) root_->process.unload_from(first_index);
  }

  void open_step_library(const LoadStep& step, const std::string& stem) {
    const std::string name = make_soname(stem);
    if (const auto loaded_index = name.empty() ? root_->process.find_by_stem(stem) : std::nullopt) {
      return mark_used(*root_, *loaded_index, step.feature);
    }
    if (name.empty()) {
      root_->unknown_sonames.push_back({root_->name,
                                        format_string("which {} it opens is not known", stem),
                                        step.feature.empty()});
      return;
    }
    const auto caller = step.opened_by.empty() ? std::nullopt : find_last_by_stem(step.opened_by);
    const auto preferred_candidate = find_in_directories(stem, step.search_before);
    const ExtraSearchPaths extra_paths = make_extra_search_paths(
        step, name, caller, expand_library_directories(stem, step.search_after));
    open_library(*root_, {preferred_candidate ? preferred_candidate->path : name}, caller,
                 step.feature, extra_paths);
  }

  [[nodiscard]] std::optional<size_t> find_last_by_stem(const std::string& pattern) const {
    const auto& objects = root_->process.get_objects();
    for (size_t index = objects.size(); index-- > 0;) {
      if (matches_glob(pattern, get_library_stem(get_file_name(objects[index].file.path)))) {
        return index;
      }
    }
    return std::nullopt;
  }

  bool can_load(const std::string& name, std::optional<size_t> caller = {},
                const ExtraSearchPaths& extra_paths = {}) {
    const size_t first_index = root_->process.get_objects().size();
    const bool is_loadable = root_->process.open_library(name, caller, extra_paths) &&
                             root_->process.is_valid_from(first_index);
    root_->process.unload_from(first_index);
    return is_loadable;
  }

  // If the libraries are found only after a preload call, assumes that the program makes that call.
  ExtraSearchPaths make_extra_search_paths(const LoadStep& step, const std::string& name,
                                           std::optional<size_t> caller,
                                           const Strings& directories) {
    if (step.search_after_call.empty()) {
      return {.appended = make_extra_directories(directories,
                                                 installation_->framework->name + "'s own search")};
    }
    ExtraSearchPaths preload_paths{.prepended =
                                       make_extra_directories(directories, step.search_after_call)};
    if (root_->required_preload_call.empty() &&
        (can_load(name, caller) || !can_load(name, caller, preload_paths))) {
      return {};
    }
    root_->required_preload_call = step.search_after_call;
    return preload_paths;
  }

  [[nodiscard]] std::string make_soname(const std::string& stem) const {
    const Library& library = *find_library(stem);
    const std::string soname_suffix = library.sublibraries.empty()
                                          ? library.get_soname_suffix(root_->cuda)
                                          : root_->cudnn.get_leading_fields(1).get_text();
    return soname_suffix.empty() ? "" : stem + ".so." + soname_suffix;
  }

  [[nodiscard]] Strings expand_library_directories(const std::string& stem,
                                                   const Strings& directory_templates) const {
    PathTemplates templates = templates_;
    templates.define_placeholder("wheel_directory", find_library(stem)->wheel_directory);
    return templates.expand_paths(directory_templates);
  }

  [[nodiscard]] std::optional<FileCandidate> find_in_directories(
      const std::string& stem, const Strings& directory_templates) const {
    const std::string name = make_soname(stem);
    if (name.empty()) return std::nullopt;
    const auto candidates = find_candidates(
        *context_->files,
        make_extra_directories(expand_library_directories(stem, directory_templates), ""), name,
        root_->process.get_cpu());
    return candidates.empty() ? std::nullopt : std::optional(candidates.front());
  }

  const ResolveContext* context_;
  const Installation* installation_;
  PathTemplates templates_;
  Root* root_;
};

// The first package whose metadata matches the path and size of `binary`, or null.
const Package* find_owning_package(const Binary& binary, const Installation& installation) {
  std::vector<const Package*> matching_packages;
  for (const Package* package : installation.packages) {
    for (const PackageFile& file : package->binaries) {
      if (file.path == binary.path && file.size == binary.size) {
        matching_packages.push_back(package);
      }
    }
  }
  return matching_packages.empty() ? nullptr : matching_packages.front();
}

void detect_overwritten_package(Root& root, const Installation& installation) {
  root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
    const bool is_shared =
        usage.is_entry_point ||
        find_framework_by_library(object.get_binary().get_name()) == root.framework;
    const Package* owner =
        is_shared ? find_owning_package(object.get_binary(), installation) : nullptr;
    if (owner != nullptr && owner != root.package && !root.package->binaries.empty()) {
      root.overwritten_by = owner;
    }
  });
  if (root.overwritten_by != nullptr &&
      contains(root.framework->cpu_packages, root.overwritten_by->name)) {
    root.is_cpu_only = true;
  }
}

}  // namespace

Root make_python_root(const ResolveContext& context, Root::Kind kind,
                      const std::shared_ptr<const Root>& base, Cpu cpu) {
  Root root(kind, base ? base->process : context.make_python_process(cpu));
  if (base) root.process.unload_from(base->first_lazy_object_index);
  root.first_object_index = root.process.get_objects().size();
  return root;
}

std::optional<Root> make_framework_root(const ResolveContext& context,
                                        const Installation& installation,
                                        const std::shared_ptr<const Root>& base) {
  const Framework& framework = *installation.framework;
  Strings entries;
  for (const LoadStep& step : framework.steps) {
    const Strings patterns = step.variant.empty() ? step.load : Strings{step.variant + "*.so"};
    for (std::string& path : find_entry_paths(context, installation, patterns)) {
      entries.push_back(std::move(path));
    }
  }
  if (entries.empty() && !framework.steps.empty() && !installation.declares_no_cuda) {
    return std::nullopt;
  }
  entries.push_back(context.get_environment().interpreter);
  Cpu cpu = Cpu::other;
  for (const std::string& path : entries) {
    const Binary* binary =
        cpu != Cpu::other || path.empty() ? nullptr : context.files->find_binary(path);
    if (binary != nullptr) cpu = binary->cpu;
  }

  Root root = make_python_root(context, Root::Kind::framework, base, cpu);
  if (!framework.extends.empty()) root.base = base;
  root.framework = &framework;
  root.package = installation.packages.empty() ? nullptr : installation.packages.front();
  root.plugins = installation.plugins;
  root.id = framework.packages.front();
  root.name = std::string(trim(framework.name + " " + installation.version.get_text()));

  root.path = join_path(installation.site_directory, trim(framework.module, "*"));
  root.from_conda = installation.from_conda;
  root.version = installation.version;
  root.assign_family();
  root.cuda = installation.cuda;
  root.cudnn = installation.cudnn;

  ImportSimulator simulator(context, installation, root);
  simulator.simulate();
  root.is_cpu_only = simulator.is_cpu_only();
  detect_overwritten_package(root, installation);
  return root;
}

}  // namespace cuvet
