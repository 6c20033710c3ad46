// The kernels that every module has, and what its generated ones build on.
// Every argument takes eight bytes. An address is an index into the memory m, and 0 means none.
// The source starts by setting DOUBLE to 0 or 1.
#if DOUBLE
typedef double Number;
#define MATH(name) name
#else
typedef float Number;
#define MATH(name) name##f
#endif
typedef long long Index;
typedef unsigned long long Bits;

#define KERNEL extern "C" __global__ void
#define ROW                                                       \
  const Index row = (Index)blockIdx.x * blockDim.x + threadIdx.x; \
  if (row >= rows) return

// Maps.

#define MAP Number *m, Index rows, const Index *__restrict__ operands, Index iteration

// Each Map is a function, compiled once however many kernels call it.
#define STAGE(name) __device__ __noinline__ void name(Number *m, Index row, const Index *__restrict__ operands, Index iteration)

// Accurate at any angle, which takes much code: inlining it would slow the compiler.
__device__ __noinline__ Number sine(Number x) { return MATH(sin)(x); }
__device__ __noinline__ Number cosine(Number x) { return MATH(cos)(x); }

// The twin of program.Table.At.
__device__ Index within(Number x, Index length) { return x >= (Number)length ? length - 1 : x > 0.f ? (Index)x : 0; }
__device__ Number lookUp(const Number *table, Index rows, Index columns, Number row, Number column) {
  return table[within(row, rows) * columns + within(column, columns)];
}

__device__ Bits mix(Bits z) {
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ z >> 27) * 0x94D049BB133111EBull;
  return z ^ z >> 31;
}

// The twin of kernels.Random(kernels.RandomKey(seed, counter, stream), row).
__device__ Number uniform(Bits seed, Number counter, Bits stream, Bits row) {
  const Bits golden = 0x9E3779B97F4A7C15ull;
  const Bits key = mix(mix(seed + golden) ^ ((Bits)(unsigned)counter << 32 | stream));
  return (int)(mix(key + row * golden) >> 40) * (1.f / (1 << 24));
}

// ArgMax. A lane's share of a group is every lanes-th number, so that neighbouring threads read neighbours.

KERNEL searchLanes(Number *m, Index rows, Index lanes, Index values, Index indices, Index in, Index size) {
  ROW;
  const Index start = row / lanes * size, first = start + row % lanes;
  Index best = first;
  Number largest = __uint_as_float(0xff800000u);  // -Inf, which NaN does not exceed
  for (Index i = first; i < start + size; i += lanes) {
    if (m[in + i] > largest) best = i, largest = m[in + i];
  }
  m[values + row] = largest;
  m[indices + row] = (Number)best;
}

KERNEL compareLanes(Number *m, Index rows, Index lanes, Index values, Index indices, Index out) {
  ROW;
  Number largest = m[values + row * lanes], best = m[indices + row * lanes];
  for (Index i = row * lanes + 1; i < (row + 1) * lanes; i++) {
    const Number value = m[values + i], index = m[indices + i];
    if (value > largest || (value == largest && index < best)) best = index, largest = value;
  }
  m[out + row] = best;
}

// Networks. A thread has one row of one unit of a sine layer; cuBLAS does the products in between.
//
// A layer keeps four column-major stacks, each with an upper and a lower half of `rows` rows:
//
//   stack   upper                    lower
//   z       the angle                its tangent along Q
//   a       sin z, then a column 1   its tangent, then a column 0
//   h       d loss / d a             g = d output / d a
//   e       d loss / d z             d = d output / d z
//
// The extra column meets the bias row of the next weights. If no Q follows, pitch equals rows: the
// halves coincide, and h is e. `top` is the output's weights in the last sine layer, and else none.

#define LAYER Number *m, Index rows, Index pitch, Index width, Index z, Index a, Index h, Index e, Index top
#define FIRST Index table, Index inputs, Index weights, Index copy
#define UNIT \
  ROW;       \
  const Index unit = blockIdx.y, upper = unit * pitch + row, lower = upper + pitch - rows

#if DOUBLE
__device__ double unitSine(double angle) { return sin(angle); }
__device__ double unitCosine(double angle) { return cos(angle); }
#else
// Brings an angle into [-pi, pi], where __sinf and __cosf are within 2^-21. 2 pi is split in two floats.
__device__ float reduce(float angle) {
  const float turns = rintf(angle * 0.15915494f);
  return fmaf(turns, 1.7484555e-7f, fmaf(turns, -6.2831855f, angle));
}
__device__ float unitSine(float angle) { return __sinf(reduce(angle)); }
__device__ float unitCosine(float angle) { return __cosf(reduce(angle)); }
#endif

// Returns a unit's part of [x last] * weights, where x has its numbers `rows` apart. Unit 0 also stores
// [x last] in `copy`, for the gradient. The product is too thin to be worth a call of cuBLAS.
__device__ Number firstLayer(const Number *x, Number last, Index rows, Index inputs, const Number *weights, Index width,
                             Index unit, Number *copy, Index pitch) {
  Number sum = last * weights[inputs * width + unit];
  for (Index k = 0; k < inputs; k++) sum += x[k * rows] * weights[k * width + unit];
  if (unit == 0) {
    for (Index k = 0; k < inputs; k++) copy[k * pitch] = x[k * rows];
    copy[inputs * pitch] = last;
  }
  return sum;
}

// a = sin z. In the top layer g is known, so sweep 2 starts here.
KERNEL sweep1(LAYER, FIRST) {
  UNIT;
  if (table) m[z + upper] = firstLayer(m + table + row, 1, rows, inputs, m + weights, width, unit, m + copy + upper, pitch);
  const Number angle = m[z + upper];
  m[a + upper] = unitSine(angle);
  if (unit == 0) m[a + width * pitch + upper] = 1;
  if (top) m[e + lower] = m[top + unit] * unitCosine(angle);
}

// d = g cos z.
KERNEL sweep2(LAYER) {
  UNIT;
  m[e + lower] = m[h + lower] * unitCosine(m[z + upper]);
}

// The tangent of a is cos z times that of z.
KERNEL sweep3(LAYER, FIRST) {
  UNIT;
  if (table) m[z + lower] = firstLayer(m + table + row, 0, rows, inputs, m + weights, width, unit, m + copy + lower, pitch);
  m[a + lower] = m[z + lower] * unitCosine(m[z + upper]);
  if (unit == 0) m[a + width * pitch + lower] = 0;
}

// e = h cos z - g sin z (the tangent of z). The top layer also fills the output's e with alpha over 1.
KERNEL sweep4(LAYER, Index alpha, Index outputE, Index tangents) {
  UNIT;
  const Number angle = m[z + upper];
  Number result = (top ? m[alpha + row] * m[top + unit] : m[h + upper]) * unitCosine(angle);
  if (tangents) result -= (top ? m[top + unit] : m[h + lower]) * unitSine(angle) * m[z + lower];
  m[e + upper] = result;
  if (top && unit == 0) {
    m[outputE + upper] = m[alpha + row];
    if (tangents) m[outputE + lower] = 1;
  }
}
