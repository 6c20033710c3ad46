// What CUDA C takes for granted, for the host's compiler. Threads run one after another, so there is
// neither shared memory nor a barrier. Standard headers would triple the time to compile.
#define __global__
#define __device__ static inline
#define __noinline__

extern "C" {
float sinf(float), cosf(float), expf(float), logf(float), tanhf(float), sqrtf(float), fabsf(float);
float floorf(float), rintf(float), atan2f(float, float), powf(float, float), fmaf(float, float, float);
double sin(double), cos(double), exp(double), log(double), tanh(double), sqrt(double), fabs(double);
double floor(double), atan2(double, double), pow(double, double);
}

static struct { unsigned x, y; } blockIdx;
static struct { unsigned x; } blockDim, threadIdx;

static inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
static inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }

// The fast intrinsics lose accuracy as the angle grows. Here they do so grossly, beyond their stated range.
static inline float coarsen(float angle) { return fabsf(angle) < 3.2f ? angle : rintf(angle); }
#define __sinf(angle) sinf(coarsen(angle))
#define __cosf(angle) cosf(coarsen(angle))

template <typename... Args>
static constexpr int arity(void (*)(Args...)) {
  static_assert(((sizeof(Args) == 8) && ...), "cu passes eight bytes for every argument");
  return sizeof...(Args);
}

// Takes the arguments from the array one by one, then runs every thread.
template <auto kernel, typename... Taken>
static void runGrid(const unsigned *shape, void (*)(), const long long *, Taken... args) {
  blockDim.x = shape[2];
  for (blockIdx.y = shape[1]; blockIdx.y-- > 0;)
    for (blockIdx.x = shape[0]; blockIdx.x-- > 0;)
      for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) kernel(args...);
}
template <auto kernel, typename Next, typename... Rest, typename... Taken>
static void runGrid(const unsigned *shape, void (*)(Next, Rest...), const long long *array, Taken... args) {
  runGrid<kernel>(shape, (void (*)(Rest...)) nullptr, array + 1, args..., __builtin_bit_cast(Next, *array));
}

#include "kernel.h"

#define EXPORT(name)                                                                                 \
  extern "C" const CUfunc_st emulated_##name = {                                                     \
      arity(name), [](const unsigned *shape, const long long *args) { runGrid<name>(shape, name, args); }};
