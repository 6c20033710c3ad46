package optimize

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func noPause() error { return nil }

func randomQuadratic(n int) Quadratic {
	random, design := rand.New(rand.NewPCG(4, uint64(n))), mat.NewDense(2*n, n, nil)
	design.Apply(func(int, int, float64) float64 { return random.NormFloat64() / math.Sqrt(float64(n)) }, design)
	var g mat.Dense
	g.Mul(design.T(), design)
	q := Quadratic{G: g.RawMatrix().Data}
	for range n {
		q.B = append(q.B, random.NormFloat64()/10)
	}
	return q
}

func TestCholeskySolves(t *testing.T) {
	for _, n := range []int{1, 33, 301} {
		q := randomQuadratic(n)
		factor, err := NewCholesky(q.G, n, 0.5, noPause)
		if err != nil {
			t.Fatal(err)
		}
		x := append([]float64(nil), q.B...)
		factor.Solve(x)
		_, residual, _ := q.Loss(x)
		if floats.AddScaled(residual, 0.5, x); floats.Norm(residual, 2) > 1e-13 {
			t.Errorf("%d rows: the residual is %g", n, floats.Norm(residual, 2))
		}
	}
	if _, err := NewCholesky([]float64{1, 2, 2, 1}, 2, 0, noPause); !errors.Is(err, ErrSingular) {
		t.Errorf("an indefinite matrix gave %v", err)
	}
}

// At the minimum, the smooth part's slope balances the 1-norm's where θ is not 0, and is within it elsewhere.
func TestEverySolverMeetsTheConditionsOfOptimality(t *testing.T) {
	const n, alpha = 40, 0.1
	q, goOn := randomQuadratic(n), func(float64) bool { return true }
	for name, c := range map[string]struct {
		solve func(theta []float64) error
		zero  float64
	}{
		"ADMM": {func(theta []float64) error {
			solved, err := q.ADMM(alpha, 200, noPause)
			copy(theta, solved)
			return err
		}, 1e-9},
		"proximal": {func(theta []float64) error { return Proximal(q.Loss, alpha, theta, 1000, goOn) }, 0},
		"L-BFGS": {func(theta []float64) error { // whose 1-norm is rounded
			metric, err := NewCholesky(q.G, n, alpha, noPause)
			return errors.Join(err, LBFGS(q.Loss, alpha, theta, metric, 300, goOn))
		}, 0.06},
	} {
		theta, zeros := make([]float64, n), 0
		if err := c.solve(theta); err != nil {
			t.Fatal(err)
		}
		_, slopes, _ := q.Loss(theta)
		for i, slope := range slopes {
			slope += alpha / 2 * theta[i]
			excess := math.Abs(slope + math.Copysign(alpha/2, theta[i]))
			if math.Abs(theta[i]) <= c.zero {
				excess, zeros = math.Abs(slope)-alpha/2, zeros+1
			}
			if excess > 1e-5 {
				t.Errorf("%s: θ[%d] = %g has the slope %g", name, i, theta[i], slope)
			}
		}
		if zeros == 0 || zeros == n {
			t.Errorf("%s: %d of %d weights are 0", name, zeros, n)
		}
	}
}
