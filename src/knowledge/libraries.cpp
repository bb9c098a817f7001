#include "knowledge/libraries.hpp"

#include "knowledge/row_conversion.hpp"

namespace cuvet {
namespace {

struct LibraryTable {
  std::vector<Library> libraries;
  Strings driver_files;
  Strings driver_symbols;
  Strings system_files;
};

Library make_library(const data::LibraryRow& row) {
  const auto make_soname_rule = [](const data::SonameRow& item) {
    return std::pair(VersionRange(item.cuda), std::string(item.suffix));
  };
  const auto make_sublibraries = [](const data::SublibrariesRow& item) {
    return Library::Sublibraries{item.major, copy_strings(item.required),
                                 copy_strings(item.optional)};
  };
  return {.name = std::string(row.name),
          .files = copy_strings(row.files),
          .packages = copy_strings(row.packages),
          .wheel = std::string(row.wheel),
          .wheel_directory = std::string(row.wheel_directory),
          .conda_package = std::string(row.conda),
          .symbols = copy_strings(row.symbols),
          .feature = std::string(row.feature),
          .symptom = std::string(row.symptom),
          .jit_versions =
              row.jit_versions ? std::optional(VersionRange(*row.jit_versions)) : std::nullopt,
          .jit_cuda = VersionRange(row.jit_cuda),
          .is_standalone = row.standalone,
          .has_embedded_code = row.embedded_code,
          .ignores_gpu_code = row.ignore_gpu_code,
          .is_compiler = row.compiler,
          .requires_same_cuda = row.requires_same_cuda,
          .is_third_party = row.third_party,
          .sonames = convert_rows(row.sonames, make_soname_rule),
          .gpus = convert_rows(row.gpus, make_gpu_range),
          .sublibraries = convert_rows(row.sublibraries, make_sublibraries)};
}

const LibraryTable& get_library_table() {
  static const LibraryTable k_table = [] {
    const data::LibrariesDocument& document = data::k_libraries;
    LibraryTable table{convert_rows(document.library, make_library),
                       copy_strings(document.driver.files), copy_strings(document.driver.symbols),
                       copy_strings(document.system.files)};
    for (int rank = 1; Library& library : table.libraries) library.rank = rank++;
    return table;
  }();
  return k_table;
}

const Library* find_library_by_pattern(Strings Library::* patterns, const std::string& text) {
  for (const Library& library : get_library_table().libraries) {
    if (matches_any_glob(library.*patterns, text)) return &library;
  }
  return nullptr;
}

// Strips `_static`, so that libcublas_static.a is also cuBLAS.
std::string get_base_library_stem(const std::string& file) {
  const std::string stem = get_library_stem(get_file_name(file));
  return stem.substr(0, stem.find("_static"));
}

}  // namespace

GpuRange make_gpu_range(const data::GpuRangeRow& row) {
  return {VersionRange(row.versions), parse_row_arch(row.oldest), parse_row_arch(row.newest)};
}

const GpuRange* find_gpu_range(const std::vector<GpuRange>& ranges, const Version& version) {
  for (const GpuRange& range : ranges) {
    if (range.versions.contains(version)) return &range;
  }
  return nullptr;
}

std::string Library::get_soname_suffix(const Version& cuda) const {
  // A build for "CUDA 11" with no minor uses the sonames of that major's last release.
  const bool has_minor = cuda.size() > 1;
  for (const auto& [range, suffix] : sonames) {
    if (!cuda || !range.contains(has_minor ? cuda : Version(cuda.major(), 99))) continue;
    if (!has_minor && suffix.contains('Y')) break;
    return replace_all(replace_all(suffix, "X", std::to_string(cuda.major())), "Y",
                       std::to_string(cuda.minor()));
  }
  return "";
}

const Library::Sublibraries* Library::find_sublibraries(const std::string& soname) const {
  if (sublibraries.empty() || get_library_stem(soname) != files.front()) return nullptr;
  const auto found =
      std::ranges::find(sublibraries, parse_soname_version(soname).major(), &Sublibraries::major);
  return found == sublibraries.end() ? nullptr : &*found;
}

const Library* find_library(const std::string& file) {
  return find_library_by_pattern(&Library::files, get_base_library_stem(file));
}

const Library* find_nvidia_library(const std::string& file) {
  const Library* library = find_library(file);
  return library == nullptr || library->is_third_party ? nullptr : library;
}

const Library* find_library_by_symbol(const std::string& symbol) {
  return find_library_by_pattern(&Library::symbols, symbol);
}
const Library* find_library_by_package(const std::string& package) {
  return find_library_by_pattern(&Library::packages, package);
}

bool is_driver_library(const std::string& file) {
  return matches_any_glob(get_library_table().driver_files, get_base_library_stem(file));
}

bool is_driver_or_python_symbol(const std::string& symbol) {
  return matches_any_glob(get_library_table().driver_symbols, symbol) || symbol.starts_with("Py") ||
         symbol.starts_with("_Py");
}

bool is_system_library(const std::string& file) {
  return matches_any_glob(get_library_table().system_files, get_base_library_stem(file));
}

Version find_required_cuda(const Strings& sonames) {
  Version cuda;
  for (const std::string& name : sonames) {
    if (contains_token("libcudart libcublas libcublaslt libnvrtc",
                       to_lowercase(get_library_stem(name)))) {
      cuda = std::max(cuda, parse_soname_version(name).get_leading_fields(1));
    }
  }
  return cuda;
}

bool uses_cuda(const Binary& binary) {
  const auto is_cuda_library = [](const std::string& name) {
    return find_nvidia_library(name) != nullptr || get_library_stem(name) == "libcuda";
  };
  const bool is_gpu_code = binary.format == BinaryFormat::fatbin ||
                           binary.format == BinaryFormat::cubin ||
                           binary.format == BinaryFormat::ptx;
  return is_gpu_code || binary.has_fatbin_section ||
         find_nvidia_library(binary.get_name()) != nullptr ||
         std::ranges::any_of(binary.linkage.needed, is_cuda_library) ||
         std::ranges::any_of(binary.linkage.dll_imports, is_cuda_library) ||
         (binary.contents && (!binary.contents->code.empty() || binary.contents->runtime_version));
}

BinaryScanScope get_required_scan_scope(const Binary& binary, bool is_required) {
  const Library* library = find_library(binary.get_name());
  const bool scans_whole_file =
      library == nullptr ? is_required : library->has_embedded_code && is_required;
  return scans_whole_file ? BinaryScanScope::whole_file : BinaryScanScope::fatbin_section;
}

}  // namespace cuvet
