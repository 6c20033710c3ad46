package problems

import (
	"errors"
	"fmt"
	"hash/maphash"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
)

// symbol is a Starlark value that depends on states or inputs. Everything else is a plain number.
type symbol struct {
	tracer    *tracer
	expr      *graph.Expr
	condition bool // it is 1 or 0
}

func (s symbol) String() string {
	if v := s.tracer.variables[s.expr]; v != nil {
		return v.name
	}
	return "<" + s.Type() + ">"
}

func (s symbol) Type() string {
	if s.condition {
		return "condition"
	}
	return "expression"
}

func (symbol) Freeze() {}

var hashSeed = maphash.MakeSeed()

func (s symbol) Hash() (uint32, error) { return uint32(maphash.Comparable(hashSeed, s.expr)), nil }

func (s symbol) Truth() starlark.Bool {
	s.tracer.abort(errors.New("if, while, and, or and not cannot test what depends on a state or an input; " +
		"choose with where(condition, a, b), and combine conditions as in (x > 0) & (y > 0), with | for or and ~ for not"))
	return false
}

func (s symbol) Unary(op syntax.Token) (starlark.Value, error) {
	switch {
	case op == syntax.PLUS:
		return s, nil
	case op == syntax.MINUS:
		return s.tracer.apply(program.Neg, s), nil
	case s.condition:
		return s.tracer.not(s), nil
	}
	return nil, errors.New("~ negates a condition; write ~(x > 0)")
}

var arithmetic = map[syntax.Token]program.Op{
	syntax.PLUS: program.Add, syntax.MINUS: program.Sub, syntax.STAR: program.Mul, syntax.SLASH: program.Div,
}

func (s symbol) Binary(token syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	if !isScalar(other) {
		return nil, nil // Starlark names the types
	}
	t, a, b := s.tracer, starlark.Value(s), other
	if side == starlark.Right {
		a, b = b, a
	}
	if op, ok := arithmetic[token]; ok {
		return t.apply(op, a, b), nil
	}
	switch token {
	case syntax.SLASHSLASH:
		return t.apply(program.Floor, t.apply(program.Div, a, b)), nil
	case syntax.PERCENT:
		return t.apply(program.Sub, a, t.apply(program.Mul, b, t.apply(program.Floor, t.apply(program.Div, a, b)))), nil
	case syntax.AMP, syntax.PIPE:
		return t.connect(token, a, b)
	}
	return nil, nil
}

func isSymbol(v starlark.Value) bool {
	_, ok := v.(symbol)
	return ok
}

// plain returns the value of a number or a Bool.
func plain(v starlark.Value) (float64, bool) {
	switch v {
	case starlark.True:
		return 1, true
	case starlark.False:
		return 0, true
	}
	return starlark.AsFloat(v)
}

func isScalar(v starlark.Value) bool {
	_, ok := plain(v)
	return ok || isSymbol(v)
}

func isCondition(v starlark.Value) bool {
	s, _ := v.(symbol)
	_, isBool := v.(starlark.Bool)
	return isBool || s.condition
}

// expr returns a scalar as a node of the graph.
func (t *tracer) expr(v starlark.Value) *graph.Expr {
	if s, ok := v.(symbol); ok {
		return s.expr
	}
	x, _ := plain(v)
	return t.graph.Const(x)
}

// apply computes an operation on scalars. The result is a plain number if it is constant.
func (t *tracer) apply(op program.Op, operands ...starlark.Value) starlark.Value {
	if t.graph.Len() > maxNodes {
		t.abort(fmt.Errorf("the problem has more than %d operations; simplify it or make it smaller", maxNodes))
		return starlark.Float(0)
	}
	var x [3]float64
	symbolic := false
	for i, operand := range operands {
		x[i], _ = plain(operand)
		symbolic = symbolic || isSymbol(operand)
	}
	if !symbolic {
		result := op.Apply(x[0], x[1], x[2])
		if !fitsFloat32(result) { // harmless unless it is used, so only note where it arose
			t.locate(t.graph.Const(result))
		}
		return starlark.Float(result)
	}
	e := graph.Apply(op, collect(operands, t.expr)...)
	t.locate(e)
	if value, constant := e.Constant(); constant {
		return starlark.Float(value)
	}
	return symbol{tracer: t, expr: e}
}

// locate gives the current position to e and to those of its parts that have none.
func (t *tracer) locate(e *graph.Expr) {
	if _, known := t.origins[e]; !known {
		t.origins[e] = t.position()
		_, operands := e.Operation()
		for _, operand := range operands {
			t.locate(operand)
		}
	}
}

// test is apply for an operation that gives 1 or 0.
func (t *tracer) test(op program.Op, a, b starlark.Value) starlark.Value {
	result := t.apply(op, a, b)
	if s, ok := result.(symbol); ok {
		s.condition = true
		return s
	}
	return result.Truth()
}

func (t *tracer) not(condition starlark.Value) starlark.Value {
	return t.test(program.Equal, condition, starlark.Float(0))
}

func (t *tracer) compare(op syntax.Token, a, b starlark.Value) (starlark.Value, error) {
	if !isScalar(a) || !isScalar(b) || !isSymbol(a) && !isSymbol(b) {
		result, err := starlark.Compare(op, a, b)
		return starlark.Bool(result), err
	}
	switch op {
	case syntax.LT:
		return t.test(program.Less, a, b), nil
	case syntax.LE:
		return t.test(program.LessEqual, a, b), nil
	case syntax.GT:
		return t.test(program.Less, b, a), nil
	case syntax.GE:
		return t.test(program.LessEqual, b, a), nil
	case syntax.EQL:
		return t.test(program.Equal, a, b), nil
	}
	return t.not(t.test(program.Equal, a, b)), nil
}

// connect computes a & b or a | b.
func (t *tracer) connect(op syntax.Token, a, b starlark.Value) (starlark.Value, error) {
	switch {
	case isCondition(a) && isCondition(b) && op == syntax.AMP:
		return t.test(program.Min, a, b), nil
	case isCondition(a) && isCondition(b):
		return t.test(program.Max, a, b), nil
	case isSymbol(a) || isSymbol(b):
		return nil, fmt.Errorf("%[1]v joins conditions; write (x > 0) %[1]v (y > 0), or for sets min(a, b) as their union and max(a, b) as their intersection", op)
	}
	return starlark.Binary(op, a, b)
}
