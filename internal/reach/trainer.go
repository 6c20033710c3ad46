package reach

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// trainer is a run on a device.
type trainer struct {
	*plan
	pacer
	file    *modelfile.File
	machine kernels.Machine
}

func (run *Run) load(device kernels.Device) (*trainer, error) {
	last := run.File.LastRun()
	t := &trainer{
		plan:  newPlan(newLearner(run.File, run.Recipe.deviceSeed(len(run.File.Runs))), run.Recipe),
		pacer: pacer{steps: run.Recipe.Steps, step: last.Steps, share: last.Progress},
		file:  run.File,
	}
	var err error
	if t.machine, err = device.Load(t.Module); err != nil {
		return nil, err
	}
	if err := t.restore(); err != nil {
		return nil, errors.Join(err, t.machine.Close())
	}
	return t, nil
}

func (t *trainer) restore() error {
	weights := t.net.Weights
	if weights == nil {
		weights = initialWeights(t.net.Network, t.recipe)
	}
	if err := errors.Join(t.machine.Write(t.weights, weights), t.optimizer.Start(t.machine)); err != nil {
		return err
	}
	if t.pacer.step == 0 || t.file.Finished() {
		return nil
	}
	return training.Restore(t.machine, t.file.State, t.state...)
}

// makeSteps makes at most the given number of steps, and stops short of anything the host must do.
func (t *trainer) makeSteps(steps int) error {
	step := t.pacer.step
	origin, pace := t.line()
	if err := t.clock.set(t.machine, step, origin, pace); err != nil {
		return err
	}
	chore := func(interval int, cost *float64, do func() error) error {
		steps = min(steps, interval-step%interval)
		if step%interval != 0 || step > 0 && t.left() < interval/2 { // too late to pay off
			return nil
		}
		took, err := t.timed(do)
		*cost = took.Seconds() / float64(interval)
		return err
	}
	var err error
	if method := t.recipe.Optimizer; method.SOAP {
		err = chore(method.Interval, &t.rebasing, func() error { return t.optimizer.Refresh(t.machine) })
	}
	if err == nil && t.labels != nil {
		err = chore(t.recipe.LabelInterval, &t.relabelling, func() error { return t.machine.Run(t.relabel, 1) })
	}
	if err != nil {
		return err
	}
	took, err := t.timed(func() error { return t.machine.Run(t.plan.step, steps) })
	t.advance(steps, origin, pace, took)
	return err
}

func (t *trainer) timed(do func() error) (time.Duration, error) {
	began := time.Now()
	err := errors.Join(do(), training.Wait(t.machine))
	return time.Since(began), err
}

// reached returns the time-to-go up to which the model has been trained.
func (t *trainer) reached() float64 { return max(t.file.Covered, t.covered(t.trained)) }

// losses returns the latest batch's, leaving out samples that gave no number.
func (t *trainer) losses() ([]training.NamedLoss, error) {
	var losses []training.NamedLoss
	for _, term := range t.terms {
		for i, loss := range term.losses {
			penalties, err := kernels.Fetch(t.machine, term.penalties.Slice(i, i+1).At, term.rows)
			if err != nil {
				return nil, err
			}
			var sum, count float64
			for _, penalty := range penalties {
				if math.Abs(float64(penalty)) < huge {
					sum, count = sum+float64(penalty), count+1
				}
			}
			// A small batch may lie wholly in a margin where the problem is not defined.
			if count == 0 && term.rows >= 64 {
				return nil, fmt.Errorf("%w by step %d: the %s loss is not finite at any sample", training.ErrDiverged, t.pacer.step, loss.name)
			}
			losses = append(losses, training.NamedLoss{Name: loss.name, Value: sum / max(count, 1)})
		}
	}
	return losses, nil
}

// snapshot returns the model as it stands, with all that is needed to go on unless it is finished.
func (t *trainer) snapshot(finished bool, elapsed time.Duration) (*modelfile.File, error) {
	file := *t.file
	recipe, err := json.Marshal(t.recipe)
	if err != nil {
		return nil, err
	}
	run := modelfile.Run{Recipe: recipe, Steps: t.pacer.step, Progress: 1}
	file.Covered, file.State, file.Faults, file.Settling = t.reached(), nil, nil, nil
	const name = "a weight"
	weights, err := training.Save(t.machine, t.pacer.step, kernels.Span{Name: name, At: t.weights, Len: t.net.Len()})
	if err != nil {
		return nil, err
	}
	if file.Network.Weights = weights[name]; !finished {
		run.Progress, run.Elapsed = min(t.share, math.Nextafter(1, 0)), elapsed
		if file.State, err = training.Save(t.machine, t.pacer.step, t.state...); err != nil {
			return nil, err
		}
	}
	file.Runs = append(slices.Clone(file.Runs[:len(file.Runs)-1]), run)
	return &file, nil
}

// TimeStep returns the median time of a step, with its share of rollouts and eigenbases.
func (run *Run) TimeStep(device kernels.Device) (step time.Duration, err error) {
	run.Recipe.Steps, run.Recipe.Pretraining = kernels.MaxCount, 0
	t, err := run.load(device)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, t.machine.Close()) }()
	round := 1
	if t.labels != nil {
		round = max(t.recipe.LabelInterval, t.recipe.Optimizer.Interval)
	}
	var times []float64
	for began := time.Now(); len(times) < 6 || time.Since(began) < time.Second; {
		start := time.Now()
		for end := t.pacer.step + round; t.pacer.step < end; {
			if err := t.makeSteps(end - t.pacer.step); err != nil {
				return 0, err
			}
		}
		times = append(times, float64(time.Since(start))/float64(round))
	}
	return time.Duration(quantile(times[1:], 0.5)), nil
}
