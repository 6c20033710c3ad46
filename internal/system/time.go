package system

import (
	"slices"

	"github.com/hjlearn/hjlearn/internal/program"
)

// Clock returns what time() reads with the time t to go. A Forward problem is solved from the
// end of each path back to its start, so there the two are the same.
func (s *System) Clock(t float64) float64 {
	if s.Kind == Forward {
		return t
	}
	return max(s.Horizon-t, 0)
}

// Clocks returns how many inputs the clock adds to the system's programs: 1 or 0.
func (s *System) Clocks() int {
	if s.Timed {
		return 1
	}
	return 0
}

// EvalAt evaluates one of the system's programs with the time t to go.
func (s *System) EvalAt(p *program.Program, t float64, inputs ...[]float64) []float64 {
	all := slices.Concat(inputs...)
	if s.Timed {
		all = append(all, s.Clock(t))
	}
	return p.Eval(all...)
}

// HasDeadline reports whether the horizon is a fixed moment. Otherwise it only limits how long a path
// is watched, and the value can only fall with the time to go.
func (s *System) HasDeadline() bool { return s.Timed || s.AtHorizon }

// Timeless reports whether the time that is left does not matter to a controller, which only has to stay safe.
func (s *System) Timeless() bool { return s.Kind == Avoid && !s.HasDeadline() }

// LookAhead returns the time-to-go at which a closed loop asks its model, with the time t left.
func (s *System) LookAhead(t float64) float64 {
	switch {
	case !s.Endless:
		return t
	case s.Timeless():
		return s.Horizon
	}
	return min(t, s.Horizon)
}

// WithHorizon returns a copy of a system that is not Timed.
func (s *System) WithHorizon(horizon float64) *System {
	other := *s
	other.Horizon = horizon
	return &other
}
