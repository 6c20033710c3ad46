// Command simdgen writes the assembly of kernels/cpu/simd. Every kernel is described once and
// emitted for both AVX2 and AVX-512.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa is an instruction set, and the few operations in which the two differ.
type isa struct {
	name   string
	bytes  int   // of a vector
	widths []int // of a product's tiles, in vectors
}

func main() {
	ConstraintExpr("!noasm")
	for _, set := range []isa{{"AVX2", 32, []int{1, 2}}, {"AVX512", 64, []int{1, 2, 4}}} {
		set.tiles()
		set.elementwise()
	}
	Generate()
}

func (s isa) vector() reg.VecVirtual {
	if s.bytes == 64 {
		return ZMM()
	}
	return YMM()
}

func (s isa) load(from operand.Op) reg.VecVirtual {
	v := s.vector()
	VMOVUPS(from, v)
	return v
}

func (s isa) constant(value float32) reg.VecVirtual {
	bits, low, v := GP32(), XMM(), s.vector()
	MOVL(operand.U32(math.Float32bits(value)), bits)
	VMOVD(bits, low)
	VBROADCASTSS(low, v)
	return v
}

func (s isa) floor(v reg.VecVirtual) {
	const down = operand.U8(9) // and raise no exception
	if s.bytes == 64 {
		VRNDSCALEPS(down, v, v)
	} else {
		VROUNDPS(down, v, v)
	}
}

// Predicates of VCMPPS. Only notEqual holds for NaN.
const (
	equal     = operand.U8(0)
	less      = operand.U8(1)
	lessEqual = operand.U8(2)
	notEqual  = operand.U8(4)
)

// choose returns yes in the lanes where a and b meet the predicate, and no elsewhere.
func (s isa) choose(predicate operand.U8, a, b, yes, no reg.VecVirtual) reg.VecVirtual {
	v := s.vector()
	if s.bytes == 64 {
		mask := K()
		VCMPPS(predicate, b, a, mask)
		VBLENDMPS(yes, no, mask, v)
	} else {
		VCMPPS(predicate, b, a, v)
		VBLENDVPS(v, yes, no, v)
	}
	return v
}

func parameter(name string) reg.Register { return Load(Param(name), GP64()) }

// stride loads a count of float32s as a count of bytes.
func stride(name string) reg.Register {
	r := parameter(name)
	SHLQ(operand.U8(2), r)
	return r
}

func clone(r reg.Register) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}
