package optimize

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// Cholesky is a symmetric positive definite matrix as UᵀU.
type Cholesky struct{ upper blas64.Triangular }

// NewCholesky factors G + ridge·I, for a row-major G of n rows, and calls pause now and then.
// LAPACK takes each strip of rows, after our own kernels have made the updates that are most of the work.
func NewCholesky(g []float64, n int, ridge float64, pause func() error) (*Cholesky, error) {
	const strip, depth = 32, 256
	u, negated, k := simd.NewMatrix[float64](n, n), simd.NewMatrix[float64](depth, strip), simd.Available()[0].Double
	for i, row := range slices.Collect(slices.Chunk(g, n)) {
		copy(u.Row(i).Data, row)
		u.Row(i).Data[i] += ridge
	}
	from := func(row, column int) simd.Matrix[float64] {
		return simd.Matrix[float64]{Data: u.Data[row*u.Stride+column:], Stride: u.Stride}
	}
	for top := 0; top < n; top += strip {
		rows, corner := min(strip, n-top), from(top, top)
		for first := 0; first < top; first += depth {
			above := min(depth, top-first)
			for i := range above {
				for j, entry := range from(first+i, top).Data[:rows] {
					negated.Row(i).Data[j] = -entry
				}
			}
			k.Product(corner, corner, negated.View().T(), from(first, top), rows, n-top, above)
		}
		diagonal, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: rows, Stride: u.Stride, Data: corner.Data})
		if !ok {
			return nil, ErrSingular
		}
		if rest := n - top - rows; rest > 0 {
			blas64.Trsm(blas.Left, blas.Trans, 1, diagonal, blas64.General{Rows: rows, Cols: rest, Stride: u.Stride, Data: corner.Data[rows:]})
		}
		if err := pause(); err != nil {
			return nil, err
		}
	}
	return &Cholesky{blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: u.Stride, Data: u.Data}}, nil
}

// Solve replaces b by the x for which the matrix times x is b.
func (c *Cholesky) Solve(b []float64) {
	blas64.Trsv(blas.Trans, c.upper, vector(b))
	blas64.Trsv(blas.NoTrans, c.upper, vector(b))
}
