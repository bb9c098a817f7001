#include "resolve/synthesize.hpp"

#include <deque>

#include "knowledge/cuda.hpp"
#include "resolve/object_usage.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// Owns everything that synthesized roots point to.
class SyntheticFileIndex : public FileIndex {
 public:
  SyntheticFileIndex() : FileIndex({.loader = LoaderConfig()}) {}

  ProcessModel make_empty_process() { return {*this, empty_variables_, nullptr, Cpu::other}; }

  // Adds `binary` under a new, unique path.
  const Binary& add_binary(const std::string& file_name, Binary binary) {
    Inventory& inventory = get_mutable_inventory();
    const std::string path = format_string("/{}/{}", inventory.binaries.size(), file_name);
    binary.path = binary.file_id = inventory.real_paths[path] = path;
    return inventory.binaries[path] = std::move(binary);
  }

  // Returns null if `package` is nullopt.
  const Package* add_package(const std::optional<Package>& package) {
    return package ? &packages_.emplace_back(*package) : nullptr;
  }

 private:
  EnvironmentVariables empty_variables_;
  std::deque<Package> packages_;
};

Binary make_library_binary(const BinarySpec& spec) {
  ModuleGroup group{.module_count = 1};
  for (CodeImage image : spec.images) {
    if (image.kind == ImageKind::ptx && spec.cuda.size() > 1) {
      image.isa = get_cuda_release(spec.cuda).isa;
    }
    group.images.push_back({.image = image, .count = 1});
  }
  const GpuCode code = spec.images.empty() ? GpuCode() : GpuCode{group};
  return {.format = BinaryFormat::library,
          .version = spec.version,
          .contents = BinaryContents{code, BinaryScanScope::whole_file, spec.cuda}};
}

class RootSynthesizer {
 public:
  RootSynthesizer(SyntheticFileIndex& files, Software& software)
      : files_(&files), software_(&software) {}

  // `earlier_roots` are the results for the specs before `spec`.
  Root make_root(const RootSpec& spec, const std::vector<Root>& earlier_roots) {
    Root root(spec.kind, files_->make_empty_process());
    root.id = spec.id;
    root.name = spec.name;
    root.path = spec.get_path();
    software_->synthetic_paths[root.path] = spec.location;
    root.feature = spec.feature;
    root.framework = spec.framework;
    root.compiled_against = spec.compiled_against;
    root.package = files_->add_package(spec.package);
    root.overwritten_by = files_->add_package(spec.overwritten_by);
    if (spec.base_index) root.base = std::make_shared<Root>(earlier_roots[*spec.base_index]);
    root.from_conda = spec.package && spec.package->is_from_conda;
    root.version = spec.version;
    root.cuda = spec.cuda;
    root.cudnn = spec.cudnn;
    root.is_cpu_only = spec.is_cpu_only;
    root.recipe_origin = spec.recipe_origin;
    root.missing_libraries = spec.missing_libraries;
    root.unchecked = spec.unchecked;
    root.family =
        spec.family_index ? earlier_roots[*spec.family_index].family : FamilyId{root.get_key()};
    for (const BinarySpec& library : spec.libraries) {
      load_entry_point(root, add_file(library, make_library_binary(library)).path, "");
    }
    for (const CompilerSpec& compiler : spec.compilers) root.tools.push_back(make_tool(compiler));
    return root;
  }

 private:
  const Binary& add_file(const BinarySpec& spec, Binary contents) {
    const Binary& binary = files_->add_binary(spec.file_name, std::move(contents));
    software_->synthetic_paths[binary.path] = spec.location;
    return binary;
  }

  Tool make_tool(const CompilerSpec& spec) {
    Tool tool{
        .spec = spec.tool, .toolkit = spec.toolkit, .explicit_targets = spec.explicit_targets};
    if (!spec.binary) return tool;
    const Binary& binary = add_file(*spec.binary, {.version = spec.binary->version});
    tool.candidates = {{binary.path, &binary}};
    if (tool.toolkit && spec.has_matching_ptxas) tool.toolkit->ptxas = tool.candidates.front();
    return tool;
  }

  SyntheticFileIndex* files_;
  Software* software_;
};

// Keeps LD_LIBRARY_PATH, of which some directories may be known.
EnvironmentVariables remove_uncertain_variables(EnvironmentVariables variables) {
  for (const auto& [name, script] : variables.uncertain) {
    if (name != "LD_LIBRARY_PATH") variables.values.erase(name);
  }
  variables.uncertain.clear();
  return variables;
}

}  // namespace

Software synthesize_software(const SoftwareSpec& spec) {
  const auto files = std::make_shared<SyntheticFileIndex>();
  Software software{.catalogue = spec.catalogue,
                    .target = spec.target,
                    .files = files,
                    .variables = std::make_shared<EnvironmentVariables>(
                        remove_uncertain_variables(spec.variables)),
                    .dangling_paths = find_list_valued_paths(spec.variables),
                    .driver_searches = {{}},
                    .unchecked = spec.unchecked,
                    .install_plan = spec.install_plan};
  RootSynthesizer synthesizer(*files, software);
  std::vector<Root> roots;
  roots.reserve(spec.roots.size());
  for (const RootSpec& root : spec.roots) roots.push_back(synthesizer.make_root(root, roots));
  for (size_t index = 0; index < roots.size(); ++index) {
    if (spec.roots[index].is_selected) software.roots.push_back(std::move(roots[index]));
  }
  return software;
}

}  // namespace cuvet
