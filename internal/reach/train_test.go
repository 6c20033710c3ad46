package reach

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

var tiny = Options{Options: training.Options{Width: 16, Depth: 2, Batch: 128, Steps: 230}}

func encode(t *testing.T, f *modelfile.File) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := f.Write(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// checkpointAt takes a run to a step, and returns the checkpoint as read back from its file.
func checkpointAt(t *testing.T, run *Run, step int) *modelfile.File {
	t.Helper()
	tr := check(run.load(cpu.New()))(t)
	defer func() { _ = tr.machine.Close() }()
	for tr.pacer.step < step {
		if err := tr.makeSteps(min(7, step-tr.pacer.step)); err != nil {
			t.Fatal(err)
		}
	}
	return check(modelfile.Read(bytes.NewReader(encode(t, check(tr.snapshot(false, time.Second))(t)))))(t)
}

func TestAResumedRunEndsBitForBitLikeAnUnbrokenOne(t *testing.T) {
	s := builtin(t, "air3d")
	for _, preset := range []training.Preset{training.Fast, training.Paper} {
		o := tiny
		o.Preset = preset
		want := encode(t, trained(t, s, o).File)
		run := check(NewTraining(nil, s, o))(t)
		for _, step := range []int{0, 13, 100, 161} {
			run = check(Resume(checkpointAt(t, run, step), &modelfile.File{System: s}, Options{}))(t)
		}
		oneCore := cpu.Device{Kernels: cpu.New().Kernels, Cores: 1}
		got := check(run.Train(context.Background(), oneCore, time.Now(), unobserved))(t)
		if !bytes.Equal(encode(t, got.File), want) || run.File.LastRun().Elapsed != time.Second {
			t.Errorf("%s: the resumed run gives another file, or lost its time (%v)", preset, run.File.LastRun().Elapsed)
		}
		o.Seed = new(uint64(2))
		if slices.Equal(trained(t, s, o).File.Network.Weights, got.File.Network.Weights) {
			t.Errorf("%s: another seed gives the same weights", preset)
		}
	}
}

func TestResumeRefusesOtherSettings(t *testing.T) {
	s := builtin(t, "air3d")
	checkpoint := checkpointAt(t, check(NewTraining(nil, s, tiny))(t), 5)
	for name, o := range map[string]training.Options{
		"preset": {Preset: training.Accurate}, "seed": {Seed: new(uint64(9))},
		"width": {Width: 8}, "depth": {Depth: 5}, "batch": {Batch: 3}, "steps": {Steps: 5}, "budget": {Budget: time.Second},
	} {
		if _, err := Resume(checkpoint, &modelfile.File{System: s}, Options{Options: o}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("another %s: got %v", name, err)
		}
	}
	if _, err := Resume(checkpoint, &modelfile.File{System: s}, Options{Loss: Sup}); err == nil || !strings.Contains(err.Error(), "loss") {
		t.Errorf("another loss: got %v", err)
	}
	if _, err := Resume(checkpoint, checkpoint, Options{}); err == nil {
		t.Error("tuning resumed a checkpoint of training")
	}
	if got := finish(t, check(Resume(checkpoint, &modelfile.File{System: s}, Options{Options: training.Options{Steps: 40}}))(t)); got.Steps != 40 {
		t.Errorf("a new number of steps gave %d, want 40", got.Steps)
	}
}

func TestAnEarlyCheckpointSaysHowFarItCovers(t *testing.T) {
	f := checkpointAt(t, check(NewTraining(nil, builtin(t, "air3d"), tiny))(t), 23)
	if f.Finished() || f.Covered <= 0 || f.Covered > 0.6 {
		t.Errorf("a tenth of the way: finished %v, covered %v", f.Finished(), f.Covered)
	}
}

func TestDivergenceStopsTheRunAndKeepsAGoodCheckpoint(t *testing.T) {
	run := check(NewTraining(nil, builtin(t, "air3d"), tiny))(t)
	run.Recipe.Rate = math.MaxFloat32 * 1e3
	var kept *modelfile.File
	observer := unobserved
	observer.Checkpoint = func(f *modelfile.File) error { kept = f; return nil }
	_, err := run.Train(context.Background(), cpu.New(), time.Now(), observer)
	if !errors.Is(err, training.ErrDiverged) || kept == nil || !system.Finite(kept.Network.Weights) {
		t.Errorf("got %v with checkpoint %v", err, kept != nil)
	}
}

func TestTooLargeANetworkIsRefusedBeforeItIsAllocated(t *testing.T) {
	run := check(NewTraining(nil, builtin(t, "air3d"), Options{Options: training.Options{Width: modelfile.MaxWidth, Depth: modelfile.MaxDepth}}))(t)
	if _, err := run.Train(context.Background(), cpu.New(), time.Now(), unobserved); !errors.Is(err, kernels.ErrMemory) {
		t.Errorf("got %v, want ErrMemory", err)
	}
}

func TestASpentBudgetLeavesAModelThatSaysHowLittleItCovers(t *testing.T) {
	o := tiny
	o.Steps, o.Budget = 0, time.Hour
	run := check(NewTraining(cpu.New(), builtin(t, "drone"), o))(t)
	got := check(run.Train(context.Background(), cpu.New(), time.Now().Add(-time.Hour), unobserved))(t)
	if faults := strings.Join(got.File.Faults, ";"); got.Steps != 1 || got.File.Covered > 0.1 || !strings.Contains(faults, "only 1 of") || !strings.Contains(faults, "covered") {
		t.Errorf("%d steps, covering %v, with faults %q", got.Steps, got.File.Covered, faults)
	}
}

func TestABudgetShrinksThePaperOrRefusesFixedSizes(t *testing.T) {
	s := builtin(t, "air3d")
	if r := check(NewTraining(cpu.New(), s, Options{Options: training.Options{Preset: training.Paper, Budget: time.Minute}}))(t).Recipe; r.Batch >= 65000 || r.Steps != 0 {
		t.Errorf("recipe %+v", r)
	}
	if _, err := NewTraining(cpu.New(), s, Options{Options: training.Options{Width: 8192, Batch: 65000, Budget: time.Second}}); err == nil || !strings.Contains(err.Error(), "raise the budget") {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptionAfterTheLastStepKeepsTheWork(t *testing.T) {
	s := builtin(t, "air3d")
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var kept *modelfile.File
	_, err := check(NewTraining(nil, s, tiny))(t).Train(ctx, cpu.New(), time.Now(), Observer{
		Checkpoint: func(f *modelfile.File) error { kept = f; return nil },
		Progress: func(p Progress) {
			if p.Share == 1 {
				stop()
			}
		},
	})
	if !errors.Is(err, context.Canceled) || kept.LastRun().Steps != tiny.Steps {
		t.Fatalf("got %v at step %d", err, kept.LastRun().Steps)
	}
	if resumed := finish(t, check(Resume(kept, &modelfile.File{System: s}, Options{}))(t)); !bytes.Equal(encode(t, resumed.File), encode(t, trained(t, s, tiny).File)) {
		t.Error("the resumed run gives another file")
	}
}

func TestThePacerSpreadsTheScheduleOverTheTimeLeft(t *testing.T) {
	p := pacer{deadline: time.Now().Add(1000 * time.Hour), share: 0.25}
	p.advance(10, 0.25, 0, 10*time.Hour)
	origin, pace := p.line()
	if left := p.left(); left != 999 || math.Abs(origin+10*pace-0.25) > 1e-12 || math.Abs(origin+1009*pace-1) > 1e-12 {
		t.Errorf("%d steps left along %v + %v·step", left, origin, pace)
	}
}

func TestPaperScheduleFollowsTheRecipe(t *testing.T) {
	run := check(NewTraining(nil, builtin(t, "air3d"), Options{Options: training.Options{Preset: training.Paper}}))(t)
	if r := run.Recipe; r.Width != 512 || r.Depth != 4 || r.Batch != 65000 || r.Steps != 120000 || r.Optimizer.SOAP {
		t.Errorf("recipe %+v", r)
	}
	p := newPlan(newLearner(run.File, 1), run.Recipe)
	for step, want := range map[float64]float64{0: 0, 10000: 0, 65000: overshoot / 2, 120000: 1} {
		if got := p.covered(step / 120000); math.Abs(got-want) > 1e-12 {
			t.Errorf("step %v trains up to %v, want %v", step, got, want)
		}
	}
}

func BenchmarkDefaultRun(b *testing.B) {
	s := builtin(b, "air3d")
	for b.Loop() {
		trained(b, s, Options{})
	}
}
