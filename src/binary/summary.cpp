#include "binary/summary.hpp"

#include <algorithm>

#include "binary/cubin.hpp"
#include "binary/driver_library.hpp"
#include "binary/dynamic.hpp"
#include "binary/embedded_code.hpp"
#include "binary/fatbin.hpp"
#include "binary/portable_executable.hpp"
#include "binary/ptx.hpp"
#include "binary/static_library.hpp"
#include "binary/toolkit_version.hpp"
#include "support/format.hpp"
#include "support/parallel.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_fatbin_section = ".nv_fatbin";
constexpr std::string_view k_relocatable_section = "__nv_relfatbin";

constexpr uint64_t k_runtime_search_size = uint64_t{8} << 20;
constexpr uint64_t k_min_parallel_file_size = uint64_t{16} << 20;

template <typename Function>
void run_with_binary_file(const FileTree& tree, Binary& binary, Function function) {
  if (!binary.error.empty()) return;
  try {
    function(*tree.open_file(binary.path));
  } catch (const ReadError& error) {
    record_read_error(binary, error);
  }
}

// The offset of `.version`, if the file starts as PTX does.
std::optional<uint64_t> find_ptx_start(const Extent& file_extent) {
  const std::string prefix = file_extent.read_up_to(0, 16384);
  const size_t byte_order_mark_size = prefix.starts_with("\xef\xbb\xbf") ? 3 : 0;
  const size_t offset = byte_order_mark_size +
                        skip_ptx_comments(std::string_view(prefix).substr(byte_order_mark_size));
  if (prefix.compare(offset, k_ptx_version_directive.size(), k_ptx_version_directive) != 0) {
    return std::nullopt;
  }
  return offset;
}

// cuDNN's sublibraries compare these variables with each other. The bytes are patch, minor and
// major.
Version read_cudnn_version(const DynamicSegment& dynamic) {
  for (const std::string_view name : {"cudnn_graph_version", "cudnn_ops_infer_version"}) {
    if (const auto variable = dynamic.find_variable(name)) {
      const auto bytes = variable->read_array<uint8_t>(0, 3, name);
      return Version(format_string("{}.{}.{}", bytes[2], bytes[1], bytes[0]));
    }
  }
  return {};
}

void read_elf_headers(const Extent& file_extent, Binary& binary) {
  const Elf elf(file_extent);
  if (elf.get_header().e_machine == k_cuda_machine) {
    binary.format = BinaryFormat::cubin;
    return;
  }
  binary.cpu = elf.get_cpu();
  binary.has_fatbin_section = elf.find_section(k_fatbin_section) != nullptr ||
                              elf.find_section(k_relocatable_section) != nullptr;
  const uint16_t type = elf.get_header().e_type;
  if (type == ET_REL) binary.format = BinaryFormat::object;
  if (type != ET_EXEC && type != ET_DYN) return;
  binary.format = BinaryFormat::program;
  if (elf.find_segment(PT_DYNAMIC) == nullptr) return;

  const DynamicSegment dynamic(elf);
  if (type == ET_DYN && !dynamic.is_position_independent_executable()) {
    binary.format = BinaryFormat::library;
  }
  binary.linkage = dynamic.get_linkage();
  if (binary.get_name().starts_with("libcudnn")) binary.version = read_cudnn_version(dynamic);
  read_driver_traits(elf, binary);
}

bool can_contain_gpu_code(const Section& section) {
  if (section.header.sh_type != SHT_PROGBITS) return false;
  if (section.name == k_fatbin_section || section.name == k_relocatable_section) return false;
  if (section.name == "(segment)") return true;
  const auto has_prefix = [&](std::string_view prefix) { return section.name.starts_with(prefix); };
  constexpr std::array k_metadata_prefixes{".eh_frame", ".gcc_except_table", ".got",       ".debug",
                                           ".zdebug",   ".gnu.lto",          ".gdb_index", ".stab"};
  return !section.is_code() && std::ranges::none_of(k_metadata_prefixes, has_prefix);
}

// Whether the file has kernels but does not import the function that registers them.
bool has_static_kernel_registration(const Elf& elf, const Binary& binary) {
  const bool is_linked =
      binary.format == BinaryFormat::program || binary.format == BinaryFormat::library;
  return is_linked && elf.find_section(k_fatbin_section) != nullptr &&
         std::ranges::none_of(binary.linkage.imports, [](const ImportedSymbol& symbol) {
           return symbol.name == "__cudaRegisterFatBinary";
         });
}

// One counter per kind of section, so that both kinds can be scanned concurrently.
struct ModuleCounters {
  ModuleCounter fatbin_sections;
  ModuleCounter data_sections;
};

void count_fatbin_sections(const Elf& elf, BinaryScanScope search, ModuleCounter& counter) {
  for (const Section& section : elf.get_sections()) {
    if (section.name == k_fatbin_section) {
      read_fatbin_sequence(elf.get_bytes(section), section.name, ModuleStorage::registered,
                           counter);
    } else if (section.name == k_relocatable_section &&
               (search == BinaryScanScope::whole_file || elf.get_header().e_type == ET_REL)) {
      read_fatbin_sequence(elf.get_bytes(section), section.name, ModuleStorage::relocatable,
                           counter);
    }
  }
}

