package problems

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/system"
)

// regulator writes a problem with its declarations on line 1, its rates on 2 and its cost on 3.
func regulator(declarations, rates, cost string) string {
	return fmt.Sprintf("%s\ndynamics({%s})\nminimize(%s, horizon = 10)\n", declarations, rates, cost)
}

const (
	line     = `x = state("x", -1, 1); u = control("u")`
	plane    = `x = state("x", -1, 1); y = state("y", -1, 1); u = control("u")`
	twoWays  = plane + `; v = control("v")`
	pendulum = `a = angle("a"); w = state("w", -5, 5); u = control("u")`
	swing    = "a: w, w: u - 10 * sin(a) - w / 10"
)

type numbers = []float64

func TestEquilibrium(t *testing.T) {
	// With the cost k(a - π/4)² + u² and u = 10 sin a, the best angle has k(a - π/4) + 50 sin 2a = 0.
	held := 0.7
	for range 20 {
		held -= (2000*(held-math.Pi/4) + 50*math.Sin(2*held)) / (2000 + 100*math.Cos(2*held))
	}
	torque, sag := 10*math.Sin(held), math.Pi/4-held
	for name, c := range map[string]struct {
		text      string
		want      system.Equilibrium
		tolerance float64 // relative, so that a 0 must be exact
	}{
		"off centre": {regulator(`x = state("x", -1, 3); y = state("y", -2, 1); u = control("u")`, "x: y, y: u - sin(x)", "x*x + y*y + u*u"),
			system.Equilibrium{State: numbers{0, 0}, Control: numbers{0}, Costate: numbers{0, 0}}, 0},
		"upright": {regulator(pendulum, swing, "1 + cos(a) + w*w + 5*u*u"),
			system.Equilibrium{State: numbers{-math.Pi, 0}, Control: numbers{0}, Costate: numbers{0, 0}}, 0},
		"holding torque": {regulator(pendulum, swing, "2000 * pow(a - pi/4, 2) + w*w + u*u"),
			system.Equilibrium{State: numbers{held, 0}, Control: numbers{torque}, Costate: numbers{-0.2 * torque, -2 * torque}, Cost: 2000*sag*sag + torque*torque}, 1e-13},
		"free holding torque": {regulator(pendulum, swing, "1 - cos(a - pi/4) + w*w + pow(u - 10 * sin(pi/4), 2)"),
			system.Equilibrium{State: numbers{math.Pi / 4, 0}, Control: numbers{10 * math.Sin(math.Pi/4)}, Costate: numbers{0, 0}}, 1e-15},
		"a constant, far outside the range": {regulator(line, "x: u", "pow(x - 1234.5, 2) + u*u + 1e6"),
			system.Equilibrium{State: numbers{1234.5}, Control: numbers{0}, Costate: numbers{0}, Cost: 1e6}, 0},
		"near a round number": {regulator(line, "x: u", "pow(x - 0.5 - 1e-9, 2) + u*u + 3"),
			system.Equilibrium{State: numbers{0.5 + 1e-9}, Control: numbers{0}, Costate: numbers{0}, Cost: 3}, 1e-15},
		"awkward units": {regulator(`x = state("x", 4e6, 4000100); y = state("y", -1e-6, 3e-6); u = control("u")`, "x: 1e7 * y, y: 1e-9 * u - y", "pow(x - 4000020, 2) + 1e14*y*y + 1e-6*u*u"),
			system.Equilibrium{State: numbers{4000020, 0}, Control: numbers{0}, Costate: numbers{0, 0}}, 0},
		"a quartic": {regulator(line, "x: u", "pow(x - 0.3, 4) + u*u"),
			system.Equilibrium{State: numbers{0.3}, Control: numbers{0}, Costate: numbers{0}}, 0},
		"the deeper well": {regulator(`x = state("x", -1.5, 3); u = control("u")`, "x: u", "pow(x + 1, 2) * (pow(x - 1, 2) + 0.01) + u*u"),
			system.Equilibrium{State: numbers{-1}, Control: numbers{0}, Costate: numbers{0}}, 0},
		"the nearer copy": {regulator(`x = state("x", -4, 14); u = control("u")`, "x: u", "1 - cos(x) + u*u"),
			system.Equilibrium{State: numbers{2 * math.Pi}, Control: numbers{0}, Costate: numbers{0}}, 0},
		"the nearest of a line": {regulator(twoWays, "x: u, y: v", "pow(x + y - 1, 2) + u*u + v*v"),
			system.Equilibrium{State: numbers{0.5, 0.5}, Control: numbers{0, 0}, Costate: numbers{0, 0}}, 0},
		"the nearest of a circle": {regulator(twoWays, "x: u, y: v", "pow(pow(x - 0.3, 2) + pow(y - 0.4, 2) - 1, 2) + u*u + v*v"),
			system.Equilibrium{State: numbers{-0.3, -0.4}, Control: numbers{0, 0}, Costate: numbers{0, 0}}, 0},
		"a reward": {regulator(line, "x: u - x", "u*u - x"),
			system.Equilibrium{State: numbers{0.5}, Control: numbers{0.5}, Costate: numbers{-1}, Cost: -0.25}, 1e-15},
		"on a bound and a limit": {regulator(`x = state("x", 0, 1, limits = (0, 2)); u = control("u", 0, inf)`, "x: u - x", "x*x + u*u"),
			system.Equilibrium{State: numbers{0}, Control: numbers{0}, Costate: numbers{0}}, 0},
		"a jammed control": {regulator(line+`; v = control("v", 2, 2)`, "x: u + v", "x*x + u*u + v*v"),
			system.Equilibrium{State: numbers{0}, Control: numbers{-2, 2}, Costate: numbers{4}, Cost: 8}, 1e-15},
		"a unicycle": {regulator(twoWays+`; a = angle("a")`, "x: u * cos(a), y: u * sin(a), a: v", "pow(x - 0.5, 2) + pow(y + 0.25, 2) + 1 - cos(a - 1) + u*u + v*v"),
			system.Equilibrium{State: numbers{0.5, -0.25, 1}, Control: numbers{0, 0}, Costate: numbers{0, 0, 0}}, 0},
		"a sphere": {regulator(plane+"; unit([x, y])", "x: -y * u, y: x * u", "1 - 0.6 * x - 0.8 * y + u*u"),
			system.Equilibrium{State: numbers{0.6, 0.8}, Control: numbers{0}, Costate: numbers{0, 0}}, 0},
		"mirror images": {regulator(plane+"; unit([x, y])", "x: -y * u, y: x * u", "y*y + u*u"),
			system.Equilibrium{State: numbers{1, 0}, Control: numbers{0}, Costate: numbers{0, 0}}, 0},
		"quadratic drag": {regulator(twoWays, "x: u - x * hypot(x, y), y: v - y * hypot(x, y)", "x*x + y*y + u*u + v*v"),
			system.Equilibrium{State: numbers{0, 0}, Control: numbers{0, 0}, Costate: numbers{0, 0}}, 0},
		"a tank": {regulator(`x = state("x", 0, 4); u = control("u", 0, 3)`, "x: u - sqrt(x)", "pow(x - 2.25, 2) + pow(u - 1.5, 2)"),
			system.Equilibrium{State: numbers{2.25}, Control: numbers{1.5}, Costate: numbers{0}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			flat := func(e *system.Equilibrium) numbers {
				return slices.Concat(e.State, e.Control, e.Costate, numbers{e.Cost})
			}
			got := mustTrace(t, Source{Name: "p.star", Text: c.text}, nil).Equilibrium
			if !slices.EqualFunc(flat(got), flat(&c.want), func(a, b float64) bool { return math.Abs(a-b) <= c.tolerance*math.Abs(b) }) {
				t.Errorf("got %+v, want %+v", *got, c.want)
			}
		})
	}
}

