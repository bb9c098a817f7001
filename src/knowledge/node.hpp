#pragma once

#include <optional>
#include <string>

#include "facts/environment_variables.hpp"

// data/node.toml
namespace cuvet {

// The CUDA driver error codes that the rules distinguish.
namespace cuda_error {
inline constexpr int k_out_of_memory = 2;
inline constexpr int k_stub = 34;
inline constexpr int k_unavailable = 46;
inline constexpr int k_no_device = 100;
inline constexpr int k_invalid_device = 101;
inline constexpr int k_no_image = 209;
inline constexpr int k_ecc = 214;
inline constexpr int k_no_jit = 221;
inline constexpr int k_ptx_too_new = 222;
inline constexpr int k_jit_disabled = 223;
inline constexpr int k_not_ready = 802;
inline constexpr int k_mismatch = 803;
inline constexpr int k_compat_unsupported = 804;
inline constexpr int k_first_mps = 805;
inline constexpr int k_last_mps = 809;
inline constexpr int k_unknown = 999;
}  // namespace cuda_error

namespace nvml_error {
inline constexpr int k_no_permission = 4;
inline constexpr int k_gpu_lost = 15;
inline constexpr int k_reset_required = 16;
inline constexpr int k_mismatch = 18;
inline constexpr int k_unknown = 999;
}  // namespace nvml_error

// "error 999, CUDA_ERROR_UNKNOWN"
std::string format_cuda_error(int code);

// The summary of Xid `number`; nullopt unless that Xid requires a reset.
std::optional<std::string> find_fatal_xid_summary(int number);

const Strings& get_driver_directories();

// Removes the variables that are unrelated to CUDA, which may contain secrets.
EnvironmentVariables filter_cuda_variables(EnvironmentVariables variables);

}  // namespace cuvet
