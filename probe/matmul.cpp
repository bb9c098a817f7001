// cuBLAS selects a kernel by shape and type, and a version older than the GPU miscomputes only some
// products. The matrices contain small integers, so a product is exact in any precision and order.

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "commands.hpp"

namespace probe {
namespace {

struct MatmulShape {
  int m, n, k;
};

constexpr std::array k_shapes{MatmulShape{7, 5, 3},        MatmulShape{64, 64, 64},
                              MatmulShape{1000, 1, 512},   MatmulShape{257, 129, 511},
                              MatmulShape{32, 2048, 1024}, MatmulShape{1024, 1024, 1024}};
constexpr size_t k_matrix_buffer_size = size_t{8} << 20;  // fits the largest matrix
constexpr int k_float32_type = 0;                         // CUDA_R_32F
constexpr int k_float16_type = 2;                         // CUDA_R_16F

// Returns `count` pseudo-random integers in [-2, 2].
std::vector<float> make_random_values(size_t count, uint32_t seed) {
  std::vector<float> values(count);
  for (float& value : values) {
    seed = seed * 1664525 + 1013904223;
    value = static_cast<float>((seed >> 16) % 5) - 2;
  }
  return values;
}

std::vector<uint16_t> to_float16(const std::vector<float>& values) {
  constexpr std::array<uint16_t, 5> k_bits{0xc000, 0xbc00, 0, 0x3c00, 0x4000};
  std::vector<uint16_t> converted(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    converted[i] = k_bits[static_cast<size_t>(values[i] + 2)];
  }
  return converted;
}

// `matrix` is column-major.
std::vector<double> multiply_by_vector(const std::vector<float>& matrix,
                                       const std::vector<double>& vector) {
  std::vector<double> product(matrix.size() / vector.size());
  for (size_t column = 0; column < vector.size(); ++column) {
    for (size_t row = 0; row < product.size(); ++row) {
      product[row] += matrix[column * product.size() + row] * vector[column];
    }
  }
  return product;
}

// Freivalds's test: C x = A (B x), for an x with no zero in it.
bool is_correct_product(const std::vector<float>& a, const std::vector<float>& b,
                        const std::vector<float>& c, size_t column_count) {
  std::vector<double> x(column_count);
  for (size_t i = 0; i < column_count; ++i) x[i] = static_cast<double>(i * 37 % 101 + 1);
  return multiply_by_vector(c, x) == multiply_by_vector(a, multiply_by_vector(b, x));
}

struct MatmulTester {
  const SharedLibrary& cuda;
  const SharedLibrary& cublas;
  void* handle = nullptr;
  uint64_t device_address = 0;

  template <typename Value>
  [[nodiscard]] bool copy_to_device(size_t buffer_index, const std::vector<Value>& values) const {
    return cuda.call_checked("cuMemcpyHtoD_v2",
                             device_address + buffer_index * k_matrix_buffer_size, values.data(),
                             values.size() * sizeof(Value));
  }

  [[nodiscard]] bool test_product(MatmulShape shape, int type) const {
    const auto [m, n, k] = shape;
    const std::vector<float> a = make_random_values(static_cast<size_t>(m) * k, 1);
    const std::vector<float> b = make_random_values(static_cast<size_t>(k) * n, 2);
    // NaN exposes output elements that are never written.
    std::vector c(static_cast<size_t>(m) * n, std::numeric_limits<float>::quiet_NaN());
    const float one = 1;
    const float zero = 0;
    const uint64_t b_address = device_address + k_matrix_buffer_size;
    const uint64_t c_address = device_address + 2 * k_matrix_buffer_size;
    const bool has_run =
        copy_to_device(2, c) &&
        (type == k_float16_type
             ? copy_to_device(0, to_float16(a)) && copy_to_device(1, to_float16(b)) &&
                   cublas.call_checked("cublasSgemmEx", handle, 0, 0, m, n, k, &one, device_address,
                                       type, m, b_address, type, k, &zero, c_address,
                                       k_float32_type, m)
             : copy_to_device(0, a) && copy_to_device(1, b) &&
                   cublas.call_checked("cublasSgemm_v2", handle, 0, 0, m, n, k, &one,
                                       device_address, m, b_address, k, &zero, c_address, m)) &&
        cuda.call_checked("cuCtxSynchronize") &&
        cuda.call_checked("cuMemcpyDtoH_v2", c.data(), c_address, c.size() * sizeof(float));
    if (!has_run || is_correct_product(a, b, c, n)) return has_run;
    send_message("wrong", "the product of " + format_field(m) + "x" + format_field(k) + " and " +
                              format_field(k) + "x" + format_field(n) +
                              (type == k_float16_type ? " float16" : " float32") +
                              " matrices is incorrect, with no error reported");
    return false;
  }
};

}  // namespace

void test_matrix_products(const SharedLibrary& cuda, const SharedLibrary& cublas) {
  MatmulTester tester{cuda, cublas};
  if (!cublas.call_checked("cublasCreate_v2", &tester.handle) ||
      !cuda.call_checked("cuMemAlloc_v2", &tester.device_address, 3 * k_matrix_buffer_size)) {
    return;
  }
  int major = 0;
  int device = 0;
  cuda("cuCtxGetDevice", &device);
  cuda("cuDeviceGetAttribute", &major, 75, device);
  // Kepler has no float16.
  const bool supports_float16 = major >= 5;
  for (const MatmulShape shape : k_shapes) {
    if (!tester.test_product(shape, k_float32_type) ||
        (supports_float16 && !tester.test_product(shape, k_float16_type))) {
      break;
    }
  }
  cublas("cublasDestroy_v2", tester.handle);
}

}  // namespace probe
