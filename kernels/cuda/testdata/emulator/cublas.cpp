// Column-major products, with cuBLAS's checks of their arguments.
#include <cublas_v2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <vector>

#include "emulator.h"

using namespace emulator;

struct cublasContext {
  CUstream stream;
  void *workspace;
  std::set<std::array<int, 7>> warm;  // kinds of product that have run outside a capture
};

#define ENTER_BLAS \
  LOCK;            \
  REQUIRE(hasContext() && handle, CUBLAS_STATUS_NOT_INITIALIZED)

namespace {

// Matrix is op(X), with X stored column-major.
template <typename Number>
struct Matrix {
  const Number *data;
  bool transposed;
  size_t rows, columns, pitch;

  size_t storedRows() const { return transposed ? columns : rows; }
  size_t storedColumns() const { return transposed ? rows : columns; }
  size_t span() const { return rows && columns ? (storedColumns() - 1) * pitch + storedRows() : 0; }

  bool valid() const {
    const auto start = reinterpret_cast<CUdeviceptr>(data);
    return pitch >= std::max<size_t>(1, storedRows()) && start % sizeof(Number) == 0 && allocated(start, sizeof(Number) * span());
  }

  bool overlaps(const Matrix &other) const { return data < other.data + other.span() && other.data < data + span(); }

  // Returns a dense column-major copy, rounded to TF32's ten bits if asked.
  std::vector<Number> pack(bool tf32) const {
    std::vector<Number> packed(rows * columns);
    for (size_t j = 0; j < storedColumns(); j++) {
      for (size_t i = 0; i < storedRows(); i++) packed[transposed ? i * rows + j : j * rows + i] = data[j * pitch + i];
    }
    if (tf32) {
      for (Number &x : packed) x = std::isnan(x) ? x : __builtin_bit_cast(float, (__builtin_bit_cast(unsigned, float(x)) + 0x1000) & ~0x1fffu);
    }
    return packed;
  }
};

template <typename Number>
void multiply(Number alpha, const Matrix<Number> &a, const Matrix<Number> &b, Number beta, Number *c, size_t pitch, bool tf32) {
  const std::vector<Number> left = a.pack(tf32), right = b.pack(tf32);
  const size_t m = a.rows, k = a.columns;
  for (size_t j = 0; j < b.columns; j++) {
    std::vector<Number> sums(m);
    for (size_t l = 0; l < k; l++) {
      const Number factor = right[j * k + l];
      for (size_t i = 0; i < m; i++) sums[i] += left[l * m + i] * factor;
    }
    Number *column = c + j * pitch;
    for (size_t i = 0; i < m; i++) column[i] = alpha * sums[i] + (beta == 0 ? 0 : beta * column[i]);
  }
}

template <typename Number>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k, Number alpha,
                    const Number *dataA, int lda, const Number *dataB, int ldb, Number beta, Number *dataC, int ldc, bool tf32) {
  ENTER_BLAS;
  REQUIRE(std::min({m, n, k, lda, ldb, ldc}) >= 0, CUBLAS_STATUS_INVALID_VALUE);
  const Matrix<Number> a{dataA, opA != CUBLAS_OP_N, size_t(m), size_t(k), size_t(lda)};
  const Matrix<Number> b{dataB, opB != CUBLAS_OP_N, size_t(k), size_t(n), size_t(ldb)};
  const Matrix<Number> c{dataC, false, size_t(m), size_t(n), size_t(ldc)};
  REQUIRE(a.valid() && b.valid() && c.valid(), CUBLAS_STATUS_INVALID_VALUE);
  REQUIRE(!c.overlaps(a) && !c.overlaps(b), CUBLAS_STATUS_INVALID_VALUE);

  const std::array<int, 7> kind{opA, opB, m, n, k, tf32, sizeof(Number)};
  if (!capturing(handle->stream)) handle->warm.insert(kind);
  REQUIRE(!capturing(handle->stream) || (handle->workspace && handle->warm.count(kind)), CUBLAS_STATUS_EXECUTION_FAILED);

  const Work work = [=] { multiply(alpha, a, b, beta, dataC, ldc, tf32); };
  REQUIRE(enqueue(handle->stream, work, handle->workspace) == CUDA_SUCCESS, CUBLAS_STATUS_EXECUTION_FAILED);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

const char *cublasGetStatusString(cublasStatus_t) { return "refused by the emulator"; }

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  ENTER_BLAS;
  REQUIRE(unsafeCall() == CUDA_SUCCESS, CUBLAS_STATUS_NOT_INITIALIZED);
  *handle = new cublasContext{};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  ENTER_BLAS;
  REQUIRE(cuCtxSynchronize() == CUDA_SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR);
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  ENTER_BLAS;
  handle->stream = stream, handle->workspace = nullptr;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
  ENTER_BLAS;
  const auto start = reinterpret_cast<CUdeviceptr>(workspace);
  REQUIRE(start % 256 == 0 && allocated(start, bytes), CUBLAS_STATUS_INVALID_VALUE);
  handle->workspace = workspace;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k,
                            const void *alphaAt, const void *dataA, cudaDataType typeA, int lda, const void *dataB,
                            cudaDataType typeB, int ldb, const void *betaAt, void *dataC, cudaDataType typeC, int ldc,
                            cublasComputeType_t precision, cublasGemmAlgo_t) {
  const bool tf32 = precision == CUBLAS_COMPUTE_32F_FAST_TF32;
  REQUIRE(tf32 || precision == CUBLAS_COMPUTE_32F, CUBLAS_STATUS_NOT_SUPPORTED);
  REQUIRE(typeA == CUDA_R_32F && typeB == CUDA_R_32F && typeC == CUDA_R_32F, CUBLAS_STATUS_NOT_SUPPORTED);
  const auto floats = [](const void *data) { return static_cast<const float *>(data); };
  return gemm(handle, opA, opB, m, n, k, *floats(alphaAt), floats(dataA), lda, floats(dataB), ldb, *floats(betaAt),
              static_cast<float *>(dataC), ldc, tf32);
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k,
                           const double *alpha, const double *a, int lda, const double *b, int ldb, const double *beta,
                           double *c, int ldc) {
  return gemm(handle, opA, opB, m, n, k, *alpha, a, lda, b, ldb, *beta, c, ldc, false);
}
