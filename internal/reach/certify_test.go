package reach

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hjlearn/hjlearn/internal/certify"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

var loose = certify.Target{Epsilon: 0.02, Beta: 1e-6}

func certified(ctx context.Context, f *modelfile.File) (modelfile.Certificate, error) {
	return Certification{File: f, Target: loose, Seed: 1}.Run(ctx, cpu.New(), func(int, int) {})
}

// An untrained model's value is V₀, so the level that is needed is known.
func TestCertifiedLevelsMatchClosedForms(t *testing.T) {
	const line = "x = state('x', -2, 2)\n"
	for name, c := range map[string]struct {
		text                   string
		level, volume, claimed float64
		opponents              int
	}{
		"a drift":           {line + "dynamics({x: 1})\navoid(1 - x, horizon = 1)", 1, 0.5, 0.75, 0},
		"a perfect model":   {line + "u = control('u', -1, 1)\ndynamics({x: u})\navoid(1 - x, horizon = 1)", 0, 0.75, 0.75, 0},
		"a target":          {line + "dynamics({x: 1})\nreach(x, horizon = 1)", 0, 0.5, 0.5, 0},
		"NaN is a failure":  {"x = state('x', 0, 4)\ndynamics({x: -1 + 1e-9 * sqrt(x)})\navoid(x + 1, horizon = 1)", 2, 0.75, 1, 0},
		"far from the zero": {"x = state('x', 4e7, 4e7 + 4)\ndynamics({x: 1})\navoid(4e7 + 3 - x, horizon = 1)", 1, 0.5, 0.75, 0},
		// Where x < -1 the value's slope points away from the danger, and so does the model's own disturbance.
		"a second opponent": {line + "d = disturbance('d', -4, 4)\ndynamics({x: d})\navoid(min(1.8 - x, 3.8 + x), horizon = 0.75)", 0, 0, 0.95, 2},
	} {
		f := untrained(t, c.text)
		got, err := certified(context.Background(), f)
		if c.volume == 0 {
			if !errors.Is(err, certify.ErrNothing) || f.Certificate != nil || len(got.Opponents) != c.opponents {
				t.Errorf("%s: %+v, %v", name, got, err)
			}
			continue
		}
		// The level may leave epsilon of the set failing, which is 0.06 of x.
		if err != nil || f.Certificate == nil || math.Abs(got.Level-c.level) > 0.06 || math.Abs(got.Volume-c.volume) > 0.02 ||
			math.Abs(got.ClaimedVolume-c.claimed) > 0.005 || got.Epsilon > loose.Epsilon || len(got.Opponents) != c.opponents {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestTrialsDoNotDependOnTheSizeOfAPass(t *testing.T) {
	f := untrained(t, "x, y = state('x', -2, 2), angle('y')\ndynamics({x: 1, y: 0})\navoid(sin(y) - x, horizon = 1)")
	trials := func(pass int, stream certify.Stream) []certify.Trial {
		l := closedLoop{
			ctx: context.Background(), progress: func(int, int) {}, drawer: check(newDrawer(cpu.New(), f, 1))(t),
			examiner: check(sizedExaminer(cpu.New(), f, Scales{}, 1, pass, 4))(t),
		}
		defer func() { _, _ = l.drawer.machine.Close(), l.examiner.Close() }()
		return check(l.Trials(stream, 0.5, drawnRows))(t) // which takes several blocks
	}
	small, scores := trials(384, 1), map[float64]bool{}
	if !slices.Equal(small, trials(4096, 1)) {
		t.Error("the passes' size changes the trials")
	}
	for _, trial := range slices.Concat(small, trials(4096, 2)) {
		if scores[trial.Score] = true; trial.Score <= 0.5 || math.Abs(trial.Achieved-(trial.Score-1)) > 1e-4 {
			t.Fatalf("the trial %+v", trial)
		}
	}
	if len(scores) < 2*drawnRows*98/100 { // a few coincide in float32
		t.Errorf("two streams have only %d different scores", len(scores))
	}
}

func TestCertifyingStopsWhenAsked(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	f := untrained(t, "x = state('x', -2, 2)\ndynamics({x: -1})\navoid(1 - x, horizon = 1)")
	if _, err := (Certification{File: f, Target: loose}).Run(ctx, cpu.New(), func(int, int) { cancel() }); !errors.Is(err, context.Canceled) || f.Certificate != nil {
		t.Errorf("got %v and %+v", err, f.Certificate)
	}
}

func TestOnlyNetworksAreCertified(t *testing.T) {
	if _, err := certified(context.Background(), &modelfile.File{System: builtin(t, "dubins")}); err == nil || errors.Is(err, certify.ErrNothing) {
		t.Errorf("got %v", err)
	}
}
