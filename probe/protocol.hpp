#pragma once

#include <dlfcn.h>

#include <cstdio>
#include <string>
#include <string_view>
#include <type_traits>

// The probe's message protocol and its calls into NVIDIA's libraries. src/live/probe.hpp parses the
// messages.
namespace probe {

// Messages use a separate descriptor, since the libraries may print to stdout and stderr.
inline constexpr int k_output_descriptor = 3;

template <typename Value>
std::string format_field(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    return std::to_string(value);
  } else {
    return value;
  }
}

// Sends one line of tab-separated fields, unbuffered, since the next driver call may never return.
template <typename... Values>
void send_message(const char* tag, const Values&... values) {
  dprintf(k_output_descriptor, "%s\n",
          (std::string(tag) + ... + ("\t" + format_field(values))).c_str());
}

// Calls functions by name, deducing each signature from the arguments, so that building needs no
// CUDA headers.
class SharedLibrary {
 public:
  static constexpr int k_symbol_not_found = -1;

  explicit SharedLibrary(const char* path) : handle_(dlopen(path, RTLD_NOW | RTLD_GLOBAL)) {
    if (handle_ == nullptr) send_message("unloadable", dlerror());
  }

  explicit operator bool() const { return handle_ != nullptr; }

  template <typename... Arguments>
  int operator()(const char* name, Arguments... arguments) const {
    void* const function = dlsym(handle_, name);
    if (function == nullptr) return k_symbol_not_found;
    send_message("calling", name);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

  // For required calls: on failure, sends a "failed" message with the error code and returns false.
  template <typename... Arguments>
  bool call_checked(const char* name, Arguments... arguments) const {
    const int code = (*this)(name, arguments...);
    if (code != 0) send_message("failed", name, code);
    return code == 0;
  }

 private:
  void* handle_;
};

}  // namespace probe
