#include "logs/loader_errors.hpp"

#include "knowledge/failures.hpp"
#include "knowledge/frameworks.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

// Maps cublas64_11.dll to libcublas.so. Other names are unchanged.
std::string to_linux_library_name(std::string_view name) {
  static const Regex k_dll(R"(^(\w+?)(?:64\w*)?\.dll$)");
  const std::string_view stem = k_dll.find_capture(name);
  return stem.empty()       ? std::string(name)
         : stem == "nvcuda" ? "libcuda.so.1"
                            : "lib" + std::string(stem) + ".so";
}

std::string classify_missing_library(const std::string& name) {
  const std::string stem = get_library_stem(name);
  if (name == k_libcuda_link) return "driver-link-missing";
  if (stem == "libcuda") return "no-driver-found";
  if (stem == "libnvidia-ml") return "nvml-library-missing";
  if (is_driver_library(name)) return "video-library-missing";
  if (find_nvidia_library(name) != nullptr || stem == "libz") return "cuda-library-missing";
  if (find_framework_by_library(name) == nullptr) return "";
  return stem.ends_with("_cuda") ? "framework-gpu-part-missing" : "framework-part-missing";
}

std::string classify_undefined_symbol(const std::string& symbol, std::string_view line) {
  static const Regex k_cxx_runtime_symbol(
      R"(^(?-i:_Z(?:T[VIST])?N?K?S[tsa]|__cxa_|__gxx_|__libc_))");
  static const Regex k_file(R"(([\w.+-]+\.so[\d.]*): (?:undefined )?symbol)");
  const std::string file(k_file.find_capture(line));
  if (is_driver_library(file)) {
    return line.contains("/stubs/") ? "stub-library" : "driver-symbol-undefined";
  }
  if (find_framework_by_symbol(symbol) != nullptr) return "framework-symbol-undefined";
  if (find_library_by_symbol(symbol) != nullptr) return "library-symbol-undefined";
  if (k_cxx_runtime_symbol.has_match(symbol)) return "cxx-symbol-undefined";
  if (!symbol.contains("Py") && is_driver_or_python_symbol(symbol)) {
    return "driver-symbol-undefined";
  }
  if (find_nvidia_library(file) != nullptr) return "library-symbol-undefined";
  // A symbol undefined in a framework's own library comes from a dependency such as MKL or MPI.
  return find_framework_by_library(file) == nullptr &&
                 get_failure_patterns().gpu_extension.has_match(line)
             ? "framework-symbol-undefined"
             : "";
}

}  // namespace

std::vector<std::string_view> get_loader_phrases() {
  return {"cannot open shared object", " not found",       "load dynamic library", "file too short",
          "invalid elf header",        "undefined symbol", "not defined in file"};
}

std::optional<LoaderError> classify_loader_error(std::string_view line) {
  static const Regex k_library(
      R"(([\w.+-]+): cannot open shared object|([\w.]+\.dll|lib[\w.+-]+\.so[\d.]*)['"]?,? (?:is |was |=> )?not found)"
      R"(|load dynamic library '([\w.+-]+)')");
  static const Regex k_corrupt_library(
      R"((lib(?:cuda|nvidia-ml)\.so[\d.]*): (?:file too short|invalid elf header))");
  static const Regex k_symbol(
      R"(undefined symbol:? '?(\w+)|symbol (\w+),? version \S+ not defined)");
  if (const std::string_view name = k_library.find_capture(line); !name.empty()) {
    return LoaderError{classify_missing_library(to_linux_library_name(name)), std::string(name)};
  }
  if (const std::string_view name = k_corrupt_library.find_capture(line); !name.empty()) {
    return LoaderError{"driver-library-broken", std::string(name)};
  }
  const std::string symbol(k_symbol.find_capture(line));
  if (!symbol.empty()) return LoaderError{classify_undefined_symbol(symbol, line), symbol};
  // Application messages, which do not give the reason for the failure.
  static const Regex k_load_failure(
      R"((?:fail\w* to|unable to|(?:can|could)(?:n.?t| ?not)|error) (?:dlopen|load(?:ing)?|open cuda library)\b.*?)"
      R"((?:\b(lib\w[\w-]*\.so[\d.]*|\w+\.dll)\b|\b(cu(?:blas|dnn|fft|solver|sparse|rand|pti)|nvrtc|nccl)(?:$|[ .:,])))");
  const std::string name(k_load_failure.find_capture(line));
  // The loader skips a 32-bit file, and a library that failed to initialise was loaded.
  static const Regex k_library_present(R"(elfclass32|\binit\w* (?:fail|err))");
  if (name.empty() || k_library_present.has_match(line)) return std::nullopt;
  const std::string symptom = name.contains('.')
                                  ? classify_missing_library(to_linux_library_name(name))
                                  : "cuda-library-missing";
  return LoaderError{symptom == "cuda-library-missing" ? "library-unloadable" : symptom, name};
}

}  // namespace cuvet
