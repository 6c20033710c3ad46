package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const tileHeight = 6

func (s isa) tiles() {
	for _, width := range s.widths {
		for height := 1; height <= tileHeight; height++ {
			s.tile(height, width)
		}
	}
	if s.bytes == 32 {
		s.tile(1, 8) // a lone row needs more sums in flight to hide the latency of each
	}
}

// tile emits c = start + a·b for count tiles, one below the other. A tile's sums stay in registers.
func (s isa) tile(height, width int) {
	TEXT(fmt.Sprintf("tile%dx%d%s", height, width, s.name), NOSPLIT,
		"func(c, start, a, b *float32, cRow, startRow, aRow, aColumn, bRow, depth, count int)")
	c, start, a := parameter("c"), parameter("start"), parameter("a")
	aRow, aColumn, bRow := stride("aRow"), stride("aColumn"), stride("bRow")
	count := parameter("count")
	sums := make([][]reg.VecVirtual, height)

	Label("tile")
	startRow := stride("startRow")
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
		at, left := operand.Mem{Base: rows[i/3]}, s.vector()
		if i%3 > 0 {
			at = at.Idx(aRow, uint8(i%3))
		}
		VBROADCASTSS(at, left)
		for j, sum := range sums[i] {
			VFMADD231PS(right[j], left, sum)
		}
	}
	for _, row := range rows {
		ADDQ(aColumn, row)
	}
	ADDQ(bRow, b)
	DECQ(depth)
	JNZ(operand.LabelRef("step"))

	cRow := stride("cRow")
	for i := range sums {
		for j, sum := range sums[i] {
			VMOVUPS(sum, operand.Mem{Base: c, Disp: j * s.bytes})
		}
		ADDQ(cRow, c)
	}
	DECQ(count)
	JNZ(operand.LabelRef("tile"))
	VZEROUPPER()
	RET()
}
