package reach

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels"
)

// Observer follows a run.
type Observer struct {
	Progress func(Progress)
	// Checkpoint stores a usable model from which the run can go on.
	Checkpoint func(*modelfile.File) error
}

// Progress is the state of a run.
type Progress struct {
	Step           int
	Share          float64 // of the schedule
	Covered        float64 // the time-to-go that the curriculum has reached
	Losses         []NamedLoss
	StepsPerSecond float64
	Left           time.Duration
}

// Result is the end of a run.
type Result struct {
	File    *modelfile.File
	Steps   int
	Earlier time.Duration // the computing time of earlier attempts
	Verdict Verdict
	Tuning  *Tuning // nil unless the run tuned a model
}

const progressInterval = 200 * time.Millisecond

// Train takes the run to its end, within any budget counted from began, and examines the model.
// If ctx is done first, it stores a checkpoint and returns ctx's error.
func (run *Run) Train(ctx context.Context, device kernels.Device, began time.Time, observer Observer) (result *Result, err error) {
	t, err := run.load(device)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.machine.Close()) }()
	e, err := newExaminer(device, run.File, run.Recipe.Scales)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, e.Close()) }()

	result = &Result{Earlier: run.File.LastRun().Elapsed}
	began = began.Add(-result.Earlier)
	passes, reserve, err := e.afford(run.Recipe)
	if err != nil {
		return nil, err
	}
	if budget := run.Recipe.Budget; budget > 0 {
		t.deadline = began.Add(budget - reserve)
	}
	if err := t.train(ctx, began, observer); err != nil {
		return nil, err
	}
	if result.File, err = t.snapshot(true, 0); err != nil {
		return nil, err
	}
	result.Steps = t.pacer.step
	seed := run.Recipe.deviceSeed(len(run.File.Runs))
	if run.Recipe.Tune {
		if result.Tuning, err = e.judge(run, result.File, judgingFactor*passes, seed); err != nil {
			return nil, err
		}
		if !result.Tuning.Changed {
			result.File.Network.Weights, result.File.Runs = run.untuned, result.File.Runs[:len(result.File.Runs)-1]
		}
	}
	outcomes, err := e.examine(result.File.Network.Weights, passes, seed, verdictStream)
	if err != nil {
		return nil, err
	}
	result.Verdict = e.verdict(outcomes)
	return result, nil
}

func (t *trainer) train(ctx context.Context, began time.Time, observer Observer) error {
	var reported, stored time.Time
	var storedShare float64
	for t.left() > 0 {
		// Every tenth of the run, but at least every minute and at most every other second.
		age := time.Since(stored)
		if stopped := ctx.Err(); stopped != nil || age > time.Minute || age > 2*time.Second && t.share > storedShare+0.1 {
			file, err := t.snapshot(false, time.Since(began))
			if err == nil {
				err = observer.Checkpoint(file)
			}
			if err != nil || stopped != nil {
				return cmp.Or(err, stopped)
			}
			stored, storedShare = time.Now(), t.share
		}
		if err := t.makeSteps(t.burst()); err != nil {
			return err
		}
		if time.Since(reported) >= progressInterval || t.left() == 0 {
			losses, err := t.losses()
			if err != nil {
				return err
			}
			observer.Progress(Progress{
				Step: t.pacer.step, Share: t.share, Covered: t.covered(t.share), Losses: losses,
				StepsPerSecond: 1 / t.stepTime(), Left: time.Duration(float64(t.left()) * t.stepTime() * float64(time.Second)),
			})
			reported = time.Now()
		}
	}
	t.share = 1
	return nil
}

// afford returns how many passes the verdict gets, and the time to keep back from a budget for
// all that follows training.
func (e *examiner) afford(r Recipe) (passes int, reserve time.Duration, err error) {
	const share = 0.04 // of the run, at most
	wanted := (verdictStarts + e.paths.count - 1) / e.paths.count
	if r.Budget == 0 {
		work := max(2e10, share*size{r.Width, r.Depth, r.Batch, r.Steps}.work()*float64(r.Steps))
		return min(wanted, 1+int(work/(2*float64(e.net.Len()*e.paths.count*e.paths.steps)))), 0, nil
	}
	began := time.Now()
	if _, err := e.examine(make([]float32, e.net.Len()), 1, 0, verdictStream); err != nil {
		return 0, 0, err
	}
	pass, examinations := time.Since(began), 1
	if r.Tune {
		examinations += 2 * judgingFactor
	}
	passes = min(wanted, max(1, int(share*float64(r.Budget)/float64(pass))))
	// The margins are for a busy machine, for writing the model and for the process's start and exit.
	return passes, pass*time.Duration(passes*examinations)*5/4 + r.Budget/200 + 60*time.Millisecond, nil
}
