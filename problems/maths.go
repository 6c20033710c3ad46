package problems

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/hjlearn/hjlearn/internal/program"
)

type scalars = []starlark.Value

// maths returns the mathematical functions, each of which takes numbers and expressions alike.
func (t *tracer) maths() []function {
	one, zero := starlark.Float(1), starlark.Float(0)
	operation := func(op program.Op) func(scalars) starlark.Value {
		return func(x scalars) starlark.Value { return t.apply(op, x...) }
	}
	otherLeg := func(x starlark.Value) starlark.Value {
		return t.apply(program.Sqrt, t.apply(program.Sub, one, t.apply(program.Mul, x, x)))
	}
	functions := []function{
		fixed("atan2(y, x)", 2, operation(program.Atan2)),
		fixed("tan(x)", 1, func(x scalars) starlark.Value {
			return t.apply(program.Div, t.apply(program.Sin, x[0]), t.apply(program.Cos, x[0]))
		}),
		fixed("asin(x)", 1, func(x scalars) starlark.Value { return t.apply(program.Atan2, x[0], otherLeg(x[0])) }),
		fixed("acos(x)", 1, func(x scalars) starlark.Value { return t.apply(program.Atan2, otherLeg(x[0]), x[0]) }),
		fixed("atan(x)", 1, func(x scalars) starlark.Value { return t.apply(program.Atan2, x[0], one) }),
		fixed("sign(x)", 1, func(x scalars) starlark.Value {
			return t.apply(program.Sub, t.apply(program.Less, zero, x[0]), t.apply(program.Less, x[0], zero))
		}),
		keepWhole(fixed("abs(x)", 1, operation(program.Abs))),
		keepWhole(fixed("pow(x, exponent)", 2, operation(program.Pow))),
		keepWhole(t.fold("min", program.Min)),
		keepWhole(t.fold("max", program.Max)),
		{"clamp(x, lo, hi)", t.clamp},
		{"where(condition, a, b)", t.where},
		{"sum([a, b, ...])", sum},
		variadic("hypot", func(x scalars) starlark.Value {
			squares := starlark.Value(zero)
			for _, leg := range x {
				squares = t.apply(program.Add, squares, t.apply(program.Mul, leg, leg))
			}
			return t.apply(program.Sqrt, squares)
		}),
	}
	for _, op := range []program.Op{program.Sin, program.Cos, program.Exp, program.Log, program.Sqrt, program.Tanh, program.Floor} {
		functions = append(functions, fixed(op.String()+"(x)", 1, operation(op)))
	}
	return functions
}

// fixed returns a function of a fixed number of scalars.
func fixed(usage string, arity int, compute func(scalars) starlark.Value) function {
	return function{usage, func(c call) (starlark.Value, error) {
		x, err := c.scalars(arity)
		if err != nil {
			return nil, err
		}
		return compute(x), nil
	}}
}

// variadic returns a function of several scalars, or of one list of them.
func variadic(name string, compute func(scalars) starlark.Value) function {
	return function{name + "(a, b, ...) or " + name + "([a, b, ...])", func(c call) (starlark.Value, error) {
		if len(c.args) == 1 {
			if items, ok := c.args[0].(starlark.Iterable); ok {
				c.args = slices.Collect(starlark.Elements(items))
			}
		}
		if len(c.args) == 0 {
			return nil, c.misuse(errors.New(name + " got no numbers"))
		}
		return fixed(c.usage, len(c.args), compute).body(c)
	}}
}

func (t *tracer) fold(name string, op program.Op) function {
	return variadic(name, func(x scalars) starlark.Value {
		result := x[0]
		for _, next := range x[1:] {
			result = t.apply(op, result, next)
		}
		return result
	})
}

// keepWhole makes a function give an integer where Python's does, so that it can size a loop.
func keepWhole(f function) function {
	var whole func(starlark.Value) bool
	whole = func(v starlark.Value) bool {
		if items, ok := v.(starlark.Iterable); ok {
			return !slices.ContainsFunc(slices.Collect(starlark.Elements(items)), func(item starlark.Value) bool { return !whole(item) })
		}
		return v.Type() == "int"
	}
	return function{f.usage, func(c call) (starlark.Value, error) {
		result, err := f.body(c)
		if x, ok := result.(starlark.Float); ok && whole(c.args) && isWhole(float64(x)) {
			return starlark.MakeInt64(int64(x)), nil
		}
		return result, err
	}}
}

// isWhole reports whether x is an integer that float64 tells from its neighbours.
func isWhole(x float64) bool { return x == math.Trunc(x) && math.Abs(x) <= 1<<53 }

func (t *tracer) clamp(c call) (starlark.Value, error) {
	x, err := c.scalars(3)
	if err != nil {
		return nil, err
	}
	lo, plainLo := plain(x[1])
	if hi, plainHi := plain(x[2]); plainLo && plainHi && lo > hi {
		return nil, c.misuse(fmt.Errorf("clamp has lo = %g above hi = %g", lo, hi))
	}
	return t.apply(program.Min, t.apply(program.Max, x[0], x[1]), x[2]), nil
}

func (t *tracer) where(c call) (starlark.Value, error) {
	x, err := c.scalars(3)
	switch {
	case err != nil:
		return nil, err
	case isSymbol(x[0]) && !isCondition(x[0]):
		return nil, errors.New("where needs a condition first, not an expression; compare it, as in where(x > 0, a, b)")
	case isSymbol(x[0]):
		return t.apply(program.Where, x...), nil
	case bool(x[0].Truth()):
		return x[1], nil
	}
	return x[2], nil
}

func sum(c call) (starlark.Value, error) {
	var items starlark.Iterable
	var total starlark.Value = starlark.MakeInt(0)
	if err := c.unpack("list", &items, "start?", &total); err != nil {
		return nil, err
	}
	for item := range starlark.Elements(items) {
		var err error
		if total, err = starlark.Binary(syntax.PLUS, total, item); err != nil {
			return nil, err
		}
	}
	return total, nil
}
