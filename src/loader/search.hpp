#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "facts/environment_variables.hpp"
#include "facts/inventory.hpp"

namespace cuvet {

// The mechanism by which a file was found.
enum class SearchMethod : uint8_t {
  path,               // an explicit path
  mapped,             // mapped in a running process
  preload,            // LD_PRELOAD or /etc/ld.so.preload
  rpath,              // of the requesting object, its ancestors, or the program
  variable,           // LD_LIBRARY_PATH, PATH or the like
  runpath,            // of the requesting object
  application,        // not the loader: the application is assumed to load this file first
  cache,              // /etc/ld.so.cache
  default_directory,  // a directory that is always searched
};

struct SearchDirectory {
  std::string path;  // empty for the cache
  SearchMethod search_method = SearchMethod::default_directory;
  std::string detail;  // the variable's name, or the object whose RPATH it is

  // Returns display text such as "LD_LIBRARY_PATH" or "the RPATH of libtorch_cuda.so".
  [[nodiscard]] std::string format_reason() const;
};

struct FileCandidate {
  std::string path;
  const Binary* binary = nullptr;
  SearchDirectory directory;
};

// Expands $ORIGIN, $LIB and $PLATFORM in the entries of an RPATH, RUNPATH or LD_LIBRARY_PATH.
struct PathContext {
  std::string origin;
  std::string working_directory;
  Cpu cpu = Cpu::other;
  bool is_multiarch = false;  // Debian's layout, not Red Hat's

  [[nodiscard]] std::string expand_path(std::string_view path) const;
  [[nodiscard]] Strings expand_path_list(std::string_view list, std::string_view separators) const;
  [[nodiscard]] Strings get_default_directories() const;
};

bool has_multiarch_layout(FileIndex& files, Cpu cpu);

// Returns every distinct file called `name` in `directories`, in search order, except ELF files for
// a CPU other than `cpu`. Includes unreadable files and non-libraries, because the loader would
// stop at them.
std::vector<FileCandidate> find_candidates(FileIndex& files,
                                           const std::vector<SearchDirectory>& directories,
                                           const std::string& name, Cpu cpu);

// Moves or inserts the file that a running process has mapped as `name` to the front of
// `candidates`.
void prioritize_mapped_file(FileIndex& files, const EnvironmentVariables& variables,
                            const std::string& name, std::vector<FileCandidate>& candidates);

// Whether `path` is in a directory that this user cannot access. The loader and the shell skip such
// a file.
bool is_in_inaccessible_directory(FileIndex& files, const std::string& path, const Binary& binary);

// Appends `candidate` unless `candidates` contains the same file under any name.
void append_distinct_file(std::vector<FileCandidate>& candidates, FileCandidate candidate);
bool is_same_file(const Binary& a, const Binary& b);

}  // namespace cuvet
