package problems

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/system"
)

func (t *tracer) time(c call) (starlark.Value, error) {
	if _, err := c.scalars(0); err != nil {
		return nil, err
	}
	if t.clock == nil {
		t.clock = &variable{name: "time()", line: t.line(), expr: t.graph.Var()}
	}
	return symbol{tracer: t, expr: t.clock.expr}, nil
}

// clockIn returns the clock if any of the expressions depends on it, and otherwise nothing. They may be nil.
func (t *tracer) clockIn(exprs ...*graph.Expr) []*variable {
	if t.clock == nil || !slices.ContainsFunc(exprs, func(e *graph.Expr) bool { return e != nil && e.DependsOn(t.clock.expr) }) {
		return nil
	}
	return []*variable{t.clock}
}

// checkClock finds out whether the problem depends on the time, and whether it may.
func (t *tracer) checkClock() error {
	s, exprs := &t.system, append(t.rates(), t.target, t.obstacle, t.cost)
	for _, input := range t.inputs() {
		if input.set != nil {
			exprs = append(exprs, input.set.Limits()...)
		}
	}
	s.Timed = t.clockIn(exprs...) != nil
	switch {
	case t.clock != nil && s.Kind == system.Minimize:
		return t.source.errorf(t.clock.line, "%v", notSupported("time() with minimize", "a feedback law holds for all time, so leave it out"))
	case s.Timed && s.Endless:
		return t.source.errorf(t.goalLine, "%v", notSupported("horizon = inf with time()", "give a finite horizon; for something periodic, make its phase an angle"))
	case s.Timed && s.Kind == system.Forward && !s.AtHorizon:
		return t.source.errorf(t.goalLine, "%v", notSupported("a forward tube that depends on time()",
			"add tube = False for the set at each time; the tube is where the least of those values is ≤ 0"))
	}
	return nil
}

// withClock returns the inputs of one of the system's programs: the variables, and then the clock if the system has one.
func (t *tracer) withClock(variables ...*variable) []*graph.Expr {
	if t.system.Timed {
		return append(exprsOf(variables), t.clock.expr)
	}
	return exprsOf(variables)
}
