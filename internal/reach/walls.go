package reach

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/system"
)

// stepsForWalls doubles a rollout's steps until they do not pass unseen through the set that a path must keep out of.
// A map's walls can be far thinner than the dynamics call for, and so close together that one dip hides another.
func stepsForWalls(s *system.System, steps int) (int, error) {
	const enough = 1000
	walls := *s
	if s.Kind != system.Avoid || s.AtHorizon {
		walls.Target, walls.Obstacle, walls.AtHorizon = s.Obstacle, nil, false
	}
	if s.Maps == nil || walls.Target == nil {
		return steps, nil
	}
	step, err := newHostStep(&walls)
	for err == nil && steps < enough && step.leaps(s.Horizon/float64(steps)) {
		steps *= 2
	}
	return steps, err
}

// leaps reports whether any of many random steps of a length enters the target without its cost showing it.
func (step hostStep) leaps(h float64) bool {
	const probes, parts = 1 << 14, 4
	s, random := step.system, rand.New(rand.NewPCG(1, 1))
	from, registers := make([]float64, 1+len(s.States)), make([]float64, step.back.Registers())
	for probe := range probes {
		t, x := max(someTime(s, probe), h), from[1:]
		s.Sample(x, random.Float64)
		from[0] = t
		rates := slices.Concat([]float64{-1}, s.EvalAt(s.Dynamics, t, x, extremeInputs(s, t, x, random)))
		after := func(share float64) []float64 {
			return floats.AddScaledTo(make([]float64, len(from)), from, share*h, rates)
		}
		if !(step.cost(Path{from, after(1)}, registers) > 0) {
			continue
		}
		for part := range parts {
			if at := after((float64(part) + 0.5) / parts); s.EvalAt(s.Target, at[0], at[1:])[0] <= 0 {
				return true
			}
		}
	}
	return false
}
