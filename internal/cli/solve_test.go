package cli

import (
	"math"
	"path/filepath"
	"testing"
)

// storedGrid is a model of format 3, of examples/braking.star. Every later release must open it, so it never changes.
const storedGrid = "../../testdata/format3/braking.safetensors"

func TestASolvedGridIsAModelAndAReference(t *testing.T) {
	path := filepath.Join(t.TempDir(), "grid")
	solved := decode[solveReport](t, run(t, "", "solve", "air3d", "--nodes", "41,41,32", "-o", path, "--json"))
	if solved.Seconds <= 0 || solved.Spacing.RMS <= 0 || solved.Edge == nil || solved.Faults != nil {
		t.Errorf("got %+v", solved)
	}
	const learned = "../../testdata/format1/air3d.safetensors" // its RMS error is 0.0015
	for _, args := range [][]string{{path, learned}, {learned, path}, {path, learned, "--time", "0.37"}} {
		if got := decode[trueErrors](t, run(t, "", append([]string{"score", "--json"}, args...)...)); got.MSE > solved.Spacing.RMS*solved.Spacing.RMS {
			t.Errorf("%v: got %+v, and it reported %+v", args, got, solved.Spacing)
		}
	}
	// Head on, the evader must turn at once to escape.
	for _, row := range records(t, run(t, "x,y,theta,want\n0.9,0.1,3.14159,0.067\n0.5,0,0,0.25\n", "simulate", path, "-").succeeds(t).stdout) {
		if math.Abs(row.number(t, "cost")-row.number(t, "want")) > 0.02 {
			t.Errorf("got %v", row)
		}
	}
	run(t, "", "tune", path, "-o", path+"2", "--device", "cpu").failsWith(t, "is a grid", "--nodes")
}

func TestSolveKeepsItsProblemFile(t *testing.T) {
	problem := writeFile(t, "drift.star", drift)
	run(t, "", "solve", problem, "-o", problem).failsWith(t, "would replace")
	run(t, "", "solve", problem).failsWith(t, "name the file")
}

func TestAStoredGridAnswersAndSimulates(t *testing.T) {
	if got := decode[trueErrors](t, run(t, "", "score", storedGrid, "exact", "--json")); got.MSE > 0.25 || got.WrongSign > 0.005 {
		t.Errorf("got %+v", got)
	}
	const starts = "t,gap,speed\n6,60,25\n6,1e9,25\n-1,60,25\n"
	paths := filepath.Join(t.TempDir(), "paths.csv")
	answers := records(t, run(t, starts, "eval", storedGrid, "-").succeeds(t).stdout)
	costs := records(t, run(t, starts, "simulate", storedGrid, "-", "--paths", paths).succeeds(t).stdout)
	want := 60 - 2 - 25*25/14.0 // under the hardest braking, down the steepest slope
	if math.Abs(answers[0].number(t, "value")-want) > 0.5 || math.Abs(costs[0].number(t, "cost")-want) > 0.01 {
		t.Errorf("got %v and %v, want %v", answers[0], costs[0], want)
	}
	for i, cost := range costs[1:] {
		if !math.IsNaN(cost.number(t, "cost")) || answers[1+i]["in_domain"] != cost["in_domain"] || cost["in_domain"] == costs[0]["in_domain"] {
			t.Errorf("got %v and %v", answers[1+i], cost)
		}
	}
	// After a second of braking at 7 m/s².
	for _, point := range records(t, readFile(t, paths)) {
		if point["row"] == "1" && point.number(t, "t") <= 5 {
			if braked := 6 - point.number(t, "t"); math.Abs(point.number(t, "speed")-25+7*braked) > 1e-3 {
				t.Errorf("got %v", point)
			}
			return
		}
	}
	t.Error("the first path does not last a second")
}
