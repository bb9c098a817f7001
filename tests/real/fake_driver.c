/* A minimal libcuda with which TensorFlow detects an A100 and loads its CUDA libraries. */
#include <stdio.h>

enum { k_capability_major = 75, k_capability_minor = 76 };

int cuInit(unsigned flags) {
  return (int)flags;
}
int cuDriverGetVersion(int* version) {
  return *version = 12090, 0;
}
int cuDeviceGetCount(int* count) {
  return *count = 1, 0;
}
int cuDeviceGet(int* device, int ordinal) {
  return *device = ordinal, 0;
}
int cuDeviceGetName(char* name, int size) {
  return snprintf(name, size, "A100") < 0;
}
int cuDeviceGetPCIBusId(char* id, int size) {
  return snprintf(id, size, "0000:00:01.0") < 0;
}
int cuDeviceTotalMem_v2(size_t* bytes) {
  return *bytes = (size_t)40 << 30, 0;
}
int cuDeviceComputeCapability(int* major, int* minor) {
  return *major = 8, *minor = 0, 0;
}
int cuDeviceGetProperties(void* properties) {
  return properties == NULL;
}

int cuDeviceGetAttribute(int* value, int attribute) {
  *value = attribute == k_capability_major ? 8 : attribute == k_capability_minor ? 0 : 64;
  return 0;
}

/* TensorFlow 2.21 and later also initialize NVML, so this file is a fake NVML too. */
int nvmlInit_v2(void) {
  return 0;
}
int nvmlInit(void) {
  return 0;
}
