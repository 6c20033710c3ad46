package hamiltonian_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/taylor"
	"github.com/hjlearn/hjlearn/problems"
)

// regulator traces a problem with a state for each control. A control's bounds may be empty.
func regulator(t *testing.T, bounds []string, extra, effort string) *system.System {
	t.Helper()
	text := fmt.Sprintf("x = [state('x%%d' %% i, -1, 1) for i in range(%d)]\nu = []\n", len(bounds))
	for i, b := range bounds {
		text += fmt.Sprintf("u.append(control('u%d', %s))\n", i, b)
	}
	text += extra + "\ndynamics({x[i]: (2 + x[0]) * u[i] for i in range(len(x))})\n" +
		"minimize(sum([a * a for a in x]) + x[0] * u[-1] / 10 + " + effort + ", horizon = 1)"
	s, err := problems.Trace(problems.Source{Name: "p.star", Text: text}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// fullEffort is a sum of squares of random mixtures of the controls, each scaled by the factor.
func fullEffort(random *rand.Rand, m int, factor string) string {
	squares := []string{"sum([a * a for a in u]) / 20"}
	for range m {
		var terms []string
		for j := range m {
			terms = append(terms, fmt.Sprintf("%.3f * u[%d]", random.NormFloat64(), j))
		}
		squares = append(squares, fmt.Sprintf("pow(%s, 2) * %s", strings.Join(terms, " + "), factor))
	}
	return strings.Join(squares, " + ")
}

func randomPoint(random *rand.Rand, s *system.System) (x, p []float64) {
	x, p = make([]float64, len(s.States)), make([]float64, len(s.States))
	s.Sample(x, random.Float64)
	size := math.Pow(10, 4*random.Float64()-2)
	for i := range p {
		p[i] = size * random.NormFloat64()
	}
	return x, p
}

// checkOptimal uses that u minimises a convex function over a convex set exactly if a step down
// the gradient leads back to u when it is projected onto the set.
func checkOptimal(t *testing.T, s *system.System, x, p []float64, project func(x, u []float64)) {
	t.Helper()
	n, u := len(x), s.Policy.Eval(slices.Concat(x, p)...)
	z := slices.Concat(x, u)
	cost := taylor.At(s.Cost, z)
	slope := floats.AddTo(make([]float64, len(z)), cost.Gradient(1), taylor.At(s.Dynamics, z).Gradient(p...))[n:]
	stepped := floats.AddScaledTo(make([]float64, len(u)), u, -1/mat.Norm(cost.Hessian(1), 2), slope)
	admitted := s.Admit.Eval(slices.Concat(x, stepped)...)
	project(x, stepped)
	if !floats.EqualApprox(admitted, stepped, 1e-14) || !floats.EqualApprox(stepped, u, 1e-11) {
		t.Fatalf("at x = %v and p = %v the policy gives %v, but a step leads to %v, which Admit takes for %v", x, p, u, stepped, admitted)
	}
}

func TestPolicyIsTheConstrainedMinimiser(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	clamp := func(u *float64, lo, hi float64) { *u = max(lo, min(*u, hi)) }
	shrink := func(u []float64, radius float64) { floats.Scale(min(1, radius/floats.Norm(u, 2)), u) }
	cube := func(_, u []float64) {
		for i := range u {
			clamp(&u[i], -1, 0.5)
		}
	}
	for name, c := range map[string]struct {
		bounds  []string
		extra   string
		project func(x, u []float64)
	}{
		"unbounded": {make([]string, 5), "", func(_, _ []float64) {}},
		"a square":  {slices.Repeat([]string{"-1, 0.5"}, 2), "", cube},
		"the most":  {slices.Repeat([]string{"-1, 0.5"}, 8), "", cube},
		"mixed": {[]string{"x[1] - 2, 1 + x[0] * x[0]", "", "-0.1, inf", "-inf, 0.2", "0, 0"}, "", func(x, u []float64) {
			clamp(&u[0], x[1]-2, 1+x[0]*x[0])
			u[2], u[3], u[4] = max(u[2], -0.1), min(u[3], 0.2), 0
		}},
		"a ball": {make([]string, 3), "ball(u, max(0, 0.5 + x[1]))", func(x, u []float64) { shrink(u, max(0, 0.5+x[1])) }},
		"a ball among others": {[]string{"", "", "-1, 1", ""}, "ball(u[:2], 1)", func(_, u []float64) {
			shrink(u[:2], 1)
			clamp(&u[2], -1, 1)
		}},
	} {
		for kind, effort := range map[string]string{
			"isotropic": "sum([a * a for a in u])",
			"diagonal":  "sum([(i + 1.5 + x[1]) * a * a for i, a in enumerate(u)])",
			"full":      fullEffort(random, len(c.bounds), "1"),
			"moving":    fullEffort(random, len(c.bounds), "(1 + x[1])"),
		} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				s := regulator(t, c.bounds, c.extra, effort)
				t.Log(len(s.Policy.Code), "operations")
				for range 300 {
					x, p := randomPoint(random, s)
					checkOptimal(t, s, x, p, c.project)
				}
			})
		}
	}
}

