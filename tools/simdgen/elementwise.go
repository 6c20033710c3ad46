package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type vectors = []reg.VecVirtual

// kernel emits a loop over matrices (x, y) = body(a, b, c) that loads the first `inputs` of
// a, b and c, and stores as many results as body returns. Its constants stay in registers.
func (s isa) kernel(name string, inputs int, constants []float32, body func(in, k vectors) vectors) {
	TEXT(name+s.name, NOSPLIT, "func(x, y, a, b, c *float32, rows, columns, stride int)")
	var k vectors
	for _, value := range constants {
		k = append(k, s.constant(value))
	}
	out := []reg.Register{parameter("x"), parameter("y")}
	var in []reg.Register
	for _, name := range []string{"a", "b", "c"}[:inputs] {
		in = append(in, parameter(name))
	}
	rows, columns, step, row := parameter("rows"), stride("columns"), stride("stride"), GP64()
	XORQ(row, row)

	Label("row")
	at, end := clone(row), clone(row)
	ADDQ(columns, end)
	Label("column")
	var loaded vectors
	for _, base := range in {
		loaded = append(loaded, s.load(operand.Mem{Base: base, Index: at, Scale: 1}))
	}
	for i, result := range body(loaded, k) {
		VMOVUPS(result, operand.Mem{Base: out[i], Index: at, Scale: 1})
	}
	ADDQ(operand.U8(s.bytes), at)
	CMPQ(at, end)
	JLT(operand.LabelRef("column"))
	ADDQ(step, row)
	DECQ(rows)
	JNZ(operand.LabelRef("row"))
	VZEROUPPER()
	RET()
}

// apply returns op(a, b) in a new register.
func (s isa) apply(op func(...operand.Op), a, b operand.Op) reg.VecVirtual {
	v := s.vector()
	op(b, a, v)
	return v
}

func (s isa) elementwise() {
	for _, binary := range []struct {
		name string
		op   func(...operand.Op)
	}{{"add", VADDPS}, {"sub", VSUBPS}, {"mul", VMULPS}, {"div", VDIVPS}, {"min", VMINPS}, {"max", VMAXPS}} {
		s.kernel(binary.name, 2, nil, func(in, _ vectors) vectors { return vectors{s.apply(binary.op, in[0], in[1])} })
	}
	for predicate, name := range []string{equal: "equal", less: "less", lessEqual: "lessEqual"} {
		s.kernel(name, 2, []float32{1, 0}, func(in, k vectors) vectors {
			return vectors{s.choose(operand.U8(predicate), in[0], in[1], k[0], k[1])}
		})
	}
	signBit := []float32{math.Float32frombits(1 << 31)}
	s.kernel("neg", 1, signBit, func(in, k vectors) vectors { return vectors{s.apply(VXORPS, k[0], in[0])} })
	s.kernel("abs", 1, signBit, func(in, k vectors) vectors { return vectors{s.apply(VANDNPS, k[0], in[0])} })
	s.kernel("sqrt", 1, nil, func(in, _ vectors) vectors { VSQRTPS(in[0], in[0]); return in })
	s.kernel("floor", 1, nil, func(in, _ vectors) vectors { s.floor(in[0]); return in })
	s.kernel("where", 3, []float32{0}, func(in, k vectors) vectors {
		return vectors{s.choose(notEqual, in[0], k[0], in[1], in[2])}
	})
	s.kernel("mulBoth", 3, nil, func(in, _ vectors) vectors {
		return vectors{s.apply(VMULPS, in[0], in[1]), s.apply(VMULPS, in[0], in[2])}
	})
	s.kernel("mulSub", 3, nil, func(in, _ vectors) vectors { VFMSUB213PS(in[2], in[1], in[0]); return in[:1] })
	s.kernel("sinCos", 1, nil, s.sinCos)
}

// sinCos follows the Go function of the same name, whose table of constants it reads.
func (s isa) sinCos(in, _ vectors) vectors {
	const inversePi, rounder, piHigh, piLow, limit, minusLimit, one, sinTerms, cosTerms = 0, 1, 2, 3, 4, 5, 6, 7, 11
	table := func(i int) operand.Mem {
		return operand.NewDataAddr(operand.Symbol{Name: "·sinCosTable"}, 64*i)
	}
	r, turns := in[0], s.load(table(rounder))
	VFMADD231PS(table(inversePi), r, turns)
	sign := s.vector()
	VPSLLD(operand.U8(31), turns, sign)
	VSUBPS(table(rounder), turns, turns)
	VFNMADD231PS(table(piHigh), turns, r)
	VFNMADD231PS(table(piLow), turns, r)
	r = s.apply(VMAXPS, s.load(table(minusLimit)), s.apply(VMINPS, s.load(table(limit)), r))
	square := s.apply(VMULPS, r, r)
	polynomial := func(terms int) reg.VecVirtual {
		sum := s.load(table(terms))
		for _, term := range []int{terms + 1, terms + 2, terms + 3, one} {
			VFMADD213PS(table(term), square, sum)
		}
		return sum
	}
	sin := s.apply(VMULPS, polynomial(sinTerms), r)
	return vectors{s.apply(VXORPS, sin, sign), s.apply(VXORPS, polynomial(cosTerms), sign)}
}
