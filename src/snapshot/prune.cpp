#include "snapshot/prune.hpp"

#include "binary/summary.hpp"
#include "knowledge/libraries.hpp"
#include "knowledge/node.hpp"

namespace cuvet {
namespace {

bool is_cuda_file_name(const std::string& name) {
  return has_compiler_name(name) ||
         (is_library_name(name) && (find_library(name) != nullptr || is_driver_library(name)));
}

void prune_file_names(Inventory& inventory) {
  for (auto& [path, directory] : inventory.directories) {
    std::erase_if(directory.names,
                  [&accessed_names = directory.accessed_names](const std::string& name) {
                    return !accessed_names.contains(name) && !is_cuda_file_name(name);
                  });
  }
  if (!inventory.loader) return;
  std::erase_if(inventory.loader->cache, [&](const auto& entry) {
    const auto was_read = [&](const std::string& path) {
      return inventory.real_paths.contains(path);
    };
    return !is_cuda_file_name(entry.first) && std::ranges::none_of(entry.second, was_read);
  });
}

using BinariesByName = std::map<std::string, std::vector<const Binary*>>;

// Whether some library that `importer` needs exports `symbol`, whichever candidate file is loaded
// for it.
bool is_always_defined(const ImportedSymbol& symbol, const Binary& importer,
                       const BinariesByName& binaries_by_name) {
  const auto exports_symbol = [&](const Binary* candidate) {
    return std::ranges::binary_search(candidate->linkage.export_hashes, symbol.hash);
  };
  return std::ranges::any_of(importer.linkage.needed, [&](const std::string& name) {
    const auto* candidates = find_map_value(binaries_by_name, name);
    return candidates != nullptr && std::ranges::all_of(*candidates, exports_symbol);
  });
}

void prune_symbols(Inventory& inventory) {
  BinariesByName binaries_by_name;
  for (auto& [path, binary] : inventory.binaries) std::ranges::sort(binary.linkage.export_hashes);
  for (const auto& [requested_path, real_path] : inventory.real_paths) {
    const Binary* binary = find_map_value(inventory.binaries, real_path);
    if (binary == nullptr) continue;
    append_unique(binaries_by_name[get_file_name(requested_path)], binary);
    append_unique(binaries_by_name[binary->get_name()], binary);
  }
  std::set<uint32_t> imported_hashes;
  for (auto& [path, binary] : inventory.binaries) {
    std::erase_if(binary.linkage.imports, [&, &importer = binary](const ImportedSymbol& symbol) {
      return is_driver_or_python_symbol(symbol.name) ||
             is_always_defined(symbol, importer, binaries_by_name);
    });
    for (const ImportedSymbol& symbol : binary.linkage.imports) imported_hashes.insert(symbol.hash);
  }
  for (auto& [path, binary] : inventory.binaries) {
    std::erase_if(binary.linkage.export_hashes,
                  [&](uint32_t hash) { return !imported_hashes.contains(hash); });
  }
}

}  // namespace

void prune_saved_software(SavedSoftware& software) {
  software.variables = filter_cuda_variables(std::move(software.variables));
  prune_file_names(software.inventory);
  prune_symbols(software.inventory);
}

}  // namespace cuvet
