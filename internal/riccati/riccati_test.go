package riccati_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/internal/riccati"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/problems"
)

func trace(t testing.TB, nameOrText string, params map[string]float64) *system.System {
	t.Helper()
	source, err := problems.Builtin(nameOrText)
	if err != nil {
		source = problems.Source{Name: "p.star", Text: nameOrText}
	}
	s, err := problems.Trace(source, params)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func solve(t testing.TB, s *system.System) (*riccati.Solution, *mat.Dense) {
	t.Helper()
	solution, err := riccati.Solve(s)
	if err != nil {
		t.Fatal(err)
	}
	return solution, mat.NewDense(len(s.States), len(s.States), solution.P)
}

func product(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

func TestChainMatchesItsClosedForm(t *testing.T) {
	for n, wantTrace := range map[int]float64{1: 3.92637337, 5: 20.68812449, 25: 104.95372942, 50: 210.28578693} {
		solution, p := solve(t, trace(t, "lqr", map[string]float64{"masses": float64(n)}))
		want, step := mat.NewDense(2*n, 2*n, nil), math.Pi/float64(n+1)
		for mode := 1.0; mode <= float64(n); mode++ {
			k := 2 - 2*math.Cos(mode*step)
			b := math.Hypot(k, 1) - k
			c := math.Sqrt(2*b + 1)
			shape := func(i int) float64 { return math.Sin(float64(i%n+1) * mode * step) }
			want.Apply(func(i, j int, sum float64) float64 {
				return sum + []float64{c * (k + b), b, c}[i/n+j/n]*shape(i)*shape(j)*2/float64(n+1)
			}, want)
		}
		if !mat.EqualApprox(p, want, 1e-12) || math.Abs(p.Trace()-wantTrace) > 1e-8 || solution.Dropped != 0 || solution.Note != "" {
			t.Errorf("%d masses: the trace is %.9f, want %v, or an entry is wrong; %s", n, p.Trace(), wantTrace, solution.Note)
		}
	}
}

// linear writes x' = ax + bu with the cost ½|c·(x, u)|², in which state i is measured in units[i].
func linear(ab, c *mat.Dense, units []float64) string {
	n, size := ab.Dims()
	rows := func(m *mat.Dense) (list string) {
		for i := range m.RawMatrix().Rows {
			list += strings.ReplaceAll(fmt.Sprint(m.RawRowView(i)), " ", ", ") + ", "
		}
		return list
	}
	return fmt.Sprintf(`
units = %s
x = [state("x%%d" %% i, -1 / unit, 1 / unit) for i, unit in enumerate(units)]
z = [a * unit for a, unit in zip(x, units)] + [control("u%%d" %% i) for i in range(%d)]
def dot(row):
    return sum([a * b for a, b in zip(row, z)])
dynamics({a: dot(row) / unit for a, row, unit in zip(x, [%s], units)})
minimize(sum([pow(dot(row), 2) for row in [%s]]) / 2, horizon = 1)`, strings.ReplaceAll(fmt.Sprint(units), " ", ", "), size-n, rows(ab), rows(c))
}

func normal(random *rand.Rand, rows, columns int) *mat.Dense {
	m := mat.NewDense(rows, columns, nil)
	m.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, m)
	return m
}

func TestRandomSystemsInAnyUnitsSolveTheEquation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		n, m := 1+random.IntN(10), 1+random.IntN(4)
		ab, c, units := normal(random, n, n+m), normal(random, m+1+random.IntN(n), n+m), make([]float64, n)
		for i := range units {
			units[i] = []float64{1e-3, 1, 1e3}[random.IntN(3)]
		}
		solution, p := solve(t, trace(t, linear(ab, c, units), nil))
		p.Apply(func(i, j int, x float64) float64 { return x / units[i] / units[j] }, p)

		// h is the Hessian of cost + ∇V·f in (x, u), whose least value over u must be 0.
		h, drift := product(c.T(), c), mat.NewDense(n+m, n+m, nil)
		weight := mat.DenseCopyOf(h.Slice(n, n+m, n, n+m))
		drift.Copy(product(p, ab))
		h.Add(h, drift)
		h.Add(h, drift.T())
		var gain, residual, loop mat.Dense
		if err := gain.Solve(weight, h.Slice(n, n+m, 0, n)); err != nil {
			t.Fatal(err)
		}
		residual.Sub(h.Slice(0, n, 0, n), product(h.Slice(0, n, n, n+m), &gain))
		loop.Sub(ab.Slice(0, n, 0, n), product(ab.Slice(0, n, n, n+m), &gain))
		var eigen mat.Eigen
		eigen.Factorize(&loop, mat.EigenNone)
		slowest, fastest := math.Inf(1), 0.0
		for _, value := range eigen.Values(nil) {
			slowest, fastest = min(slowest, -real(value)), max(fastest, math.Hypot(real(value), imag(value)))
		}
		if miss := residual.Norm(2) / h.Norm(2); !(miss < 1e-12) || slowest <= 0 || solution.Dropped != 0 || !floats.EqualApprox(solution.Weight, weight.RawMatrix().Data, 1e-13) ||
			!floats.EqualApprox([]float64{solution.Slowest, solution.Fastest}, []float64{slowest, fastest}, 1e-6) {
			t.Errorf("%d states, %d controls: the residual is %g and the rates run from %g to %g; got %+v", n, m, miss, slowest, fastest, solution)
		}
	}
}

