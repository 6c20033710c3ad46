package cpu

import (
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// assign copies a matrix.
func assign[T kernels.Number](dst, src simd.View[T], rows, columns int) {
	if dst.Row == 1 && src.Row == 1 && rows > 1 {
		dst, src, rows, columns = dst.T(), src.T(), columns, rows
	}
	if dst.Column == 1 && src.Column == 1 && columns > 1 {
		for i := range rows {
			copy(dst.Data[i*dst.Row:][:columns], src.Data[i*src.Row:])
		}
		return
	}
	if dst.Row == 1 && src.Column == 1 {
		dst, src, rows, columns = dst.T(), src.T(), columns, rows
	}
	for ; dst.Column == 1 && src.Row == 1 && columns > 4; columns -= 4 {
		interleave(dst, src, rows)
		dst, src = dst.From(0, 4), src.From(0, 4)
	}
	if rows > columns {
		dst, src, rows, columns = dst.T(), src.T(), columns, rows
	}
	for i := range rows {
		to, from := i*dst.Row, i*src.Row
		for range columns {
			dst.Data[to] = src.Data[from]
			to, from = to+dst.Column, from+src.Column
		}
	}
}

// interleave copies four dense columns into dense rows.
func interleave[T kernels.Number](dst, src simd.View[T], rows int) {
	a, b, c, d := src.Data[:rows], src.Data[src.Column:][:rows], src.Data[2*src.Column:][:rows], src.Data[3*src.Column:][:rows]
	for i := range a {
		to := dst.Data[i*dst.Row : i*dst.Row+4]
		to[0], to[1], to[2], to[3] = a[i], b[i], c[i], d[i]
	}
}
