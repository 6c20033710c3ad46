package cpu

import (
	"sync/atomic"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// A Product goes through its inner dimension a slab at a time. The cores first pack the slab of B in
// panels one tile wide, which fit the first-level cache. Then each takes bands of rows, whose part
// of A fits the second. So every number of C is summed in the plain order.
const (
	slabDepth = 384
	bandRows  = 96
	packWidth = 256 // the columns of B that one task packs
)

type product[T kernels.Number] struct {
	*machine[T]
	kernels.Product
	width  int // of a panel
	panels []T
	zeros  simd.Matrix[T]

	first, depth int  // of the slab at hand
	triangle     bool // only the lower triangle is being computed
}

func (m *machine[T]) view(matrix kernels.Matrix) simd.View[T] {
	view := simd.View[T]{Data: m.memory[matrix.At:], Row: matrix.Columns, Column: 1}
	if matrix.Transposed {
		return view.T()
	}
	return view
}

// parts returns how many parts of a given size cover n.
func parts(n, size int) int { return (n + size - 1) / size }

func (m *machine[T]) product(op kernels.Product, each scheduler) func(worker int) {
	rows, inner := op.A.Dims()
	width := m.kernels.TileWidth()
	p := &product[T]{machine: m, Product: op, width: width, zeros: simd.NewMatrix[T](1, width).Repeat(0)}
	p.panels = simd.Alloc[T](parts(op.C.Columns, width)*width*min(inner, slabDepth) + simd.Pad(1))
	m.scratchSize = max(m.scratchSize, simd.Stride(bandRows)*(simd.Stride(slabDepth)+simd.Stride(width)))
	bands, gram := parts(rows, bandRows), op.B == op.A.T() && rows > bandRows
	return func(worker int) {
		if inner == 0 && !op.Accumulate {
			clear(m.memory[op.C.At:][:op.C.Len()])
		}
		p.triangle = gram && (!op.Accumulate || p.symmetric(worker, each))
		for p.first = 0; p.first < inner; p.first += slabDepth {
			p.depth = min(slabDepth, inner-p.first)
			each(worker, parts(op.C.Columns, packWidth), p.pack)
			each(worker, bands, func(worker, i int) { p.band(worker, (bands-1-i)*bandRows) }) // a triangle's longest first
		}
		if p.triangle {
			each(worker, bands, p.mirror)
		}
		m.wrote(op.C.At, op.C.Len())
	}
}

// panel returns the panel that starts at a column.
func (p *product[T]) panel(column int) simd.Matrix[T] {
	return simd.Matrix[T]{Data: p.panels[column*p.depth:], Stride: p.width}
}

func (p *product[T]) pack(_, task int) {
	for j := task * packWidth; j < min((task+1)*packWidth, p.C.Columns); j += p.width {
		assign(p.panel(j).View(), p.view(p.B).From(p.first, j), p.depth, min(p.width, p.C.Columns-j))
	}
}

// band adds the slab's part to the band of C that starts at a row.
func (p *product[T]) band(worker, row int) {
	rows, end := min(bandRows, p.C.Rows-row), p.C.Columns
	if p.triangle {
		end = row + rows
	}
	edge := simd.Matrix[T]{Data: p.scratch[worker], Stride: simd.Stride(p.width)} // for a last panel that is not full
	a := p.view(p.A).From(row, p.first)
	if p.A.Columns > maxDenseColumns {
		padded := simd.View[T]{Data: edge.Row(bandRows).Data, Row: simd.Stride(p.depth), Column: 1}
		if p.A.Transposed {
			padded.Row, padded.Column = 1, simd.Stride(rows)
		}
		assign(padded, a, rows, p.depth)
		a = padded
	}
	fresh := p.first == 0 && !p.Accumulate
	for j := 0; j < end; j += p.width {
		inMemory, columns := p.view(p.C).From(row, j), min(p.width, p.C.Columns-j)
		c := simd.Matrix[T]{Data: inMemory.Data[:cap(inMemory.Data)], Stride: inMemory.Row} // the capacity holds the padding
		if columns < p.width {
			c = edge
			assign(edge.View(), inMemory, rows, columns)
		}
		start := c
		if fresh {
			start = p.zeros
		}
		p.kernels.Product(c, start, a, p.panel(j), rows, columns, p.depth)
		if columns < p.width {
			assign(inMemory, edge.View(), rows, columns)
		}
	}
}

// maxDenseColumns is the longest row whose columns still stay in cache without padding.
const maxDenseColumns = 128

// belowDiagonal visits the places in C of a band's numbers left of the diagonal, and of their mirror images.
func (p *product[T]) belowDiagonal(band int, visit func(lower, upper *T)) {
	n, c := p.C.Rows, p.memory[p.C.At:]
	end := min((band+1)*bandRows, n)
	for j := range end {
		for i := max(band*bandRows, j+1); i < end; i++ {
			visit(&c[i*n+j], &c[j*n+i])
		}
	}
}

func (p *product[T]) mirror(_, band int) {
	p.belowDiagonal(band, func(lower, upper *T) { *upper = *lower })
}

func (p *product[T]) symmetric(worker int, each scheduler) bool {
	var differs atomic.Bool
	each(worker, parts(p.C.Rows, bandRows), func(_, band int) {
		p.belowDiagonal(band, func(lower, upper *T) {
			if *upper != *lower && !differs.Load() {
				differs.Store(true)
			}
		})
	})
	return !differs.Load()
}
