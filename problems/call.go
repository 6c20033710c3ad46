package problems

import (
	"fmt"
	"math"
	"strings"

	"go.starlark.net/starlark"

	"github.com/hjlearn/hjlearn/internal/system"
)

// function is a predeclared function. Its usage starts with its name and is the remedy for a wrong call.
type function struct {
	usage string
	body  func(call) (starlark.Value, error)
}

// call is one call of a function.
type call struct {
	name, usage string
	args        starlark.Tuple
	kwargs      []starlark.Tuple
}

// predeclared returns the names that a script can use beside Starlark's own.
func (t *tracer) predeclared() starlark.StringDict {
	functions := append(t.maths(), t.declarations()...)
	functions = append(functions, function{"range(start, stop, step)", boundedRange})
	for _, op := range intercepted {
		functions = append(functions, function{interceptor(op), func(c call) (starlark.Value, error) {
			return leftOperand{c.args[0], op, t}, nil
		}})
	}
	names := starlark.StringDict{"pi": starlark.Float(math.Pi), "inf": starlark.Float(math.Inf(1))}
	for _, f := range functions {
		name, _, _ := strings.Cut(f.usage, "(")
		names[name] = starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			return f.body(call{name, f.usage, args, kwargs})
		})
	}
	return names
}

// boundedRange is Starlark's range with a limit, since list(range(n)) is a single step.
func boundedRange(c call) (starlark.Value, error) {
	numbers, err := starlark.Call(new(starlark.Thread), starlark.Universe["range"], c.args, c.kwargs)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; give it integers: // divides them, and a parameter is one if its default is", err)
	case starlark.Len(numbers) > maxRange:
		return nil, fmt.Errorf("%v has more than %d numbers; make the loop shorter", numbers, maxRange)
	}
	return numbers, nil
}

func (c call) misuse(err error) error { return fmt.Errorf("%w; write %s", err, c.usage) }

// unpack is starlark.UnpackArgs with the usage as the remedy.
func (c call) unpack(pairs ...any) error {
	if err := starlark.UnpackArgs(c.name, c.args, c.kwargs, pairs...); err != nil {
		return c.misuse(err)
	}
	return nil
}

// scalars returns the arguments, which must be n numbers or expressions without keywords.
func (c call) scalars(n int) (scalars, error) {
	targets := make([]any, n)
	for i := range targets {
		targets[i] = new(scalar)
	}
	if err := starlark.UnpackPositionalArgs(c.name, c.args, c.kwargs, n, targets...); err != nil {
		return nil, c.misuse(err)
	}
	return c.args, nil
}

// scalar is an argument that is a number or an expression. Its Value is nil if it was left out.
type scalar struct{ starlark.Value }

func (s *scalar) Unpack(v starlark.Value) error {
	if !isScalar(v) {
		return fmt.Errorf("got %s, want a number or an expression", v.Type())
	}
	s.Value = v
	return nil
}

// number is an argument that is a plain number.
type number float64

func (n *number) Unpack(v starlark.Value) error {
	x, ok := starlark.AsFloat(v)
	if _, varies := v.(symbol); varies {
		return fmt.Errorf("got %s, want a plain number, which a state or a parameter with a range is not", v.Type())
	} else if !ok {
		return fmt.Errorf("got %s, want a plain number", v.Type())
	}
	*n = number(x)
	return nil
}

// interval is an argument that is a pair of finite numbers. Its Interval is nil if it was left out.
type interval struct{ *system.Interval }

func (i *interval) Unpack(v starlark.Value) error {
	if pair, ok := v.(starlark.Indexable); ok && pair.Len() == 2 {
		lo, okLo := starlark.AsFloat(pair.Index(0))
		if hi, okHi := starlark.AsFloat(pair.Index(1)); okLo && okHi && fitsFloat32(lo) && fitsFloat32(hi) {
			i.Interval = &system.Interval{Lo: lo, Hi: hi}
			return nil
		}
	}
	return fmt.Errorf("got %.40s, want two finite numbers (lo, hi)", v)
}
