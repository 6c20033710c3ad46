//go:build gpu

package cuda

/*
#cgo LDFLAGS: -lcublas
#include <cuda.h>
#include <cublas_v2.h>

// These take device addresses as integers, which Go must not mistake for its own pointers.

static cublasStatus_t bind(cublasHandle_t handle, CUstream stream, CUdeviceptr workspace, size_t bytes) {
  cublasStatus_t status = cublasSetStream(handle, stream); // this forgets the workspace, so it comes first
  return status != CUBLAS_STATUS_SUCCESS ? status : cublasSetWorkspace(handle, (void *)workspace, bytes);
}

static cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k,
                           CUdeviceptr a, int lda, CUdeviceptr b, int ldb, float beta, CUdeviceptr c, int ldc,
                           cublasComputeType_t precision) {
  const float alpha = 1;
  return cublasGemmEx(handle, opA, opB, m, n, k, &alpha, (void *)a, CUDA_R_32F, lda, (void *)b, CUDA_R_32F, ldb,
                      &beta, (void *)c, CUDA_R_32F, ldc, precision, CUBLAS_GEMM_DEFAULT);
}

static cublasStatus_t gemm64(cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k,
                             CUdeviceptr a, int lda, CUdeviceptr b, int ldb, double beta, CUdeviceptr c, int ldc) {
  const double alpha = 1;
  return cublasDgemm(handle, opA, opB, m, n, k, &alpha, (double *)a, lda, (double *)b, ldb, &beta, (double *)c, ldc);
}
*/
import "C"

import (
	"fmt"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cuda/internal/plan"
)

// workspaceBytes is what cuBLAS recommends for Hopper, and more than for earlier cards.
const workspaceBytes = 32 << 20

// blas is a cuBLAS handle. cu's own has neither TF32 nor workspaces.
type blas struct{ handle C.cublasHandle_t }

func newBLAS() (blas, error) {
	var handle C.cublasHandle_t
	if err := blasError(C.cublasCreate(&handle)); err != nil { //nolint:gocritic // cgo expands the call to code with 0 == 0
		return blas{}, fmt.Errorf("starting cuBLAS, which needs free GPU memory and a driver as new as the toolkit: %w", err)
	}
	return blas{handle}, nil
}

func (b blas) destroy() error { return blasError(C.cublasDestroy(b.handle)) }

// gemm puts a product of matrices in the given memory on a lane.
func (b blas) gemm(l lane, m memory, g plan.Gemm) error {
	if err := blasError(C.bind(b.handle, rawStream(l.stream), C.CUdeviceptr(l.workspace), workspaceBytes)); err != nil {
		return err
	}
	var beta C.float
	if g.Accumulate {
		beta = 1
	}
	at := func(v plan.View) C.CUdeviceptr { return C.CUdeviceptr(m.address(v.At)) }
	rows, columns, inner := C.int(g.C.Rows), C.int(g.C.Columns), C.int(g.A.Columns)
	if m.double {
		return blasError(C.gemm64(b.handle, operation(g.A), operation(g.B), rows, columns, inner,
			at(g.A), C.int(g.A.Pitch), at(g.B), C.int(g.B.Pitch), C.double(beta), at(g.C), C.int(g.C.Pitch)))
	}
	var precision C.cublasComputeType_t = C.CUBLAS_COMPUTE_32F
	if g.TF32 {
		precision = C.CUBLAS_COMPUTE_32F_FAST_TF32
	}
	return blasError(C.gemm(b.handle, operation(g.A), operation(g.B), rows, columns, inner,
		at(g.A), C.int(g.A.Pitch), at(g.B), C.int(g.B.Pitch), beta, at(g.C), C.int(g.C.Pitch), precision))
}

func operation(v plan.View) C.cublasOperation_t {
	if v.RowMajor {
		return C.CUBLAS_OP_T
	}
	return C.CUBLAS_OP_N
}

func blasError(status C.cublasStatus_t) error {
	switch status {
	case C.CUBLAS_STATUS_SUCCESS:
		return nil
	case C.CUBLAS_STATUS_ALLOC_FAILED:
		return fmt.Errorf("cuBLAS: %w", kernels.ErrMemory)
	default:
		return fmt.Errorf("cuBLAS: %s", C.GoString(C.cublasGetStatusString(status)))
	}
}
