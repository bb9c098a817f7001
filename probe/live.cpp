#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdint>

#include "commands.hpp"

namespace probe {
namespace {

// Each thread writes 3 * its index + 1. Every driver since CUDA 9 compiles this for every GPU.
constexpr const char* k_kernel_ptx = R"(
.version 6.0
.target sm_30
.address_size 64
.visible .entry fill(.param .u64 out) {
  .reg .b32 number, value;
  .reg .b64 base, offset;
  ld.param.u64 base, [out];
  cvta.to.global.u64 base, base;
  mov.u32 number, %tid.x;
  mad.lo.u32 value, number, 3, 1;
  mul.wide.u32 offset, number, 4;
  add.u64 base, base, offset;
  st.global.u32 [base], value;
  ret;
}
)";

void test_kernel_launch(const SharedLibrary& cuda) {
  constexpr unsigned k_thread_count = 256;
  std::array<uint32_t, k_thread_count> values{};
  void* module = nullptr;
  void* kernel = nullptr;
  uint64_t device_address = 0;
  void* argument = &device_address;
  if (!cuda.call_checked("cuModuleLoadData", &module, k_kernel_ptx) ||
      !cuda.call_checked("cuModuleGetFunction", &kernel, module, "fill") ||
      !cuda.call_checked("cuMemAlloc_v2", &device_address, sizeof values) ||
      !cuda.call_checked("cuMemcpyHtoD_v2", device_address, values.data(), sizeof values) ||
      !cuda.call_checked("cuLaunchKernel", kernel, 1U, 1U, 1U, k_thread_count, 1U, 1U, 0U, nullptr,
                         &argument, nullptr) ||
      !cuda.call_checked("cuCtxSynchronize") ||
      !cuda.call_checked("cuMemcpyDtoH_v2", values.data(), device_address, sizeof values)) {
    return;
  }
  for (unsigned thread = 0; thread < k_thread_count; ++thread) {
    if (values[thread] == 3 * thread + 1) continue;
    return send_message("wrong", "a thread wrote " + format_field(values[thread]) + " instead of " +
                                     format_field(3 * thread + 1));
  }
}

// Avoids strtoull, which requires glibc 2.38 at run time when built against 2.38 or later.
size_t parse_size(std::string_view text) {
  size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

void test_module_load(const SharedLibrary& cuda, const char* path, off_t offset, size_t size) {
  // std::string supplies the NUL terminator that PTX requires.
  std::string image(size, '\0');
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  const bool is_complete =
      pread(descriptor, image.data(), size, offset) == static_cast<ssize_t>(size);
  close(descriptor);
  if (!is_complete) return send_message("unloadable", "the file could not be read again");
  void* module = nullptr;
  if (cuda.call_checked("cuModuleLoadData", &module, image.data())) cuda("cuModuleUnload", module);
}

}  // namespace

void test_device(const SharedLibrary& cuda, int device, std::span<char*> arguments) {
  send_message("trial", "start", device, -1);
  void* context = nullptr;
  if (!cuda.call_checked("cuDevicePrimaryCtxRetain", &context, device) ||
      !cuda.call_checked("cuCtxSetCurrent", context)) {
    return;
  }
  send_message("trial", "kernel", device, -1);
  test_kernel_launch(cuda);
  // Messages identify a file by its index in `arguments`, since a path can contain a tab.
  for (size_t index = 0; index + 1 < arguments.size(); index += 2) {
    const std::string_view operation = arguments[index];
    const char* path = arguments[index + 1];
    if (operation == "module" && index + 3 < arguments.size()) {
      send_message("trial", "module", device, index + 1);
      test_module_load(cuda, path, static_cast<off_t>(parse_size(arguments[index + 2])),
                       parse_size(arguments[index + 3]));
      index += 2;
    } else if (operation == "load") {
      dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    } else {
      send_message("trial", "matmul", device, index + 1);
      if (const SharedLibrary cublas(path); cublas) test_matrix_products(cuda, cublas);
    }
  }
  cuda("cuDevicePrimaryCtxRelease", device);
}

}  // namespace probe
