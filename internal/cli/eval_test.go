package cli

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hjlearn/hjlearn/internal/modelfile"
)

// air3dMargin is the problem's ℓ.
func air3dMargin(x, y float64) float64 { return math.Hypot(x, y) - 0.25 }

func TestEvalAtTimeZeroGivesTheMargin(t *testing.T) {
	r := run(t, "THETA,name,y,x,t,value\n1,a,0.4,0.3,0,7\n-2,b,0.1,-0.1,0,8\n", "eval", trainedModel(t), "-").succeeds(t)
	if want := "THETA,name,y,x,t,input_value,value,d_x,d_y,d_theta,u,d,in_domain\n1,a,0.4,0.3,0,7,"; !strings.HasPrefix(r.stdout, want) || r.stderr != "" {
		t.Errorf("printed %q and %q, want %q first and no note", r.stdout, r.stderr, want)
	}
	for _, row := range records(t, r.stdout) {
		if got, want := row.number(t, "value"), air3dMargin(row.number(t, "x"), row.number(t, "y")); math.Abs(got-want) > 1e-7 {
			t.Errorf("%v: want the value %g", row, want)
		}
	}
}

func TestEvalGivesTheGradientAndTheInputsThatFollowFromIt(t *testing.T) {
	const h = 1e-3
	x, y, theta := 0.6, 0.15, 2.8 // nearly head on, where the value is well below ℓ
	text := "x,y,theta\n"
	for _, step := range [][3]float64{{}, {h, 0, 0}, {-h, 0, 0}, {0, h, 0}, {0, -h, 0}, {0, 0, h}, {0, 0, -h}} {
		text += fmt.Sprintf("%g,%g,%g\n", x+step[0], y+step[1], theta+step[2])
	}
	rows := records(t, run(t, text, "eval", trainedModel(t), "-").succeeds(t).stdout)
	var p [3]float64
	for i, column := range []string{"d_x", "d_y", "d_theta"} {
		p[i] = rows[0].number(t, column)
		// Single precision leaves about 1e-7/h.
		if want := (rows[1+2*i].number(t, "value") - rows[2+2*i].number(t, "value")) / (2 * h); math.Abs(p[i]-want) > 1e-3 || want == 0 {
			t.Errorf("%s is %g, and the finite difference %g", column, p[i], want)
		}
	}
	u, d := math.Copysign(3, p[0]*y-p[1]*x-p[2]), math.Copysign(3, -p[2])
	if rows[0].number(t, "u") != u || rows[0].number(t, "d") != d {
		t.Errorf("%v: want u = %g and d = %g", rows[0], u, d)
	}
}

func TestRowsOutsideTheDomainAreFlaggedAndCounted(t *testing.T) {
	for _, command := range []string{"eval", "simulate"} {
		r := run(t, "x,y,theta,t\n0,0.5,9,1\n1.5,0,0,1\n0,0.5,0,1.5\n", command, trainedModel(t), "-").succeeds(t)
		var flags string
		for _, row := range records(t, r.stdout) {
			flags += row["in_domain"] + " "
		}
		if flags != "true false false " {
			t.Errorf("%s: in_domain is %s", command, flags)
		}
		mentions(t, r.stderr, "2 of 3 rows are outside")
	}
}

func TestEvalNotesAnUnfinishedModelAndAMisnamedTime(t *testing.T) {
	path := trainedModel(t)
	file, err := modelfile.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	file.Covered, file.Runs[0].Progress = 0.5, 0.2
	if err := file.Save(path); err != nil {
		t.Fatal(err)
	}
	r := run(t, "x,y,theta,Time\n0,0.5,0,0.1\n", "eval", path, "-").succeeds(t)
	mentions(t, r.stderr, "unfinished", "up to 0.5", `"Time"`, "1 of 1 rows are outside")
}

func TestCommandsExplainWrongFiles(t *testing.T) {
	model, states := trainedModel(t), writeFile(t, "states.csv", "x,y,value\n1,2,3\n")
	for _, command := range []string{"eval", "simulate", "score"} {
		run(t, "", command, states, model).failsWith(t, "swapped")
		run(t, "", command, "-", model).failsWith(t, "swapped")
		run(t, "", command, states, states).failsWith(t, "not an hjlearn model file")
		run(t, "", command, model, filepath.Dir(states)).failsWith(t, "is a folder")
		run(t, "", command, model, states+".missing").failsWith(t, "states.csv.missing")
		run(t, "", command, model, states).failsWith(t, "states.csv:1: no column is named theta")
		r := run(t, "x,y,theta,value\n1,2,3,4\n1,two,3,4\n", command, model, "-")
		r.failsWith(t, "standard input:3: column y")
		if r.stdout != "" {
			t.Errorf("%s printed %q before it failed", command, r.stdout)
		}
	}
}

// closedPipe is standard output after its reader has gone.
type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) {
	return 0, &os.PathError{Op: "write", Path: "/dev/stdout", Err: syscall.EPIPE}
}

func TestAClosedOutputEndsQuietly(t *testing.T) {
	model, paths := trainedModel(t), filepath.Join(t.TempDir(), "paths.csv")
	for _, args := range [][]string{{"eval", model, "-"}, {"simulate", model, "-"}, {"simulate", model, "-", "--paths", paths}} {
		var stderr strings.Builder
		if status := (App{}).Main(args, strings.NewReader("x,y,theta\n0,0.5,0\n"), closedPipe{}, &stderr); status != 0 || stderr.Len() > 0 {
			t.Errorf("%v: exit status %d: %s", args, status, stderr.String())
		}
	}
	mentions(t, readFile(t, paths), "\n1,1,0,0.5,0,")
}

func BenchmarkEval(b *testing.B) {
	const rows = 200000
	var text strings.Builder
	text.WriteString("x,y,theta\n")
	for range rows {
		fmt.Fprintf(&text, "%.6f,%.6f,%.6f\n", 2*rand.Float64()-1, 2*rand.Float64()-1, 6*rand.Float64()-3)
	}
	args := []string{"eval", "../../testdata/format1/air3d.safetensors", "-"}
	for b.Loop() {
		if status := (App{}).Main(args, strings.NewReader(text.String()), io.Discard, os.Stderr); status != 0 {
			b.Fatal("exit status ", status)
		}
	}
	b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
