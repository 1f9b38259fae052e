/* A CUDA driver that accepts everything and computes nothing, for running the real bindings without a GPU. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void *current;

int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuGetErrorString(int error, const char **text) { *text = "stub error"; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strncpy(name, "Stub GPU", size); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = 8; return 0; }
int cuDeviceComputeCapability(int *major, int *minor, int device) { *major = 8; *minor = 6; return 0; }
int cuDeviceTotalMem_v2(size_t *total, int device) { *total = 8ul << 30; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &current; return 0; }
int cuCtxPushCurrent_v2(void *context) { current = context; return 0; }
int cuCtxPopCurrent_v2(void **context) { *context = current; current = 0; return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = *total = 8ul << 30; return 0; }
int cuMemAlloc_v2(uint64_t *address, size_t size) { *address = 1 << 20; return size > 8ul << 30 ? 2 : 0; }
int cuMemHostAlloc(void **address, size_t size, unsigned flags) { *address = calloc(size, 1); return 0; }
int cuStreamCreate(void **stream, unsigned flags) { *stream = malloc(1); return 0; }

/* cuda-bindings finds its functions through this one call, and is given the same function for all of them. */
static int succeed() { return 0; }
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status) {
    *function = succeed;
    return 0;
}