// Counts the GPU modules, and returns the version of the statically linked CUDA runtime, if any.
Version scan_elf(const Elf& elf, const Binary& binary, BinaryScanScope search,
                 ModuleCounters& counters) {
  std::vector<DataSection> data_sections;
  for (const Section& section : elf.get_sections()) {
    if (search == BinaryScanScope::whole_file && can_contain_gpu_code(section)) {
      data_sections.push_back({section.name, elf.get_bytes(section)});
    }
  }

  bool has_runtime_message = false;
  Version runtime_version;
  const auto run_scan_task = [&](size_t task_index) {
    if (task_index == 0) {
      has_runtime_message = scan_data_sections(data_sections, counters.data_sections);
      return;
    }
    count_fatbin_sections(elf, search, counters.fatbin_sections);
    // TensorFlow registers its kernels through stubs and has no static runtime, so limit the
    // search.
    if (has_static_kernel_registration(elf, binary)) {
      runtime_version = find_runtime_version(elf, k_runtime_search_size);
    }
  };
  if (data_sections.empty() || binary.format == BinaryFormat::archive ||
      binary.size < k_min_parallel_file_size) {
    run_scan_task(0);
    run_scan_task(1);
  } else {
    parallel_for(2, run_scan_task);
  }
  return has_runtime_message && !runtime_version ? find_runtime_version(elf) : runtime_version;
}

void count_standalone_module(const Extent& file_extent, BinaryFormat format,
                             ModuleCounter& counter) {
  BufferedReader reader(file_extent);
  const auto module = format == BinaryFormat::cubin
                          ? read_cubin(reader, 0)
                          : read_ptx(reader, find_ptx_start(file_extent).value_or(0));
  if (!module) throw ReadError("truncated or corrupt: missing version or target");
  counter.add_module(*module, "", ModuleStorage::registered);
}

}  // namespace

Binary read_binary_headers(const FileTree& tree, const std::string& path) {
  Binary binary{.path = path};
  run_with_binary_file(tree, binary, [&](const File& file) {
    binary.file_id = file.get_status().identity;
    binary.size = file.size();
    binary.is_executable = file.get_status().is_executable;
    const Extent file_extent(file);
    const std::string prefix = file_extent.read_up_to(0, EI_NIDENT);
    if (is_elf64_little_endian(prefix)) {
      read_elf_headers(file_extent, binary);
    } else if (prefix.size() == EI_NIDENT && prefix.starts_with(k_elf_magic)) {
      binary.format = BinaryFormat::library;  // for another CPU, so the loader skips it
    } else if (prefix.starts_with(k_archive_magic)) {
      binary.format = BinaryFormat::archive;
    } else if (prefix.starts_with(k_thin_archive_magic)) {
      throw ReadError("thin archive contains only references to object files; check those files");
    } else if (prefix.starts_with(k_fatbin_magic)) {
      binary.format = BinaryFormat::fatbin;
    } else if (is_portable_executable(file_extent)) {
      read_windows_headers(file_extent, binary);
    } else if (prefix.starts_with("#!")) {
      binary.format = BinaryFormat::script;
    } else if (find_ptx_start(file_extent)) {
      binary.format = BinaryFormat::ptx;
    }
  });
  return binary;
}

void read_binary_contents(const FileTree& tree, Binary& binary, BinaryScanScope search) {
  run_with_binary_file(tree, binary, [&](const File& file) {
    if (file.size() != binary.size) throw ReadError("file changed while being read");
    const Extent file_extent(file);
    ModuleCounters counters;
    Version runtime_version;
    const auto scan_if_elf = [&](const Extent& extent) {
      if (!is_elf64_little_endian(extent.read_up_to(0, EI_NIDENT))) return;
      const Elf elf(extent);
      if (binary.format == BinaryFormat::archive) binary.cpu = elf.get_cpu();
      runtime_version = std::max(runtime_version, scan_elf(elf, binary, search, counters));
    };
    if (binary.format == BinaryFormat::archive) {
      for_each_member(file_extent, scan_if_elf);
    } else if (binary.format == BinaryFormat::fatbin) {
      read_fatbin_sequence(file_extent, "", ModuleStorage::registered, counters.fatbin_sections);
    } else if (binary.format == BinaryFormat::cubin || binary.format == BinaryFormat::ptx) {
      count_standalone_module(file_extent, binary.format, counters.fatbin_sections);
    } else if (is_portable_executable(file_extent)) {
      if (const auto fatbins = find_windows_fatbins(file_extent)) {
        read_fatbin_sequence(*fatbins, ".nv_fatb", ModuleStorage::registered,
                             counters.fatbin_sections);
      }
    } else {
      scan_if_elf(file_extent);
    }
    binary.contents = {counters.fatbin_sections.get_groups(), search, runtime_version};
    std::ranges::move(counters.data_sections.get_groups(),
                      std::back_inserter(binary.contents->code));
  });
}

bool has_compiler_name(const std::string& path) {
  return matches_any_glob({"ptxas*", "nvcc", "nvlink", "libnvvm.*", "libnvrtc.*", "libnvJitLink.*"},
                          get_file_name(path));
}

void read_compiler_version(const FileTree& tree, Binary& binary) {
  if (binary.cpu == Cpu::other) return;
  run_with_binary_file(tree, binary, [&](const File& file) {
    if (const Version version = find_compiler_version(Elf(Extent(file)))) binary.version = version;
  });
}

void record_read_error(Binary& binary, const ReadError& error) {
  binary.error = error.what();
  binary.is_permission_denied = dynamic_cast<const PermissionError*>(&error) != nullptr;
}

}  // namespace cuvet
