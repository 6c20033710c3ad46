// Stand-ins for libcuda, libcublas and libnvrtc that do on the CPU what package cuda asks of a GPU.
//
// They are meant to be harsher than a card: work is put off until someone waits for it, a graph's
// branches run in reverse, fresh memory holds NaN, and whatever is not known to be allowed is refused.
#pragma once
#include <cuda.h>

#include <cstdio>
#include <functional>
#include <mutex>

namespace emulator {

using Work = std::function<void()>;

// Every entry point holds this throughout.
extern std::recursive_mutex mutex;

bool hasContext();                                // on this thread
bool allocated(CUdeviceptr start, size_t bytes);  // within one allocation

bool capturing(CUstream stream);
// Adds work to a stream or to its capture. Within a capture, no two streams may use one workspace.
CUresult enqueue(CUstream stream, Work work, const void *workspace = nullptr);
// Fails, and spoils the capture, if this thread is capturing.
CUresult unsafeCall();

template <typename Status>
Status refuse(Status status, const char *function, const char *reason) {
  fprintf(stderr, "emulator: %s: expected %s\n", function, reason);
  return status;
}

}  // namespace emulator

#define REQUIRE(condition, status) \
  if (!(condition)) return emulator::refuse(status, __func__, #condition)
#define TRY(call) \
  if (CUresult status = (call)) return status
#define LOCK std::lock_guard lock(emulator::mutex)
#define ENTER \
  LOCK;       \
  REQUIRE(emulator::hasContext(), CUDA_ERROR_INVALID_CONTEXT)
