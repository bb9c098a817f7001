#include "resolve/toolkit.hpp"

#include "knowledge/cuda.hpp"
#include "resolve/tools.hpp"

namespace cuvet {
namespace {

// nvcc searches its own directory before PATH.
std::optional<FileCandidate> find_nvcc_tool(const ResolveContext& context, const Binary& nvcc,
                                            const std::string& name) {
  const std::string sibling_path = join_path(get_parent_path(nvcc.path), name);
  if (const Binary* binary = context.files->find_binary(sibling_path)) {
    return FileCandidate{sibling_path, binary, {.detail = "nvcc's own directory"}};
  }
  return name.contains('/') ? std::nullopt : find_program(context, name);
}

void read_toolkit_headers(const ResolveContext& context, const Binary& nvcc, Toolkit& toolkit) {
  const std::string toolkit_directory = get_parent_path(get_parent_path(nvcc.path));
  for (const char* pattern : {"targets/*/include", "include"}) {
    for (const std::string& directory :
         context.files->expand_glob(join_path(toolkit_directory, pattern))) {
      if (toolkit.include_directory.empty() &&
          context.files->get_directory(directory).contains("crt")) {
        toolkit.include_directory = directory;
      }
    }
  }
  if (toolkit.include_directory.empty()) return;
  const auto read_header_number = [&](const char* header, const char* key) {
    return Version(context.files->find_text_after_key(join_path(toolkit.include_directory, header),
                                                      key))
        .major();
  };
  const int runtime_version = read_header_number("cuda_runtime_api.h", "#define CUDART_VERSION");
  if (runtime_version != 0) {
    toolkit.header_version = {runtime_version / 1000, runtime_version % 1000 / 10};
  }
  // Distributions patch the limit, so the header overrides the table.
  if (const int max_gcc_major = read_header_number("crt/host_config.h", "#if __GNUC__ >")) {
    toolkit.max_gcc_major = max_gcc_major;
  }
}

// The value of -ccbin in `flags`, else NVCC_CCBIN, else "gcc".
std::string get_host_compiler_name(const EnvironmentVariables& variables,
                                   const std::string& flags) {
  std::string name = variables.get_value("NVCC_CCBIN");
  const auto arguments = split_tokens(flags, " =");
  for (size_t i = 0; i + 1 < arguments.size(); ++i) {
    if (arguments[i] == "-ccbin" || arguments[i] == "--compiler-bindir") name = arguments[i + 1];
  }
  return name.empty() ? "gcc" : name;
}

// From the file name, as in x86_64-linux-gnu-gcc-12, or else from its only lib/gcc version
// directory. Returns 0 if unknown.
int detect_gcc_major(const ResolveContext& context, const Binary& gcc) {
  const std::string name = get_file_name(gcc.path);
  if (!name.contains("gcc") && !name.contains("g++") && !name.ends_with("-c++")) return 0;
  if (name.contains("clang")) return 0;
  if (const Version suffix{name.substr(name.rfind('-') + 1)}) return suffix.major();
  std::vector<int> majors;
  for (const std::string& directory : context.files->expand_glob(
           join_path(get_parent_path(get_parent_path(gcc.path)), "lib/gcc/*/*"))) {
    if (const Version version{get_file_name(directory)}) append_unique(majors, version.major());
  }
  return majors.size() == 1 ? majors[0] : 0;
}

void detect_glibc_conflict(const ResolveContext& context, const Binary& nvcc, Toolkit& toolkit) {
  ProcessModel process(*context.files, *context.variables, nullptr, nvcc.cpu);
  const auto libc = process.open_library("libc.so.6");
  if (!libc) return;
  for (const std::string& name :
       process.get_objects()[*libc].get_binary().linkage.versions_defined) {
    if (name.starts_with("GLIBC_")) {
      toolkit.glibc_version = std::max(toolkit.glibc_version, Version(name.substr(6)));
    }
  }
  const std::string header = join_path(toolkit.include_directory, "crt/math_functions.h");
  for (const GlibcConflict& conflict : get_cuda_table().glibc_conflicts) {
    if (toolkit.glibc_version < conflict.glibc || !conflict.cuda.contains(nvcc.version)) continue;
    if (context.files->find_text_after_key(header, conflict.function + "(double x)") == ";") {
      toolkit.conflicting_function = conflict.function;
    }
  }
}

void detect_host_compiler(const ResolveContext& context, const Binary& nvcc, Toolkit& toolkit) {
  const EnvironmentVariables& variables = *context.variables;
  const std::string flags =
      variables.get_value("NVCC_PREPEND_FLAGS") + " " + variables.get_value("NVCC_APPEND_FLAGS");
  if (variables.uncertain.contains("NVCC_PREPEND_FLAGS")) return;
  const std::string name = get_host_compiler_name(variables, flags);
  const bool is_directory =
      name.starts_with('/') && context.files->get_directory(name).contains("gcc");
  const std::string path = is_directory ? join_path(name, "gcc") : name;
  const auto gcc = find_nvcc_tool(context, nvcc, path);
  if (!gcc) return;
  toolkit.gcc_path = gcc->path;
  if (!flags.contains("allow-unsupported-compiler")) {
    toolkit.gcc_major = detect_gcc_major(context, *gcc->binary);
  }
  if (toolkit.gcc_major > toolkit.max_gcc_major) {
    for (int major = toolkit.max_gcc_major; major >= 5; --major) {
      if (const auto older_gcc = find_program(context, "g++-" + std::to_string(major))) {
        toolkit.supported_gcc_paths.push_back(older_gcc->path);
      }
    }
  }
  // Compilers outside /usr have their own C library headers.
  if (is_inside(gcc->binary->path, "/usr") && !toolkit.include_directory.empty()) {
    detect_glibc_conflict(context, nvcc, toolkit);
  }
}

}  // namespace

Toolkit inspect_toolkit(const ResolveContext& context, const Binary& nvcc) {
  Toolkit toolkit;
  if (!nvcc.version) return toolkit;
  toolkit.ptxas = find_nvcc_tool(context, nvcc, "ptxas");
  if (!is_newer_than_table(nvcc.version)) {
    toolkit.max_gcc_major = get_cuda_release(nvcc.version).max_gcc;
  }
  read_toolkit_headers(context, nvcc, toolkit);
  detect_host_compiler(context, nvcc, toolkit);
  return toolkit;
}

}  // namespace cuvet