// Each system is nonlinear, in units of its own, and has a cost that is least at a random steady state.
func TestAPlantedEquilibriumIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 25 {
		n, m := 1+random.IntN(4), 1+random.IntN(2)
		var declarations, rates, squares []string
		var want, units numbers
		for i := range n + m {
			unit := math.Pow(10, float64(random.IntN(9)-4))
			want, units = append(want, unit*random.NormFloat64()), append(units, unit)
			variable := fmt.Sprintf(`control("z%d")`, i)
			if i < n {
				variable = fmt.Sprintf(`state("z%d", %g, %g)`, i, -unit, 2*unit)
			}
			declarations = append(declarations, fmt.Sprintf("z%d = %s; e%[1]d = (z%[1]d - %[3]v) / %[4]g", i, variable, want[i], unit))
			squares = append(squares, fmt.Sprintf("%g * pow(e%d, 2)", math.Exp(2*random.NormFloat64()), i))
		}
		for i := range n {
			rates = append(rates, fmt.Sprintf("z%d: %g * (%.2f * sin(e%d) + %.2f * e%d * e%d + %.2f * e%[1]d + (2 + cos(e%[4]d)) * e%[9]d)",
				i, units[i], random.NormFloat64(), random.IntN(n), random.NormFloat64(), random.IntN(n), random.IntN(n), random.NormFloat64(), n+random.IntN(m)))
		}
		text := regulator(strings.Join(declarations, "; "), strings.Join(rates, ", "), strings.Join(squares, " + ")+fmt.Sprint(" + ", 5*random.IntN(2)))
		s, err := Trace(Source{Name: "p.star", Text: text}, nil)
		if err != nil {
			t.Errorf("%v in\n%s", err, text)
			continue
		}
		e := s.Equilibrium
		for i, got := range slices.Concat(e.State, e.Control) {
			if !(math.Abs(got-want[i]) < 1e-12*units[i]) || i < n && e.Costate[i] != 0 || e.Cost != math.Round(e.Cost) {
				t.Errorf("got %+v, want %v, in\n%s", *e, want, text)
				break
			}
		}
	}
}

