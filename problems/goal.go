package problems

import (
	"errors"
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/system"
)

// setGoal records what every goal has.
func (t *tracer) setGoal(kind system.Kind, horizon float64) error {
	switch {
	case t.goalLine != 0:
		return fmt.Errorf("the problem already has a goal, on line %d; keep one: min(a, b) joins two sets, and reach takes an obstacle", t.goalLine)
	case math.IsInf(horizon, 1) && kind == system.Minimize:
		return notSupported("horizon = inf with minimize", "its value is over all time already, so give the time for which to simulate")
	case math.IsInf(horizon, 1):
		t.system.Endless, horizon = true, 1 // until the dynamics are known
	case horizon <= 0 || !fitsFloat32(horizon) || !fitsFloat32(1/horizon):
		return fmt.Errorf("the horizon is %g; give a positive length of time, within float32's range", horizon)
	}
	t.goalLine, t.system.Kind, t.system.Horizon = t.line(), kind, horizon
	return nil
}

func (t *tracer) minimize(c call) error {
	var cost scalar
	var horizon number
	if err := c.unpack("cost", &cost, "horizon", &horizon); err != nil {
		return err
	}
	t.cost = t.expr(cost.Value)
	return t.setGoal(system.Minimize, float64(horizon))
}

func (t *tracer) goal(c call, kind system.Kind, setName string) (err error) {
	var set, obstacle scalar
	var horizon number
	tube := true
	if err := c.unpack(setName, &set, "horizon", &horizon, "obstacle??", &obstacle, "tube?", &tube); err != nil {
		return err
	}
	if kind == system.Avoid && obstacle.Value != nil {
		return errors.New("avoid takes no obstacle; join the two sets with min(failure, obstacle)")
	}
	if err := t.setGoal(kind, float64(horizon)); err != nil {
		return err
	}
	t.system.AtHorizon = !tube
	if t.target, err = t.region(setName, set.Value); err == nil && obstacle.Value != nil {
		t.obstacle, err = t.region("obstacle", obstacle.Value)
	}
	return err
}

// region checks that a value can describe a set of states.
func (t *tracer) region(name string, v starlark.Value) (*graph.Expr, error) {
	s, ok := v.(symbol)
	switch {
	case !ok:
		return nil, fmt.Errorf("the %s set is the constant %v; give an expression in the states that is ≤ 0 inside it", name, v)
	case s.condition:
		return nil, fmt.Errorf("the %s set is a condition; give an expression that is ≤ 0 inside it, such as x - 1 for x <= 1", name)
	}
	if input := t.inputIn(s.expr); input != nil {
		return nil, fmt.Errorf("the %s set depends on the input %s; write it in the states only", name, input.name)
	}
	return s.expr, nil
}
