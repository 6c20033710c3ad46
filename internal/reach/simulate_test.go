package reach

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// untrained returns a model whose value is V₀ at all times, so that its policy is greedy.
func untrained(t *testing.T, text string) *modelfile.File {
	t.Helper()
	f := check(NewTraining(nil, written(t, text), tiny))(t).File
	f.Network.Weights = make([]float32, f.Network.Len())
	return f
}

func TestRolloutCostsMatchClosedForms(t *testing.T) {
	const line = "x = state('x', -2, 2)\nu = control('u', -1, 1)\n"
	for name, c := range map[string]struct {
		text       string
		t, x, want float64
	}{
		"an unstable drift": {line + "dynamics({x: x + u})\navoid(2 - x, horizon = 1)", 1, 1.5, 1 - 0.5*math.E},
		"a shorter time":    {line + "dynamics({x: x + u})\navoid(2 - x, horizon = 1)", 0.5, 1.5, 1 - 0.5*math.Sqrt(math.E)},
		"no time":           {line + "dynamics({x: x + u})\navoid(2 - x, horizon = 1)", 0, 1.5, 0.5},
		"an opponent":       {line + "d = disturbance('d', -3, 3)\ndynamics({x: u + d})\navoid(2 - x, horizon = 1)", 1, -1, 1},
		"a moving bound":    {"x = state('x', 0, 2)\nu = control('u', 0, 4 * x)\ndynamics({x: u})\nreach(3 - x, horizon = 1)", 1, 0.05, 3 - 0.05*math.Exp(4)},
		"passing through":   {line + "dynamics({x: 2})\nreach(pow(x, 2) - 0.25, horizon = 1)", 1, -1, -0.25},
		"an obstacle first": {line + "dynamics({x: 2})\nreach(pow(x - 1, 2) - 3.9, horizon = 1, obstacle = pow(x + 1.5, 2) - 0.1)", 1, -2, 0.1},
		"a thin wall":       {line + "dynamics({x: 2})\navoid(abs(x - 0.1234) - 1e-3, horizon = 1)", 1, -1, -1e-3},
		"a thin parabola":   {line + "dynamics({x: 2})\navoid(1e4 * pow(x - 0.1234, 2) - 1e-3, horizon = 1)", 1, -1, -1e-3},
		"a thin obstacle":   {line + "dynamics({x: 2})\nreach(0.5 - x, horizon = 1, obstacle = abs(x - 0.1234) - 1e-3)", 1, -1, 1e-3},
		"undefined here":    {"x = state('x', 0, 1)\ndynamics({x: -1})\nreach(sqrt(x) - 0.1, horizon = 1)", 1, -1, math.NaN()},
		"an obstacle later": {line + "dynamics({x: 2})\nreach(pow(x, 2) - 0.1, horizon = 1, obstacle = 1 - x)", 1, -0.5, -0.1},
		"across the seam":   {"a = angle('a')\ndynamics({a: 1})\navoid(a, horizon = 1)", 1, math.Pi - 0.4999, -math.Pi},
		"far from zero":     {"x = state('x', 4e7, 4e7 + 2)\ndynamics({x: 0.125})\navoid(4e7 + 1.5 - x, horizon = 1)", 1, 4e7 + 1.3, 0.075},
		"a blow-up":         {"x = state('x', -2, 2)\ndynamics({x: pow(x, 3)})\navoid(1 - x, horizon = 1)", 1, 2, 1 - 2*farRadii},
		"undefined ahead":   {"x = state('x', 0, 1)\ndynamics({x: -1 - sqrt(x)})\navoid(2 - x, horizon = 1)", 1, 0.5, math.NaN()},
		"arrived before":    {"x = state('x', 0, 1)\ndynamics({x: -1 - sqrt(x)})\nreach(pow(x - 0.3, 2) - 0.01, horizon = 1)", 1, 0.5, -0.01},
		"lost, then swept":  {"x = state('x', 0, 1)\ndynamics({x: -9 - sqrt(x)})\nreach(abs(x - 1 + time()) - 0.2, horizon = 1)", 1, 0.3, math.NaN()},
		"negative time":     {line + "dynamics({x: u})\navoid(2 - x, horizon = 1)", -1, 0, math.NaN()},
	} {
		s := check(NewSimulator(cpu.New(), untrained(t, c.text), 2))(t)
		outcomes := check(s.Run([]float64{c.t, c.t, c.t}, []float64{c.x, c.x, c.x}, nil))(t)
		// The least cost is seen at steps only, which "across the seam" misses by most.
		if got := outcomes[2].Cost; math.IsNaN(got) != math.IsNaN(c.want) || math.Abs(got-c.want) > 2e-4 {
			t.Errorf("%s: cost %v, want %v", name, got, c.want)
		}
		_ = s.Close()
	}
}

