package problems

import (
	"fmt"
	"math"
	"slices"

	"go.starlark.net/starlark"

	"github.com/hjlearn/hjlearn/internal/system"
)

func (t *tracer) param(c call) (starlark.Value, error) {
	var name string
	var initial starlark.Value
	var span interval
	if err := c.unpack("name", &name, "default", &initial, "range??", &span); err != nil {
		return nil, err
	}
	usual, isNumber := starlark.AsFloat(initial)
	value, fixed := t.overrides[name]
	if !fixed {
		value = usual
	}
	_, integer := initial.(starlark.Int)
	integer = integer && span.Interval == nil
	switch {
	case !isNumber:
		return nil, fmt.Errorf("the default of %s is %.40s; give a plain number, with 0 or 1 for a switch", name, initial)
	case slices.Contains(t.paramNames(), name):
		return nil, fmt.Errorf("the parameter %s is declared twice; declare it once and keep it in a variable", name)
	case math.IsNaN(value) || math.IsInf(value, 0):
		return nil, fmt.Errorf("the parameter %s is %g; give a finite number", name, value)
	case integer && !isWhole(value):
		return nil, fmt.Errorf("the parameter %s takes integers, not %g; if it should take any number, write its default as %v.0", name, value, initial)
	case span.Interval == nil:
	case span.Lo >= span.Hi:
		return nil, fmt.Errorf("the parameter %s has the empty range from %g to %g; put the lower end first, or leave the range out", name, span.Lo, span.Hi)
	case !(span.Lo <= usual && usual <= span.Hi):
		return nil, fmt.Errorf("the default of %s, %g, is outside its range, %g to %g; change one of them", name, usual, span.Lo, span.Hi)
	case !fixed:
		return t.addRanged(system.State{Name: name, Lo: span.Lo, Hi: span.Hi, Default: &usual})
	}
	t.system.Params = append(t.system.Params, system.Param{Name: name, Value: value})
	if integer {
		return starlark.MakeInt64(int64(value)), checkSpelling(name)
	}
	return starlark.Float(value), checkSpelling(name)
}

func (t *tracer) paramNames() []string {
	return append(collect(t.system.Params, func(p system.Param) string { return p.Name }), namesOf(t.ranged)...)
}

// addRanged declares a parameter that one model covers a range of.
func (t *tracer) addRanged(state system.State) (starlark.Value, error) {
	v, err := t.declare(state.Name, &t.ranged)
	if err != nil {
		return nil, err
	}
	v.rate, t.ranges = t.graph.Const(0), append(t.ranges, state)
	return symbol{tracer: t, expr: v.expr}, nil
}

// adoptRanged makes the parameters that have ranges the last states.
func (t *tracer) adoptRanged() error {
	if len(t.ranged) > 0 && t.system.Kind == system.Minimize {
		return t.source.errorf(t.ranged[0].line, "%v", notSupported("a parameter's range with minimize",
			"a feedback law has one equilibrium, so leave the range out or fix "+t.ranged[0].name+" with --set"))
	}
	t.states, t.system.States = append(t.states, t.ranged...), append(t.system.States, t.ranges...)
	return nil
}
