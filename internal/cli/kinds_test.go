package cli

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/model"
)

func example(name string) string { return filepath.Join("../../examples", name+".star") }

func solved(t *testing.T, args ...string) (string, solveReport) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "grid.safetensors")
	return path, decode[solveReport](t, run(t, "", append([]string{"solve", "-o", path, "--json"}, args...)...))
}

// wantColumn checks what a command gives for the rows of a table.
func wantColumn(t *testing.T, command, path, table, column string, tolerance float64, want ...float64) []record {
	t.Helper()
	rows := records(t, run(t, table, command, path, "-").succeeds(t).stdout)
	for i, row := range rows {
		if got := row.number(t, column); !(math.Abs(got-want[i]) <= tolerance) {
			t.Errorf("%s gave %v, want %s = %v", command, row, column, want[i])
		}
	}
	return rows
}

var briefly = []string{"--steps=600", "--width=32", "--batch=256"}

func TestGridsOfEveryKindMatchClosedForms(t *testing.T) {
	for name, c := range map[string]struct {
		nodes string
		rms   float64
	}{"barge": {"51", 0.3}, "drifter": {"81", 0.16}, "platform": {"101", 0.6}, "icy_road": {"31,31,13", 0.4}, "tracker": {"81", 0.025}} {
		path, _ := solved(t, example(name), "--nodes", c.nodes)
		if got := exactScore(t, path); !(math.Sqrt(got.MSE) < c.rms) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

// With the time t to go the clock reads 2 - t, and from then the point can gain 2 - (2 - t)²/2. It must be
// at 3 at the end, and ahead of an obstacle that follows it.
const quickening = `
x = state("x", -1, 4)
u = control("u", 0, time())
dynamics({x: u})
reach(3 - x, horizon = 2, tube = False, obstacle = x - time() + 3)`

func TestTheClockIsTheHorizonLessTheTimeToGo(t *testing.T) {
	problem := writeFile(t, "quickening.star", quickening)
	grid, _ := solved(t, problem, "--nodes=101")
	for _, path := range []string{grid, train(t, append(briefly, problem)...)} {
		const table = "x,t\n0,2\n0,1\n2,0.5\n"
		wantColumn(t, "eval", path, table, "value", 0.03, 1, 1.5, 0.125)
		wantColumn(t, "eval", path, table, "u", 1e-6, 0, 1, 1.5)
		wantColumn(t, "simulate", path, table, "cost", 1e-3, 1, 1.5, 0.125)
	}
}

func TestAFilterDodgesWhatMoves(t *testing.T) {
	// The dinghy idles until the barge is near, and then makes for its lane.
	problem := writeFile(t, "barge.star", readFile(t, example("barge"))+"nominal({east: 0, north: where(time() > 10, -sign(y), 0)})")
	path, _ := solved(t, problem, "--nodes=61")
	costs := func(filter string) (all []float64) {
		for _, row := range records(t, run(t, "x,y,t\n50,10,60\n100,-20,40\n-100,20,30\n", "simulate", path, "-", "--filter="+filter).succeeds(t).stdout) {
			all = append(all, row.number(t, "cost"))
		}
		return all
	}
	// With 30 s to go the barge has passed the third start, and is hypot(100, 20) m away.
	if alone, guarded := costs("none"), costs("least-restrictive"); max(alone[0], alone[1]) > -25 || min(guarded[0], guarded[1]) <= 0 || math.Abs(guarded[2]-72) > 0.1 {
		t.Errorf("the costs are %v alone and %v guarded", alone, guarded)
	}
}

func TestAForwardTubeHoldsWhatAnyInputsCanReach(t *testing.T) {
	// The speed is from 0.5 to 2, so the start's middle gets to anywhere from 0 to 2t.
	const text = "x = state('x', -2, 5)\ndynamics({x: control('u', 1, 1.5) + disturbance('d', -0.5, 0.5)})\nforward(abs(x) - 0.5, horizon = 1.5)\n"
	problem := writeFile(t, "p.star", text)
	grid, _ := solved(t, problem, "--nodes=201")
	for _, path := range []string{grid, train(t, append(briefly, problem)...)} {
		const table = "x,t\n4,1.5\n4,1\n-1,1.5\n"
		wantColumn(t, "eval", path, table, "value", 0.05, 0.5, 1.5, 0.5)
		wantColumn(t, "eval", path, "x\n4\n", "d", 0, 0.5)
		wantColumn(t, "simulate", path, table, "cost", 1e-3, 0.5, 1.5, 0.5)
		run(t, "x\n1\n", "simulate", path, "-", "--filter").failsWith(t, "a forward model")
	}
}

func TestOneModelCoversAParametersRange(t *testing.T) {
	path := train(t, append(briefly, example("icy_road"))...)
	left := func(grip float64) float64 { return 100 - 2 - 20*20/(2*9.81*grip) }
	rows := wantColumn(t, "eval", path, "GRIP,gap,speed\n0.3,100,20\n0.9,100,20\n0.92,100,20\n", "value", 2, left(0.3), left(0.9), left(0.92))
	if rows[1][inDomainColumn] != "true" || rows[2][inDomainColumn] != "false" {
		t.Errorf("the range's end is not where the domain ends: %v", rows)
	}
	wantColumn(t, "simulate", path, "gap,speed\n100,20\n", "cost", 0.05, left(0.8))
	mentions(t, run(t, "gap,speed\n100,20\n", "eval", path, "-").stderr, "no column grip", "0.8")

	fixed, _ := solved(t, example("icy_road"), "--set", "grip=0.3", "--nodes=61")
	wantColumn(t, "eval", fixed, "gap,speed\n100,20\n", "value", 0.3, left(0.3))
	if got := decode[trueErrors](t, run(t, "", "score", path, fixed, "--json")); got.MSE > 4 {
		t.Errorf("against the grid for one value: %+v", got)
	}
	other, _ := solved(t, writeFile(t, "other.star", readFile(t, example("icy_road"))+"\n"), "--set", "grip=0.3", "--nodes=9")
	mentions(t, run(t, "", "score", path, other).stderr, "different problem files")
}

func TestATrackersBoundIsNearTheTruthAndAboveIt(t *testing.T) {
	const truth = 0.5 // the planner's speed squared, over the acceleration
	path := filepath.Join(t.TempDir(), "m")
	r := decode[jobReport](t, run(t, "", "train", example("tracker"), "-o", path, "--device=cpu", "--steps=1800", "--json"))
	if r.SettlingReport == nil || !r.Settled || r.Verdict.Poor || -r.Largest < truth || -r.Largest > 1.3*truth { // so short a run has a loose bound
		t.Fatalf("%+v, %+v", r, r.SettlingReport)
	}
	if got := exactScore(t, path); got.MSE > 2e-3 {
		t.Errorf("%+v", got)
	}
	const table = "error,speed,t\n0,0,100\n"
	if row := wantColumn(t, "eval", path, table, "value", 0.02, r.Largest)[0]; row[inDomainColumn] != "true" || row.number(t, "value") > r.Largest+1e-6 {
		t.Errorf("long after the horizon: %v", row)
	}
	if cost := records(t, run(t, table, "simulate", path, "-").succeeds(t).stdout)[0].number(t, "cost"); cost < r.Largest-0.03 {
		t.Errorf("over 100 s the error reaches %v, and the bound is %v", -cost, -r.Largest)
	}
	if _, grid := solved(t, example("tracker"), "--nodes=101"); !grid.Settled || -grid.Largest < truth || -grid.Largest > 1.1*truth {
		t.Errorf("the grid gives %+v", grid.SettlingReport)
	}
}

func TestAValueThatNeverSettlesSaysSo(t *testing.T) {
	problem := writeFile(t, "p.star", "x = state('x', -1, 1)\ndynamics({x: 2 + control('u', -1, 1)})\navoid(-x, horizon = inf)")
	path, r := solved(t, problem, "--nodes=21")
	if r.Settled || !strings.Contains(strings.Join(r.Faults, ""), "did not settle") {
		t.Errorf("%+v", r)
	}
	if row := records(t, run(t, fmt.Sprintf("x,t\n0,%g\n", 2*r.Horizon), "eval", path, "-").stdout)[0]; row[inDomainColumn] != "false" {
		t.Errorf("beyond the horizon: %v", row)
	}
	// A warm start spares the network its trials.
	finite := train(t, append(briefly, writeFile(t, "q.star", strings.Replace(readFile(t, problem), "inf", "2", 1)))...)
	trained := run(t, "", "train", problem, "-o", path, "--from", finite, "--steps=400", "--device=cpu").succeeds(t)
	mentions(t, trained.stdout, "NOT settled", "POOR")
}

func TestAWarmStartBeatsAColdOne(t *testing.T) {
	from := train(t, append(briefly, "dubins")...)
	changed := []string{"dubins", "--set", "speed=0.66", "--steps=200"}
	warm, cold := exactScore(t, train(t, append(changed, "--from", from)...)), exactScore(t, train(t, append(changed, briefly[1:]...)...))
	if before := exactScore(t, from); warm.MSE > cold.MSE/2 || warm.MSE > 2*before.MSE {
		t.Errorf("warm %+v, cold %+v, and the start on its own problem %+v", warm, cold, before)
	}
	train(t, "dubins", "--steps=5", "--from", train(t, "dubins", "--steps=5", "--from", from)) // the result can be a start in turn
	grid, _ := solved(t, "dubins", "--nodes=9")
	for want, args := range map[string][]string{
		"(x, y, theta), and the problem's are (v, z, k)": {"drone", "--from", from},
		"its goal is avoid":        {"dubins_reach_avoid", "--from", from},
		"a grid or a feedback law": {"dubins", "--from", grid},
		"a feedback law":           {"obstacle", "--from", from},
		"width and depth":          {"dubins", "--from", from, "--width=8"},
		"is not finished":          {"air3d", "--from", "../../testdata/format1/air3d.checkpoint"},
		"no such file":             {"dubins", "--from", from + "x"},
	} {
		run(t, "", append([]string{"train", "-o", from + "2", "--device=cpu"}, args...)...).failsWith(t, want)
	}
	run(t, "", "train", "dubins", "-o", from, "--from", from, "--resume").failsWith(t, "warm start")
}

func TestStoredModelsOfEveryKindStillAnswer(t *testing.T) {
	const folder = "../../testdata/format4/"
	wantColumn(t, "eval", folder+"drifter.safetensors", "x,y,t\n12,0,3.1\n", "value", 0.3, 12-3*12.4/(2*math.Pi)-0.6*3.1-1)
	wantColumn(t, "simulate", folder+"icy_road.safetensors", "gap,speed\n100,20\n", "cost", 0.1, 98-400/(2*9.81*0.8))
	m, err := model.Load(folder + "tracker.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	answer := m.NewEvaluator().Evaluate(math.Inf(1), []float64{0.5, 1})
	if largest, settled := m.Settled(); !settled || largest > -0.5 || !answer.InDomain || math.Abs(answer.Value+1.5) > 0.1 {
		t.Errorf("the tracker has the largest value %v, and answers %+v", largest, answer)
	}
}
