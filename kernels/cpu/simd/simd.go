// Package simd holds the CPU's kernels: AVX-512 and AVX2 assembly, and a twin in plain Go
// for other processors and for the build tag noasm.
//
// Kernels work on whole vectors, so they may read and write a row up to Pad(columns).
package simd

//go:generate go -C ../../../tools run ./simdgen -pkg simd -out ../kernels/cpu/simd/kernels_amd64.s -stubs ../kernels/cpu/simd/kernels_amd64.go -tables ../kernels/cpu/simd/tables_amd64.go

import (
	"unsafe"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// maxLanes is the length of the longest vector, which is also a cache line of float32s.
const maxLanes = 16

// Pad rounds a length up to whole vectors of any instruction set.
func Pad(n int) int { return (n + maxLanes - 1) / maxLanes * maxLanes }

// Alloc returns n zeros that start on a cache line.
func Alloc[T kernels.Number](n int) []T {
	data := make([]T, n+maxLanes)
	skip := int(-uintptr(unsafe.Pointer(&data[0])) / unsafe.Sizeof(data[0]) % maxLanes)
	return data[skip : skip+n : skip+n]
}

// Matrix is row-major with padded rows. A Stride of 0 repeats one row.
type Matrix[T kernels.Number] struct {
	Data   []T
	Stride int
}

// Stride returns a distance between rows that is an odd number of the longest vectors, so that a column
// spreads over the whole cache.
func Stride(columns int) int { return Pad(columns) | maxLanes }

// NewMatrix returns a matrix of zeros.
func NewMatrix[T kernels.Number](rows, columns int) Matrix[T] {
	return Matrix[T]{Alloc[T](rows * Stride(columns)), Stride(columns)}
}

// Row returns the matrix from row i on.
func (m Matrix[T]) Row(i int) Matrix[T] { return Matrix[T]{m.Data[i*m.Stride:], m.Stride} }

// Repeat returns a matrix whose rows are all row i.
func (m Matrix[T]) Repeat(i int) Matrix[T] { return Matrix[T]{m.Data[i*m.Stride:], 0} }

// View returns the matrix as a left factor.
func (m Matrix[T]) View() View[T] { return View[T]{m.Data, m.Stride, 1} }

// first returns the first element, and panics unless the padded matrix lies within Data.
func (m Matrix[T]) first(rows, columns int) *T {
	if m.Data == nil {
		return nil
	}
	if rows < 1 || columns < 1 {
		panic("simd: an empty matrix")
	}
	_ = &m.Data[(rows-1)*m.Stride+Pad(columns)-1]
	return &m.Data[0]
}

// View is a matrix with element (i, j) at Data[i·Row + j·Column]. It needs no padding.
type View[T kernels.Number] struct {
	Data        []T
	Row, Column int
}

// From returns the view that starts at element (i, j).
func (v View[T]) From(i, j int) View[T] { return View[T]{v.Data[i*v.Row+j*v.Column:], v.Row, v.Column} }

// T returns the transpose.
func (v View[T]) T() View[T] { return View[T]{v.Data, v.Column, v.Row} }

type (
	// tileKernel sets count tiles of c, one below the other, to start + a·b.
	tileKernel[T kernels.Number] func(c, start, a, b *T, cRow, startRow, aRow, aColumn, bRow, depth, count int)
	// elementKernel computes x, and perhaps y, from some of a, b and c. Results may replace operands.
	elementKernel[T kernels.Number] func(x, y, a, b, c *T, rows, columns, stride int)
)

const tileHeight = 6

// tiling holds the kernels for tiles of one width, by height. The widest may be for single rows only.
type tiling[T kernels.Number] struct {
	width   int
	kernels [tileHeight]tileKernel[T]
}

// Kernels are the kernels of one instruction set in one precision.
type Kernels[T kernels.Number] struct {
	tilings   []tiling[T] // widest first
	interpret interpreter[T]

	add, mul, mulBoth, mulSub, sinCos, exp, log, tanh elementKernel[T]
}

// Set is an instruction set.
type Set struct {
	Name   string
	Single *Kernels[float32]
	Double *Kernels[float64]
}

// Available lists the instruction sets that this processor can run, fastest first.
func Available() []Set {
	return append(assembly(), Set{"portable", portable[float32](), portable[float64]()})
}

// TileWidth returns the number of columns that Product takes at a time. Given just so many, it
// touches no padding.
func (k *Kernels[T]) TileWidth() int { return k.tilingsFor(tileHeight)[0].width }

func (k *Kernels[T]) tilingsFor(rows int) []tiling[T] {
	if rows > 1 && k.tilings[0].kernels[1] == nil {
		return k.tilings[1:]
	}
	return k.tilings
}

// Product sets c to start + a·b, for a of rows × depth and b of depth × columns. start may be c.
func (k *Kernels[T]) Product(c, start Matrix[T], a View[T], b Matrix[T], rows, columns, depth int) {
	c.first(rows, columns)
	start.first(rows, columns)
	b.first(depth, columns)
	_ = a.Data[(rows-1)*a.Row+(depth-1)*a.Column]
	whole, rest := rows/tileHeight, rows%tileHeight
	tilings := k.tilingsFor(rows)
	for j := 0; j < columns; j += tilings[0].width {
		for len(tilings) > 1 && columns-j <= tilings[0].width-tilings[len(tilings)-1].width {
			tilings = tilings[1:]
		}
		run := func(i, height, count int) {
			tilings[0].kernels[height-1](&c.Data[i*c.Stride+j], &start.Data[i*start.Stride+j], &a.Data[i*a.Row], &b.Data[j],
				c.Stride, start.Stride, a.Row, a.Column, b.Stride, depth, count)
		}
		if whole > 0 {
			run(0, tileHeight, whole)
		}
		if rest > 0 {
			run(rows-rest, rest, 1)
		}
	}
}

// elementwise runs a kernel on matrices that all have x's stride.
func elementwise[T kernels.Number](kernel elementKernel[T], x, y, a, b, c Matrix[T], rows, columns int) {
	first := func(m Matrix[T]) *T { return Matrix[T]{m.Data, x.Stride}.first(rows, columns) }
	kernel(first(x), first(y), first(a), first(b), first(c), rows, columns, x.Stride)
}

// SinCos sets sin and cos from z, to within 3e-7 for |z| up to 1e5 in float32, and a few ulps up to
// 1e12 in float64. Here and below the matrices have one stride, and a result may replace an operand.
func (k *Kernels[T]) SinCos(sin, cos, z Matrix[T], rows, columns int) {
	elementwise(k.sinCos, sin, cos, z, Matrix[T]{}, Matrix[T]{}, rows, columns)
}

// Add sets x to a + b.
func (k *Kernels[T]) Add(x, a, b Matrix[T], rows, columns int) {
	elementwise(k.add, x, Matrix[T]{}, a, b, Matrix[T]{}, rows, columns)
}

// Mul sets x to a⊙b.
func (k *Kernels[T]) Mul(x, a, b Matrix[T], rows, columns int) {
	elementwise(k.mul, x, Matrix[T]{}, a, b, Matrix[T]{}, rows, columns)
}

// MulBoth sets x to a⊙b and y to a⊙c.
func (k *Kernels[T]) MulBoth(x, y, a, b, c Matrix[T], rows, columns int) {
	elementwise(k.mulBoth, x, y, a, b, c, rows, columns)
}

// MulSub sets x to a⊙b - c.
func (k *Kernels[T]) MulSub(x, a, b, c Matrix[T], rows, columns int) {
	elementwise(k.mulSub, x, Matrix[T]{}, a, b, c, rows, columns)
}

// Call sets x to a function for which there is no Opcode, of a and perhaps b.
// For Sin it also sets y to the cosine. Exp, Log and Tanh are within a few ulps.
// The padding lies in the slices' capacity.
func (k *Kernels[T]) Call(function program.Op, x, y, a, b []T) {
	n := len(x)
	_, _, _ = x[:Pad(n)], y[:Pad(n)], a[:Pad(n)]
	var kernel elementKernel[T]
	switch function {
	case program.Sin:
		kernel = k.sinCos
	case program.Exp:
		kernel = k.exp
	case program.Log:
		kernel = k.log
	case program.Tanh:
		kernel = k.tanh
	}
	if kernel != nil {
		kernel(&x[0], &y[0], &a[0], nil, nil, 1, n, 0)
		return
	}
	for i := range x {
		x[i] = T(function.Apply(float64(a[i]), float64(b[i]), 0))
	}
}
