package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// FilterMethod is how a Filter changes a control.
type FilterMethod string

const (
	// LeastRestrictive passes the nominal control until the edge of the set is near, and then applies the safest.
	LeastRestrictive FilterMethod = "least-restrictive"
	// QP applies the nearest control under which the distance to the edge shrinks no faster than at a given rate.
	// It needs controls that have bounds, not a ball, and enter the dynamics affinely and apart from the disturbances.
	QP FilterMethod = "qp"
)

// FilterOptions describe a Filter. Only the Period is required.
type FilterOptions struct {
	Method FilterMethod // LeastRestrictive by default
	Period float64      // the time for which each control is held
	// Rate is the QP's γ, at most 1/Period. A small one acts early and gently. By default it is 10 over the horizon.
	Rate float64
	// Margin is how far beyond the certified level, or beyond 0 without a certificate, the filter keeps the
	// value. It must cover the model's error, because a filter lets the state come right up to the edge.
	// By default it is the certificate's Overestimate, or else what the value can lose in a 25th of the horizon.
	Margin *float64
}

// Decision is what a Filter makes of a nominal control.
type Decision struct {
	Control     []float64 // the one to apply
	Disturbance []float64 // the worst, according to the model
	Changed     bool      // Control is not the nominal one, as held within its bounds
	// Infeasible says that no control does what the filter asks: the state is beyond the edge, or nears
	// it too fast, even under the safest control. Control is then the safest.
	Infeasible bool
	// Barrier is how far the value is on the good side of the level and the margin.
	Barrier float64
	// Drift is the value's derivative in the time-to-go. Unless it is about 0 near the edge, the horizon
	// of an Avoid model is too short for the filter to keep the state safe for ever.
	Drift float64
	// InDomain is as in an Answer: if it is false, the decision rests on extrapolation.
	InDomain bool
}

// Filter guards a controller of the caller's own. It does not allocate, and it is not safe for
// concurrent use. A filtered controller is a new one, which the model's certificate does not cover.
type Filter struct {
	evaluator    *Evaluator
	plant        *plant
	method       FilterMethod
	period, rate float64
	edge         float64 // the score that the barrier is measured from
	fastest      float64 // that the score changes near the edge
	holding      bool    // the least restrictive filter has taken over

	times                    [2]float64 // the second is for the drift
	states                   []float64  // the state, twice
	wanted, safest, gradient []float64  // the gradient is the score's, and safest has all the inputs
	decision                 Decision
}

// NewFilter returns a Filter for an Avoid or Reach model. It takes some milliseconds.
func (m *Model) NewFilter(o FilterOptions) (*Filter, error) {
	s := m.file.System
	n, controls := len(s.States), len(s.Controls)
	f := &Filter{
		evaluator: m.NewEvaluator(), plant: newPlant(s),
		method: cmp.Or(o.Method, LeastRestrictive), period: o.Period, rate: cmp.Or(o.Rate, min(10/s.Horizon, 1/o.Period)),
		states: make([]float64, 2*n), wanted: make([]float64, controls), safest: make([]float64, s.Inputs()), gradient: make([]float64, n),
	}
	f.decision = Decision{Control: make([]float64, controls), Disturbance: f.safest[controls:]}
	if err := f.check(o); err != nil {
		return nil, err
	}
	certificate, certified := m.Certificate()
	f.fastest = f.fastestNear(certificate.Level)
	switch {
	case o.Margin != nil:
		f.edge = certificate.Level + *o.Margin
	case certified:
		f.edge = certificate.Level + certificate.Overestimate
	default:
		f.edge = f.fastest * s.Horizon / 25
	}
	return f, nil
}

func (f *Filter) check(o FilterOptions) error {
	switch m := f.evaluator.model; {
	case m.Kind() == Minimize:
		return errors.New("a filter is for avoid and reach models; a feedback law of a minimize problem has no set to keep to")
	case m.Kind() == Forward:
		return errors.New("a filter is for avoid and reach models; a forward model says where the state can get to, and has no goal to keep to")
	case !m.Finished():
		return errors.New("the model is unfinished, so a filter cannot rely on it; finish it with `hjlearn train --resume`")
	case len(f.wanted) == 0:
		return errors.New("the problem has no controls to filter")
	case f.method != LeastRestrictive && f.method != QP:
		return fmt.Errorf("the filter %.40q is unknown; choose from %s, %s", f.method, LeastRestrictive, QP)
	case !finite(o.Period) || o.Period <= 0 || o.Period > m.Horizon():
		return fmt.Errorf("the filter's period must be above 0 and at most the horizon, %g, not %g", m.Horizon(), o.Period)
	case o.Rate != 0 && f.method != QP:
		return fmt.Errorf("only the %s filter has a rate", QP)
	case !finite(f.rate) || f.rate < 0 || f.rate > 1/o.Period:
		return fmt.Errorf("the filter's rate must be above 0 and at most 1/period, %g, not %g", 1/o.Period, f.rate)
	case o.Margin != nil && (!finite(*o.Margin) || *o.Margin < 0):
		return fmt.Errorf("the filter's margin must be a number from 0 up, not %g", *o.Margin)
	case f.method == QP && !f.plant.suitsQP():
		return fmt.Errorf("the %s filter needs controls that have bounds, not a ball, and enter the dynamics affinely and apart from the disturbances; use %s", QP, LeastRestrictive)
	}
	return nil
}

