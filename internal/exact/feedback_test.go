package exact

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/internal/riccati"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/systemtest"
)

func forEachRegulator(t *testing.T, test func(*testing.T, solved)) {
	forEach(t, append(tracedExamples(t, true), builtin(t, "lqr", params{"masses": 3})), test)
}

func (s solved) best(x []float64) []float64 {
	return s.Policy.Eval(slices.Concat(x, s.gradient(0, x))...)
}

func TestChainHasThePublishedValues(t *testing.T) {
	for masses, want := range map[int]float64{1: 2.19925466, 5: 11.88602797, 25: 66.53593904, 50: 134.83720923} {
		value := mustFind(t, builtin(t, "lqr", params{"masses": float64(masses)}))
		if got := value(0, slices.Repeat([]float64{1}, 2*masses)); !(math.Abs(got-want) < 1e-8) {
			t.Errorf("%d masses: V(1, ..., 1) = %.9f, want %v", masses, got, want)
		}
	}
}

func TestFeedbackFormsSolveTheHJBEquation(t *testing.T) {
	forEachRegulator(t, func(t *testing.T, s solved) {
		if v := s.value(0, s.Equilibrium.State); !(math.Abs(v) < 1e-9) {
			t.Errorf("V is %g at the equilibrium", v)
		}
		for range 300 {
			_, x := s.sample()
			z := slices.Concat(x, s.best(x))
			cost := s.Cost.Eval(z...)[0]
			// Central differences are good to about 1e-9.
			if r := cost - s.Equilibrium.Cost + floats.Dot(s.gradient(0, x), s.Dynamics.Eval(z...)); !(math.Abs(r) < 1e-7*(1+cost)) {
				t.Fatalf("the residual at %v is %g, where the cost is %g", x, r, cost)
			}
		}
	})
}

// The equation has other solutions too, whose laws do not settle.
func TestFeedbackFormsAreTheCostOfTheirLawAndBeatTheLinearOne(t *testing.T) {
	forEachRegulator(t, func(t *testing.T, s solved) {
		law := linearLaw(t, s.System)
		var total, loss float64
		for range 10 {
			_, x := s.sample()
			v := s.value(0, x)
			cost, end := systemtest.Rollout(s.System, s.best, x, 400)
			if tail := s.value(0, end); !(math.Abs(cost-v) < 1e-4*math.Abs(v) && math.Abs(tail) < 1e-6*math.Abs(v)) {
				t.Errorf("from %v the law costs %g and leaves %g, but V is %g", x, cost, tail, v)
			}
			linear, _ := systemtest.Rollout(s.System, law, x, 400)
			if !(linear > v-1e-4*math.Abs(v)) {
				t.Errorf("from %v the linear law costs %g, and V is %g", x, linear, v)
			}
			total, loss = total+math.Abs(v), loss+linear-v
		}
		t.Logf("the linear law loses %.3g", loss/total)
		if s.Name != "lqr" && loss < 0.01*total {
			t.Errorf("the linear law loses only %.2g, so the example tests little", loss/total)
		}
	})
}

func TestFeedbackFormsAgreeWithRiccatiNearTheEquilibrium(t *testing.T) {
	forEachRegulator(t, func(t *testing.T, s solved) {
		solution, err := riccati.Solve(s.System)
		if err != nil {
			t.Fatal(err)
		}
		n, e := len(s.States), s.Equilibrium
		z := make([]float64, n)
		for i, state := range s.States {
			z[i] = 1e-4 * state.Radius() * s.random.NormFloat64()
		}
		above, below := s.value(0, floats.AddTo(make([]float64, n), e.State, z)), s.value(0, floats.SubTo(make([]float64, n), e.State, z))
		step := mat.NewVecDense(n, z)
		curvature, slope := mat.Inner(step, mat.NewDense(n, n, solution.P), step), floats.Dot(e.Costate, z)
		if !(math.Abs(above+below-curvature) < 1e-4*curvature && math.Abs((above-below)/2-slope) < 1e-2*curvature) {
			t.Errorf("V is %g and %g on either side, but zᵀPz = %g and Costate·z = %g", above, below, curvature, slope)
		}
	})
}

func linearLaw(t *testing.T, s *system.System) systemtest.Law {
	solution, err := riccati.Solve(s)
	if err != nil {
		t.Fatal(err)
	}
	return systemtest.QuadraticLaw(s, solution.P)
}
