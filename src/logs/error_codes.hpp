#pragma once

#include "knowledge/symptoms.hpp"

// Recognises errors that a program reports by numeric code or abbreviated name.
namespace cuvet {

// Returns null if `line` has no known error code.
const Symptom* find_symptom_by_code(std::string_view line);

// Bindings drop the prefix from an error's name, as in Rust's `Cuda(NoBinaryForGpu)`. Returns the
// full runtime API and driver API names separated by a space, or "" if `line` has no such name.
std::string expand_short_error_name(std::string_view line);

}  // namespace cuvet
