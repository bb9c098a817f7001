#pragma once

#include <span>

#include "protocol.hpp"

namespace probe {

// Neither list function allocates GPU memory.
void list_nvml_gpus(const SharedLibrary& nvml);
// Returns the device count, or 0 on failure.
int list_cuda_devices(const SharedLibrary& cuda);

// `arguments` is a sequence of `module PATH OFFSET SIZE`, `load PATH` and `cublas PATH`.
void test_device(const SharedLibrary& cuda, int device, std::span<char*> arguments);
void test_matrix_products(const SharedLibrary& cuda, const SharedLibrary& cublas);

}  // namespace probe
