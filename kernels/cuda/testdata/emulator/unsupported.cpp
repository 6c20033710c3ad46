// Every function of the driver that the other files do not define.
#include <cstdio>

static int unsupported(const char *name) {
  fprintf(stderr, "emulator: %s is not emulated\n", name);
  return 801;  // CUDA_ERROR_NOT_SUPPORTED; cuda.h would clash with the declarations below
}

#define UNSUPPORTED(name) \
  extern "C" __attribute__((weak)) int name() { return unsupported(#name); }
#include "symbols.h"
