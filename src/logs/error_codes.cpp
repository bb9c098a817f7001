#include "logs/error_codes.hpp"

#include <cctype>

namespace cuvet {
namespace {

// Returns 0 if `line` has no CUDA error code.
int parse_cuda_error_code(std::string_view line) {
  static const Regex k_code(
      R"(\bcu(?:da|init|result|da[a-z]+|(?-i:[A-Z]\w+))(?:\(\w*\))?:?(?: runtime| driver| api| library| init)* ?)"
      R"((?:error|err|failure|failed|returned|result|status)(?: with| error| code| status| returned)*[ :=(#\[]{1,3}(0x[\da-f]+|\d+)\b)"
      R"(|\[(\d+)\] call to cu|cuda\b.{0,60}\((?:error|code) (\d+)[,)]|== cuda_?success \((\d+) vs)"
      R"(|(?:value|error|code|status) (\d+) (?:from|in|at|calling) \W?(?-i:cu(?:da)?[A-Z]))");
  const std::string_view code = k_code.find_capture(line);
  return static_cast<int>(parse_integer(code, code.starts_with("0x") ? 16 : 10));
}

// Returns a key such as "cublas 13", or "". cuBLAS, cuDNN and cuFFT each have their own status
// codes.
std::string parse_library_status(std::string_view line) {
  static const Regex k_status(
      R"(\b(cu(?:blas|dnn|fft)[a-z]*(?:_v\d)?(?:\(\w*\))?:?(?: runtime| api| library)? ?(?:error|err|failure|failed|returned|status))"
      R"((?:(?: with| error| code| status| returned)*[ :=(#\[]{1,3})\d+)\b(?:$|[^.]|\.(?:\D|$)))"
      R"(|\b(cu(?:blas|dnn)_status_success \(\d+) vs)");
  const std::string matched_text = to_lowercase(k_status.find_capture(line));
  static const Regex k_other_number("version|property|^cu(?:blas|dnn|fft):? status");
  if (matched_text.empty() || k_other_number.has_match(matched_text)) return "";
  return matched_text.substr(0, matched_text.starts_with("cublas") ? 6 : 5) + " " +
         matched_text.substr(matched_text.find_last_not_of("0123456789") + 1);
}

}  // namespace

const Symptom* find_symptom_by_code(std::string_view line) {
  const std::string status = parse_library_status(line);
  const int code = status.empty() ? parse_cuda_error_code(line) : 0;
  if (status.empty() && code == 0) return nullptr;
  const auto found = std::ranges::find_if(get_symptoms(), [&](const Symptom& symptom) {
    return contains(symptom.statuses, status) || contains(symptom.codes, code);
  });
  return found == get_symptoms().end() ? nullptr : &*found;
}

std::string expand_short_error_name(std::string_view line) {
  static const Regex k_short_name(
      R"(\bcuda(?:rt)?(?:error)?(?:\(|::)((?-i:(?:[A-Z][a-z]+)+))(?:\)|$|[ ,.]))"
      R"(|`Err` value: ((?-i:[A-Z]\w*(?:Ptx|Gpu)\w*)))");
  const std::string_view name = k_short_name.find_capture(line);
  if (name.empty()) return "";
  std::string names = "cudaError" + std::string(name) + " CUDA_ERROR";
  for (const char letter : name) {
    if (std::isupper(static_cast<unsigned char>(letter)) != 0) names += '_';
    names += letter;
  }
  return names;
}

}  // namespace cuvet
