package main

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa is an instruction set with a precision, and the operations in which those differ.
type isa struct {
	name  string
	bytes int // of a vector
	size  int // of a number
}

type (
	vector      = reg.VecVirtual
	vectors     = []vector
	instruction = func(...operand.Op)
)

// pick chooses by precision.
func pick[T any](s isa, single, double T) T {
	if s.size == 8 {
		return double
	}
	return single
}

func (s isa) wide() bool     { return s.bytes == 64 }
func (s isa) number() string { return pick(s, "float32", "float64") }
func (s isa) suffix() string { return pick(s, "Single", "Double") + s.name }

// function starts a function in whose signature *T points to numbers, and returns its full name.
func (s isa) function(name, signature string) string {
	TEXT(name+s.suffix(), NOSPLIT, strings.ReplaceAll(signature, "*T", "*"+s.number()))
	return name + s.suffix()
}

func (s isa) vector() vector {
	if s.wide() {
		return ZMM()
	}
	return YMM()
}

func (s isa) load(from operand.Op) vector {
	v := s.vector()
	VMOVUPS(from, v)
	return v
}

func (s isa) broadcast(from operand.Mem) vector {
	v := s.vector()
	pick(s, VBROADCASTSS, VBROADCASTSD)(from, v)
	return v
}

// patterns holds the vectors of constants that have been emitted, by eight of their bytes.
var patterns = map[uint64]operand.Mem{}

// pattern returns a vector in memory with the given bits in every lane.
func (s isa) pattern(lane uint64) operand.Mem {
	word := pick(s, lane<<32|lane, lane)
	if _, ok := patterns[word]; !ok {
		patterns[word] = GLOBL(fmt.Sprintf("x%016x", word), RODATA|NOPTR)
		for at := 0; at < 64; at += 8 {
			DATA(at, operand.U64(word))
		}
	}
	return patterns[word]
}

func (s isa) bitsOf(x float64) uint64 {
	return pick(s, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

func (s isa) constant(x float64) operand.Mem { return s.pattern(s.bitsOf(x)) }
func (s isa) signBit() operand.Mem           { return s.pattern(1 << (8*s.size - 1)) }

// apply returns op(a, b) in a new register. Only b may be in memory.
func (s isa) apply(op instruction, a vector, b operand.Op) vector {
	v := s.vector()
	op(b, a, v)
	return v
}

func (s isa) add(a vector, b operand.Op) vector { return s.apply(pick(s, VADDPS, VADDPD), a, b) }
func (s isa) sub(a vector, b operand.Op) vector { return s.apply(pick(s, VSUBPS, VSUBPD), a, b) }
func (s isa) mul(a vector, b operand.Op) vector { return s.apply(pick(s, VMULPS, VMULPD), a, b) }
func (s isa) div(a vector, b operand.Op) vector { return s.apply(pick(s, VDIVPS, VDIVPD), a, b) }
func (s isa) xor(a vector, b operand.Op) vector { return s.apply(VXORPS, a, b) }

func (s isa) shiftLeft(a vector, by int) vector {
	return s.apply(pick(s, VPSLLD, VPSLLQ), a, operand.U8(by))
}

// addProduct, subProduct and mulAdd change x, to x + a·b, x - a·b and x·a + b.
func (s isa) addProduct(x, a vector, b operand.Op) { pick(s, VFMADD231PS, VFMADD231PD)(b, a, x) }
func (s isa) subProduct(x, a vector, b operand.Op) { pick(s, VFNMADD231PS, VFNMADD231PD)(b, a, x) }
func (s isa) mulAdd(x, a vector, b operand.Op)     { pick(s, VFMADD213PS, VFMADD213PD)(b, a, x) }

// clamp keeps x within ±limit, unless it is NaN.
func (s isa) clamp(x vector, limit float64) vector {
	x = s.apply(pick(s, VMINPS, VMINPD), s.load(s.constant(limit)), x)
	return s.apply(pick(s, VMAXPS, VMAXPD), s.load(s.constant(-limit)), x)
}

func (s isa) floor(v vector) {
	const down = operand.U8(9) // and raise no exception
	if s.wide() {
		pick(s, VRNDSCALEPS, VRNDSCALEPD)(down, v, v)
	} else {
		pick(s, VROUNDPS, VROUNDPD)(down, v, v)
	}
}

// Predicates of VCMPPS. None holds for NaN.
const (
	equal     = operand.U8(0)
	less      = operand.U8(1)
	lessEqual = operand.U8(2)
)

// compare returns a mask of the lanes where a and b meet the predicate.
func (s isa) compare(predicate operand.U8, a vector, b operand.Op) operand.Op {
	var mask operand.Op = s.vector()
	if s.wide() {
		mask = K()
	}
	pick(s, VCMPPS, VCMPPD)(predicate, b, a, mask)
	return mask
}

// signs returns a mask of the lanes whose sign bit is set.
func (s isa) signs(v vector) operand.Op {
	if !s.wide() {
		return v
	}
	mask := K()
	pick(s, VPMOVD2M, VPMOVQ2M)(v, mask)
	return mask
}

// choose returns yes in the lanes of the mask, and no elsewhere.
func (s isa) choose(mask, yes operand.Op, no vector) vector {
	v := s.vector()
	if s.wide() {
		VMOVAPS(no, v)
		pick(s, VMOVUPS, VMOVUPD)(yes, mask, v)
	} else {
		pick(s, VBLENDVPS, VBLENDVPD)(mask, yes, no, v)
	}
	return v
}

func parameter(name string) reg.Register { return Load(Param(name), GP64()) }

// stride loads a count of numbers as a count of bytes.
func (s isa) stride(name string) reg.Register {
	r := parameter(name)
	SHLQ(operand.U8(bits.TrailingZeros(uint(s.size))), r)
	return r
}

func clone(r reg.Register) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}
