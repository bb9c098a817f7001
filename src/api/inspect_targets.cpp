#include "api/inspect_targets.hpp"

#include "api/machines.hpp"
#include "binary/summary.hpp"
#include "support/parallel.hpp"
#include "targets/directory_scan.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

struct InspectionInput {
  std::string display_path;
  std::string path;
  std::shared_ptr<const FileTree> tree;
  bool is_explicit = false;  // named by the user, not found in a directory or archive
};

void add_inspection_inputs(const HostAccess& host, ArtifactLoader& artifacts,
                           const std::string& argument, std::vector<InspectionInput>& inputs,
                           std::vector<Unchecked>& unchecked) {
  const auto archive_tree = artifacts.open_tree(argument);
  const auto tree = archive_tree ? archive_tree : host.tree;
  const std::string path =
      archive_tree ? "/" : resolve_argument_path(*tree, argument, host.variables);
  if (!tree->has_type(FileType::directory, path)) {
    return inputs.push_back({argument, path, tree, true});
  }
  const DirectoryScan walk = find_binaries(*tree, path);
  for (const std::string& file : walk.files) {
    const std::string_view relative_path = trim(std::string_view(file).substr(path.size()), "/");
    inputs.push_back(
        {archive_tree ? (argument + ":").append(relative_path) : join_path(argument, relative_path),
         file, tree});
  }
  unchecked.append_range(walk.unchecked);
}

std::vector<InspectionInput> list_inspection_inputs(const HostAccess& host,
                                                    const CatalogueView& catalogue,
                                                    const InspectOptions& options,
                                                    std::vector<Unchecked>& unchecked) {
  ArtifactLoader artifacts({host.tree.get(), &host.variables}, catalogue, host.on_unpack_progress);
  std::vector<InspectionInput> inputs;
  for (const std::string& argument : options.targets) {
    try {
      add_inspection_inputs(host, artifacts, argument, inputs, unchecked);
    } catch (const ReadError& error) {
      unchecked.push_back({argument, error.what()});
    }
  }
  return inputs;
}

InspectedFile inspect_binary(const InspectionInput& input, Binary binary,
                             const InspectOptions& options, const std::vector<Gpu>& gpus) {
  const bool is_binary =
      binary.format != BinaryFormat::other && binary.format != BinaryFormat::script;
  if (!is_binary && binary.error.empty() && input.is_explicit) {
    binary.error = binary.size == 0 ? "the file is empty"
                                    : "not a program, library, object file, fatbin, cubin or PTX";
  }
  read_binary_contents(*input.tree, binary, BinaryScanScope::whole_file);
  if (has_compiler_name(binary.path)) read_compiler_version(*input.tree, binary);
  binary.linkage.export_hashes = {};
  binary.linkage.imports = {};
  InspectedFile file = make_inspected_file(input.display_path, std::move(binary));
  try {
    if (options.lists_kernels && !file.code_rows.empty()) {
      file.kernels = make_kernel_rows(read_kernels(*input.tree, file.binary), gpus);
    }
  } catch (const ReadError& error) {
    file.binary.error = error.what();
  }
  return file;
}

}  // namespace

Inspection inspect_targets(const HostAccess& host, const CatalogueView& catalogue,
                           const InspectOptions& options) {
  std::vector<Gpu> gpus;
  std::ranges::transform(options.gpus, std::back_inserter(gpus), parse_gpu);
  Inspection inspection;
  const std::vector<InspectionInput> inputs =
      list_inspection_inputs(host, catalogue, options, inspection.unchecked);
  std::vector<Binary> binaries(inputs.size());
  parallel_for(inputs.size(), [&](size_t index) {
    binaries[index] = read_binary_headers(*inputs[index].tree, inputs[index].path);
  });

  // A directory has symlinks to each library under shorter names, which sort first; keep the last
  // name.
  std::map<std::string, size_t> last_index_by_identity;
  for (size_t index = 0; index < inputs.size(); ++index) {
    last_index_by_identity[binaries[index].file_id] = index;
  }
  std::vector<InspectedFile> files(inputs.size());
  parallel_for(inputs.size(), [&](size_t index) {
    Binary& binary = binaries[index];
    const InspectionInput& input = inputs[index];
    if (!input.is_explicit && binary.error.empty() &&
        last_index_by_identity.at(binary.file_id) != index) {
      return;
    }
    files[index] = inspect_binary(input, std::move(binary), options, gpus);
  });

  for (size_t index = 0; index < inputs.size(); ++index) {
    InspectedFile& file = files[index];
    if (!file.binary.error.empty()) inspection.unchecked.push_back({file.path, file.binary.error});
    if (inputs[index].is_explicit || !file.code_rows.empty()) {
      inspection.files.push_back(std::move(file));
    }
  }
  if (inspection.files.empty() && inspection.unchecked.empty()) {
    inspection.unchecked.push_back({join(options.targets, " "), "no GPU code was found in it"});
  }

  return inspection;
}

}  // namespace cuvet