func TestSpecialSystems(t *testing.T) {
	const header = `x = state("x", -1, 1); y = state("y", -1, 1); u = control("u"); `
	root2, root3 := math.Sqrt2, math.Sqrt(3)
	for name, c := range map[string]struct {
		extra, rates, cost string // the cost is halved
		want               []float64
		dropped            int
		note               string
	}{
		"double integrator":   {"", "x: y, y: u", "x*x + y*y + u*u", []float64{root3, 1, 1, root3}, 0, ""},
		"unseen position":     {"", "x: y, y: u", "y*y + u*u", []float64{0, 0, 0, 1}, 1, "1 that the cost does not see"},
		"unseen but unstable": {"", "x: x + u, y: -y", "u*u", []float64{2, 0, 0, 0}, 0, ""},
		"unseen and stable":   {"", "x: u - x, y: -y", "u*u", []float64{0, 0, 0, 0}, 0, ""},
		"nothing seen":        {"", "x: y, y: u - x", "u*u", []float64{0, 0, 0, 0}, 2, "2 that the cost does not see"},
		"stuck but stable":    {"", "x: u, y: -y", "x*x + y*y + u*u", []float64{1, 0, 0, 0.5}, 0, ""},
		"stuck and slow":      {"", "x: u, y: -1e-7 * y", "x*x + y*y + u*u", []float64{1, 0, 0, 0.5e7}, 0, ""},
		"stuck and unstable":  {"", "x: u, y: y", "x*x + y*y + u*u", []float64{1, 0, 0, 0}, 1, "1 that no control moves"},
		"nothing moved":       {"", "x: x * u, y: 0", "x*x + y*y + u*u", []float64{0, 0, 0, 0}, 2, "2 that no control moves"},
		"nothing to move":     {"", "x: x * u - x, y: -y", "x*x + y*y + u*u", []float64{0.5, 0, 0, 0.5}, 0, ""},
		"a set-point":         {"", "x: u, y: 0", "pow(x - y, 2) + u*u", []float64{1, -1, -1, 1}, 1, "does not see"},
		"a cross term only":   {"", "x: u, y: -y", "pow(u - 0.3 * x, 2) * 7", []float64{4.2, 0, 0, 0}, 0, ""},
		"cheap control":       {"", "x: y, y: u", "x*x + 1e-12 * u*u", []float64{root2 * 1e-3, 1e-6, 1e-6, root2 * 1e-9}, 0, ""},
		"dear control":        {"", "x: x + u, y: -y", "x*x + 1e12 * u*u", []float64{2e12 + 0.5, 0, 0, 0}, 0, ""},
		"a jammed control":    {`v = control("v", 0, 0)`, "x: u + v, y: -y", "x*x + u*u + v*v + u*v", []float64{1, 0, 0, 0}, 0, ""},
		"a unicycle": {`a = angle("a"); v = control("v")`, "x: u * cos(a), y: u * sin(a), a: v", "x*x + y*y + 4*a*a + u*u + v*v",
			[]float64{1, 0, 0, 0, 0, 0, 0, 0, 2}, 1, "1 that no control moves"},
		// At the angle a the cost is 2 - 2 cos a ≈ a², and y ≈ a.
		"a sphere": {"unit([x, y])", "x: -y * u, y: x * u", "2 - 2 * x + u*u", []float64{0, 0, 0, 1}, 1, "1 that no control moves"},
		// It rests at x = u = 1 with Costate -1, which makes q = 1 + 2, and -4P - P² + q = 0.
		"a costate": {"", "x: u - x*x, y: -y", "pow(x - 3, 2) + u*u", []float64{math.Sqrt(7) - 2, 0, 0, 0}, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := solve(t, trace(t, fmt.Sprintf("%s\ndynamics({%s})\nminimize((%s) / 2, horizon = 1)", header+c.extra, c.rates, c.cost), nil))
			if floats.Distance(got.P, c.want, 2) > 1e-12*floats.Norm(c.want, 2) || got.Dropped != c.dropped ||
				!strings.Contains(got.Note, c.note) || (got.Note == "") != (c.dropped == 0) {
				t.Errorf("got %+v, want P = %v without %d modes", got, c.want, c.dropped)
			}
		})
	}
}

