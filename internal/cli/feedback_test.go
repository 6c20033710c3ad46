package cli

import (
	"bytes"
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/examples"
	"github.com/hjlearn/hjlearn/internal/exact"
	"github.com/hjlearn/hjlearn/internal/score"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/problems"
)

// storedLaw is a network for vanderpol.
const storedLaw = "../../testdata/format2/network.safetensors"

func reference(name string) string { return "../../problems/testdata/" + name + ".csv" }

func lawScore(t *testing.T, model, reference string, flags ...string) score.LawScore {
	t.Helper()
	return decode[score.LawScore](t, run(t, "", append([]string{"score", model, reference, "--json"}, flags...)...))
}

func TestShortRunsBeatTheLQRLawByFar(t *testing.T) {
	for problem, most := range map[string]float64{ // the LQR law has 0.094, 1.0, 0.024, 0.0039 and 0.068
		"obstacle": 2e-3, "vanderpol": 5e-3, "attitude": 5e-4, "cuckersmale": 1.5e-3, "allencahn": 2e-4,
	} {
		if got := lawScore(t, train(t, problem, "--steps=800", "--batch=256"), reference(problem)); got.NMAE > most || got.Escaped > 0 {
			t.Errorf("%s: %+v", problem, got)
		}
	}
}

func TestALinearProblemIsSolvedExactly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m")
	mentions(t, run(t, "", "train", "lqr", "--set", "masses=12", "-o", path).succeeds(t).stdout, "LQR law, which is optimal")
	if got := lawScore(t, path, "exact", "--samples=50"); got.NMAE > 1e-7 || *got.ControlError > 1e-7 || got.Escaped > 0 {
		t.Errorf("%+v", got)
	}
}

