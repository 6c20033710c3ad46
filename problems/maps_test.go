package problems

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

// withSet returns a problem in x, y and the angle a whose failure set is on line 3.
func withSet(set string, files Files) Source {
	return Source{Name: "p.star", Files: files, Text: `x, y, a, u = state("x", -9, 9), state("y", -9, 9), angle("a"), control("u", -1, 1)
dynamics({x: u, y: 0, a: 0})
avoid(` + set + `, horizon = 1)`}
}

// withSlopes returns the target and then its gradient.
func withSlopes(s *system.System) *program.Program {
	g := graph.New()
	x := g.Vars(len(s.States))
	value := g.Call(s.Target, x)
	return graph.Lower(x, append(value, graph.Grad(value[0], x...)...))
}

func onMaps(s *system.System, x ...float64) bool {
	return s.OnMaps(make([]float64, s.ExtentRegisters()), 0, x)
}

func TestAFieldReproducesABilinearFunction(t *testing.T) {
	// 1 + 2x + 3y + xy, for x from -1 to 3 and y from 2 down to 0.
	files := Sent{"f.csv": []byte("3,11,19\n1,7,13\n-1,3,7"), "up.csv": []byte("-1,3,7\n1,7,13\n3,11,19"), "t.csv": []byte("19,13,7\n11,7,3\n3,1,-1")}
	for _, set := range []string{
		`field("f.csv", {x: (-1, 3), y: (0, 2)})`, `field("./up.csv", {x: (-1, 3), y: (2, 0)})`,
		`field("t.csv", {y: (2, 0), x: (-1, 3)})`, `field("f.csv", {1000 * x + 7: (-993, 3007), -y: (0, -2)})`,
	} {
		s := mustTrace(t, withSet(set, files), nil)
		p := withSlopes(s)
		for _, x := range []float64{-4, -1, -0.3, 1, 2.9, 3, 3.01} {
			for _, y := range []float64{-0.01, 0, 0.4, 1, 2, 8} {
				nearX, nearY := max(-1, min(x, 3)), max(0, min(y, 2))
				want := []float64{1 + 2*nearX + 3*nearY + nearX*nearY, 2 + nearY, 3 + nearX, 0}
				if x != nearX {
					want[1] = 0
				}
				if y != nearY {
					want[2] = 0
				}
				for i, got := range p.Eval(x, y, 0) {
					if !(math.Abs(got-want[i]) < 1e-9) || onMaps(s, x, y, 0) != (x == nearX && y == nearY) {
						t.Fatalf("%s at %g, %g: got %v, want %v; on the map: %t", set, x, y, p.Eval(x, y, 0), want, onMaps(s, x, y, 0))
					}
				}
			}
		}
	}
}

func TestAFieldOfOneAxisRunsFromItsFirstValue(t *testing.T) {
	for _, content := range []string{"5,1,3,7,5", "height\n5\n1\n3\n7\n5"} {
		files := Sent{"f.csv": []byte(content)}
		if got := mustTrace(t, withSet(`field("f.csv", {x: (0, 8)})`, files), nil).Target.Eval(1.5, 0, 0)[0]; got != 2 {
			t.Errorf("%q: got %g, want 2", content, got)
		}
		s := mustTrace(t, withSet(`field("f.csv", {a: (0, 2 * pi)})`, files), nil)
		for angle, want := range map[float64]float64{0: 5, math.Pi / 2: 1, -math.Pi / 2: 7, 5 * math.Pi: 3} {
			if got := s.Target.Eval(0, 0, angle)[0]; !(math.Abs(got-want) < 1e-9) || !onMaps(s, 0, 0, angle) {
				t.Errorf("%q at the angle %g: got %g, want %g", content, angle, got, want)
			}
		}
	}
}

func TestAFieldMayRunAlongTheClockOrAParameter(t *testing.T) {
	s := mustTrace(t, withSet(`x + field("f.csv", {time(): (0, 0.5), param("k", 1.0, range = (0, 3)): (0, 2)})`, Sent{"f.csv": []byte("2,6\n0,4")}), nil)
	registers := make([]float64, s.ExtentRegisters())
	if got := s.EvalAt(s.Target, 0.75, []float64{0, 0, 0, 1})[0]; got != 3 {
		t.Errorf("got %g, want 3", got)
	}
	if !s.OnMaps(registers, 0.75, []float64{0, 0, 0, 1}) || s.OnMaps(registers, 0.25, []float64{0, 0, 0, 1}) || s.OnMaps(registers, 0.75, []float64{0, 0, 0, 2.5}) {
		t.Error("the extent is wrong")
	}
}

