// Layouts and constants are those of cuda.h and nvml.h.

#include <array>
#include <cstdint>
#include <vector>

#include "commands.hpp"

namespace probe {
namespace {

using TextBuffer = std::array<char, 256>;
constexpr unsigned k_max_text_size = sizeof(TextBuffer) - 1;

void send_text_property(const SharedLibrary& nvml, const char* tag, const char* function,
                        void* gpu) {
  TextBuffer text{};
  if (nvml(function, gpu, text.data(), k_max_text_size) == 0) send_message(tag, text.data());
}

void send_number_property(const SharedLibrary& nvml, const char* tag, const char* function,
                          void* gpu) {
  unsigned number = 0;
  if (nvml(function, gpu, &number) == 0) send_message(tag, number);
}

void send_mig_instances(const SharedLibrary& nvml, void* gpu) {
  unsigned current_mode = 0;
  unsigned pending_mode = 0;
  if (nvml("nvmlDeviceGetMigMode", gpu, &current_mode, &pending_mode) != 0 || current_mode == 0) {
    return;
  }
  send_message("mig");
  unsigned max_instance_count = 0;
  nvml("nvmlDeviceGetMaxMigDeviceCount", gpu, &max_instance_count);
  for (unsigned index = 0; index < max_instance_count; ++index) {
    void* instance = nullptr;
    if (nvml("nvmlDeviceGetMigDeviceHandleByIndex", gpu, index, &instance) == 0) {
      send_text_property(nvml, "instance", "nvmlDeviceGetUUID", instance);
    }
  }
}

void send_processes(const SharedLibrary& nvml, void* gpu) {
  struct Process {
    unsigned pid;
    uint64_t memory;
  };
  std::vector<Process> processes(1024);
  auto count = static_cast<unsigned>(processes.size());
  if (nvml("nvmlDeviceGetComputeRunningProcesses", gpu, &count, processes.data()) != 0) return;
  processes.resize(count);
  for (const Process& process : processes) send_message("process", process.pid);
}

void send_health(const SharedLibrary& nvml, void* gpu) {
  constexpr int k_uncorrected = 1;
  constexpr int k_volatile_counter = 0;
  uint64_t error_count = 0;
  if (nvml("nvmlDeviceGetTotalEccErrors", gpu, k_uncorrected, k_volatile_counter, &error_count) ==
      0) {
    send_message("uncorrected", error_count);
  }

  struct {
    unsigned corrected, uncorrected, pending, failed;
  } rows{};
  if (nvml("nvmlDeviceGetRemappedRows", gpu, &rows.corrected, &rows.uncorrected, &rows.pending,
           &rows.failed) == 0) {
    send_message("remapping", rows.failed);
  }

  struct {
    unsigned id = 230;  // NVML_FI_DEV_GET_GPU_RECOVERY_ACTION
    unsigned scope = 0;
    int64_t time = 0, latency = 0;
    int type = 0, result = 0;
    uint64_t value = 0;
  } field;
  if (nvml("nvmlDeviceGetFieldValues", gpu, 1, &field) == 0 && field.result == 0) {
    send_message("recovery", static_cast<unsigned>(field.value));
  }

  constexpr size_t k_state_offset = 24;
  alignas(uint64_t) TextBuffer fabric{};
  if (nvml("nvmlDeviceGetGpuFabricInfo", gpu, fabric.data()) == 0) {
    send_message("fabric", static_cast<unsigned>(fabric[k_state_offset]));
  }
}

void send_gpu_properties(const SharedLibrary& nvml, void* gpu) {
  struct {
    std::array<char, 16> address;
    std::array<unsigned, 32> unused;
  } pci{};
  if (nvml("nvmlDeviceGetPciInfo_v3", gpu, &pci) == 0) send_message("address", pci.address.data());
  send_text_property(nvml, "name", "nvmlDeviceGetName", gpu);
  send_text_property(nvml, "uuid", "nvmlDeviceGetUUID", gpu);
  int major = 0;
  int minor = 0;
  if (nvml("nvmlDeviceGetCudaComputeCapability", gpu, &major, &minor) == 0) {
    send_message("arch", major * 10 + minor);
  }
  send_number_property(nvml, "brand", "nvmlDeviceGetBrand", gpu);
  send_number_property(nvml, "mode", "nvmlDeviceGetComputeMode", gpu);
  send_mig_instances(nvml, gpu);
  send_processes(nvml, gpu);
  send_health(nvml, gpu);
}

std::string get_device_uuid(const SharedLibrary& cuda, int device) {
  std::array<uint8_t, 16> bytes{};
  // Only the _v2 function distinguishes MIG instances.
  if (cuda("cuDeviceGetUuid_v2", bytes.data(), device) != 0 &&
      cuda("cuDeviceGetUuid", bytes.data(), device) != 0) {
    return "";
  }
  constexpr std::string_view k_digits = "0123456789abcdef";
  std::string text = "GPU";
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += {k_digits[bytes[i] / 16], k_digits[bytes[i] % 16]};
  }
  return text;
}

}  // namespace

void list_nvml_gpus(const SharedLibrary& nvml) {
  unsigned count = 0;
  if (!nvml.call_checked("nvmlInit_v2") || !nvml.call_checked("nvmlDeviceGetCount_v2", &count)) {
    return;
  }
  TextBuffer version{};
  if (nvml("nvmlSystemGetDriverVersion", version.data(), k_max_text_size) == 0) {
    send_message("driver", version.data());
  }
  for (unsigned index = 0; index < count; ++index) {
    void* gpu = nullptr;
    const int code = nvml("nvmlDeviceGetHandleByIndex_v2", index, &gpu);
    send_message("gpu", code);
    if (code == 0) send_gpu_properties(nvml, gpu);
  }
}

int list_cuda_devices(const SharedLibrary& cuda) {
  constexpr int k_major_attribute = 75;
  constexpr int k_minor_attribute = 76;
  int version = 0;
  if (cuda("cuDriverGetVersion", &version) == 0) send_message("level", version);
  int count = 0;
  if (!cuda.call_checked("cuInit", 0U) || !cuda.call_checked("cuDeviceGetCount", &count)) return 0;
  for (int device = 0; device < count; ++device) {
    TextBuffer name{};
    TextBuffer address{};
    int major = 0;
    int minor = 0;
    cuda("cuDeviceGetName", name.data(), k_max_text_size, device);
    cuda("cuDeviceGetPCIBusId", address.data(), k_max_text_size, device);
    cuda("cuDeviceGetAttribute", &major, k_major_attribute, device);
    cuda("cuDeviceGetAttribute", &minor, k_minor_attribute, device);
    send_message("device", get_device_uuid(cuda, device), address.data(), major * 10 + minor,
                 name.data());
  }
  return count;
}

}  // namespace probe
