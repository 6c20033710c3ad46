package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/examples"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/model"
	"github.com/hjlearn/hjlearn/problems"
)

// A fixed number of steps makes these runs repeatable, whatever the machine's speed.

func TestTheDefaultRunMeetsItsTargets(t *testing.T) {
	data := os.Getenv("HJLEARN_DATA")
	if data == "" {
		t.Skip("HJLEARN_DATA does not name the folder with the reference tables")
	}
	for _, c := range []struct {
		problem, reference string
		most               trueErrors
	}{
		{"air3d", filepath.Join(data, "air3d_reference.csv"), trueErrors{4e-6, 0.075, 0.002}},
		{"dubins", filepath.Join(data, "dubins_avoid_reference.csv"), trueErrors{4e-6, 0.075, 0.002}},
		{"drone", "exact", trueErrors{1e-3, 0.5, 0.003}},
	} {
		got := decode[trueErrors](t, run(t, "", "score", train(t, c.problem), c.reference, "--json"))
		if got.MSE > c.most.MSE || got.MaxError > c.most.MaxError || got.WrongSign > c.most.WrongSign {
			t.Errorf("%s: got %+v, want at most %+v", c.problem, got, c.most)
		}
	}
}

// reachability returns the sources whose goal is not minimize, and whose horizon is finite.
func reachability(t *testing.T, sources []problems.Source) []problems.Source {
	return slices.DeleteFunc(sources, func(source problems.Source) bool {
		s, err := problems.Trace(source, nil)
		if err != nil {
			t.Fatal(err)
		}
		return s.Kind == system.Minimize || s.Endless
	})
}

// A small, short run is enough to show that one recipe fits all these units and scales, or owns up.
func TestTheRecipeHoldsOnTheExamples(t *testing.T) {
	var rough []string
	for _, source := range reachability(t, examples.All()) {
		path := filepath.Join(t.TempDir(), "m")
		r := decode[jobReport](t, run(t, "", "train", writeFile(t, source.Name, source.Text), "-o", path, "--device=cpu", "--steps=1200", "--width=40", "--json"))
		if got := exactScore(t, path); got.WrongSign > 0.02 {
			if rough = append(rough, source.Name); !r.Verdict.Poor {
				t.Errorf("%s is not called poor, with %+v", source.Name, got)
			}
		}
	}
	if len(rough) > 2 {
		t.Errorf("over 2 %% of the signs are wrong in %v", rough)
	}
}

func TestChangingUnitsChangesNothingButTheUnits(t *testing.T) {
	const text = `
metre, second, origin = param("metre", 1.0), param("second", 1.0), param("origin", 0.0)
gap = state("gap", origin - 10 * metre, origin + 150 * metre)
speed = state("speed", 0, 40 * metre / second)
pedal = control("pedal", -8 * metre / second / second, 0)
dynamics({gap: -speed, speed: pedal})
avoid(gap - origin - 2 * metre, horizon = 6 * second)`
	problem := writeFile(t, "braking.star", text)
	for _, c := range []struct {
		metre, second, origin, start string
		want                         float64 // 80 m, less 2 m and 25 m of braking from 20 m/s
	}{
		{"1", "1", "0", "80,20", 53}, {"1e-9", "1e-6", "0", "80e-9,20e-3", 53e-9},
		{"1e9", "1e4", "0", "80e9,20e5", 53e9}, {"1", "1", "1e9", "1000000080,20", 53},
	} {
		path := train(t, problem, "--steps", "700", "--width", "32", "--set", "metre="+c.metre, "--set", "second="+c.second, "--set", "origin="+c.origin)
		got := records(t, run(t, "gap,speed\n"+c.start, "eval", path, "-").succeeds(t).stdout)[0].number(t, "value")
		if ratio := got / c.want; ratio < 0.99 || ratio > 1.01 {
			t.Errorf("%+v: value %v", c, got)
		}
	}
}

func TestEveryBuiltInTrains(t *testing.T) {
	for _, source := range reachability(t, problems.Builtins()) {
		path := filepath.Join(t.TempDir(), "m")
		r := decode[jobReport](t, run(t, "", append([]string{"train", source.Name, "-o", path, "--device=cpu", "--steps=60", "--json"}, small...)...))
		if r.Steps != 60 || r.Verdict.Samples == 0 || strings.Contains(strings.Join(r.Verdict.Faults, ""), "not a number") {
			t.Errorf("%s: %+v", source.Name, r)
		}
	}
}

// Widened sampling and rollouts both reach h < 0, where the dynamics and the set are not numbers.
func TestAProblemUndefinedOutsideItsDomainTrains(t *testing.T) {
	problem := writeFile(t, "tank.star", "h = state('h', 0, 4)\nq = control('q', 0, 1)\ndynamics({h: q - 2 * sqrt(h)})\nreach(sqrt(h) - 0.5, horizon = 1)")
	answer := run(t, "h\n3.24\n", "eval", train(t, problem, "--steps", "700", "--width", "32"), "-").succeeds(t)
	// With the tap shut, √h falls by 1 a second.
	if got := records(t, answer.stdout)[0].number(t, "value"); got < 0.28 || got > 0.32 {
		t.Errorf("value %v, want 0.3", got)
	}
}

func TestAStoredCheckpointStillResumes(t *testing.T) {
	path := writeFile(t, "m.safetensors", readFile(t, "../../testdata/format1/air3d.checkpoint"))
	problem := writeFile(t, "air3d.star", storedSource(t, path))
	resumed := run(t, "", "train", problem, "-o", path, "--resume", "--steps", "6000", "--device", "cpu", "--json")
	mentions(t, resumed.stderr, "from step")
	if r := decode[jobReport](t, resumed); r.Steps != 6000 || r.Verdict.RMSError > 0.05 {
		t.Errorf("%+v", r)
	}
}

func storedSource(t *testing.T, path string) string {
	t.Helper()
	m, err := model.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return m.Source()
}
