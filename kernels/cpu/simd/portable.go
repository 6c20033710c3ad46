package simd

import (
	"math"
	"unsafe"

	"github.com/hjlearn/hjlearn/kernels"
)

func portable[T kernels.Number]() *Kernels[T] {
	return &Kernels[T]{
		tilings: []tiling[T]{{portableWidth, [tileHeight]tileKernel[T]{
			portableTile[T](1), portableTile[T](2), portableTile[T](3), portableTile[T](4), portableTile[T](5), portableTile[T](6),
		}}},
		interpret: interpretPortably[T],
		add: byRow(func(x, _, a, b, _ []T) {
			for i := range x {
				x[i] = a[i] + b[i]
			}
		}),
		mul: byRow(func(x, _, a, b, _ []T) {
			for i := range x {
				x[i] = a[i] * b[i]
			}
		}),
		sinCos: byRow(func(sin, cos, z, _, _ []T) {
			for i := range z {
				sin[i], cos[i] = sinCos(z[i])
			}
		}),
		mulBoth: byRow(func(x, y, a, b, c []T) {
			for i := range x {
				x[i], y[i] = a[i]*b[i], a[i]*c[i]
			}
		}),
		mulSub: byRow(func(x, _, a, b, c []T) {
			for i := range x {
				x[i] = a[i]*b[i] - c[i]
			}
		}),
	}
}

func advance[T kernels.Number](p *T, n int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), n*int(unsafe.Sizeof(*p))))
}

func byRow[T kernels.Number](f func(x, y, a, b, c []T)) elementKernel[T] {
	return func(x, y, a, b, c *T, rows, columns, stride int) {
		for i := range rows {
			row := func(p *T) []T {
				if p == nil {
					return nil
				}
				return unsafe.Slice(advance(p, i*stride), columns)
			}
			f(row(x), row(y), row(a), row(b), row(c))
		}
	}
}

// portableWidth is as many sums as every 64-bit processor keeps in registers.
const portableWidth = 8

func portableTile[T kernels.Number](height int) tileKernel[T] {
	row := func(p *T, at int) *[portableWidth]T {
		return (*[portableWidth]T)(unsafe.Pointer(advance(p, at)))
	}
	return func(c, start, a, b *T, cRow, startRow, aRow, aColumn, bRow, depth, count int) {
		for i := range height * count {
			s := row(start, i*startRow)
			s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
			for k := range depth {
				x, y := *advance(a, i*aRow+k*aColumn), row(b, k*bRow)
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
				s4, s5, s6, s7 = s4+x*y[4], s5+x*y[5], s6+x*y[6], s7+x*y[7]
			}
			*row(c, i*cRow) = [portableWidth]T{s0, s1, s2, s3, s4, s5, s6, s7}
		}
	}
}

func sinCos[T kernels.Number](z T) (sin, cos T) {
	if unsafe.Sizeof(z) == 4 {
		s, c := sinCos32(float32(z))
		return T(s), T(c)
	}
	s, c := math.Sincos(float64(z))
	return T(s), T(c)
}

// Minimax polynomials on ±π/2 in r², highest power first and without the final 1.
const (
	sin9, sin7, sin5, sin3 = 2.59975167e-06, -0.000198064789, 0.00833301542, -0.16666657
	cos8, cos6, cos4, cos2 = 2.31912687e-05, -0.00138557979, 0.0416639736, -0.499999318
)

// sinCos32 takes off the nearest multiple of π, whose parity gives the sign of both results.
func sinCos32(z float32) (sin, cos float32) {
	turns := math.RoundToEven(float64(z) / math.Pi)
	r := min(max(float32(float64(z)-turns*math.Pi), -reducedLimit), reducedLimit)
	s, sign := r*r, float32(1-2*(int64(turns)&1))
	return sign * r * ((((sin9*s+sin7)*s+sin5)*s+sin3)*s + 1), sign * ((((cos8*s+cos6)*s+cos4)*s+cos2)*s + 1)
}

// reducedLimit keeps sinCos32 bounded for arguments too large to have a meaningful phase.
const reducedLimit = 1.6