func TestRolloutsKeepUnitLength(t *testing.T) {
	s := check(NewSimulator(cpu.New(), untrained(t,
		"c = state('c', -1, 1)\ns = state('s', -1, 1)\nunit([c, s])\ndynamics({c: c - s, s: s + c})\navoid(c + 2, horizon = 1)"), 1))(t)
	defer func() { _ = s.Close() }()
	var end []float64
	check(s.Run([]float64{1}, []float64{1, 0}, func(_ int, path Path) error { end = path[len(path)-1]; return nil }))(t)
	if math.Abs(end[0]) > 1e-5 || math.Abs(math.Hypot(end[1], end[2])-1) > 1e-6 || math.Abs(math.Atan2(end[2], end[1])-1) > 5e-3 {
		t.Errorf("the path ends at %v, want 0, cos 1, sin 1", end)
	}
}

func verdictOn(t *testing.T, f *modelfile.File) Verdict {
	t.Helper()
	e := check(newExaminer(cpu.New(), f, check(measure(f.System))(t), 1))(t)
	defer func() { _ = e.Close() }()
	return check(e.verdict(context.Background(), f, 8))(t)
}

// V₀ calls x < 1 safe, but the drift takes every x ≥ 0 out.
func TestTheVerdictCountsWronglySafeStarts(t *testing.T) {
	v := verdictOn(t, untrained(t, "x = state('x', -2, 2)\ndynamics({x: 1})\navoid(1 - x, horizon = 1)"))
	// Shares of 4,096 samples are good to about 0.01.
	if math.Abs(v.CalledSafe-0.75) > 0.03 || math.Abs(v.Failed-1.0/3) > 0.03 || v.Missed != 0 || math.Abs(v.RMSError-1) > 1e-4 {
		t.Errorf("verdict %+v", v)
	}
	if len(v.Faults) == 0 || !strings.Contains(v.Faults[0], "calls safe fail") {
		t.Errorf("faults %q", v.Faults)
	}
}

// Where ℓ is flat the model's disturbance has no direction, yet a wind can blow every start within 60 into the set.
func TestTheVerdictSeesADangerThatTheModelsDisturbanceOverlooks(t *testing.T) {
	v := verdictOn(t, untrained(t, `
x, y = state("x", -100, 100), state("y", -100, 100)
wind = [disturbance("a"), disturbance("b")]
ball(wind, 5)
dynamics({x: wind[0], y: wind[1]})
avoid(min(hypot(x, y) - 5, 1), horizon = 11)`))
	if want := math.Pi * 60 * 60 / (200 * 200); math.Abs(v.Failed-want) > 0.03 {
		t.Errorf("%v of the starts fail, want %v", v.Failed, want)
	}
}

func TestDynamicsTooStiffToIntegrateAreRefused(t *testing.T) {
	s := written(t, "x, lag = state('x', -1, 1), state('lag', -1, 1)\ndynamics({x: lag, lag: -1e4 * lag})\navoid(x, horizon = 5)")
	if _, err := NewTraining(nil, s, tiny); err == nil || !strings.Contains(err.Error(), "lag moves fastest") {
		t.Errorf("got %v", err)
	}
}
