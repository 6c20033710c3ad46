package reach

import (
	"bytes"
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// tug has the value x + y - t.
const tug = "x, y = state('x', -1, 1), state('y', -1, 1)\n" +
	"dynamics({x: control('u', -1, 1), y: disturbance('d', -2, 2)})\navoid(x + y, horizon = 1)"

// foreign returns an imported model whose value is a formula.
func foreign(s *system.System, value func(t, x, y expr) expr) *modelfile.File {
	shape := kernels.Network{Inputs: 1, Width: 1, Depth: 1}
	f := Adopt(s, shape, make([]float32, shape.Len()), func(t expr, x []expr, _, output expr) ([]expr, expr) {
		return []expr{t}, value(t, x[0], x[1]).Add(output)
	})
	f.Origin = "a formula"
	return f
}

// refit takes few steps in a rollout, which is exact for tug.
func refit(t *testing.T, start *modelfile.File, steps int) *Run {
	run := check(NewTuning(cpu.New(), start, Options{Options: training.Options{Width: 16, Depth: 2, Batch: 128, Steps: steps}}))(t)
	run.Recipe.Scales.Steps = 4
	return run
}

func judged(t *testing.T, before, after *modelfile.File, starts int) *Tuning {
	e := check(newExaminer(cpu.New(), after, Scales{Steps: 10}, 1))(t)
	defer func() { _ = e.Close() }()
	return check(judge{e, cpu.New(), [2]*modelfile.File{before, after}}.compare(t.Context(), starts))(t)
}

// One model has the right control and the other the right disturbance, so neither's own rollouts give the value.
// Both claim about 0, and the mean of (x + y - t)² is 4/3.
func TestTheJudgeFindsTheTruthBetweenTwoWrongModels(t *testing.T) {
	s := written(t, tug)
	got := judged(t, foreign(s, func(_, x, y expr) expr { return x.Sub(y).Scale(1e-3) }), foreign(s, func(_, x, y expr) expr { return y.Sub(x).Scale(1e-3) }), 4096)
	if math.Abs(got.Before.MSE-4.0/3) > 0.1 || math.Abs(got.After.MSE-4.0/3) > 0.1 || got.Before.Worst > 3.01 {
		t.Errorf("%+v", got)
	}
}

func TestTheJudgeRefusesAModelThatIsWorseInASmallPlace(t *testing.T) {
	s := written(t, tug)
	low := foreign(s, func(t, x, y expr) expr { return x.Add(y).Sub(t).Shift(-0.1) })
	for depth, better := range map[float64]bool{0: true, 0.3: false} {
		got := judged(t, low, foreign(s, func(t, x, y expr) expr {
			corner := t.Graph().Const(1.9).Less(x.Add(y)) // an 800th of the domain
			return x.Add(y).Sub(t).Sub(corner.Scale(depth))
		}), fewestJudged)
		if got.Changed != better || math.Abs(got.Before.Worst-0.1) > 1e-3 || math.Abs(got.After.Worst-depth) > 1e-3 {
			t.Errorf("a pit of depth %v: %+v", depth, got)
		}
	}
}

// Such a model steers by its value at the horizon, which a shorter rollout does not reach.
func TestTheJudgeFindsNoErrorInAnExactModelForAllTime(t *testing.T) {
	s := written(t, strings.Replace(tug, "horizon = 1", "horizon = inf", 1))
	exact := foreign(s, func(t, x, y expr) expr { return x.Add(y).Sub(t) })
	if got := judged(t, exact, exact, fewestJudged); got.Before.Worst > 1e-3 {
		t.Errorf("%+v", got)
	}
}

func TestAModelThatTuningLeavesAloneStaysPoor(t *testing.T) {
	exact := foreign(written(t, tug), func(t, x, y expr) expr { return x.Add(y).Sub(t) })
	exact.Faults = []string{"its value did not settle"}
	if r := finish(t, refit(t, exact, 20)); r.Tuning.Changed || len(r.Verdict.Faults) != 1 {
		t.Errorf("%+v, %+v", r.Tuning, r.Verdict)
	}
}

func TestAnImportIsImitatedFirstAndKeptIfThatIsNoBetter(t *testing.T) {
	s := written(t, tug)
	// A teacher that is wrong shows that the values come from it, and not from the problem.
	run := refit(t, foreign(s, func(t, x, y expr) expr { return x.Add(y).Sub(t.Scale(0.5)) }), 3000)
	pupil := check(run.load(cpu.New()))(t)
	defer func() { _ = pupil.machine.Close() }()
	if err := run.imitate(t.Context(), cpu.New(), pupil, func(Progress) {}); err != nil {
		t.Fatal(err)
	}
	simulator := check(NewSimulator(cpu.New(), check(pupil.snapshot(true, 0))(t), 1))(t)
	defer func() { _ = simulator.Close() }()
	if got := check(simulator.Run([]float64{1}, []float64{0.3, 0.1}, nil))(t)[0].Value; math.Abs(got+0.1) > 0.05 {
		t.Errorf("the pupil's value is %v, and its teacher's -0.1 and the true one -0.6", got)
	}

	exact := foreign(s, func(t, x, y expr) expr { return x.Add(y).Sub(t) })
	if r := finish(t, refit(t, exact, 20)); r.Tuning.Changed || r.File != exact || len(r.Verdict.Faults) > 0 {
		t.Errorf("an exact model gave %+v and %+v", r.Tuning, r.Verdict)
	}
}

func TestTuningAnImportResumesFromItsImitation(t *testing.T) {
	start := foreign(written(t, tug), func(_, x, y expr) expr { return x.Add(y) })
	want := finish(t, refit(t, start, 150))

	var saved *modelfile.File
	ctx, cancel := context.WithCancel(t.Context())
	_, err := refit(t, start, 150).Train(ctx, cpu.New(), time.Now(), Observer{
		Progress: func(Progress) { cancel() }, Checkpoint: func(f *modelfile.File) error { saved = f; return nil },
	})
	if err == nil || saved == nil || saved.LastRun().Steps != 0 {
		t.Fatalf("the run did not stop while it imitated: %v", err)
	}
	got := finish(t, check(Resume(saved, start, Options{}))(t))
	if !want.Tuning.Changed || !bytes.Equal(encode(t, got.File), encode(t, want.File)) {
		t.Errorf("the resumed run gives another file; the unbroken one had %+v", want.Tuning)
	}
}