func TestLawsMatchTheExamplesClosedForms(t *testing.T) {
	tried := 0
	for _, source := range examples.All() {
		s, err := problems.Trace(source, nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := exact.Find(s); err != nil || s.Kind != system.Minimize {
			continue
		}
		tried++
		path := train(t, writeFile(t, source.Name, source.Text), "--steps=500", "--width=32", "--batch=128")
		if got := lawScore(t, path, "exact", "--samples=100"); got.NMAE > 1e-3 || got.ValueError > 0.03 || got.Escaped+got.Unsettled > 0 {
			t.Errorf("%s: %+v", source.Name, got)
		}
	}
	if tried < 7 {
		t.Errorf("only %d examples were tried", tried)
	}
}

// The figures are an independent program's, on the whole reference table.
func TestEachMethodMatchesTheIndependentFigures(t *testing.T) {
	data := os.Getenv("HJLEARN_DATA")
	if data == "" {
		t.Skip("HJLEARN_DATA does not name the folder with the reference tables")
	}
	for method, want := range map[string]float64{"closed-loop": 2.3e-3, "trajectories": 2.7e-3, "points": 0.012} {
		path := train(t, "obstacle", "--method", method, "--degree=20")
		if got := lawScore(t, path, filepath.Join(data, "obstacle_reference.csv")); got.NMAE > 1.5*want || got.Points != 1024 {
			t.Errorf("%s: got %+v, want at most about %g", method, got, want)
		}
	}
}

func TestTheModelAndMethodAskedForAreTheOnesWritten(t *testing.T) {
	for _, method := range []string{"closed-loop", "trajectories", "points"} {
		for model, size := range map[string][]string{"polynomial": {"--degree=8", "--steps=10"}, "network": {"--width=16", "--steps=400"}} {
			// The LQR law's gap is 0.09.
			flags := append([]string{"train", "obstacle", "-o", filepath.Join(t.TempDir(), "m"), "--json", "--batch=64", "--method", method, "--model", model}, size...)
			if v := decode[jobReport](t, run(t, "", flags...)).Verdict; v.Model != model || v.Method != method || v.Gap > 0.06 {
				t.Errorf("%s by %s: %+v", model, method, v.FeedbackVerdict)
			}
		}
	}
}

func TestEvalAndSimulateOnALaw(t *testing.T) {
	const starts = "name,Y2,y1\nnear,1,1\nfar,0,40\n"
	rows := records(t, run(t, starts, "eval", storedLaw, "-").succeeds(t).stdout)
	if v, u := rows[0].number(t, "value"), rows[0].number(t, "u1"); math.Abs(v-3.887) > 0.1 || math.Abs(u+0.539) > 0.05 || rows[1]["in_domain"] != "false" {
		t.Errorf("got %v", rows)
	}
	paths := filepath.Join(t.TempDir(), "paths.csv")
	simulated := run(t, starts, "simulate", storedLaw, "-", "--paths", paths).succeeds(t)
	mentions(t, simulated.stderr, "1 of 2 paths left")
	rows = records(t, simulated.stdout)
	cost := rows[0].number(t, "cost")
	if cost < 3.8869117 || cost > 3.89 || rows[0]["settled"] != "true" || rows[0]["escaped"] != "false" || rows[1]["escaped"] != "true" {
		t.Errorf("got %v", rows)
	}
	// The trapezoidal rule along the written path must give that cost again.
	var sum, lastTime, lastRate float64
	for i, point := range records(t, readFile(t, paths)) {
		y1, y2, u, time := point.number(t, "y1"), point.number(t, "y2"), point.number(t, "u1"), point.number(t, "t")
		rate := y1*y1/4 + y2*y2/2 + 2*u*u
		if point["row"] == "1" && i > 0 {
			sum += (lastTime - time) * (rate + lastRate) / 2
		}
		lastTime, lastRate = time, rate
	}
	if math.Abs(sum-cost) > 0.01*cost {
		t.Errorf("the path costs %v, not %v", sum, cost)
	}
}

func TestScoreKeepsEveryPathAndMindsParameters(t *testing.T) {
	if got := lawScore(t, storedLaw, storedLaw, "--samples=10"); got.NMAE != 0 || *got.ControlError != 0 || got.Points != 10 {
		t.Errorf("against itself: %+v", got)
	}
	if got := lawScore(t, storedLaw, writeFile(t, "r.csv", "y1;y2;V\n1;1;3,8869117\n30;0;1\n")); got.Escaped != 1 || got.NMAE < 10 || got.ControlError != nil {
		t.Errorf("with a path outside: %+v", got)
	}
	const polynomial = "../../testdata/format2/polynomial.safetensors" // for obstacle with gamma = 10
	mixed := writeFile(t, "r.csv", "Gamma,y1,y2,V\n1000,-4,0.5,99\n10.0,-4,0.5,0.87819683\n")
	if got := lawScore(t, polynomial, mixed); got.Points != 1 || got.NMAE > 0.05 {
		t.Errorf("with other parameters: %+v", got)
	}
	run(t, "gamma,y1,y2,V\n1,0,0,1\n", "score", polynomial, "-").failsWith(t, "no row with the model's values", "gamma")
}

func TestAStoredFeedbackCheckpointStillResumes(t *testing.T) {
	path := writeFile(t, "m.safetensors", readFile(t, "../../testdata/format2/network.checkpoint"))
	mentions(t, run(t, "y1,y2\n1,1\n", "eval", path, "-").succeeds(t).stderr, "unfinished")
	resumed := run(t, "", "train", writeFile(t, "vanderpol.star", storedSource(t, path)), "-o", path, "--resume", "--steps=4000", "--device=cpu", "--json")
	mentions(t, resumed.stderr, "from step")
	if r := decode[jobReport](t, resumed); r.Steps != 4000 || r.Verdict.Gap > 0.02 {
		t.Errorf("%+v, %+v", r, r.Verdict.FeedbackVerdict)
	}
}

func TestFeedbackMistakesAreExplained(t *testing.T) {
	out := filepath.Join(t.TempDir(), "m")
	for line, words := range map[string][]string{
		"train air3d -o OUT --method points":                 {"minimize", "avoid"},
		"train vanderpol -o OUT --method point":              {"method", "closed-loop"},
		"train vanderpol -o OUT --loss sup":                  {"sup", "method"},
		"train vanderpol -o OUT --sobolev 3":                 {"sobolev", "1 to 2"},
		"train vanderpol -o OUT --model network --degree 4":  {"choose one model"},
		"train attitude -o OUT --basis tensor --degree 40":   {"4.75e+09 terms", "degree 3 fits"},
		"tune " + storedLaw + " -o OUT":                      {"avoid and reach"},
		"simulate " + storedLaw + " - --tolerance 0":         {"--tolerance"},
		"bench vanderpol":                                    {"minimize"},
		"study air3d -o OUT --parameter speed":               {"minimize"},
		"study vanderpol -o OUT":                             {"gamma"},
		"study obstacle -o OUT --methods closed-loop,sample": {"sample"},
	} {
		run(t, "", strings.Fields(strings.ReplaceAll(line, "OUT", out))...).failsWith(t, words...)
	}
}

func TestTheStudyGivesTablesAndPlots(t *testing.T) {
	for _, solver := range [][]string{{"--steps=100"}, {"--fast", "--steps=10"}} {
		folder := filepath.Join(t.TempDir(), "new")
		run(t, "", append([]string{"study", "obstacle", "-o", folder, "--values=1", "--degrees=8", "--sobolev=1", "--device=cpu"}, solver...)...).succeeds(t)
		rows, costs := records(t, readFile(t, filepath.Join(folder, "study.csv"))), records(t, readFile(t, filepath.Join(folder, "costs.csv")))
		if len(rows) != 4 || len(costs) != 4*1024 {
			t.Fatalf("%d rows and %d costs", len(rows), len(costs))
		}
		for i, row := range rows {
			var gap, total float64
			for _, start := range costs[i*1024:][:1024] {
				excess := start.number(t, "cost") - start.number(t, "optimal_cost")
				if gap, total = gap+excess, total+start.number(t, "optimal_cost"); excess < -1e-6 {
					t.Fatalf("a law beats the optimum: %v", start)
				}
			}
			if got := row.number(t, "nmae"); math.Abs(got-gap/total) > 1e-4*got || i > 0 && got > rows[0].number(t, "nmae") {
				t.Errorf("%v: %v, beside %v", solver, row, rows[0])
			}
		}
		for _, name := range []string{"cost_error", "control_error", "seconds", "costs", "excess"} {
			if _, err := png.Decode(bytes.NewReader([]byte(readFile(t, filepath.Join(folder, fmt.Sprint(name, ".png")))))); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
