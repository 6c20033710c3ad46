package reach

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/model"
)

// Guarded simulates a nominal controller behind a filter. It runs on the host, so that the filter
// is the very one that a robot links, and takes the steps of a Simulator. It is safe for concurrent use.
type Guarded struct {
	hostStep
	nominal *program.Program
}

// NewGuarded returns a Guarded for a controller that maps the system's states to its controls.
func NewGuarded(s *system.System, nominal *program.Program) (*Guarded, error) {
	step, err := newHostStep(s)
	return &Guarded{step, nominal}, err
}

// Period returns the time for which each control is held.
func (g *Guarded) Period() float64 { return g.system.Horizon / float64(g.steps) }

// Guard is a model.Filter.
type Guard interface {
	Apply(t float64, x, nominal []float64) *model.Decision
	Reset()
}

// Intervention is what came of one start, and what the filter did on the way.
type Intervention struct {
	Cost                float64 // as in an Outcome
	Changed             float64 // the share of the steps
	Deviation           float64 // the mean distance from the nominal control
	Infeasible, Outside int     // steps
	Drift               float64 // the mean of |∂V/∂t|, taken as 0 at the steps that were not changed
}

// maxGuardedHorizons bounds the time that a path may take, in horizons.
const maxGuardedHorizons = 100

// Run simulates from a state for the time t, against the model's worst disturbance. The path is
// stored in the memory of the one given.
func (g *Guarded) Run(guard Guard, t float64, start []float64, path Path) (r Intervention, _ Path) {
	s, n := g.system, len(start)
	valid := canStart(s, t, start) && t <= maxGuardedHorizons*s.Horizon && (!s.Timed || t <= s.Horizon)
	steps := 0
	if valid {
		steps = int(math.Ceil(t/g.Period() - 1e-9))
	}
	registers := make([]float64, max(g.nominal.Registers(), g.advance.Registers(), g.back.Registers()))
	wanted, next := make([]float64, len(s.Controls)), append(slices.Clone(start), 0)
	s.Wrap(next)
	s.Project(next)
	path = slices.Grow(path[:0], steps+1)[:steps+1]
	guard.Reset()
	lost := false
	for k := range path {
		left, x := t, next[:n]
		if k > 0 {
			left = t * float64(steps-k) / float64(steps)
		}
		path[k] = append(append(path[k][:0], left), x...)
		if k > 0 && (k == steps || lost) {
			path[k] = append(path[k], path[k-1][1+n:]...)
			continue
		}
		if registers[copy(registers, x)] = t - left; s.Timed { // the clock, in case the controller reads it
			registers[n] = s.Clock(left)
		}
		g.nominal.Run(wanted, registers)
		decision := guard.Apply(left, x, wanted)
		if path[k] = append(append(path[k], decision.Control...), decision.Disturbance...); k == steps {
			break
		}
		r.count(decision, wanted, 1/float64(steps))
		registers[copy(registers, path[k])] = t / float64(steps)
		g.advance.Run(next, registers)
		if lost = next[n] != 0; lost {
			copy(next, path[k][1:1+n])
		}
	}
	r.Cost = settledCost(s, g.cost(path, registers), valid, lost)
	return r, path
}

// Add sums what the filter did.
func (r *Intervention) Add(other Intervention) {
	r.Changed, r.Deviation, r.Drift = r.Changed+other.Changed, r.Deviation+other.Deviation, r.Drift+other.Drift
	r.Infeasible, r.Outside = r.Infeasible+other.Infeasible, r.Outside+other.Outside
}

// count adds a step, which is the given share of its path.
func (r *Intervention) count(d *model.Decision, nominal []float64, share float64) {
	if d.Changed {
		r.Changed += share
		r.Deviation += share * floats.Distance(d.Control, nominal, 2)
		r.Drift += share * math.Abs(d.Drift)
	}
	if d.Infeasible {
		r.Infeasible++
	}
	if !d.InDomain {
		r.Outside++
	}
}
