package cpu

import (
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

func (m *machine[T]) view(matrix kernels.Matrix) simd.View[T] {
	view := simd.View[T]{Data: m.memory[matrix.At:], Row: matrix.Columns, Column: 1}
	if matrix.Transposed {
		return view.T()
	}
	return view
}

func (m *machine[T]) product(op kernels.Product) func(int) {
	rows, depth := op.A.Dims()
	columns := op.C.Columns
	// padded returns the matrix itself where the kernels can use it, and otherwise room for a copy.
	padded := func(matrix kernels.Matrix, rows int) (_ simd.Matrix[T], isCopy bool) {
		if !matrix.Transposed && columns == simd.Pad(columns) && columns <= maxDenseColumns {
			return simd.Matrix[T]{Data: m.memory[matrix.At:], Stride: columns}, false
		}
		return simd.NewMatrix[T](rows, columns), true
	}
	b, copyB := padded(op.B, depth)
	c, copyC := padded(op.C, rows)
	start := c
	if !op.Accumulate {
		start = simd.NewMatrix[T](1, columns).Repeat(0)
	}
	return func(int) {
		if copyB {
			assign(b.View(), m.view(op.B), depth, columns)
		}
		if copyC && op.Accumulate {
			assign(c.View(), m.view(op.C), rows, columns)
		}
		m.kernels.Product(c, start, m.view(op.A), b, rows, columns, depth)
		if copyC {
			assign(m.view(op.C), c.View(), rows, columns)
		}
		m.wrote(op.C.At, op.C.Len())
	}
}

// maxDenseColumns is the longest row whose columns still stay in cache without padding.
const maxDenseColumns = 64
