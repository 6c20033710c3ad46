package cpu

import (
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// value is an operand or a result on the way from a program to the interpreter.
type value struct {
	scalar   bool
	placed   bool // whether place is known
	place    int  // a slot, or an index into the scalars
	lastRead int  // one more than the index of the last step that reads it from its slot
}

// step is a simd.Instruction on values, or else a call of a function. Unused values are nil.
type step struct {
	op         simd.Opcode
	function   program.Op     // zero for an instruction
	table      *program.Table // of a Lookup
	from, a, b *value
	to, cosine *value
}

// translator turns a program into steps that keep what they can in the accumulator.
type translator struct {
	steps       []step
	accumulator *value
	sinCos      map[*value]step // by argument
}

// Whether a product may be left to its sum, which then rounds only once.
const fusing, unfused = true, false

// translate returns the steps of a program. It takes the values of the inputs and constants, by
// register, and fills in the others.
func translate(p *program.Program, values []*value, fuse bool) []step {
	t := translator{sinCos: map[*value]step{}}
	uses := countUses(p)
	fused := make([]bool, p.Registers()) // the products that are left to their sums
	for i := range p.Code {
		if in := &p.Code[i]; fuse && uses[p.Inputs+i] > 0 && (in.Op == program.Add || in.Op == program.Sub) {
			for _, r := range []int{max(in.Args[0], in.Args[1]), min(in.Args[0], in.Args[1])} {
				if r >= p.Inputs && uses[r] == 1 && p.Code[r-p.Inputs].Op == program.Mul {
					fused[r] = true
					break
				}
			}
		}
	}
	for i, in := range p.Code {
		r := p.Inputs + i
		if in.Op == program.Const || uses[r] == 0 || fused[r] {
			continue
		}
		x, y, z := in.Args[0], in.Args[1], in.Args[2]
		sum := func(op simd.Opcode, term, product int) *value {
			if in.Op == program.Add {
				op = simd.AddProduct
			}
			factors := p.Code[product-p.Inputs].Args
			return t.fuse(op, values[term], values[factors[0]], values[factors[1]])
		}
		switch {
		case in.Op == program.Lookup:
			values[r] = t.call(in.Op, values[x], values[y])
			t.steps[len(t.steps)-1].table = in.Table
		case fused[x]:
			values[r] = sum(simd.ProductSub, y, x)
		case in.Op.Arity() == 2 && fused[y]:
			values[r] = sum(simd.SubProduct, x, y)
		default:
			values[r] = t.apply(in.Op, values[x], values[y], values[z])
		}
	}
	return t.steps
}

// countUses counts how often each register is read on the way to the outputs.
func countUses(p *program.Program) []int {
	uses := make([]int, p.Registers())
	for _, r := range p.Outputs {
		uses[r]++
	}
	for i := len(p.Code) - 1; i >= 0; i-- {
		if uses[p.Inputs+i] > 0 {
			for _, r := range p.Code[i].Operands() {
				uses[r]++
			}
		}
	}
	return uses
}

// mirrored gives the opcode that takes its operands in the other order.
var mirrored = map[simd.Opcode]simd.Opcode{
	simd.Add: simd.Add, simd.Mul: simd.Mul, simd.Equal: simd.Equal, simd.Sub: simd.SubFrom, simd.Div: simd.DivInto,
}

func (t *translator) apply(op program.Op, x, y, z *value) *value {
	code, plain := simd.Plain[op]
	switch {
	case op == program.Where:
		return t.emit(simd.Where, x, y, z)
	case !plain:
		return t.call(op, x, y)
	case op.Arity() == 1:
		return t.emit(code, x, nil, nil)
	}
	if mirror, ok := mirrored[code]; ok && x != t.accumulator && (y == t.accumulator || x.scalar) {
		return t.emit(mirror, y, nil, x)
	}
	return t.emit(code, x, nil, y)
}

// fuse combines a term with the product of a and b.
func (t *translator) fuse(op simd.Opcode, term, a, b *value) *value {
	if a.scalar || b == t.accumulator {
		a, b = b, a
	}
	if op == simd.AddProduct && !a.scalar && term != t.accumulator {
		switch {
		case !b.scalar && (term.scalar || a == t.accumulator):
			return t.emit(simd.MulAdd, a, b, term)
		case !term.scalar && a == t.accumulator:
			return t.emit(simd.ScaleAdd, a, term, b)
		}
	}
	return t.emit(op, term, a, b)
}

// emit adds an instruction whose accumulator starts as x.
func (t *translator) emit(op simd.Opcode, x, a, b *value) *value {
	s := step{op: op, a: t.vector(a), b: b, to: &value{}}
	if x = t.vector(x); x != t.accumulator {
		s.from = x
	}
	t.steps, t.accumulator = append(t.steps, s), s.to
	return s.to
}

// vector spreads a value over the rows if it is a scalar.
func (t *translator) vector(v *value) *value {
	if v == nil || !v.scalar {
		return v
	}
	t.accumulator = &value{}
	t.steps = append(t.steps, step{op: simd.Load, b: v, to: t.accumulator})
	return t.accumulator
}

// call adds a function. The sine and the cosine of one argument share a call.
func (t *translator) call(function program.Op, x, y *value) *value {
	circular := function == program.Sin || function == program.Cos
	s, known := t.sinCos[x]
	if !circular || !known {
		s = step{function: function, a: t.vector(x), to: &value{}}
		if function.Arity() == 2 {
			s.b = t.vector(y)
		}
		if circular {
			s.function, s.cosine = program.Sin, &value{}
			t.sinCos[x] = s
		}
		t.steps, t.accumulator = append(t.steps, s), nil
	}
	if function == program.Cos {
		return s.cosine
	}
	return s.to
}
