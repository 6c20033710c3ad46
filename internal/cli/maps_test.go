package cli

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const mapExamples = "../../examples/maps/"

// The truth is the grid solver's, on the formula from which each file was drawn.
func TestTheMapExamplesMatchTheirFormulas(t *testing.T) {
	const box = `
def box(left, right, bottom, top):
    across, up = max(left - x, x - right), max(bottom - y, y - top)
    return hypot(max(across, 0), max(up, 0)) + min(max(across, up), 0)
`
	call := regexp.MustCompile(`(?m)^(\w+) = (distance_map|field)\(.*$`)
	for _, c := range []struct {
		name, formula string
		gridError     float64 // what interpolating the file adds
	}{
		{"warehouse", box + "$1 = min(box(3, 4, -9, 5.5), box(6.5, 7.5, 3, 19), box(9.5, 19, -9, 1.5))", 0.02},
		{"river", "$1 = 0.5 + (1 + clamp(along, 0, 300) / 150) * max(across / 20 * (1 - across / 80), 0)", 0.5},
	} {
		problem := mapExamples + c.name + ".star"
		solve := func(problem string) string {
			path := filepath.Join(t.TempDir(), "grid")
			run(t, "", "solve", problem, "--nodes", "121,81", "-o", path).succeeds(t)
			return path
		}
		truth := solve(writeFile(t, "formula.star", call.ReplaceAllString(readFile(t, problem), c.formula)))
		if got := decode[trueErrors](t, run(t, "", "score", solve(problem), truth, "--json")); got.MaxError > c.gridError || got.WrongSign > 0.002 {
			t.Errorf("%s on a grid: %+v", c.name, got)
		}
		if got := decode[trueErrors](t, run(t, "", "score", train(t, problem, "--steps", "900", "--width", "32"), truth, "--json")); got.WrongSign > 0.01 {
			t.Errorf("%s: %+v", c.name, got)
		}
	}
}

// yard is a problem whose map covers x from 0 to 4 only, with an occupied cell at its top right.
const yard = `x, y = state("x", -1, 4), state("y", 0, 2)
u = control("u", -1, 1)
dynamics({x: 0.5 * u + field("wind.csv", {y: (0, 2)}), y: 0})
avoid(distance_map("yard.csv", {x: (0, 4), y: (0, 2)}), horizon = 1)`

func writeBeside(t *testing.T, problem, name, content string) string {
	path := filepath.Join(filepath.Dir(problem), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// answersForYard checks a model against the closed form: the wind of y + 0.5 beats the control by y.
func answersForYard(t *testing.T, model string, tolerance float64) {
	t.Helper()
	rows := records(t, run(t, "x,y,want,in\n1,1.5,0.5,true\n0.2,1.2,1.6,true\n-0.5,1.5,2,false\n", "eval", model, "-").succeeds(t).stdout)
	for _, row := range rows {
		if row["in_domain"] != row["in"] || row["in"] == "true" && !(math.Abs(row.number(t, "value")-row.number(t, "want")) < tolerance) {
			t.Errorf("%s: %v", model, row)
		}
	}
}

func TestAMapGoesThroughEveryCommand(t *testing.T) {
	problem := writeFile(t, "yard.star", yard)
	writeBeside(t, problem, "wind.csv", "0.5,2.5")
	run(t, "", "train", problem, "-o", problem+".model").failsWith(t, "yard.star:4", `"yard.csv"`, "no such file")
	file := writeBeside(t, problem, "yard.csv", "0,0,0,1\n0,0,0,0\n")
	mentions(t, run(t, "", "check", problem).succeeds(t).stdout, "4 × 2 cells", "2 at the top edge", "...#\n", "y is 0 at the first value", "beyond an extent")
	for _, command := range []string{"train", "solve"} {
		run(t, "", command, problem, "-o", file).failsWith(t, "would replace yard.csv")
	}

	model := train(t, problem, "--steps", "400", "--width", "24")
	writeBeside(t, problem, "yard.csv", "0,0,0,0\n0,0,0,1\n")
	run(t, "", "train", problem, "-o", model, "--resume").failsWith(t, "a map or field of the problem has changed")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	run(t, "", "tune", model, "-o", model, "--steps", "20", "--batch", "64", "--device", "cpu").succeeds(t)
	run(t, "", "certify", model, "-o", model, "--epsilon", "0.1", "--device", "cpu").succeeds(t)
	answersForYard(t, model, 0.15)
	if cost := records(t, run(t, "x,y\n1,1.5\n", "simulate", model, "-", "--device", "cpu").succeeds(t).stdout)[0].number(t, "cost"); math.Abs(cost-0.5) > 1e-3 {
		t.Errorf("cost %g, want 0.5", cost)
	}
}

func TestAStoredModelWithMapsStillAnswers(t *testing.T) {
	answersForYard(t, "../../testdata/format4/yard.safetensors", 0.15)
}

func TestAnImportReadsAField(t *testing.T) {
	problem := writeFile(t, "drift.star", strings.Replace(drift, `x - param("wall", 3.0)`, `field("wall.csv", {x: (-7, 13)})`, 1))
	writeBeside(t, problem, "wall.csv", "-10,10")
	run(t, "", "import", plainDrift(t), "--problem", problem, "--set", "lean=0", "-o", problem+".model").succeeds(t)
	if got := records(t, run(t, "t,x,theta\n0.5,4.5,0\n", "eval", problem+".model", "-").succeeds(t).stdout)[0].number(t, "value"); math.Abs(got-0.5) > 1e-3 {
		t.Errorf("value %g, want 0.5", got)
	}
}

// With the pull 2x from a field, the value is (2 + √5)x².
func TestAFeedbackLawReadsAField(t *testing.T) {
	problem := writeFile(t, "p.star", `x, u = state("x", -1, 1), control("u")
dynamics({x: field("pull.csv", {x: (-2, 2)}) + u})
minimize(x * x + u * u, horizon = 5)`)
	writeBeside(t, problem, "pull.csv", "-4,0,4")
	row := records(t, run(t, "x\n0.5\n", "eval", train(t, problem, "--steps", "20", "--method", "closed-loop", "--model", "polynomial"), "-").succeeds(t).stdout)[0]
	if got, want := row.number(t, "u"), -(2+math.Sqrt(5))/2; math.Abs(got-want) > 0.02 {
		t.Errorf("the control is %g, want %g", got, want)
	}
}
