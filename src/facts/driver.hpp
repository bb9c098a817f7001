#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "facts/version.hpp"
#include "support/text.hpp"

// The driver's user-space libraries and the results of calling them.
namespace cuvet {

inline constexpr std::string_view k_libcuda = "libcuda.so.1";
inline constexpr std::string_view k_libcuda_link = "libcuda.so";
inline constexpr std::string_view k_nvml = "libnvidia-ml.so.1";

// The older kernel drivers that a libcuda supports, from its forward-compatibility ELF note.
struct ForwardCompatNote {
  std::vector<int> branches;
  std::vector<int> brands;  // NVML brand numbers
};

struct DriverFile {
  enum class Origin : uint8_t {
    application,
    environment_variable,
    system_search_path,
    outside_search_path
  };

  std::string name;  // the name that was looked up
  std::string path;
  std::string real_path;
  Origin origin = Origin::system_search_path;
  std::string reason;  // "LD_LIBRARY_PATH", "ld.so.cache"
  Version version;     // from the file name; empty if the name has no version
  bool is_stub = false;
  std::optional<ForwardCompatNote> forward_note;
  std::string error;  // why the file could not be read

  // A driver's libcuda and a compat libcuda are the same file, so only the path distinguishes them.
  [[nodiscard]] bool is_compat() const { return real_path.contains("compat"); }
};

// The outcome of a sequence of calls into the driver.
struct DriverCall {
  enum class Status : uint8_t { not_called, returned, timed_out, crashed };

  Status status = Status::not_called;
  int code = 0;
  std::string function;  // the last function called
  std::string detail;    // why no call was made, the elapsed timeout, or the signal

  [[nodiscard]] bool has_result_code(int expected_code) const {
    return status == Status::returned && code == expected_code;
  }
  [[nodiscard]] bool has_succeeded() const { return has_result_code(0); }
  [[nodiscard]] bool has_error_code() const { return status == Status::returned && code != 0; }
  [[nodiscard]] bool has_timed_out_or_crashed() const {
    return status == Status::timed_out || status == Status::crashed;
  }
};

struct ProbeResults {
  DriverCall proc;  // reading /proc/driver/nvidia/gpus, which takes the driver's lock
  DriverCall nvml;
  DriverCall cuda;           // with the node's environment variables
  std::string libcuda_path;  // the libcuda that was called
  Strings visible_uuids;     // of the CUDA devices, in CUDA's enumeration order
};

// The result of one --live test on one GPU.
struct LiveTestResult {
  enum class Kind : uint8_t { start, kernel, module, matmul };

  Kind kind = Kind::start;
  std::string root;  // empty for a machine-only test
  std::string gpu_uuid;
  std::string file;
  DriverCall call;
  std::string incorrect_result;  // the actual result, if it differs from the expected one

  [[nodiscard]] bool has_passed() const { return call.has_succeeded() && incorrect_result.empty(); }
};

std::string_view to_string(LiveTestResult::Kind kind);

}  // namespace cuvet