func TestMistakeInMinimize(t *testing.T) {
	const plain = "x*x + u*u"
	many := `x = state("x", -1, 1); u = [control("u%d" % i, -1, 1) for i in range(9)]`
	for _, c := range []struct {
		declarations, rates, cost string
		line                      int
		want                      string
	}{
		{line, "x: u", "x*x + pow(u, 4)", 3, "not quadratic in u, because of pow(u, 4)"},
		{line, "x: u", plain + " + abs(u)", 3, "not quadratic in u…abs(u)"},
		{line, "x: u", "x*x + where(u > 0, 1, 2) * u*u", 3, "not quadratic in u"},
		{twoWays, "x: u, y: v", plain, 3, "not strictly convex in v"},
		{twoWays, "x: u, y: v", "x*x + pow(0.1 * u + 0.3 * v, 2)", 3, "not strictly convex in v"},
		{line, "x: u", "x*x - u*u", 3, "not strictly convex in u"},
		{line, "x: u", "x*x * (1 + u*u)", 3, "not strictly convex in u at x=0"},
		{`x = state("x", -1, 1, limits = (-3, 3)); u = control("u")`, "x: u", "x*x + (2 + x) * u*u", 3, "not strictly convex in u at x=-3"},
		{line, "x: u", "x*x + pow((x - 0.3) * u, 2)", 3, "not strictly convex in u at x=0.3"},
		{line, "x: u", "pow(x - 3, 2) + where(x < 2, 1, 0) * u*u", 3, "not strictly convex in u at x=3"},
		{line, "x: sin(u)", plain, 2, "not affine in u…sin(u)"},
		{twoWays, "x: u * v, y: v", plain + " + v*v", 2, "not affine in u, v"},
		{line + `; d = disturbance("d", -1, 1)`, "x: u + d", plain, 1, "no disturbance, but d is one"},
		{`x = state("x", -1, 1)`, "x: -x", "x*x", 3, "nothing to choose"},
		{many, "x: sum(u)", "x*x + pow(sum(u), 2) + sum([a*a for a in u])", 3, "ties the controls u0…at most 8"},

		{plane, "x: u, y: 1", plain, 2, "no equilibrium…rate of y"},
		{plane, "x: u, y: 1 + x*x", plain, 2, "no equilibrium…rate of y"},
		{plane, "x: u, y: exp(y)", plain, 2, "no equilibrium…rate of y"},
		{`x = state("x", -1, 1); u = control("u", -1, 1)`, "x: u - 2", plain, 1, "needs u=2, which is not admissible"},
		{twoWays + "; ball([u, v], 1)", "x: u - 0.8, y: v - 0.9", plain + " + v*v", 1, "needs v=0.9"},
		{`x = state("x", -1, 1, limits = (-2, 2)); u = control("u")`, "x: u", "pow(x - 3, 2) + u*u", 1, "beyond the limits of x"},
		{`x = state("x", -1, 1, limits = (-2, 2)); y = state("y", -1, 1); u = control("u")`, "x: 5 - x, y: u", plain, 1, "beyond the limits of x"},
		{line, "x: u", "u*u - x*x", 3, "unbounded below"},
		{line, "x: u", "u*u + x", 3, "unbounded below"},
		{line, "x: u", "u*u + x*x*x", 3, "unbounded below"},
		{line, "x: u", "u*u + exp(x)", 3, "no least value"},
		{plane, "x: y, y: u", plain + " - 5*y*y", 3, "unbounded below"},
		{line, "x: u", "abs(x) + u*u", 3, "not twice differentiable"},
		{line, "x: u", "abs(x - 0.3183) + u*u", 3, "not twice differentiable…x=0.3183"},
		{line, "x: u", "pow(abs(x), 1.5) + u*u", 3, "not twice differentiable"},
		{line, "x: u", plain + " + pow(max(x, 0), 2)", 3, "not twice differentiable"},
		{twoWays, "x: u, y: v", "hypot(x, y) + u*u + v*v", 3, "not twice differentiable"},
		{twoWays, "x: u, y: v", "hypot(x - 0.3, y + 0.7) + u*u + v*v", 3, "not twice differentiable"},
		{plane, "x: y, y: u - sign(y)", plain, 2, "dynamics are not differentiable"},
		{pendulum, swing, "pow(a - pi, 2) + u*u", 3, "angle a wraps round"},

		{line, "x: u", "log(x) + u*u", 3, "log(x), in the cost,"},
		{`x = state("x", -1, 1, limits = (-3, 3)); u = control("u")`, "x: u / (x + 2.1)", plain, 2, "is infinite at"},
		{`x = state("x", -1, 1); u = control("u", inf, inf)`, "x: u", plain, 1, "is infinite"},
		{`x = state("x", -1, 1); u = control("u", 0)`, "x: u", plain, 1, "only one bound…inf"},
		{`x = state("x", -1, 1, limits = (0, 2))`, "", "0", 1, "do not contain its range"},
		{`x = state("x", -1, 1, limits = (-2, inf))`, "", "0", 1, "two finite numbers"},
		{line + "; starts({x: uniform(-1, 0) + uniform(0, 1.001)})", "x: u", plain, 1, "start of x can be 1.001, outside its range"},
		{line + "; starts({x: sum([uniform(-0.0201, 0.02) for i in range(50)])})", "x: u", plain, 1, "can be -1.005"},
		{line + "; starts({x: sqrt(uniform(-1, 1))})", "x: u", plain, 1, "can be NaN"},
		{plane + "; starts({x: y})", "x: u, y: -y", plain, 1, "depends on y"},
		{line + "; r = uniform(0, 1); starts({x: r})", "x: u * r", plain, 1, "uniform() outside starts"},
		{line + "; starts({x: uniform(1, 0)})", "x: u", plain, 1, "lower one first"},
	} {
		wantMistake(t, regulator(c.declarations, c.rates, c.cost), nil, c.line, c.want)
	}
}

