package graph

import (
	"math"

	"github.com/hjlearn/hjlearn/internal/program"
)

// Apply returns the operation on the operands, simplified. It takes 0·x for 0 whatever x is.
// A Lookup has a function of its own.
func Apply(op program.Op, operands ...*Expr) *Expr {
	g, s := operands[0].graph, signature{op: op}
	if len(operands) != op.Arity() || op == program.Lookup {
		panic("graph: wrong operands for " + op.String())
	}
	var values [3]float64
	constant := true
	for i, e := range operands {
		if e.graph != g {
			panic("graph: operands from different graphs")
		}
		s.args[i], values[i] = e, e.value
		constant = constant && e.op == program.Const
	}
	if constant {
		return g.Const(op.Apply(values[0], values[1], values[2]))
	}
	if op == program.Add || op == program.Mul {
		// One order for commuting operands: a constant last, otherwise the older first.
		if a, b := s.args[0], s.args[1]; a.op == program.Const || b.op != program.Const && a.id > b.id {
			s.args[0], s.args[1] = b, a
		}
	}
	if e := simplify(op, s.args[0], s.args[1], s.args[2]); e != nil {
		return e
	}
	return g.intern(s)
}

// simplify returns a simpler form of the operation, or nil.
func simplify(op program.Op, a, b, c *Expr) *Expr {
	switch op {
	case program.Add, program.Sub:
		return simplifySum(op, a, b)
	case program.Mul:
		return simplifyProduct(a, b)
	case program.Div:
		if b.Is(1) || a.Is(0) {
			return a
		}
		if b.op == program.Const && b.value != 0 {
			return distribute(op, a, b)
		}
	case program.Neg:
		if a.op == program.Neg {
			return a.args[0]
		}
		if x, offset := a.splitOffset(); offset != 0 {
			return x.Neg().Shift(-offset)
		}
	case program.Pow:
		return simplifyPower(a, b)
	case program.Min, program.Max:
		if a == b {
			return a
		}
		if offset := sharedOffset(a, b); offset != 0 {
			return Apply(op, a.Shift(-offset), b.Shift(-offset)).Shift(offset)
		}
	case program.Less, program.LessEqual, program.Equal:
		if offset := sharedOffset(a, b); offset != 0 {
			return Apply(op, a.Shift(-offset), b.Shift(-offset))
		}
	case program.Where:
		if a.Is(0) || b == c {
			return c
		}
		if a.op == program.Const {
			return b
		}
		if offset := sharedOffset(b, c); offset != 0 {
			return Where(a, b.Shift(-offset), c.Shift(-offset)).Shift(offset)
		}
	}
	return nil
}

// sharedOffset returns the constant term that two expressions all but share, or 0.
func sharedOffset(a, b *Expr) float64 {
	_, i := a.splitOffset()
	if _, j := b.splitOffset(); math.Abs(i-j) < 0.01*math.Abs(i) && (a.op != program.Const || b.op != program.Const) {
		return i
	}
	return 0
}

// simplifySum also gathers constant terms. They then cancel here, in float64, and a state that
// ranges over 4,000,000 ± 5 keeps its precision on a float32 device.
func simplifySum(op program.Op, a, b *Expr) *Expr {
	x, i := a.splitOffset()
	y, j := b.splitOffset()
	switch {
	case b.Is(0):
		return a
	case a.Is(0):
		return b.Neg()
	case op == program.Sub && a == b:
		return a.graph.Const(0)
	case op == program.Add && b.op == program.Const && i == 0:
		return nil
	case i != 0 || j != 0:
		return Apply(op, x, y).Shift(op.Apply(i, j, 0))
	}
	return nil
}

// splitOffset writes e as rest + offset.
func (e *Expr) splitOffset() (rest *Expr, offset float64) {
	switch {
	case e.op == program.Const:
		return e.graph.Const(0), e.value
	case e.op == program.Add && e.args[1].op == program.Const:
		return e.args[0], e.args[1].value
	}
	return e, 0
}

func simplifyProduct(a, b *Expr) *Expr {
	switch {
	case b.Is(0):
		return b
	case b.Is(1):
		return a
	case b.Is(-1):
		return a.Neg()
	case b.op == program.Const && a.op == program.Mul && a.args[1].op == program.Const:
		return a.args[0].Scale(a.args[1].value * b.value)
	case b.op == program.Const:
		return distribute(program.Mul, a, b)
	}
	return nil
}

// distribute multiplies or divides x + offset by a constant, so that the offset stays in view.
func distribute(op program.Op, a, constant *Expr) *Expr {
	x, offset := a.splitOffset()
	if scaled := op.Apply(offset, constant.value, 0); offset != 0 && !math.IsNaN(scaled-scaled) {
		return Apply(op, x, constant).Shift(scaled)
	}
	return nil
}

// simplifyPower expands small whole powers, which is faster and keeps derivatives finite at 0.
func simplifyPower(a, b *Expr) *Expr {
	n := b.value
	switch {
	case b.Is(0.5):
		return a.Sqrt()
	case b.op != program.Const || n != math.Trunc(n) || math.Abs(n) > 64:
		return nil
	case n < 0:
		return a.graph.Const(1).Div(a.Pow(b.Neg()))
	}
	power := a.graph.Const(1)
	for k := int(n); k > 0; k >>= 1 {
		if k&1 == 1 {
			power = power.Mul(a)
		}
		if k > 1 {
			a = a.Mul(a)
		}
	}
	return power
}
