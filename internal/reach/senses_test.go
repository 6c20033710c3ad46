package reach

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/system"
)

func sensesOf(t *testing.T, s *system.System) Senses {
	t.Helper()
	return calibrate(s, check(measure(s))(t))
}

func TestCuesShareAProblemsSymmetry(t *testing.T) {
	s, g := builtin(t, "dubins"), graph.New()
	at := g.Vars(4)
	cues := graph.Lower(at, sensesOf(t, s).cues(s, at[0], at[1:]))
	const x, y, heading, turn = 0.5, -0.2, 2.0, 0.7
	sin, cos := math.Sincos(turn)
	here, turned := cues.Eval(1, x, y, heading), cues.Eval(1, cos*x-sin*y, sin*x+cos*y, heading+turn)
	if len(here) != 3 || !floats.EqualApprox(here, turned, 1e-12) || floats.EqualApprox(here, cues.Eval(1, x, y, heading+turn), 1e-3) {
		t.Errorf("cues %v, and with the whole scene turned %v", here, turned)
	}
}

func TestCuesThatWouldTearTheValueAreLeftOut(t *testing.T) {
	used := func(rate string) int {
		return sensesOf(t, written(t, "x = state('x', -1, 1)\nv = state('v', 0, 2)\nu = control('u', -1, 1)\n"+
			"dynamics({x: v, v: "+rate+"})\navoid(1 - x, horizon = 1)")).used()
	}
	// The first step's cue is the speed alone, which is always sound. The second has the acceleration in it.
	if smooth, jumping, undefined := used("u - v"), used("u - sign(v - 1)"), used("u - sqrt(v)"); smooth != 2 || jumping != 1 || undefined != 1 {
		t.Errorf("%d cues are used if the dynamics are smooth, %d if they jump and %d if they end at the domain's edge", smooth, jumping, undefined)
	}
}

func TestStatesAreWeighedByTheirInfluence(t *testing.T) {
	gains := sensesOf(t, builtin(t, "quadrotor")).Gains
	if x, z, vx, vz := gains[0], gains[2], gains[7], gains[9]; z > x/5 || vz > vx/5 {
		t.Errorf("height cannot matter to a vertical cylinder, but the gains are %.2f", gains)
	}
}
