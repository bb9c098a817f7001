#pragma once

#include <string>
#include <string_view>

// Lexical path operations. None of these functions accesses the file system.
namespace cuvet {

inline std::string get_file_name(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

inline std::string get_parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

// Returns `directory`/`name`, or `name` if it is absolute.
inline std::string join_path(std::string_view directory, std::string_view name) {
  if (name.starts_with('/')) return std::string(name);
  std::string path(directory);
  if (!path.ends_with('/') && !name.empty()) path += '/';
  return path.append(name);
}

inline bool is_inside(std::string_view path, std::string_view directory) {
  return path.size() > directory.size() && path.starts_with(directory) &&
         (directory.ends_with('/') || path[directory.size()] == '/');
}

// libfoo.so, libfoo.so.1.2 and foo.cpython-311-x86_64-linux-gnu.so, but not foo.so.py.
inline bool is_library_name(std::string_view name) {
  const size_t suffix = name.rfind(".so");
  if (suffix == std::string_view::npos) return false;
  const std::string_view version_suffix = name.substr(suffix + 3);
  return version_suffix.empty() ||
         (version_suffix[0] == '.' &&
          version_suffix.find_first_not_of(".0123456789") == std::string_view::npos);
}

inline bool is_windows_library_name(std::string_view name) {
  return name.ends_with(".dll") || name.ends_with(".pyd");
}

inline bool is_gpu_code_name(std::string_view name) {
  return name.ends_with(".fatbin") || name.ends_with(".cubin") || name.ends_with(".ptx");
}

// Whether the extension of `name` denotes a library, an object file or GPU code.
inline bool has_binary_name(std::string_view name) {
  return is_library_name(name) || is_windows_library_name(name) || is_gpu_code_name(name) ||
         name.ends_with(".a") || name.ends_with(".o");
}

// "libcublas" for libcublas.so.12, and for libcublas-1a2b3c4d.so.12 as auditwheel renames it.
inline std::string get_library_stem(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  const size_t dash = stem.rfind('-');
  const bool has_hash_suffix =
      dash != std::string_view::npos && stem.size() - dash == 9 &&
      stem.find_first_not_of("0123456789abcdef", dash + 1) == std::string_view::npos;
  return std::string(has_hash_suffix ? stem.substr(0, dash) : stem);
}

}  // namespace cuvet
