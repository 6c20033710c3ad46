package feedback

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// With x = cos a, T_k = cos ka, whose derivatives have closed forms that the code does not use.
func TestTheBasisIsOrthonormalInItsSobolevNorm(t *testing.T) {
	const degree = 40
	for order := 1; order <= MaxSobolev; order++ {
		phi := orthonormal(degree, order)
		derivatives := func(i int, x float64) (d [3]float64) {
			a := math.Acos(x)
			for k := range i + 1 {
				n := float64(k)
				value, slope := math.Cos(n*a), n*math.Sin(n*a)/math.Sin(a)
				for r, part := range []float64{value, slope, (x*slope - n*n*value) / (1 - x*x)} {
					d[r] += phi.At(i, k) * part
				}
			}
			return d
		}
		for _, pair := range [][2]int{{0, 0}, {1, 1}, {0, 2}, {7, 7}, {3, 9}, {2, 40}, {38, 40}, {40, 40}} {
			product := quad.Fixed(func(x float64) (sum float64) {
				p, q := derivatives(pair[0], x), derivatives(pair[1], x)
				for r := range order + 1 {
					sum += p[r] * q[r] / 2
				}
				return sum
			}, -1, 1, 60, nil, 0)
			want := 0.0
			if pair[0] == pair[1] {
				want = 1
			}
			near(t, fmt.Sprint("order ", order, pair), product, want, 1e-9)
		}
	}
}

func TestBasesHoldWhatTheyCount(t *testing.T) {
	for _, b := range []Basis{Tensor, Cross} {
		for states := 1; states <= 4; states++ {
			if got, want := len(b.terms(states, 9)), b.count(states, 9); float64(got) != want {
				t.Errorf("%s in %d states lists %d terms and counts %g", b, states, got, want)
			}
		}
	}
	// 1, then 7 powers of each state, 5 products of each pair and 1 of each triple.
	near(t, "terms", Cross.count(20, 8), 1+20*7+190*5+1140, 0)
}

func TestAHugeBasisIsRefusedWithOneThatFits(t *testing.T) {
	for _, states := range []int{3, 20} {
		err := Tensor.check(states, 40)
		if err == nil {
			t.Fatal("41 to the power of", states, "terms were accepted")
		}
		var fits Basis
		var degree int
		_, remedy, _ := strings.Cut(err.Error(), "; ")
		if _, scanErr := fmt.Sscanf(remedy, "a %s basis of degree %d", &fits, &degree); scanErr != nil || fits.check(states, degree) != nil {
			t.Errorf("the remedy does not fit: %v", err)
		}
	}
}

func TestTheRiccatiValueIsAPolynomial(t *testing.T) {
	for name, b := range map[string]Basis{"attitude": Cross, "furnace": Tensor, "vanderpol": Tensor} {
		tr := surveyed(t, problem(t, name, nil))
		q := tr.newPolynomial(b, 6, 2)
		polynomial, riccati := q.lawFor(q.riccatiTheta(), ""), tr.riccatiLaw()
		x := tr.freshStarts(1, tr.random(0))
		want := riccati.Chain.Bind(&riccati.Weights).NewEvaluator().Evaluate(x)
		for i, got := range polynomial.Chain.Bind(&polynomial.Weights).NewEvaluator().Evaluate(x) {
			near(t, fmt.Sprint(name, " output ", i), got, want[i], 1e-10*largest(want))
		}
	}
}

func TestRegressionRecoversAPlantedPolynomial(t *testing.T) {
	tr, random := surveyed(t, problem(t, "attitude", nil)), rand.New(rand.NewPCG(1, 2))
	q := tr.newPolynomial(Cross, 6, 1)
	theta := make([]float64, len(q.terms))
	for i := range theta {
		theta[i] = random.NormFloat64()
	}
	planted := q.law(Polynomial, q.form, q.weightsFor(theta))
	evaluator, data := planted.Chain.Bind(&planted.Weights).NewEvaluator(), dataset{paths: 700}
	for _, z := range tr.trainingStarts(data.paths, random) {
		answer := evaluator.Evaluate(z)
		s := sample{z: z, value: answer[0] / q.Value, weight: random.Float64()}
		for _, slope := range answer[1 : 1+q.n] {
			s.gradient = append(s.gradient, slope/q.Value)
		}
		data.samples = append(data.samples, s)
	}
	loss := check(q.regression(cpu.New(), data, true, tr.pause))(t)
	for i, got := range check(loss.ADMM(1e-14, 30, tr.pause))(t) {
		near(t, fmt.Sprint("θ of ", q.terms[i]), got, theta[i], 1e-4)
	}
}
