package cli

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const starts = "x,y,theta,t\n0.6,0.15,2.8,1\n0.4,0,3.1,0.5\n-0.5,0.5,0,1\n"

// The written inputs, replayed through the equations with small Euler steps, must give the written states and cost.
func TestSimulateGivesTheCostOfItsPath(t *testing.T) {
	file := filepath.Join(t.TempDir(), "paths.csv")
	r := run(t, starts, "simulate", trainedModel(t), "-", "--paths", file, "--device", "cpu").succeeds(t)
	mentions(t, r.stdout, "x,y,theta,t,cost,in_domain\n")
	mentions(t, readFile(t, file), "row,t,x,y,theta,u,d\n")
	points := records(t, readFile(t, file))
	for i, start := range records(t, r.stdout) {
		path := slices.DeleteFunc(slices.Clone(points), func(p record) bool { return p["row"] != strconv.Itoa(i+1) })
		x, y, theta := start.number(t, "x"), start.number(t, "y"), start.number(t, "theta")
		cost := air3dMargin(x, y)
		for k, next := range path[1:] {
			const parts = 100
			u, d, h := path[k].number(t, "u"), path[k].number(t, "d"), (path[k].number(t, "t")-next.number(t, "t"))/parts
			for range parts {
				x, y, theta = x+h*(0.75*(math.Cos(theta)-1)+u*y), y+h*(0.75*math.Sin(theta)-u*x), theta+h*(d-u)
			}
			cost = min(cost, air3dMargin(x, y))
		}
		const tolerance = 1e-3 // Euler's error with steps of 2.5e-5, at rates up to 6
		end := path[len(path)-1]
		if path[0]["t"] != start["t"] || end.number(t, "t") > 1e-4 || math.Hypot(end.number(t, "x")-x, end.number(t, "y")-y) > tolerance {
			t.Errorf("%v goes from %v to %v, and its replay to (%g, %g)", start, path[0], end, x, y)
		}
		if math.Abs(start.number(t, "cost")-cost) > tolerance {
			t.Errorf("%v: the replay costs %g", start, cost)
		}
	}
}

func TestSimulateDoesNotDependOnHowRowsArrive(t *testing.T) {
	model, file := trainedModel(t), filepath.Join(t.TempDir(), "paths.csv")
	args, rest := []string{"simulate", model, "-", "--paths", file}, strings.Repeat("0.5,0.1,3,1\n", 20)
	whole := run(t, starts+rest, args...).succeeds(t)
	wholePaths := readFile(t, file)
	var stdout strings.Builder
	App{}.Main(args, io.MultiReader(strings.NewReader(starts), strings.NewReader(rest)), &stdout, io.Discard)
	if stdout.String() != whole.stdout || readFile(t, file) != wholePaths {
		t.Errorf("in two parts it printed %q, and at once %q; or else the paths differ", stdout.String(), whole.stdout)
	}
}

func TestSimulateExplainsANaNCost(t *testing.T) {
	r := run(t, "x,y,theta,t\n0,0.5,0,-1\n0,0.5,0,1\n", "simulate", trainedModel(t), "-").succeeds(t)
	mentions(t, r.stdout, "-1,NaN,false")
	mentions(t, r.stderr, "1 of 2 rows have a cost of NaN")
}

func TestPathsReplaceNeitherAnInputNorAFileOnFailure(t *testing.T) {
	model, states := trainedModel(t), writeFile(t, "starts.csv", starts)
	run(t, "", "simulate", model, states, "--paths", states).failsWith(t, "would replace")
	run(t, "", "simulate", model, states, "--paths", model).failsWith(t, "would replace")
	run(t, starts+"1,2\n", "simulate", model, "-", "--paths", states).failsWith(t, "standard input:5")
	stdin, err := os.Open(states)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stdin.Close() }()
	App{}.Main([]string{"simulate", model, "-", "--paths", states}, stdin, io.Discard, io.Discard)
	if files, _ := os.ReadDir(filepath.Dir(states)); readFile(t, states) != starts || len(files) != 1 {
		t.Errorf("the folder holds %v, and the table %.80q", files, readFile(t, states))
	}
}
