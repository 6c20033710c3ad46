package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// kernel emits a loop over matrices (x, y) = body(a, b, c) that loads the first `inputs` of
// a, b and c, and stores as many results as body returns.
func (s isa) kernel(name string, inputs int, body func(in vectors) vectors) string {
	function := s.function(name, "func(x, y, a, b, c *T, rows, columns, stride int)")
	out := []reg.Register{parameter("x"), parameter("y")}
	var in []reg.Register
	for _, name := range []string{"a", "b", "c"}[:inputs] {
		in = append(in, parameter(name))
	}
	rows, columns, step, row := parameter("rows"), s.stride("columns"), s.stride("stride"), GP64()
	XORQ(row, row)

	Label("row")
	at, end := clone(row), clone(row)
	ADDQ(columns, end)
	Label("column")
	var loaded vectors
	for _, base := range in {
		loaded = append(loaded, s.load(operand.Mem{Base: base, Index: at, Scale: 1}))
	}
	for i, result := range body(loaded) {
		VMOVUPS(result, operand.Mem{Base: out[i], Index: at, Scale: 1})
	}
	ADDQ(operand.U8(s.bytes), at)
	CMPQ(at, end)
	JLT(label("column"))
	ADDQ(step, row)
	DECQ(rows)
	JNZ(label("row"))
	VZEROUPPER()
	RET()
	return name + ": " + function
}

// elementwise emits the elementwise kernels, and returns their fields of simd.Kernels.
func (s isa) elementwise() []string {
	function := func(name string, f func(vector) vector) string {
		return s.kernel(name, 1, func(in vectors) vectors { return vectors{f(in[0])} })
	}
	return []string{
		s.kernel("add", 2, func(in vectors) vectors { return vectors{s.add(in[0], in[1])} }),
		s.kernel("mul", 2, func(in vectors) vectors { return vectors{s.mul(in[0], in[1])} }),
		s.kernel("mulBoth", 3, func(in vectors) vectors { return vectors{s.mul(in[0], in[1]), s.mul(in[0], in[2])} }),
		s.kernel("mulSub", 3, func(in vectors) vectors { pick(s, VFMSUB213PS, VFMSUB213PD)(in[2], in[1], in[0]); return in[:1] }),
		s.kernel("sinCos", 1, func(in vectors) vectors { return pick(s, s.sinCosSingle, s.sinCosDouble)(in[0]) }),
		function("exp", s.exp), function("log", s.log), function("tanh", s.tanh),
	}
}
