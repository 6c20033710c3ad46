package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of simd.Instruction, and the length of the accumulator.
const (
	fieldOp, fieldFrom, fieldA, fieldB, fieldTo, instructionBytes = 0, 4, 8, 12, 16, 20

	stripBytes = 256
	addScaled  = 1 // simd.AddProduct + simd.ScalarB
)

// opcode changes x, one vector of the accumulator, given the first `operands` of b and a.
type opcode struct {
	operands int
	emit     func(x, a vector, b operand.Op)
}

// opcodes are in the order of simd.Opcode.
func (s isa) opcodes() []opcode {
	unary := func(emit func(x vector)) opcode { return opcode{0, func(x, _ vector, _ operand.Op) { emit(x) }} }
	binary := func(single, double instruction) opcode {
		return opcode{1, func(x, _ vector, b operand.Op) { pick(s, single, double)(b, x, x) }}
	}
	reversed := func(single, double instruction) opcode {
		return opcode{1, func(x, _ vector, b operand.Op) { pick(s, single, double)(x, s.load(b), x) }}
	}
	comparison := func(predicate operand.U8) opcode {
		return opcode{1, func(x, _ vector, b operand.Op) {
			VMOVUPS(s.choose(s.compare(predicate, x, b), s.constant(1), s.load(s.constant(0))), x)
		}}
	}
	return []opcode{
		{2, s.addProduct},
		binary(VMULPS, VMULPD),
		binary(VADDPS, VADDPD),
		binary(VSUBPS, VSUBPD),
		{2, s.subProduct},
		{2, func(x, a vector, b operand.Op) { pick(s, VFMSUB231PS, VFMSUB231PD)(b, a, x) }},
		{2, s.mulAdd},
		{2, func(x, a vector, b operand.Op) { pick(s, VFMADD132PS, VFMADD132PD)(b, a, x) }},
		reversed(VSUBPS, VSUBPD),
		{1, func(x, _ vector, b operand.Op) { VMOVUPS(b, x) }},
		binary(VDIVPS, VDIVPD),
		reversed(VDIVPS, VDIVPD),
		binary(VMINPS, VMINPD),
		binary(VMAXPS, VMAXPD),
		comparison(less),
		comparison(lessEqual),
		comparison(equal),
		{2, func(x, a vector, b operand.Op) { VMOVUPS(s.choose(s.compare(equal, x, s.constant(0)), b, a), x) }},
		unary(func(x vector) { VXORPS(s.signBit(), x, x) }),
		unary(func(x vector) { VANDNPS(x, s.load(s.signBit()), x) }),
		unary(func(x vector) { pick(s, VSQRTPS, VSQRTPD)(x, x) }),
		unary(s.floor),
	}
}

// interpreter emits the loop that takes one strip after another through a list of instructions.
// The accumulator stays in registers.
func (s isa) interpreter() string {
	name := s.function("interpret", "func(code *int32, length int, file, scalars *T, stride, strips int)")
	file, scalars, stride, strips, end := parameter("file"), parameter("scalars"), s.stride("stride"), parameter("strips"), parameter("length")
	IMUL3Q(operand.U8(instructionBytes), end, end)
	ADDQ(parameter("code"), end)
	accumulator := make(vectors, stripBytes/s.bytes)
	for i := range accumulator {
		accumulator[i] = s.load(s.constant(0))
	}
	next := GP64()
	field := func(offset int) reg.Register {
		r := GP64()
		MOVLQSX(operand.Mem{Base: next, Disp: offset}, r)
		return r
	}
	slot := func(offset int) operand.Mem {
		at := field(offset)
		IMULQ(stride, at)
		ADDQ(file, at)
		return operand.Mem{Base: at}
	}
	ifNone := func(offset int, target string) {
		CMPL(operand.Mem{Base: next, Disp: offset}, operand.U8(0))
		JLT(label(target))
	}

	Label("strip")
	Load(Param("code"), next)
	JMP(label("begin"))

	Label("store")
	to := slot(fieldTo)
	for i, x := range accumulator {
		VMOVUPS(x, to.Offset(i*s.bytes))
	}
	Label("advance")
	ADDQ(operand.U8(instructionBytes), next)
	CMPQ(next, end)
	JEQ(label("done"))
	Label("begin")
	ifNone(fieldFrom, "dispatch")
	from := slot(fieldFrom)
	for i, x := range accumulator {
		VMOVUPS(from.Offset(i*s.bytes), x)
	}
	Label("dispatch")
	opcodes := s.opcodes()
	dispatch(field(fieldOp), 2*len(opcodes))

	for code := range 2 * len(opcodes) {
		op, scalar := opcodes[code/2], code%2 == 1
		Label(handler(code))
		var aAt, bAt operand.Mem
		var a vector
		var b operand.Op
		if op.operands > 1 {
			aAt = slot(fieldA)
		}
		if op.operands > 0 && scalar {
			b = s.broadcast(operand.Mem{Base: scalars, Index: field(fieldB), Scale: uint8(s.size)})
		} else if op.operands > 0 {
			bAt = slot(fieldB)
		}
		for i, x := range accumulator {
			if code == addScaled { // its factors commute, so the vector need not pass through a register
				op.emit(x, b.(vector), aAt.Offset(i*s.bytes))
				continue
			}
			if op.operands > 1 {
				a = s.load(aAt.Offset(i * s.bytes))
			}
			if !scalar {
				b = bAt.Offset(i * s.bytes)
			}
			op.emit(x, a, b)
		}
		ifNone(fieldTo, "advance")
		JMP(label("store"))
	}

	Label("done")
	ADDQ(operand.U32(stripBytes), file)
	DECQ(strips)
	JNZ(label("strip"))
	VZEROUPPER()
	RET()
	return "interpret: " + name
}

func handler(code int) string { return fmt.Sprintf("op%d", code) }

// dispatch jumps to the handler of a code below count. It tries the commonest few, then bisects.
// Processors remember the outcomes of far more comparisons than of jumps through a table.
func dispatch(code reg.Register, count int) {
	const common = 8
	for c := range common {
		CMPQ(code, operand.U8(c))
		JEQ(label(handler(c)))
	}
	var bisect func(from, to int)
	bisect = func(from, to int) {
		if to-from == 1 {
			JMP(label(handler(from)))
			return
		}
		middle := (from + to) / 2
		upper := fmt.Sprintf("from%dto%d", middle, to)
		CMPQ(code, operand.U8(middle))
		if to-middle == 1 {
			JGE(label(handler(middle)))
			bisect(from, middle)
			return
		}
		JGE(label(upper))
		bisect(from, middle)
		Label(upper)
		bisect(middle, to)
	}
	bisect(common, count)
}
