package reach

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// Observer follows a run.
type Observer struct {
	Progress func(Progress)
	// Checkpoint stores a usable model from which the run can go on.
	Checkpoint func(*modelfile.File) error
	// Interim asks for verdicts along the way.
	Interim bool
}

// Progress is the state of a run.
type Progress struct {
	training.Progress
	Covered float64  // the time-to-go that the curriculum has reached
	Verdict *Verdict // the latest interim one, if any
}

// Result is the end of a run.
type Result struct {
	File    *modelfile.File
	Steps   int
	Verdict Verdict
	Tuning  *Tuning // nil unless the run tuned a model
}

// Train takes the run to its end, within any budget counted from began, and examines the model.
// If ctx is done first, it stores a checkpoint and returns ctx's error.
func (run *Run) Train(ctx context.Context, device kernels.Device, began time.Time, observer Observer) (result *Result, err error) {
	t, err := run.load(device)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.machine.Close()) }()
	e, err := newExaminer(device, run.File, run.Recipe.Scales, t.Seed)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, e.Close()) }()

	began = began.Add(-run.File.LastRun().Elapsed)
	exam, err := e.afford(run)
	if err != nil {
		return nil, err
	}
	if budget := run.Recipe.Budget; budget > 0 {
		t.deadline = began.Add(budget - exam.reserve)
	}
	checkpoint := func() error {
		file, err := t.snapshot(false, time.Since(began))
		if err != nil {
			return err
		}
		return observer.Checkpoint(file)
	}
	interim := interim{examiner: e, trainer: t, due: time.Now().Add(time.Second)}
	report := func(p Progress) (err error) {
		if observer.Interim {
			p.Verdict, err = interim.latest(ctx)
		}
		observer.Progress(p)
		return err
	}
	if run.Recipe.Imitates != "" && t.pacer.step == 0 {
		err = run.imitate(ctx, device, t, observer.Progress)
	}
	if err == nil {
		err = t.train(ctx, checkpoint, report)
	}
	if err == nil {
		result, err = run.conclude(ctx, device, t, e, exam)
	}
	if err != nil && errors.Is(err, ctx.Err()) && !run.File.Finished() {
		return nil, cmp.Or(checkpoint(), err)
	} else if err != nil {
		return nil, err
	}
	return result, nil
}

// conclude examines the trained model.
func (run *Run) conclude(ctx context.Context, device kernels.Device, t *trainer, e *examiner, exam examination) (r *Result, err error) {
	r = &Result{Steps: t.pacer.step}
	if r.File, err = t.snapshot(true, 0); err != nil {
		return nil, err
	}
	if run.Recipe.Tune {
		if r.Tuning, err = (judge{e, device, [2]*modelfile.File{uncapped(run.untuned), r.File}}).compare(ctx, exam.judgedStarts); err != nil {
			return nil, err
		}
		if r.Tuning.Changed = r.Tuning.Changed || run.Recipe.Preset == training.Paper; !r.Tuning.Changed {
			r.File = run.untuned
			if r.Verdict, err = e.verdictOnOther(ctx, device, r.File, exam.verdictPasses); r.Verdict.Faults == nil {
				r.Verdict.Faults = r.File.Faults // such as not having settled, which a verdict alone does not show
			}
			return r, err
		}
	}
	if r.Verdict, err = e.verdict(ctx, r.File, exam.verdictPasses); err == nil && r.File.System.Endless {
		var faults []string
		faults, err = e.judgeSettling(ctx, device, r.File)
		r.Verdict.Faults = append(r.Verdict.Faults, faults...)
	}
	r.File.Faults = r.Verdict.Faults
	return r, err
}

func (t *trainer) train(ctx context.Context, checkpoint func() error, report func(Progress) error) error {
	var reported time.Time
	var cadence training.Cadence
	for t.left() > 0 && ctx.Err() == nil {
		if err := cadence.Keep(t.share, checkpoint); err != nil {
			return err
		}
		if err := t.makeSteps(t.burst()); err != nil {
			return err
		}
		if time.Since(reported) >= training.ProgressInterval || t.left() == 0 {
			losses, err := t.losses()
			if err != nil {
				return err
			}
			err = report(Progress{Covered: t.reached(), Progress: training.Progress{
				Step: t.pacer.step, Share: t.share, Losses: losses,
				StepsPerSecond: 1 / t.stepTime(), Left: time.Duration(float64(t.left()) * t.stepTime() * float64(time.Second)),
			}})
			if err != nil {
				return err
			}
			reported = time.Now()
		}
	}
	return ctx.Err()
}
