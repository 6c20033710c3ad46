package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const tileHeight = 6

// tiles emits the tiles of a product, and returns their field of simd.Kernels.
func (s isa) tiles() string {
	type shape struct{ width, heights int } // the width is in vectors
	shapes := []shape{{4, tileHeight}, {2, tileHeight}, {1, tileHeight}}
	if !s.wide() {
		shapes[0] = shape{8, 1} // a lone row needs more sums in flight to hide the latency of each
	}
	field := fmt.Sprintf("tilings: []tiling[%s]{\n", s.number())
	for _, shape := range shapes {
		field += fmt.Sprintf("{%d, [tileHeight]tileKernel[%s]{\n", shape.width*s.bytes/s.size, s.number())
		for height := 1; height <= shape.heights; height++ {
			field += s.tile(height, shape.width) + ",\n"
		}
		field += "}},\n"
	}
	return field + "}"
}

// tile emits c = start + a·b for count tiles, one below the other. A tile's sums stay in registers.
func (s isa) tile(height, width int) string {
	name := s.function(fmt.Sprintf("tile%dx%d", height, width),
		"func(c, start, a, b *T, cRow, startRow, aRow, aColumn, bRow, depth, count int)")
	c, start, a := parameter("c"), parameter("start"), parameter("a")
	aRow, aColumn, bRow := s.stride("aRow"), s.stride("aColumn"), s.stride("bRow")
	count := parameter("count")
	sums := make([]vectors, height)

	Label("tile")
	startRow := s.stride("startRow")
	for i := range sums {
		for j := range width {
			sums[i] = append(sums[i], s.load(operand.Mem{Base: start, Disp: j * s.bytes}))
		}
		ADDQ(startRow, start)
	}
	// Rows of a are reached as one of two pointers plus 0, 1 or 2 strides.
	rows := []reg.Register{clone(a)}
	for i := range height {
		if i == 3 {
			rows = append(rows, clone(a))
		}
		ADDQ(aRow, a)
	}
	b, depth := parameter("b"), parameter("depth")

	Label("step")
	right := make([]operand.Op, width)
	for j := range right {
		// A lone row reads b from memory: avo would go past AVX2's sixteen registers without a word.
		if right[j] = (operand.Mem{Base: b, Disp: j * s.bytes}); height > 1 {
			right[j] = s.load(right[j])
		}
	}
	for i := range sums {
		at := operand.Mem{Base: rows[i/3]}
		if i%3 > 0 {
			at = at.Idx(aRow, uint8(i%3))
		}
		left := s.broadcast(at)
		for j, sum := range sums[i] {
			s.addProduct(sum, left, right[j])
		}
	}
	for _, row := range rows {
		ADDQ(aColumn, row)
	}
	ADDQ(bRow, b)
	DECQ(depth)
	JNZ(label("step"))

	cRow := s.stride("cRow")
	for i := range sums {
		for j, sum := range sums[i] {
			VMOVUPS(sum, operand.Mem{Base: c, Disp: j * s.bytes})
		}
		ADDQ(cRow, c)
	}
	DECQ(count)
	JNZ(label("tile"))
	VZEROUPPER()
	RET()
	return name
}
