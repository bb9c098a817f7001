#pragma once

#include "resolve/root.hpp"

// Dynamic linking errors, classified by source so that each is reported by one rule.
namespace cuvet {

enum class LinkErrorSource : uint8_t { system, framework, library };

struct LinkError {
  LinkErrorSource source = LinkErrorSource::library;
  const LoadedObject* object = nullptr;
  std::string feature;
  std::string missing_name;        // a symbol or a symbol version
  size_t other_missing_count = 0;  // further symbols that `object` cannot resolve
  bool is_version = false;
  const LoadedObject* provider = nullptr;      // should define `missing_name`; null if unknown
  const FileCandidate* alternative = nullptr;  // a shadowed copy of `provider` that defines it

  [[nodiscard]] std::string format_symptom() const;
};

// Returns the errors in `root` that are attributed to `source`. They point into `root`.
std::vector<LinkError> find_link_errors(const Root& root, LinkErrorSource source);

// Whether the extension `root` needs `soname` because it was built for a different CUDA than its
// base.
bool is_for_another_cuda(const Root& root, const std::string& soname);

}  // namespace cuvet