// Newton's method is slowest where the dear control alone all but fills the ball.
func TestBallAgreesWithBisectionForVeryUnequalWeights(t *testing.T) {
	for _, dear := range []float64{1.5, 10, 1e3, 1e6, 1e9} {
		s := regulator(t, make([]string, 2), "ball(u, 1)", fmt.Sprintf("(u[0] * u[0] + %g * u[1] * u[1]) / 2", dear))
		for cheapPull := 0.01; cheapPull < 100*dear; cheapPull *= 1.7 {
			for _, fill := range []float64{0, 0.5, 0.9, 0.999, 1, 1.001, 1.1, 10} {
				at := func(shift float64) []float64 { return []float64{cheapPull / (1 + shift), fill * dear / (dear + shift)} }
				lo, hi := 0.0, 1e3*dear
				for range 200 {
					if middle := (lo + hi) / 2; floats.Norm(at(middle), 2) > 1 {
						lo = middle
					} else {
						hi = middle
					}
				}
				if got := s.Policy.Eval(0, 0, -cheapPull/2, -fill*dear/2); !floats.EqualApprox(got, at(hi), 1e-9) {
					t.Fatalf("weights 1 and %g: got %v, want %v", dear, got, at(hi))
				}
			}
		}
	}
}

func TestPolicyCanBeDifferentiated(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, extra := range []string{"", "ball(u[1:], 0.5)"} {
		for _, effort := range []string{"sum([a * a for a in u])", fullEffort(random, 3, "(1 + x[1])")} {
			s := regulator(t, []string{"-1, 1 + x[0] / 2", "", ""}, extra, effort)
			g := graph.New()
			z := g.Vars(6)
			sum := g.Sum(g.Call(s.Policy, z)...)
			gradient := graph.Lower(z, graph.Grad(sum, z...))
			for i := range 50 {
				at := make([]float64, 6) // first the equilibrium, where lengths are 0
				if x, p := randomPoint(random, s); i > 0 {
					at = slices.Concat(x, p)
				}
				want := fd.Gradient(nil, func(z []float64) float64 { return floats.Sum(s.Policy.Eval(z...)) }, at, &fd.Settings{Formula: fd.Central, Step: 1e-6})
				if got := gradient.Eval(at...); !floats.EqualApprox(got, want, 1e-5) {
					t.Fatalf("%q at %v: the gradient is %v, want %v", extra, at, got, want)
				}
			}
		}
	}
}

func TestIndependentControlsTakeAFewOperationsEach(t *testing.T) {
	s := regulator(t, slices.Repeat([]string{"-1, 1"}, 50), "", "sum([a * a for a in u])")
	if got := len(s.Policy.Code); got > 5*50 {
		t.Errorf("50 controls take %d operations", got)
	}
}