func TestStartsDrawInOrderAndTheRestFillTheirRanges(t *testing.T) {
	declarations := plane + `; z = state("z", 10, 20); r = uniform(0, 1); a = uniform(0, 2 * pi); starts({y: r * sin(a), x: r * cos(a)})`
	s := mustTrace(t, Source{Name: "p.star", Text: regulator(declarations, "x: u, y: -y, z: 15 - z", "x*x + u*u")}, nil)
	shares, x := numbers{0.5, 0.25, 0.7}, make(numbers, 3)
	s.Sample(x, func() (share float64) {
		share, shares = shares[0], shares[1:]
		return share
	})
	for i, want := range (numbers{0, 0.5, 17}) {
		near(t, s.States[i].Name, x[i], want, 1e-15)
	}
	if s.Uniforms() != 3 {
		t.Errorf("it claims to draw %d numbers", s.Uniforms())
	}
}

func TestTheDomainIsTheLimits(t *testing.T) {
	s := traceBuiltin(t, "obstacle", nil)
	if !s.Contains(numbers{-6, 2.5}) || s.Contains(numbers{0, 3.01}) {
		t.Errorf("the states are %+v", s.States)
	}
}

func TestAMinimizeProblemSurvivesJSONAndDamageIsCaught(t *testing.T) {
	declarations := `x = state("x", -1, 1, limits = (-2, 2)); u = control("u"); v = control("v", x - 3, inf); starts({x: uniform(0, 1)})`
	s := mustTrace(t, Source{Name: "p.star", Text: regulator(declarations, "x: u + v", "x*x + u*u + v*v")}, nil)
	text, err := json.Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	read := func() (back *system.System) {
		if err := json.Unmarshal(text, &back); err != nil {
			t.Fatal(err)
		}
		return back
	}
	inf := math.Inf(1)
	if back := read(); !reflect.DeepEqual(back, s) || !slices.Equal(back.Bounds.Eval(1), numbers{-inf, inf, -2, inf}) {
		t.Errorf("read back %+v from %s", back, text)
	}
	for want, damage := range map[string]func(*system.System){
		"cost: it is missing": func(s *system.System) { s.Cost = nil },
		"admit: it maps":      func(s *system.System) { s.Admit = s.Cost },
		"starts: it maps":     func(s *system.System) { s.Starts = s.Admit },
		"starts: it draws":    func(s *system.System) { s.Starts.Inputs = 1 << 30 },
		"has a target":        func(s *system.System) { s.Target = s.Starts },
		"wrong size":          func(s *system.System) { s.Equilibrium.Costate = nil },
		"is not finite":       func(s *system.System) { s.Equilibrium.Cost = inf },
		"do not contain":      func(s *system.System) { s.States[0].Limits.Hi = 0 },
		"cannot have limits":  func(s *system.System) { s.States[0].Periodic = true },
		"belong to minimize":  func(s *system.System) { s.Kind, s.States[0].Limits = system.Avoid, nil },
	} {
		back := read()
		if damage(back); !strings.Contains(fmt.Sprint(back.Check()), want) {
			t.Errorf("got %v, want %q", back.Check(), want)
		}
	}
}