// fastestNear returns the most that the score changes in a unit of time, under any inputs, at the
// random states that score nearest to the level.
func (f *Filter) fastestNear(level float64) (fastest float64) {
	type probe struct{ distance, speed float64 }
	var found []probe
	for t, x := range f.plant.probes() {
		if score := f.look(t, x); finite(score) {
			found = append(found, probe{math.Abs(score - level), f.plant.speed(t, x, f.gradient) + math.Abs(f.countdown())})
		}
	}
	slices.SortFunc(found, func(a, b probe) int { return cmp.Compare(a.distance, b.distance) })
	for _, p := range found[:len(found)/16] {
		if finite(p.speed) {
			fastest = max(fastest, p.speed)
		}
	}
	return fastest
}

// look returns the score, and keeps the rest of what the model says.
func (f *Filter) look(t float64, x []float64) (score float64) {
	s := f.plant.system
	sign, earlier := s.Kind.Sign(), s.Horizon/256
	if t < earlier {
		earlier = -earlier
	}
	copy(f.states[copy(f.states, x):], x)
	f.times = [2]float64{t, t - earlier}
	f.evaluator.EvaluateAll(f.times[:], f.states, func(i int, answer *Answer) {
		if i == 1 {
			f.decision.Drift = (sign*score - answer.Value) / earlier
			return
		}
		score, f.decision.InDomain = sign*answer.Value, answer.InDomain
		copy(f.safest[copy(f.safest, answer.Control):], answer.Disturbance)
		for i, slope := range answer.Gradient {
			f.gradient[i] = sign * slope
		}
	})
	return score
}

// countdown returns how fast the passing of time raises the score.
func (f *Filter) countdown() float64 {
	if f.plant.system.Timeless() {
		return 0
	}
	return -f.plant.system.Kind.Sign() * f.decision.Drift
}

// Apply decides on the control at state x. t is the time that is left. An Avoid filter ignores it and always looks
// a whole horizon ahead, unless the problem calls time() or has tube = False. The nominal control must lie within any ball
// that limits it; if it is not finite, the safest takes its place. A state that is not finite is Infeasible
// and gives NaN. The next call overwrites the Decision. It panics if x or nominal has the wrong length.
func (f *Filter) Apply(t float64, x, nominal []float64) *Decision {
	s, d := f.plant.system, &f.decision
	if len(x) != len(s.States) || len(nominal) != len(s.Controls) {
		panic(fmt.Sprintf("model: got %d states and %d controls, want %d and %d", len(x), len(nominal), len(s.States), len(s.Controls)))
	}
	if s.Timeless() {
		t = s.Horizon
	} else if !s.HasDeadline() { // to arrive within the horizon is soon enough, and the model knows nothing beyond it
		t = min(t, s.Horizon)
	}
	d.Barrier = f.look(t, x) - f.edge
	f.plant.moveTo(t, x)
	safest, usable := f.safest[:len(nominal)], finite(nominal...)
	if !usable {
		nominal = safest
	}
	for i, u := range nominal {
		f.wanted[i] = f.plant.limits.clamp(i, u)
	}
	best := f.plant.climb(f.gradient, safest, d.Disturbance) + f.countdown()
	var found bool
	if f.method == QP {
		found, d.Infeasible = f.nearest(best)
	} else {
		found, d.Infeasible = f.passes(best)
	}
	if d.Infeasible = d.Infeasible || !finite(d.Barrier, best); !found || d.Infeasible {
		copy(d.Control, safest)
	}
	d.Changed = !usable || !slices.Equal(d.Control, f.wanted)
	return d
}

// passes is the least restrictive filter. best is the barrier's rate under the safest control.
func (f *Filter) passes(best float64) (found, infeasible bool) {
	d := &f.decision
	falling := -f.plant.climb(f.gradient, f.wanted, d.Disturbance) - f.countdown()
	needed := f.period * max(f.fastest, falling) // to last one period
	if f.holding {
		needed *= 2 // or it would chatter
	}
	found = d.Barrier > needed
	f.holding = !found
	copy(d.Control, f.wanted)
	return found, !found && d.Barrier+f.period*best < 0
}

// nearest is the QP filter.
func (f *Filter) nearest(best float64) (found, infeasible bool) {
	d, safest := &f.decision, f.safest[:len(f.wanted)]
	levers := f.plant.leversOf(f.gradient, safest, d.Disturbance)
	// The barrier's rate is best + levers·(u - safest), and must be at least -rate·barrier.
	found = f.plant.limits.project(d.Control, f.wanted, levers, dot(levers, safest)-best-f.rate*d.Barrier)
	return found, !found
}

// Reset forgets the last call, for a new path.
func (f *Filter) Reset() { f.holding = false }