func TestADistanceMapHasTheSignOfItsCellsAndNearlyTheirDistance(t *testing.T) {
	const columns, rows, width, height = 7, 5, 0.5, 1.25
	random := rand.New(rand.NewPCG(1, 2))
	for range 5 {
		var text string
		var occupied, free [][2]float64 // centres
		for i := range rows * columns {
			centre := [2]float64{-1 + width*(float64(i%columns)+0.5), 4.25 - height*(float64(i/columns)+0.5)}
			if random.IntN(3) == 0 {
				text, occupied = text+"1,", append(occupied, centre)
			} else {
				text, free = text+"0,", append(free, centre)
			}
			if i%columns == columns-1 {
				text += "\n"
			}
		}
		s := mustTrace(t, withSet(`distance_map("m.csv", {x: (-1, 2.5), y: (-2, 4.25)})`, Sent{"m.csv": []byte(text)}), nil)
		for range 2000 {
			x, y := -2+5.5*random.Float64(), -3+8*random.Float64()
			to := func(cells [][2]float64) float64 {
				least := math.Inf(1)
				for _, c := range cells {
					least = min(least, math.Hypot(max(math.Abs(x-c[0])-width/2, 0), max(math.Abs(y-c[1])-height/2, 0)))
				}
				return least
			}
			const slack = 0.5 * 1.35 / 16 // half the diagonal between nodes
			got, want := s.Target.Eval(x, y, 0)[0], to(occupied)-to(free)
			if !onMaps(s, x, y, 0) {
				if got > to(occupied)+slack {
					t.Fatalf("beyond the map at %g, %g: %g is more than the distance, %g", x, y, got, to(occupied))
				}
			} else if got <= 0 != (want <= 0) || !(math.Abs(got-want) < slack) {
				t.Fatalf("%sat %g, %g: got %g, want %g", text, x, y, got, want)
			}
		}
	}
}

func TestCallsAtSeveralPointsShareATable(t *testing.T) {
	s := mustTrace(t, withSet(`min([distance_map("m.csv", {x + k * cos(a): (0, 4), y + k * sin(a): (0, 4)}) for k in range(3)])`, Sent{"m.csv": []byte("0,1\n0,0")}), nil)
	tables := map[*program.Table]bool{}
	for _, in := range s.Target.Code {
		if in.Op == program.Lookup {
			tables[in.Table] = true
		}
	}
	if len(tables) != 1 || !onMaps(s, 1, 1, 0) || onMaps(s, 1, 1, math.Pi) {
		t.Errorf("there are %d tables, or the extent ignores the last point", len(tables))
	}
}

func wantRefusal(t *testing.T, source Source, want string) {
	t.Helper()
	if _, err := Trace(source, nil); err == nil || !strings.HasPrefix(err.Error(), "p.star:3: ") || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", source.lines()[2], err, want)
	}
}

func TestMistakesWithMaps(t *testing.T) {
	files := Sent{"m.csv": []byte("0,1\n0,0"), "row.csv": []byte("1,2,3"), "ragged.csv": []byte("0,1\n0"), "big.csv": make([]byte, MaxFileBytes+1)}
	const axes = `{x: (0, 1), y: (0, 1)}`
	for set, want := range map[string]string{
		`field("no.csv", ` + axes + `)`:                          `cannot read "no.csv": it was not sent`,
		`field("big.csv", ` + axes + `)`:                         `"big.csv" is too large`,
		`field("ragged.csv", ` + axes + `)`:                      "ragged.csv:2: the grid is ragged",
		`field("row.csv", ` + axes + `)`:                         "two axes need",
		`field("m.csv", {x: (0, 1)})`:                            "one axis needs",
		`field("m.csv", {x: (0, 1), y: (0, 1), a: (0, 1)})`:      "cannot have 3 axes",
		`field("m.csv", {x: (1, 1), y: (0, 1)})`:                 "the axis x runs from 1 to 1",
		`field("m.csv", {x: (0, inf), y: (0, 1)})`:               "two finite numbers",
		`field("m.csv", {"x": (0, 1), "y": (0, 1)})`:             "got string",
		`field("m.csv", {x: (0, 1), u: (0, 1)})`:                 "depends on u",
		`distance_map("m.csv", {x: (0, 1)})`:                     "cannot have 1 axes",
		`distance_map("m.csv", ` + axes + `, unknown = "maybe")`: `"occupied" or "free"`,
		`distance_map("m.csv", ` + axes + `, threshold = -1)`:    "the threshold is -1",
		`distance_map("m.csv", ` + axes + `, threshold = 1)`:     "m.csv: the map is empty",

		`min([distance_map("m.csv", {x: (0, k), y: (0, 1)}) for k in range(1, 99)])`: "more than 64 maps",
	} {
		wantRefusal(t, withSet(set, files), want)
	}
	wantRefusal(t, withSet(`field("m.csv", `+axes+`)`, nil), "was not sent")
}

func TestAScriptReadsOnlyUnderItsFolder(t *testing.T) {
	above := t.TempDir()
	folder, outside, content := filepath.Join(above, "problem"), filepath.Join(above, "outside.csv"), []byte("1,2")
	if err := errors.Join(
		os.MkdirAll(filepath.Join(folder, "data"), 0o700), os.WriteFile(outside, content, 0o600),
		os.WriteFile(filepath.Join(folder, "data", "f.csv"), content, 0o600), os.Symlink("data/f.csv", filepath.Join(folder, "near.csv")),
		os.Symlink("../outside.csv", filepath.Join(folder, "far.csv")), os.Symlink(above, filepath.Join(folder, "up")),
	); err != nil {
		t.Fatal(err)
	}
	reading := func(name string) Source { return withSet(`field("`+name+`", {x: (0, 1)})`, Folder(folder)) }
	for name, want := range map[string]string{
		outside: "outside the problem's folder", "../outside.csv": "outside the problem's folder", "data/../../outside.csv": "outside the problem's folder",
		"far.csv": "only under its own folder", "up/outside.csv": "only under its own folder", "data": "not a regular file", "no.csv": "no such file",
	} {
		wantRefusal(t, reading(name), want)
	}
	for name, clean := range map[string]string{"./data/f.csv": "data/f.csv", "near.csv": "near.csv"} {
		if got, err := Gather(reading(name), nil); err != nil || !reflect.DeepEqual(got, Sent{clean: content}) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
