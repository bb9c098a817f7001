// A fake libcuda, NVML and cuBLAS in one library, configured by environment variables:
//   TEST_GPUS        "name:capability;..."
//   TEST_VISIBLE     the GPU indices that CUDA enumerates, such as "02"
//   TEST_<function>  a return code, "hang" or "crash"
//   TEST_<property>  a number for NVML to report
// Without TEST_cuInit, the result of cuInit depends on the device files, as in the real driver.
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char* find_setting(const char* name) {
  char variable[96];
  snprintf(variable, sizeof variable, "TEST_%s", name);
  return getenv(variable);
}

static int get_configured_value(const char* name) {
  const char* value = find_setting(name);
  if (!value) return 0;
  while (!strcmp(value, "hang")) pause();
  if (!strcmp(value, "crash")) raise(SIGSEGV);
  return atoi(value);
}

static const char* get_gpu_entry(long index) {
  const char* gpu = find_setting("GPUS");
  while (index--) gpu = strchr(gpu, ';') + 1;
  return gpu;
}

static int count_gpus(void) {
  int count = 0;
  while (*get_gpu_entry(count)) ++count;
  return count;
}

static int copy_gpu_name(long gpu, char* name) {
  sscanf(get_gpu_entry(gpu), "%[^:]", name);
  return 0;
}

static int get_capability(long gpu) {
  return atoi(strchr(get_gpu_entry(gpu), ':') + 1);
}
static long get_gpu_index(int device) {
  return find_setting("VISIBLE") ? find_setting("VISIBLE")[device] - '0' : device;
}
static int can_open(const char* path) {
  return access(path, R_OK | W_OK) == 0;
}

int cuInit(void) {
  if (find_setting("cuInit")) return get_configured_value("cuInit");
  if (can_open("/dev/dxg") || can_open("/dev/nvmap")) return 0;
  if (!can_open("/dev/nvidiactl")) return 100;
  if (find_setting("load_uvm")) {
    mkdir("/sys/module/nvidia_uvm", 0755);
    fclose(fopen("/dev/nvidia-uvm", "w"));
  }
  if (!can_open("/dev/nvidia-uvm")) return 999;
  return find_setting("VISIBLE") && !*find_setting("VISIBLE") ? 100 : 0;
}
int cuDeviceGetCount(int* count) {
  return *count = find_setting("VISIBLE") ? (int)strlen(find_setting("VISIBLE")) : count_gpus(), 0;
}
int cuDeviceGetName(char* name, int size, int device) {
  return copy_gpu_name(get_gpu_index(device), name);
}
int cuDeviceGetUuid_v2(char* uuid, int device) {
  return memset(uuid, 0xa0 + (int)get_gpu_index(device), 16), 0;
}
int cuDeviceGetPCIBusId(char* id, int size, int device) {
  return sprintf(id, "0000:%02lX:00.0", 10 + get_gpu_index(device)), 0;
}
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int capability = get_capability(get_gpu_index(device));
  return *value = attribute == 75 ? capability / 10 : capability % 10, 0;
}

int cuDevicePrimaryCtxRetain(void) {
  return get_configured_value(__func__);
}
int cuCtxSetCurrent(void) {
  return 0;
}
int cuCtxSynchronize(void) {
  return 0;
}
int cuModuleLoadData(void* module, const char* image) {
  return *image == '\n' ? 0 : get_configured_value(__func__);
}
int cuModuleGetFunction(void) {
  return 0;
}
int cuMemAlloc_v2(void** memory, size_t size) {
  return *memory = malloc(size), get_configured_value(__func__);
}
int cuMemcpyHtoD_v2(void* destination, void* source, size_t size) {
  return memcpy(destination, source, size), 0;
}
int cuMemcpyDtoH_v2(void* destination, void* source, size_t size) {
  return memcpy(destination, source, size), 0;
}
int cuLaunchKernel(void* f, int x, int y, int z, int threads, int b, int c, int d, void* s,
                   uint32_t*** arguments) {
  for (int i = 0; i < threads; ++i)
    (*arguments[0])[i] = 3 * i + 1 + get_configured_value("kernel_error");
  return 0;
}

