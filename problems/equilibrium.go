package problems

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/steady"
)

// findEquilibrium fills in the steady state of least cost.
func (t *tracer) findEquilibrium() (err error) {
	conditions := t.rates()
	for _, sphere := range t.system.Spheres {
		q := collect(sphere, func(i int) *graph.Expr { return t.states[i].expr })
		conditions = append(conditions, t.graph.Dot(q, q).Shift(-1))
	}
	for _, u := range t.controls {
		if u.set.Radius == nil && u.set.Lo == u.set.Hi {
			conditions = append(conditions, u.expr.Sub(u.set.Lo))
		}
	}
	t.system.Equilibrium, err = steady.Find(&t.system, t.program(conditions...))
	if failure, ok := errors.AsType[*steady.Failure](err); ok {
		return t.explainFailure(failure)
	}
	if err == nil { // it may lie outside the domain that was probed
		_, err = t.checkConvex(t.system.Equilibrium.State)
	}
	return err
}

func (t *tracer) explainFailure(f *steady.Failure) error {
	variables := slices.Concat(t.states, t.controls)
	values := make([]string, len(variables))
	for i, v := range variables {
		values[i] = fmt.Sprintf("%s=%.6g", v.name, f.Point[i])
	}
	place, culprit := list(values), variables[f.Culprit]
	switch f.Reason {
	case steady.Restless:
		return t.source.errorf(t.dynamicsLine, "the system has no equilibrium: no state and control were found at which the rate of %s is 0 along with the others; "+
			"minimize needs somewhere to come to rest, so measure the states from the motion that you want", culprit.name)
	case steady.Unbounded:
		return t.source.errorf(t.goalLine, "the cost is unbounded below or has no least value: it is still falling at %s; "+
			"check its signs, and make it grow far from the equilibrium", place)
	case steady.Unfinished:
		return t.source.errorf(t.goalLine, "the search for the best equilibrium did not converge, and ended at %s; "+
			"make the cost least at the steady state that you want, and centre the ranges near it", place)
	case steady.OffLimits:
		return t.source.errorf(culprit.line, "the best equilibrium lies beyond the limits of %s, past %s; widen them, or change the cost", culprit.name, values[f.Culprit])
	case steady.Inadmissible:
		return t.source.errorf(culprit.setLine, "the equilibrium needs %s, which is not admissible (at %s); widen the bounds, or make the cost ask for a state that they can hold",
			values[f.Culprit], place)
	case steady.Aperiodic:
		return t.source.errorf(t.goalLine, "the cost or the dynamics jump where the angle %s wraps round, which is at the equilibrium; "+
			"write them with sin and cos, as in 1 + cos(%[1]s)", culprit.name)
	case steady.RoughDynamics:
		return t.source.errorf(t.dynamicsLine, "the dynamics are not differentiable at the equilibrium, %s; round off the corner there, as in tanh(v / 0.01) for sign(v)", place)
	}
	return t.source.errorf(t.goalLine, "the cost is not twice differentiable at the equilibrium, %s; "+
		"write squares there, as in x * x + y * y, in place of abs, hypot, sqrt, min or max", place)
}
