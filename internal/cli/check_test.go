package cli

import (
	"math"
	"slices"
	"testing"

	"github.com/hjlearn/hjlearn/internal/system"
)

func TestCheckMeasuresTheSets(t *testing.T) {
	got := decode[struct {
		Kind     string   `json:"kind"`
		States   []string `json:"states"`
		Target   float64  `json:"set_share"`
		Obstacle float64  `json:"obstacle_share"`
	}](t, run(t, "", "check", "dubins_reach_avoid", "--set", "radius=1", "--json"))
	if got.Kind != "reach" || !slices.Equal(got.States, []string{"x", "y", "theta"}) {
		t.Errorf("got %+v", got)
	}
	// Discs of radius 1 and 0.3 in a square of side 3, within four standard errors.
	if math.Abs(got.Target-math.Pi/9) > 0.009 || math.Abs(got.Obstacle-math.Pi/100) > 0.003 {
		t.Errorf("got %+v, want shares of π/9 and π/100", got)
	}
}

func TestCheckShowsWhatWasUnderstood(t *testing.T) {
	mentions(t, run(t, "", "check", "air3d", "--set", "speed=0.5").succeeds(t).stdout,
		"avoid", "x from -1 to 1", "theta, an angle", "disturbances  d", "speed = 0.5", "% of the domain", "obstacle      none")
	mentions(t, run(t, "", "check", "air3d", "--set", "radius=-1").stdout, "failure set   seems empty")
	mentions(t, run(t, "", "check", "air3d", "--set", "radius=2").stdout, "cover the whole domain")
	run(t, "", "check", writeFile(t, "robot.star", "x = state('x', 0, 1)\ny = x^2\n")).failsWith(t, "robot.star:2:")
}

const heldPendulum = `
a = angle("a")
w = state("w", -2, 2, limits = (-8, 8))
torque = control("torque", -inf, 12)
dynamics({a: w, w: torque - 10 * sin(a)})
minimize(1 - cos(a - pi / 6) + w * w + pow(torque - 5, 2) + 3, horizon = 10)`

func TestCheckDescribesAMinimizeProblem(t *testing.T) {
	path := writeFile(t, "held.star", heldPendulum)
	mentions(t, run(t, "", "check", path).succeeds(t).stdout,
		"minimize", "w from -2 to 2, with limits -8 and 8", "torque at most 12", "a = 0.5235987756, every other state 0", "torque = 5", "cost = 3")
	mentions(t, run(t, "", "check", "cuckersmale").succeeds(t).stdout,
		"u10, unbounded", "every state 0", "rate 2.236", "leaves out 12 that the cost does not see")

	got := decode[struct {
		Kind        string
		States      []string
		Bounds      []controlBounds
		Equilibrium system.Equilibrium
	}](t, run(t, "", "check", path, "--json"))
	if got.Kind != "minimize" || !slices.Equal(got.States, []string{"a", "w"}) || got.Bounds[0].Lo != nil || *got.Bounds[0].Hi != 12 ||
		math.Abs(got.Equilibrium.State[0]-math.Pi/6) > 1e-15 {
		t.Errorf("got %+v", got)
	}
}