int cublasCreate_v2(void) {
  return get_configured_value(__func__);
}
// With TEST_unwritten, `c` is not written when `m` exceeds 64, as can happen with an old cuBLAS.
int cublasSgemm_v2(void* h, int ta, int tb, int m, int n, int k, float* alpha, const float* a,
                   int lda, const float* b, int ldb, float* beta, float* restrict c) {
  if (get_configured_value("unwritten") && m > 64) return 0;
  memset(c, 0, sizeof(float) * m * n);
  for (int j = 0; j < n; ++j) {
    for (int l = 0; l < k; ++l) {
      for (int i = 0; i < m; ++i) c[j * m + i] += a[l * m + i] * b[j * k + l];
    }
  }
  return get_configured_value(__func__);
}
static float* convert_to_float(const uint16_t* halves, int count) {
  float* values = malloc(sizeof(float) * count);
  for (int i = 0; i < count; ++i) {
    values[i] = (halves[i] >> 15 ? -1.0f : 1.0f) * (halves[i] & 0x4000 ? 2 : halves[i] != 0);
  }
  return values;
}
int cublasSgemmEx(void* h, int ta, int tb, int m, int n, int k, float* alpha, uint16_t* a,
                  int type_a, int lda, uint16_t* b, int type_b, int ldb, float* beta, float* c) {
  return cublasSgemm_v2(h, ta, tb, m, n, k, alpha, convert_to_float(a, m * k), lda,
                        convert_to_float(b, k * n), ldb, beta, c);
}

// A handle is the GPU index, or 100 plus the index of a MIG instance.
int nvmlInit_v2(void) {
  return find_setting(__func__)                               ? get_configured_value(__func__)
         : can_open("/dev/nvidiactl") || can_open("/dev/dxg") ? 0
                                                              : 9;
}
int nvmlSystemGetDriverVersion(char* text) {
  return strcpy(text, find_setting("VERSION")), 0;
}
int nvmlDeviceGetCount_v2(int* count) {
  return *count = count_gpus(), 0;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long* gpu) {
  return *gpu = index, index == 0 ? get_configured_value(__func__) : 0;
}
int nvmlDeviceGetPciInfo_v3(long gpu, char* id) {
  return sprintf(id, "0000:%02lX:00.0", 10 + gpu), 0;
}
int nvmlDeviceGetName(long gpu, char* name) {
  return copy_gpu_name(gpu, name);
}
int nvmlDeviceGetUUID(long gpu, char* uuid) {
  const int byte = gpu < 100 ? 0xa0 + (int)gpu : 0xb0 + (int)gpu - 100;
  strcpy(uuid, gpu < 100 ? "GPU" : "MIG");
  for (int i = 0; i < 16; ++i) {
    sprintf(uuid + strlen(uuid), i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%x" : "%x", byte);
  }
  return 0;
}
int nvmlDeviceGetCudaComputeCapability(long gpu, int* major, int* minor) {
  return *major = get_capability(gpu) / 10, *minor = get_capability(gpu) % 10, 0;
}
int nvmlDeviceGetBrand(long gpu, int* brand) {
  return *brand = strncmp(get_gpu_entry(gpu), "GeForce", 7) ? 14 : 5, 0;
}
int nvmlDeviceGetComputeMode(long gpu, int* mode) {
  return *mode = get_configured_value("mode"), 0;
}
int nvmlDeviceGetComputeRunningProcesses(long gpu, int* count, int* pid) {
  return *pid = get_configured_value("compute_pid"), *count = *pid && gpu == 0, 0;
}
int nvmlDeviceGetMigMode(long gpu, int* current) {
  return *current = find_setting("instances") != NULL, 0;
}
int nvmlDeviceGetMaxMigDeviceCount(long gpu, int* count) {
  return *count = get_configured_value("instances"), 0;
}
int nvmlDeviceGetMigDeviceHandleByIndex(long gpu, unsigned index, long* instance) {
  return *instance = 100 + index, 0;
}
int nvmlDeviceGetTotalEccErrors(long gpu, int type, int counter, uint64_t* errors) {
  return *errors = get_configured_value("ecc"), 0;
}
int nvmlDeviceGetGpuFabricInfo(long gpu, char* info) {
  return info[24] = (char)get_configured_value("fabric"), 0;
}