// Rounding scatters the three zero eigenvalues by about 1e-5 once the axes are turned.
func TestHiddenModesAreFoundInTurnedAxes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	// State 0 is seen and moved; 1 to 3 integrate it unseen; 4 and 5 oscillate out of reach.
	a, b, c := mat.NewDense(6, 6, nil), mat.NewDense(6, 1, []float64{1, 0, 0, 0, 0, 0}), mat.NewDense(4, 7, nil)
	for _, at := range [][2]int{{1, 0}, {2, 1}, {3, 2}, {4, 5}} {
		a.Set(at[0], at[1], 1)
	}
	a.Set(5, 4, -1)
	for row, column := range []int{0, 4, 5, 6} {
		c.Set(row, column, 1)
	}
	for range 30 {
		var qr mat.QR
		var turn, ab, seen mat.Dense
		qr.Factorize(normal(random, 6, 6))
		qr.QTo(&turn)
		ab.Augment(product(&turn, a, turn.T()), product(&turn, b))
		seen.Augment(product(c.Slice(0, 4, 0, 6), turn.T()), c.ColView(6))
		got, p := solve(t, trace(t, linear(&ab, &seen, []float64{1, 1e3, 1, 1e-3, 1, 1}), nil))
		units := mat.NewDiagDense(6, []float64{1, 1e-3, 1, 1e3, 1, 1})
		if !mat.EqualApprox(product(turn.T(), units, p, units, &turn), product(b, b.T()), 1e-12) || got.Dropped != 5 || math.Abs(got.Slowest-1) > 1e-12 {
			t.Fatalf("got %+v", got)
		}
	}
}

// Each bird's velocity less the mean has w' = -w + u and the cost w²/5 + u²/20.
func TestFlockKeepsOnlyItsDisagreement(t *testing.T) {
	got, p := solve(t, trace(t, "cuckersmale", nil))
	want := mat.NewDense(20, 20, nil)
	for i := 10; i < 20; i++ {
		for j := 10 + i%2; j < 20; j += 2 {
			want.Set(i, j, -(math.Sqrt(5)-1)/50)
		}
		want.Set(i, i, 4*(math.Sqrt(5)-1)/50)
	}
	if !mat.EqualApprox(p, want, 1e-13) || got.Dropped != 12 || math.Abs(got.Slowest-math.Sqrt(5)) > 1e-12 {
		t.Errorf("got %+v", got)
	}
}

func TestACostThatPrefersToOscillateHasNoSolution(t *testing.T) {
	s := trace(t, `x = state("x", -1, 1); v = state("v", -2, 2); u = control("u")
dynamics({x: v, v: u})
minimize(x*x + 5 * pow(v*v - 1, 2) + u*u, horizon = 1)`, nil)
	if got, err := riccati.Solve(s); !errors.Is(err, riccati.ErrNoSolution) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func BenchmarkHundredStates(b *testing.B) {
	s := trace(b, "lqr", map[string]float64{"masses": 50})
	for b.Loop() {
		solve(b, s)
	}
}
