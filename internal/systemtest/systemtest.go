// Package systemtest runs minimize problems in the plainest way, for tests to compare against.
package systemtest

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/system"
)

// Law gives the controls for a state.
type Law func(x []float64) []float64

// QuadraticLaw returns the policy for the value Costate·z + ½ zᵀPz, where z is the state less the
// equilibrium's and P is row-major.
func QuadraticLaw(s *system.System, p []float64) Law {
	return func(x []float64) []float64 {
		n := len(x)
		z, costate := floats.SubTo(make([]float64, n), x, s.Equilibrium.State), slices.Clone(s.Equilibrium.Costate)
		s.Wrap(z)
		for i := range costate {
			costate[i] += floats.Dot(p[i*n:][:n], z)
		}
		return s.Policy.Eval(slices.Concat(x, costate)...)
	}
}

// Rollout returns the cost beyond the equilibrium's of following a law until the horizon, and the
// last state. It takes classical Runge-Kutta steps, which start short and grow evenly.
func Rollout(s *system.System, law Law, start []float64, steps int) (cost float64, end []float64) {
	n := len(start)
	rates := func(y []float64) []float64 {
		z := slices.Concat(y[:n], law(y[:n]))
		return append(s.Dynamics.Eval(z...), s.Cost.Eval(z...)[0]-s.Equilibrium.Cost)
	}
	y := append(slices.Clone(start), 0)
	for i := range steps {
		h := s.Horizon * float64(2*i+1) / float64(steps*steps)
		from, k := slices.Clone(y), make([]float64, n+1)
		for stage, ahead := range []float64{0, h / 2, h / 2, h} {
			k = rates(floats.AddScaledTo(make([]float64, n+1), from, ahead, k))
			floats.AddScaled(y, h*[]float64{1, 2, 2, 1}[stage]/6, k)
		}
	}
	return y[n], y[:n]
}
