package reach

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/hjlearn/hjlearn/internal/system"
)

// someTime returns the ith of a sequence of times-to-go that fills the horizon evenly.
func someTime(s *system.System, i int) float64 { return s.Horizon * math.Mod(float64(i)*math.Phi, 1) }

// Tempo returns how fast a system changes with time: the most by which a rate or a set changes in
// a unit of time at a fixed state, against its size. For sin(ωt) that is about ω. It is 0 without a clock.
func Tempo(s *system.System) (tempo float64) {
	if !s.Timed {
		return 0
	}
	const probes, instant = 2048, 1.0 / 4096 // of the horizon
	n, random := len(s.States), rand.New(rand.NewPCG(1, 1))
	x := make([]float64, n)
	read := func(t float64, gradient []float64) []float64 {
		return append(s.EvalAt(s.Dynamics, t, x, s.EvalAt(s.Policy, t, x, gradient)), initialValue(s, t, x))
	}
	values, changes := make([][]float64, n+1), make([][]float64, n+1)
	for probe := range probes {
		s.Sample(x, random.Float64)
		t, gradient := someTime(s, probe)*(1-instant), s.RandomGradient(random)
		now, then := read(t, gradient), read(t+instant*s.Horizon, gradient)
		for i := range now {
			values[i], changes[i] = append(values[i], now[i]), append(changes[i], math.Abs(then[i]-now[i]))
		}
	}
	for i := range values {
		// A quantile passes over jumps, which no length of step resolves.
		if size := math.Hypot(stat.MeanStdDev(values[i], nil)); size > 0 {
			tempo = max(tempo, quantile(changes[i], 0.95)/size/(instant*s.Horizon))
		}
	}
	return tempo
}
