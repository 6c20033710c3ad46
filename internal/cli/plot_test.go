package cli

import (
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

const (
	certifiedFixture = "../../testdata/format1/certified.safetensors"
	gridFixture      = "../../testdata/format3/braking.safetensors"
	lawFixture       = "../../testdata/format2/polynomial.safetensors"
)

// labels returns the text of an SVG file, a line for each label. It fails on any element that a picture does not need.
func labels(t *testing.T, path string) string {
	t.Helper()
	var text strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(readFile(t, path))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		} else if err != nil {
			t.Fatal(err)
		}
		if start, ok := token.(xml.StartElement); ok && !slices.Contains([]string{"svg", "g", "path", "text", "image"}, start.Name.Local) {
			t.Fatalf("it has the element %v", start.Name)
		} else if words, ok := token.(xml.CharData); ok && strings.TrimSpace(string(words)) != "" {
			text.WriteString(string(words) + "\n")
		}
	}
}

func plotted(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "picture.SVG")
	run(t, stdin, append([]string{"plot", "-o", path, "--nodes=41"}, args...)...).succeeds(t)
	return labels(t, path)
}

func TestPlotLabelsWhatItDraws(t *testing.T) {
	mentions(t, plotted(t, "", certifiedFixture), "at theta = 0, t = 1\n", "\nx\n", "\ny\n", "value = 0", "certified level", "failure set")
	mentions(t, plotted(t, "", certifiedFixture, "--across", "theta=-3pi/4,pi", "--time=0.5", "--against", certifiedFixture),
		"at t = 0.5\n", "theta = -2.35619", "theta = π", "\nreference\n", "value - reference")
	mentions(t, plotted(t, "", certifiedFixture, "--across", "x"), "x = -0.75", "\ntheta\n", "\n-π/2\n")
	mentions(t, plotted(t, "x,y,theta\n0,0,0\n-0.9,0.9,0\n", certifiedFixture, "--starts", "-"), "\npath\n", "path that fails", "projected")
	mentions(t, plotted(t, "x;y;theta;V\n0;0;0;1\n0,5;0;0;1\n", certifiedFixture, "--against", "-"), "at 2 rows", "wrong sign")
	mentions(t, plotted(t, "", certifiedFixture, "--axes=x", "--against", certifiedFixture), "y = 0, theta = 0", "\nvalue\n", "\nreference\n")
	mentions(t, plotted(t, "", gridFixture, "--across=t"), "value = 0", "t = ")
	mentions(t, plotted(t, "", "../../testdata/format4/yard.safetensors"), "yard at")
	mentions(t, plotted(t, "", lawFixture), "cost to go", "closed-loop flow", "\npath")
	mentions(t, plotted(t, "", "../../testdata/format1/air3d.checkpoint"), "UNFINISHED")
}

