package cli

import (
	"math"
	"slices"
	"testing"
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
