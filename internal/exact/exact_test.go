package exact

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hjlearn/hjlearn/examples"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/problems"
)

type params = map[string]float64

func trace(t *testing.T, source problems.Source, overrides params) *system.System {
	t.Helper()
	s, err := problems.Trace(source, overrides)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func builtin(t *testing.T, name string, overrides params) *system.System {
	t.Helper()
	source, err := problems.Builtin(name)
	if err != nil {
		t.Fatal(err)
	}
	return trace(t, source, overrides)
}

func mustFind(t *testing.T, s *system.System) Value {
	t.Helper()
	value, err := Find(s)
	if err != nil {
		t.Fatalf("%v (its digest is %s)", err, digest(s.Source))
	}
	return value
}

func TestKnownValues(t *testing.T) {
	forty := func(x0 float64, subscriber func(i float64) float64) []float64 {
		x := []float64{x0}
		for i := 1.0; i < 40; i++ {
			x = append(x, subscriber(i))
		}
		return x
	}
	for _, c := range []struct {
		name   string
		params params
		t      float64
		x      []float64
		want   float64
	}{
		{"dubins", nil, 0.25, []float64{-0.5, 0, 0}, 0.102480},
		{"dubins", nil, 1, []float64{-0.5, 0, 0}, -0.055508},
		{"dubins", nil, 1, []float64{0.5, 0, 0}, 0.25},
		{"dubins", nil, 0.25, []float64{0.3, -0.4, 1.5}, 0.166983},
		{"dubins", nil, 1, []float64{0.3, -0.4, 1.5}, 0.155777},
		{"dubins", nil, 1, []float64{-0.9, 0.1, 0}, 0.312070},
		{"drone", nil, 1.2, []float64{-2, 1.5, 12}, 0.590909},
		{"drone", nil, 1.2, []float64{3.5, 2.5, 12}, 0.219037},
		{"drone", nil, 1.2, []float64{0, 1.5, 6}, -1.236},
		{"drone", nil, 1.2, []float64{-1, 2, 9}, 0.224},
		{"publisher", params{"n": 2}, 1, []float64{0.3, 0.5}, -0.014695},
		{"publisher", params{"n": 2}, 1, []float64{-0.6, 0.8}, 0.036687},
		{"publisher", params{"n": 2}, 1, []float64{0, 1}, 0.069615},
		{"publisher", nil, 1, forty(0.3, func(float64) float64 { return 0.5 }), -0.573122},
		{"publisher", nil, 1, forty(0.2, func(i float64) float64 { return 0.9 * math.Pow(-1, i) }), 0.043478},
		{"publisher", nil, 1, forty(0.8, func(i float64) float64 { return -1 + (i-1)/19 }), 3.428889},
	} {
		if got := mustFind(t, builtin(t, c.name, c.params))(c.t, c.x); !(math.Abs(got-c.want) < 1e-6) {
			t.Errorf("%s: V(%g, %v) = %.7f, want %v", c.name, c.t, c.x, got, c.want)
		}
	}
}

func TestFindGoesBySourceAndParameters(t *testing.T) {
	text := builtin(t, "dubins", nil).Source
	mustFind(t, trace(t, problems.Source{Name: "mine.star", Text: strings.ReplaceAll(text, "\n", "\r\n")}, nil))
	edited := trace(t, problems.Source{Name: "dubins", Text: strings.Replace(text, "avoid", "reach", 1)}, nil)
	for want, s := range map[string]*system.System{
		"no closed form is known for this source of dubins": edited,
		"no closed form is known for this source of air3d":  builtin(t, "air3d", nil),
		"speed > 0":   builtin(t, "dubins", params{"speed": -1}),
		"gravity ≥ 0": builtin(t, "drone", params{"gravity": -1}),
		"mu = 0":      builtin(t, "publisher", params{"mu": 1, "alpha": 1}),
		"gamma from":  builtin(t, "publisher", params{"gamma": -1}),
	} {
		if _, err := Find(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// solved is a system with its closed form.
type solved struct {
	*system.System
	value  Value
	random *rand.Rand
}

func forEachSolved(t *testing.T, test func(*testing.T, solved)) {
	systems := []*system.System{
		builtin(t, "dubins", params{"speed": 1, "turn_rate": 5, "radius": 0.4}),
		builtin(t, "drone", params{"gravity": 6, "ceiling": 2}),
		builtin(t, "publisher", params{"n": 3, "gamma": 5, "radius": 0.5, "mu": 1}),
	}
	forEach(t, append(systems, tracedExamples(t, false)...), test)
}

// tracedExamples returns the examples that have closed forms: those of minimize, or the others.
func tracedExamples(t *testing.T, minimize bool) (systems []*system.System) {
	for _, source := range examples.All() {
		s := trace(t, source, nil)
		if (s.Kind == system.Minimize) == minimize && !s.Endless && !slices.Contains([]string{"pendulum", "cartpole"}, s.Name) {
			systems = append(systems, s)
		}
	}
	return systems
}

func forEach(t *testing.T, systems []*system.System, test func(*testing.T, solved)) {
	for _, s := range systems {
		t.Run(s.Name, func(t *testing.T) { test(t, solved{s, mustFind(t, s), rand.New(rand.NewPCG(1, 2))}) })
	}
}

// sample returns a time and a state from which paths stay finite for a little longer.
func (s solved) sample() (float64, []float64) {
	for x := make([]float64, len(s.States)); ; {
		s.Sample(x, s.random.Float64)
		if t := s.Horizon * (0.01 + 0.99*s.random.Float64()); !math.IsInf(s.value(1.5*t, x), 0) {
			return t, x
		}
	}
}

// spread is the standard deviation of the target, to which tolerances are relative.
func (s solved) spread() float64 {
	values := make([]float64, 200)
	for i := range values {
		t, x := s.sample()
		values[i] = s.EvalAt(s.Target, t, x)[0]
	}
	return stat.StdDev(values, nil)
}

// sets returns ℓ, and g, which is positive in the obstacle.
func (s solved) sets(t float64, x []float64) (target, violation float64) {
	if s.Obstacle == nil {
		return s.EvalAt(s.Target, t, x)[0], math.Inf(-1)
	}
	return s.EvalAt(s.Target, t, x)[0], -s.EvalAt(s.Obstacle, t, x)[0]
}

func (s solved) gradient(t float64, x []float64) []float64 {
	p := make([]float64, len(x))
	for i, state := range s.States {
		h, above, below := 1e-6*state.Radius(), slices.Clone(x), slices.Clone(x)
		above[i] += h
		below[i] -= h
		p[i] = (s.value(t, above) - s.value(t, below)) / (above[i] - below[i])
	}
	return p
}

// rates has the controls play for one costate and the disturbances for another.
func (s solved) rates(t float64, x, ofControls, ofDisturbances []float64) []float64 {
	u, d := s.EvalAt(s.Policy, t, x, ofControls), s.EvalAt(s.Policy, t, x, ofDisturbances)
	if !s.Game() {
		d = u
	}
	return s.EvalAt(s.Dynamics, t, x, u[:len(s.Controls)], d[len(s.Controls):])
}

func TestClosedFormsSolveTheVariationalInequality(t *testing.T) {
	forEachSolved(t, func(t *testing.T, s solved) {
		tolerance := 1e-3 * s.spread() // the search for a heading is good to about 1e-5
		for range 1000 {
			time, x := s.sample()
			target, violation := s.sets(0, x)
			if start := s.value(0, x); !(math.Abs(start-max(target, violation)) < 1e-6*tolerance) {
				t.Fatalf("V(0, %v) = %g, want %g", x, start, max(target, violation))
			}
			v, p, h := s.value(time, x), s.gradient(time, x), 1e-6*s.Horizon
			imbalance := (s.value(time+h, x)-s.value(time-h, x))/(2*h) - floats.Dot(p, s.rates(time, x, p, p))
			if target, violation = s.sets(time, x); s.AtHorizon {
				target = math.Inf(1)
			}
			if r := min(max(s.Horizon*imbalance, v-target), v-violation); !(math.Abs(r) < tolerance) {
				t.Fatalf("the residual at t = %g, x = %v is %g", time, x, r)
			}
		}
	})
}

// strategy picks the costate for which a player's inputs are best.
type strategy func(t float64, x []float64) []float64

// whim holds a random costate for a while, and so tries random inputs.
func (s solved) whim() strategy {
	p := make([]float64, len(s.States))
	return func(float64, []float64) []float64 {
		if p[0] == 0 || s.random.IntN(200) == 0 {
			for i := range p {
				p[i] = s.random.NormFloat64()
			}
		}
		return p
	}
}

func (s solved) cost(time float64, x []float64, controls, disturbances strategy) float64 {
	const steps = 500
	x, h := slices.Clone(x), time/steps
	cost, worst := math.Inf(1), math.Inf(-1)
	for i := range steps + 1 {
		now := time - float64(i)*h
		target, violation := s.sets(now, x)
		if worst = max(worst, violation); i == steps || !s.AtHorizon {
			cost = min(cost, max(target, worst))
		}
		if cost < -1e6 {
			break // it is blowing up
		}
		left := max(now, h)
		u, d := controls(left, x), disturbances(left, x)
		middle := floats.AddScaledTo(make([]float64, len(x)), x, h/2, s.rates(now, x, u, d))
		floats.AddScaled(x, h, s.rates(now-h/2, middle, u, d))
	}
	return cost
}

// A function can solve the equation almost everywhere and still be the wrong one. The value is
// also what best play gets, and what neither side improves on by itself.
func TestClosedFormsAreTheCostOfBestPlay(t *testing.T) {
	forEachSolved(t, func(t *testing.T, s solved) {
		tolerance := 0.03 * s.spread() // inputs chatter between their bounds from step to step
		for range 12 {
			time, x := s.sample()
			v := s.value(time, x)
			gain := func(controls, disturbances strategy) float64 {
				return s.Kind.Sign() * (s.cost(time, x, controls, disturbances) - v)
			}
			best, idleControls, idleDisturbances := gain(s.gradient, s.gradient), gain(s.whim(), s.gradient), gain(s.gradient, s.whim())
			if !(math.Abs(best) < tolerance && idleControls < tolerance && idleDisturbances > -tolerance) {
				t.Errorf("from t = %g, x = %v the controls gain %g with best play, %g at random and %g against random disturbances",
					time, x, best, idleControls, idleDisturbances)
			}
		}
	})
}
