package feedback

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/exact"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

func solve(t *testing.T, tr *trainer, tries int, starts ...[]float64) (found []sample) {
	t.Helper()
	plan := dataPlan{scheme: scheme{rk4, tr.recipe.Survey.Steps, true}, effort: effort{Tries: tries}, tolerance: 1e-7, paths: len(starts), starts: listed(starts)}
	for _, s := range check(tr.generate(plan, all))(t).samples {
		floats.Scale(tr.Value, s.gradient)
		s.value *= tr.Value
		found = append(found, s)
	}
	return found
}

// The values are from collocation with extrapolation, good to eight digits.
func TestSeveralTriesFindWhatTheLQRGuessMisses(t *testing.T) {
	for _, c := range []struct {
		problem string
		params  map[string]float64
		start   []float64
		want    float64
	}{
		{"obstacle", map[string]float64{"gamma": 10}, []float64{-4, 0}, 0.92610322},   // round the disc, not through it
		{"obstacle", map[string]float64{"gamma": 1000}, []float64{-4, 0}, 0.93764839}, // likewise
		{"vanderpol", nil, []float64{1.235754, -3.58494}, 14.925243},                  // coasting, not braking
	} {
		tr := surveyed(t, problem(t, c.problem, c.params))
		if alone := solve(t, tr, 1, c.start)[0].value; alone < 1.1*c.want {
			t.Errorf("%v: one try gives %v, so the case shows nothing", c, alone)
		}
		near(t, c.problem, solve(t, tr, surveyTries, c.start)[0].value, c.want, 3e-3*c.want)
	}
}

func TestOpenLoopPathsMatchClosedForms(t *testing.T) {
	for _, name := range []string{"bend", "twins", "thrusters", "puck", "furnace", "stage", "vane"} {
		tr := surveyed(t, problem(t, name, nil))
		value := check(exact.Find(tr.System))(t)
		var valueError, controlError, values, controls float64
		for _, s := range solve(t, tr, tr.recipe.Survey.Tries, tr.trainingStarts(32, tr.random(0))...) {
			x := floats.AddTo(make([]float64, tr.n), s.z, tr.Equilibrium.State)
			tr.Wrap(x)
			want := exact.Control(tr.System, value, x)
			valueError, values = valueError+math.Abs(s.value-value(0, x)), values+math.Abs(value(0, x))
			controlError += floats.Distance(tr.Policy.Eval(slices.Concat(x, s.gradient)...), want, 1)
			controls += floats.Distance(want, tr.Equilibrium.Control, 1)
		}
		near(t, name+"'s error of the value", valueError/values, 0, 2e-3)
		near(t, name+"'s error of the control", controlError/controls, 0, 5e-3)
	}
}

func simulateLQR(t *testing.T, s *system.System, run Simulation) *Simulated {
	t.Helper()
	sim := check(NewSimulator(cpu.New(), s, check(newPlant(s))(t).riccatiLaw(), len(run.Times)))(t)
	result, err := sim.Run(run)
	return check(result, errors.Join(err, sim.Close()))(t)
}

// With x′ = u and the cost x² + u², the law is u = -x and a path costs x²(1 - e^(-2t)).
func TestSimulationMeetsItsTolerance(t *testing.T) {
	s := problem(t, "x = state('x', -2, 2)\nu = control('u')\ndynamics({x: u})\nminimize(x * x + u * u, horizon = 10)", nil)
	run := Simulation{KeepPaths: true}
	for i := range 100 { // an odd mix, so that paths end at different rounds
		run.Times, run.States = append(run.Times, float64(i%11)), append(run.States, float64(i-50)/25)
	}
	for _, run.Tolerance = range []float64{1e-6, 1e-10} {
		result := simulateLQR(t, s, run)
		for i, x := range run.States {
			time, got, path := run.Times[i], result.Outcomes[i], result.Paths[i]
			near(t, fmt.Sprint("the cost from ", x, " over ", time), got.Cost, x*x*(1-math.Exp(-2*time)), 5*run.Tolerance*x*x)
			near(t, "the last control", path[len(path)-1].Control[0], -x*math.Exp(-time), 5*run.Tolerance)
			if settled := x == 0 || time == 0 || time > 3; got.Escaped || got.Settled != settled || path[0].Left != time || path[len(path)-1].Left != 0 {
				t.Errorf("from %v over %v: %+v, with a path from %v", x, time, got, path[0])
			}
		}
	}
}

func TestEveryEscapeIsReported(t *testing.T) {
	// The control is bounded, so beyond 1 the state reaches infinity in a finite time.
	s := problem(t, `x = state("x", -0.5, 0.5, limits = (-0.8, 2))
u = control("u", -1, 1)
dynamics({x: x * x * x + u})
minimize(x * x + u * u, horizon = 20)`, nil)
	got := simulateLQR(t, s, Simulation{Times: []float64{20, 20, 20, -1, 20}, States: []float64{0.5, -0.9, 1.2, 0, math.NaN()}, Tolerance: 1e-8}).Outcomes
	for i, want := range []struct{ escaped, finite bool }{{false, true}, {true, true}, {true, false}, {true, false}, {true, false}} {
		if got[i].Escaped != want.escaped || math.IsNaN(got[i].Cost-got[i].Cost) == want.finite {
			t.Errorf("row %d: got %+v, want %+v", i, got[i], want)
		}
	}
}
