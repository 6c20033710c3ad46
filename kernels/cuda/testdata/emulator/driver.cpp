// The device, its context, memory and modules.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "emulator.h"
#include "kernel.h"

using namespace emulator;

struct CUctx_st {};

struct CUmod_st {
  int file;  // stays open, since dlopen knows a library by its path
  void *library;
};

static constexpr size_t capacity = size_t(4) << 30;
static CUctx_st primary;
static thread_local CUcontext current;
static std::map<CUdeviceptr, size_t> allocations;
static size_t used;

std::recursive_mutex emulator::mutex;

bool emulator::hasContext() { return current == &primary; }

bool emulator::allocated(CUdeviceptr start, size_t bytes) {
  auto found = allocations.upper_bound(start);
  return found != allocations.begin() && (--found, start + bytes <= found->first + found->second);
}

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }

CUresult cuDriverGetVersion(int *version) {
  const char *setting = getenv("EMULATOR_DRIVER_VERSION");
  *version = setting ? atoi(setting) : CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  REQUIRE(ordinal == 0, CUDA_ERROR_INVALID_DEVICE);
  *device = 0;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice) {
  snprintf(name, length, "emulator");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
  const bool major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  REQUIRE(major || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, CUDA_ERROR_NOT_SUPPORTED);
  *value = major ? 8 : 9;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) {
  *context = &primary;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  ENTER;
  *free = capacity - used, *total = capacity;
  return CUDA_SUCCESS;
}

// An allocation is followed by addresses that fault.
static constexpr size_t guard = 1 << 20;

CUresult cuMemAlloc(CUdeviceptr *start, size_t bytes) {
  ENTER;
  TRY(unsafeCall());
  REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
  if (bytes > capacity - used) return CUDA_ERROR_OUT_OF_MEMORY;
  void *memory = mmap(nullptr, bytes + guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory, bytes, PROT_READ | PROT_WRITE) != 0) return CUDA_ERROR_OUT_OF_MEMORY;
  memset(memory, 0xff, bytes);
  *start = reinterpret_cast<CUdeviceptr>(memory);
  allocations[*start] = bytes, used += bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr start) {
  ENTER;
  REQUIRE(allocations.count(start), CUDA_ERROR_INVALID_VALUE);
  TRY(cuCtxSynchronize());
  const size_t bytes = allocations.extract(start).mapped();
  munmap(reinterpret_cast<void *>(start), bytes + guard);
  used -= bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemsetD32Async(CUdeviceptr start, unsigned value, size_t count, CUstream stream) {
  ENTER;
  REQUIRE(start % 4 == 0 && allocated(start, 4 * count), CUDA_ERROR_INVALID_VALUE);
  return enqueue(stream, [=] { std::fill_n(reinterpret_cast<unsigned *>(start), count, value); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  ENTER;
  REQUIRE(allocated(to, bytes), CUDA_ERROR_INVALID_VALUE);
  return enqueue(stream, [=] { memcpy(reinterpret_cast<void *>(to), from, bytes); });
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  ENTER;
  REQUIRE(allocated(from, bytes), CUDA_ERROR_INVALID_VALUE);
  return enqueue(stream, [=] { memcpy(to, reinterpret_cast<void *>(from), bytes); });
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER;
  TRY(unsafeCall());
  const auto *header = static_cast<const ImageHeader *>(image);
  REQUIRE(header->magic == ImageHeader::expectedMagic, CUDA_ERROR_INVALID_IMAGE);
  const int file = memfd_create("module", MFD_CLOEXEC);
  REQUIRE(write(file, header + 1, header->bytes) == ssize_t(header->bytes), CUDA_ERROR_OPERATING_SYSTEM);
  void *library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  if (!library) return refuse(CUDA_ERROR_INVALID_IMAGE, __func__, dlerror());
  *module = new CUmod_st{file, library};
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  ENTER;
  TRY(cuCtxSynchronize());
  dlclose(module->library);
  close(module->file);
  delete module;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER;
  TRY(unsafeCall());  // the driver may load the kernel only now
  *function = static_cast<CUfunction>(dlsym(module->library, (std::string("emulated_") + name).c_str()));
  REQUIRE(*function, CUDA_ERROR_NOT_FOUND);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream, void **addresses, void **extra) {
  ENTER;
  REQUIRE(function, CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(gridX >= 1 && gridX < 1u << 31 && gridY >= 1 && gridY <= 65535, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(blockX >= 1 && blockX <= 1024, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(gridZ == 1 && blockY == 1 && blockZ == 1 && sharedBytes == 0 && !extra, CUDA_ERROR_NOT_SUPPORTED);
  std::vector<long long> args(function->arity);
  for (size_t i = 0; i < args.size(); i++) args[i] = *static_cast<long long *>(addresses[i]);
  return enqueue(stream, [=] {
    const unsigned shape[] = {gridX, gridY, blockX};
    function->run(shape, args.data());
  });
}
