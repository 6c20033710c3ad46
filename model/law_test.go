package model_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/model"
)

// These files are of format 2. Every later release must open them, so they never change.
func lawEvaluator(t testing.TB, name string) *model.Evaluator {
	t.Helper()
	m, err := model.Load("../testdata/format2/" + name + ".safetensors")
	if err != nil || m.Kind() != model.Minimize {
		t.Fatal(m, err)
	}
	return m.NewEvaluator()
}

func TestStoredLawsAreNearTheOptimum(t *testing.T) {
	for name, c := range map[string]struct {
		x, control []float64
		value      float64
	}{
		"network":    {[]float64{1, 1}, []float64{-0.539}, 3.887},        // vanderpol
		"polynomial": {[]float64{3, 1}, []float64{-30, -10}, 0.5},        // obstacle, where the way is clear
		"riccati":    {[]float64{1, 1}, []float64{-1.34758}, 2.19925466}, // lqr with one mass
	} {
		e := lawEvaluator(t, name)
		gradient := fd.Gradient(nil, func(x []float64) float64 { return e.Evaluate(0, x).Value }, c.x, &fd.Settings{Formula: fd.Central, Step: 1e-3})
		got := e.Evaluate(math.NaN(), c.x) // time does not matter
		if math.Abs(got.Value/c.value-1) > 0.03 || floats.Distance(got.Control, c.control, 2) > 0.1*floats.Norm(c.control, 2) || !got.InDomain {
			t.Errorf("%s: got %+v, want %+v", name, got, c)
		}
		if !floats.EqualApprox(got.Gradient, gradient, 2e-3) { // a float32 network's rounding, over the step
			t.Errorf("%s: the gradient is %v, and differences give %v", name, got.Gradient, gradient)
		}
		if got := e.Evaluate(0, []float64{math.Inf(1), 0}); !math.IsNaN(got.Value) || !math.IsNaN(got.Control[0]) || got.InDomain {
			t.Errorf("%s: an infinite state gives %+v", name, got)
		}
		if allocations := testing.AllocsPerRun(5, func() { e.Evaluate(0, c.x) }); allocations > 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func TestALawAnswersAlikeAloneAndInBlocks(t *testing.T) {
	random, states := rand.New(rand.NewPCG(2, 2)), make([]float64, 2*101)
	for i := range states {
		states[i] = random.NormFloat64()
	}
	alone := lawEvaluator(t, "network")
	lawEvaluator(t, "network").EvaluateAll(make([]float64, 101), states, func(i int, got *model.Answer) {
		if want := alone.Evaluate(0, states[2*i:][:2]); !floats.EqualApprox(got.Control, want.Control, 1e-5) {
			t.Errorf("state %d: got %+v, and alone %+v", i, got, want)
		}
	})
}

func BenchmarkLaw(b *testing.B) {
	for _, name := range []string{"network", "polynomial", "riccati"} {
		b.Run(name, func(b *testing.B) {
			e, x := lawEvaluator(b, name), []float64{1, 1}
			for b.Loop() {
				e.Evaluate(0, x)
			}
		})
	}
}
