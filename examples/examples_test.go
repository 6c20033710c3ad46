package examples

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/problems"
)

// Package exact tests the examples that have closed forms. These two have none, but their energy
// must change by the work done on them.
func TestMechanicalExamplesBalanceTheirEnergy(t *testing.T) {
	for name, c := range map[string]struct {
		upright []float64
		energy  func(x []float64) float64
		power   func(x []float64, u float64) float64
	}{
		"pendulum.star": {
			[]float64{-math.Pi, 0},
			func(x []float64) float64 { return 0.25*x[1]*x[1]/2 - 9.81*0.5*math.Cos(x[0]) },
			func(x []float64, torque float64) float64 { return (torque - 0.05*x[1]) * x[1] },
		},
		"cartpole.star": {
			[]float64{0, 0, 0, 0},
			func(x []float64) float64 {
				bob := math.Hypot(x[2]+0.6*x[3]*math.Cos(x[1]), 0.6*x[3]*math.Sin(x[1]))
				return x[2]*x[2]/2 + 0.2*(bob*bob/2+9.81*0.6*math.Cos(x[1]))
			},
			func(x []float64, force float64) float64 { return force * x[2] },
		},
	} {
		s, err := problems.Trace(All()[slices.IndexFunc(All(), func(s problems.Source) bool { return s.Name == name })], nil)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(s.Equilibrium.State, c.upright) {
			t.Errorf("%s rests at %v", name, s.Equilibrium.State)
		}
		random, x := rand.New(rand.NewPCG(1, 2)), make([]float64, len(s.States))
		for range 50 {
			s.Sample(x, random.Float64)
			u := random.NormFloat64()
			got := floats.Dot(fd.Gradient(nil, c.energy, x, &fd.Settings{Formula: fd.Central}), s.Dynamics.Eval(slices.Concat(x, []float64{u})...))
			if want := c.power(x, u); !(math.Abs(got-want) < 1e-6) {
				t.Fatalf("%s at %v gains energy at the rate %g, want %g", name, x, got, want)
			}
		}
	}
}