// At t = 0 the unsafe set is the failure set, whose share of the picture is known.
func TestPlotColoursTheFailureSet(t *testing.T) {
	path := filepath.Join(t.TempDir(), "picture.png")
	run(t, "", "plot", certifiedFixture, "--time=0", "-o", path).succeeds(t)
	picture, err := png.Decode(strings.NewReader(readFile(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	var orange, blue float64
	for y := range picture.Bounds().Dy() * 93 / 100 { // without the legend and the colour bar
		for x := range picture.Bounds().Dx() * 83 / 100 {
			if r, _, b, _ := picture.At(x, y).RGBA(); r > b {
				orange++
			} else if b > r {
				blue++
			}
		}
	}
	if got, want := orange/(orange+blue), math.Pi*0.25*0.25/4; math.Abs(got-want) > 0.002 {
		t.Errorf("%v of the square is orange, want %v", got, want)
	}
}

func TestPicturesKeepNamesAsText(t *testing.T) {
	const name = `<a onload="x">&amp;'`
	problem := writeFile(t, name+"\x01.star", "x = state('x', -1, 1)\ndynamics({x: control('u', -1, 1)})\nreach(abs(x) - 0.2, horizon = 0.5)\n")
	curves := filepath.Join(t.TempDir(), "curves.svg")
	model := train(t, problem, "--steps=20", "--width=16", "--depth=2", "--batch=64", "--curves", curves)
	mentions(t, plotted(t, "", model), name, "\nt\n", "\ntarget\n")
	mentions(t, labels(t, curves), name, "\nstep\n", "\nloss\n")
}

func TestPlotRefusals(t *testing.T) {
	output := writeFile(t, "kept.png", "kept")
	for flags, words := range map[string]string{
		"--axes=x,z":                   "x, y, theta, t",
		"--at=heading=1":               "x, y, theta, t",
		"--across=phi":                 "x, y, theta, t",
		"--axes=x,x":                   "two different",
		"--axes=x,y,theta":             "two different",
		"--axes=x,y --at=x=0":          "x is an axis",
		"--at=theta":                   "name=number",
		"--at=theta=nan":               "outside",
		"--at=x=1.5":                   "-1 to 1",
		"--at=theta=1 --at=theta=2":    "twice",
		"--time=1 --at=T=0.5":          "twice",
		"--at=theta=1 --across=Theta":  "varies across",
		"--across=theta=1,two":         "--across takes",
		"--time=2":                     "0 to 1",
		"--nodes=2":                    "25 to 1001",
		"--against=" + gridFixture:     "same kind and states",
		"--against=exact":              "no closed form",
		"--output=" + output + ".jpeg": ".png or .svg",
		"--output=" + certifiedFixture: "would replace",
	} {
		run(t, "", append([]string{"plot", certifiedFixture, "-o", output}, strings.Fields(flags)...)...).failsWith(t, words)
	}
	run(t, "", "plot", lawFixture, "--time=1", "-o", output).failsWith(t, "y1, y2")
	run(t, "x,y,theta,value\n5,5,0,1\n", "plot", certifiedFixture, "--nodes=25", "--against=-", "-o", output).failsWith(t, "no value within")
	run(t, "", "train", "dubins", "-o", output+".model", "--curves", "curves.gif").failsWith(t, ".png or .svg")
	if files, _ := os.ReadDir(filepath.Dir(output)); len(files) != 1 || readFile(t, output) != "kept" {
		t.Errorf("the folder holds %v", files)
	}
}

func TestNoPictureReplacesAMap(t *testing.T) {
	source := readFile(t, mapExamples+"warehouse.png")
	problem := writeFile(t, "warehouse.star", readFile(t, mapExamples+"warehouse.star"))
	picture, model := writeBeside(t, problem, "warehouse.png", source), filepath.Join(t.TempDir(), "grid")
	run(t, "", "solve", problem, "--nodes=15", "-o", model).succeeds(t)
	for _, args := range [][]string{
		{"plot", model, "-o"}, {"simulate", model, "-", "--paths"},
		{"train", problem, "--steps=1", "-o", model + "2", "--curves"}, {"tune", model, "-o", model + "2", "--curves"},
	} {
		run(t, "x,y\n1,1\n", append(args, picture)...).failsWith(t, "would replace")
	}
	if readFile(t, picture) != source {
		t.Error("the map has changed")
	}
	run(t, "", "plot", model, "--nodes=25", "-o", filepath.Join(t.TempDir(), "warehouse.png")).succeeds(t)
}

// Only --time, or --at, says that a table without t is for another time than the horizon.
func TestPlotTakesAReferenceForTheHorizon(t *testing.T) {
	const table = "x,y,theta,value\n0,0,0,1\n"
	mentions(t, plotted(t, table, certifiedFixture, "--against=-", "--across=t=0.25"), "off their slice by up to 75 %")
	mentions(t, plotted(t, table, certifiedFixture, "--against=-", "--at=T=0.25"), "at 1 rows of the table.")
}

func TestCurvesDropRepeatsAndStepsThatWereMadeAgain(t *testing.T) {
	var h history
	for i, step := range []int32{10, 20, 20, 30, 20, 25} {
		h.add(&pb.Metrics{Step: step, Losses: []*pb.Loss{{Value: float64(i)}}})
		h.add(&pb.Metrics{Phase: pb.PhaseStarting})
	}
	var kept []float64
	for _, m := range h {
		kept = append(kept, m.GetLosses()[0].GetValue())
	}
	if !slices.Equal(kept, []float64{0, 4, 5}) {
		t.Errorf("it kept the reports %v", kept)
	}
}

func BenchmarkPlot(b *testing.B) {
	model := train(b, "air3d", "--steps=300")
	for name, flags := range map[string]string{"one": "", "four": "--across=theta", "four and errors": "--across=theta --against=" + model} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run(b, "", append([]string{"plot", model, "-o", model + ".png"}, strings.Fields(flags)...)...).succeeds(b)
			}
		})
	}
}
