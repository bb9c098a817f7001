#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cuvet {

struct LoaderError {
  std::string symptom;  // empty if the error is unrelated to the GPU stack
  std::string subject;
};

// Prefilter phrases for the dynamic loader's messages that `classify_loader_error` recognises.
std::vector<std::string_view> get_loader_phrases();

// Maps a missing library or an undefined symbol to a symptom, by the component that owns it.
// Returns nullopt if `line` is not a loader error.
std::optional<LoaderError> classify_loader_error(std::string_view line);

}  // namespace cuvet
