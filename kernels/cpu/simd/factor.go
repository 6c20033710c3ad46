package simd

// Factor is a float64 matrix laid out to multiply vectors. It is safe for concurrent use.
type Factor struct {
	kernels       *Kernels[float64]
	matrix, zeros Matrix[float64]
	rows, columns int
}

// NewFactor copies a dense row-major matrix.
func NewFactor(rows, columns int, numbers []float64) *Factor {
	f := &Factor{Available()[0].Double, NewMatrix[float64](rows, columns), NewMatrix[float64](1, columns), rows, columns}
	for i := range rows {
		copy(f.matrix.Row(i).Data, numbers[i*columns:][:columns])
	}
	return f
}

// NewResult returns room for a result of Multiply: a number for each column, and spare capacity.
func (f *Factor) NewResult() []float64 { return Alloc[float64](Pad(f.columns))[:f.columns] }

// Multiply sets dst, which comes from NewResult, to x times the matrix. It does not allocate.
func (f *Factor) Multiply(dst, x []float64) {
	result := Matrix[float64]{Data: dst[:Pad(f.columns)]}
	f.kernels.Product(result, f.zeros, View[float64]{Data: x, Column: 1}, f.matrix, 1, f.columns, f.rows)
}
