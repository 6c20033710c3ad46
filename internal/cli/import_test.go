package cli

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/hjlearn/hjlearn/internal/deepreach"
	"github.com/hjlearn/hjlearn/internal/pth"
	"github.com/hjlearn/hjlearn/internal/pth/pthtest"
)

// drift has the value x - 3 + t·(lean·sin θ - 2).
const drift = `x = state("x", 1, 5)
theta = angle("theta")
dynamics({x: param("lean", 1.0) * sin(theta) + control("u", -3, param("best", -2.0)), theta: 0})
avoid(x - param("wall", 3.0), horizon = 1)`

// faint is an argument for which a sine is all but linear.
const faint = 1e-3

// checkpoint holds a network of one unit, whose output is gain·sin(row·inputs) + bias.
func checkpoint(t *testing.T, row []float32, gain, bias float32) string {
	for i := range row {
		row[i] /= 30
	}
	return pthtest.Save(t, map[string]pth.Tensor{
		"net.net.0.0.weight": {Shape: []int{1, len(row)}, Data: row}, "net.net.0.0.bias": {Shape: []int{1}, Data: []float32{0}},
		"net.net.1.0.weight": {Shape: []int{1, 1}, Data: []float32{gain}}, "net.net.1.0.bias": {Shape: []int{1}, Data: []float32{bias}},
	})
}

func plainDrift(t *testing.T) string {
	return checkpoint(t, []float32{-2 * faint, 2 * faint, 0}, 1/faint/25.0, -0.25/25)
}

func TestImportFindsEachFormAndKeepsItsValues(t *testing.T) {
	problem, path := writeFile(t, "drift.star", drift), filepath.Join(t.TempDir(), "model")
	for _, c := range []struct {
		file  string
		lean  float64
		flags []string
		want  deepreach.Settings
	}{
		{plainDrift(t), 0, nil, deepreach.Settings{Form: "plain", ValueScale: 25, ValueMean: 0.25, AngleScale: 1.2 * math.Pi}},
		{checkpoint(t, []float32{-2 * faint, 0, 0, 7}, 1/faint/50.0, 0), 0, nil, deepreach.Settings{Form: "diff", ValueScale: 50, AngleScale: 1.2 * math.Pi}},
		{checkpoint(t, []float32{0, 0, math.Pi}, 1.0/50, -2.0/50), 1, nil, deepreach.Settings{Form: "exact", ValueScale: 50, AngleScale: math.Pi}},
		{checkpoint(t, []float32{0, 0, faint, 0}, 1/faint/25.0, -2.0/25), 1, nil, deepreach.Settings{Form: "exact", ValueScale: 25}},
		{
			checkpoint(t, []float32{0, 0, 4}, 1.0/7, -2.0/7), 1, []string{"--value-scale", "7", "--angle-scale", "4"},
			deepreach.Settings{Form: "exact", ValueScale: 7, AngleScale: 4},
		},
	} {
		args := append([]string{"import", c.file, "--problem", problem, "--set", fmt.Sprint("lean=", c.lean), "-o", path, "--json"}, c.flags...)
		if got := decode[deepreach.Settings](t, run(t, "", args...)); got != c.want {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
		row := records(t, run(t, "t,x,theta\n0.5,4.5,7\n", "eval", path, "-").succeeds(t).stdout)[0]
		for column, want := range map[string]float64{"value": 0.5 + c.lean*math.Sin(7)/2, "d_x": 1, "d_theta": c.lean * math.Cos(7) / 2, "u": -2} {
			if got := row.number(t, column); math.Abs(got-want) > 1e-3 {
				t.Errorf("%+v: %s is %v, want %v", c.want, column, got, want)
			}
		}
	}
}

func TestImportRefusesWhatDoesNotFit(t *testing.T) {
	problem, file, path := writeFile(t, "drift.star", drift), plainDrift(t), filepath.Join(t.TempDir(), "model")
	try := func(flags ...string) result {
		return run(t, "", append([]string{"import", file, "--problem", problem, "--set", "lean=0", "-o", path}, flags...)...)
	}
	try("--set", "wall=2").failsWith(t, "V at t = 0 is not ℓ")
	try("--set", "best=-0.5").failsWith(t, "does not solve the problem's equation")
	try("--problem", "").failsWith(t, "--problem")
	try("--form", "other").failsWith(t, "plain, diff, exact")
	try("--value-scale", "0").failsWith(t, "above 0")
	try("--form", "diff", "--value-mean", "1").failsWith(t, "no value mean")
	try("-o", file).failsWith(t, "would replace")
	run(t, "", "import", file, "--problem", "air3d", "-o", path).failsWith(t, "3 inputs", "are 4")
	run(t, "", "import", file, "--problem", "vanderpol", "-o", path).failsWith(t, "minimize")
	run(t, "", "import", pthtest.Save(t, nil), "--problem", "air3d", "-o", path).failsWith(t, "not a DeepReach network")
	run(t, "", "import", checkpoint(t, []float32{0, 0, 0}, float32(math.NaN()), 0), "--problem", problem, "-o", path).failsWith(t, "not finite")
	if _, err := os.Stat(path); err == nil {
		t.Error("a refused checkpoint was written")
	}
	mentions(t, try("--set", "best=-0.5", "--form", "plain").succeeds(t).stdout, "POOR")
}

// The values were computed in float64 from the stored weights, by another program.
func TestPublicCheckpointsKeepTheirValues(t *testing.T) {
	data := os.Getenv("HJLEARN_DATA")
	if data == "" {
		t.Skip("HJLEARN_DATA does not name the folder with the DeepReach checkpoints, which are not ours to include")
	}
	for _, c := range []struct {
		file, problem, table string
		value, firstSlope    float64
	}{
		{"air3d", "air3d", "t,x,y,theta\n1,0.5,0,3", -0.195714, 0.106159},
		{"dubins3d_avoid_poor", "dubins", "t,x,y,theta\n0,0.5,0,0", 0.262409, 0.965443},
		{"multivehicle9d", "vehicles", "t,x1,y1,x2,y2,x3,y3,theta1,theta2,theta3\n0.5,0.6,-0.5,-0.3,0.7,-0.6,-0.6,-2,0.3,1", 0.841041, 0.950751},
	} {
		path := filepath.Join(t.TempDir(), "model")
		run(t, "", "import", filepath.Join(data, "deepreach", c.file+".pth"), "--problem", c.problem, "-o", path).succeeds(t)
		row := records(t, run(t, c.table, "eval", path, "-").succeeds(t).stdout)[0]
		slope := "d_x"
		if row[slope] == "" {
			slope = "d_x1"
		}
		if math.Abs(row.number(t, "value")-c.value) > 1e-5 || math.Abs(row.number(t, slope)-c.firstSlope) > 1e-4 {
			t.Errorf("%s: got %v", c.file, row)
		}
	}
}

func TestAnImportedModelIsTuned(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	tooHigh := checkpoint(t, []float32{0, 0, 0}, 0, -1.8/50) // the truth is -2/50
	run(t, "", "import", tooHigh, "--problem", writeFile(t, "drift.star", drift), "--set", "lean=0", "-o", path).succeeds(t)
	report := run(t, "", "tune", path, "-o", path, "--steps", "400", "--batch", "128", "--device", "cpu").succeeds(t).stdout
	got := records(t, run(t, "x,theta\n4,1\n", "eval", path, "-").succeeds(t).stdout)[0].number(t, "value")
	if math.Abs(got+1) > 0.1 {
		t.Errorf("the value went from -0.8 to %v, and should be -1: %s", got, report)
	}
}
