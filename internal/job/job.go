// Package job runs a JobSpec on a device and reports its progress as events.
package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// ErrInterrupted reports a job that was stopped, and can be resumed.
var ErrInterrupted = errors.New("interrupted")

// Place is where and when a job runs, which its spec does not say.
type Place struct {
	Output string    // the path of the model
	Resume bool      // whether to go on from an earlier attempt's checkpoint
	Began  time.Time // the budget counts from here
}

func (p Place) checkpoint() string { return p.Output + ".checkpoint" }

// Run runs the job until it ends or ctx is done. A finished model at the output is replaced only
// by another finished one; until then the job keeps a checkpoint beside it.
func Run(ctx context.Context, device kernels.Device, spec *pb.JobSpec, place Place, emit func(*pb.Event)) error {
	o, err := options(spec)
	if err != nil {
		return err
	}
	if err := atomicfile.Check(place.Output); err != nil {
		return err
	}
	if err := protectUnfinished(place); err != nil {
		return err
	}
	run, err := prepare(device, spec, o, place)
	if err != nil {
		return err
	}
	file, recipe := run.File, run.Recipe
	emit(&pb.Event{News: &pb.Event_Started{Started: &pb.Started{
		Device: device.Name(), Problem: file.System.Name, Step: int32(file.LastRun().Steps),
		Width: int32(recipe.Width), Depth: int32(recipe.Depth), Batch: int32(recipe.Batch),
	}}})
	result, err := run.Train(ctx, device, place.Began, reach.Observer{
		Progress:   func(p reach.Progress) { emit(metricsEvent(p)) },
		Checkpoint: func(f *modelfile.File) error { return f.Save(place.checkpoint()) },
	})
	switch {
	case errors.Is(err, context.Canceled):
		return keepInterrupted(place, spec)
	case errors.Is(err, reach.ErrDiverged):
		return fmt.Errorf("%w; the last good checkpoint is %s", err, place.checkpoint())
	case errors.Is(err, kernels.ErrMemory):
		return fmt.Errorf("%w; choose a smaller width, depth or batch", err)
	case err != nil:
		return err
	}
	if err := result.File.Save(place.Output); err != nil {
		return err
	}
	if err := os.Remove(place.checkpoint()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	emit(resultEvent(result, time.Since(place.Began)))
	return nil
}

// protectUnfinished keeps a forgotten --resume from throwing away more than a little work.
func protectUnfinished(place Place) error {
	const little = time.Minute
	if place.Resume {
		return nil
	}
	for _, path := range []string{place.checkpoint(), place.Output} {
		if old, err := modelfile.Load(path); err == nil && old.LastRun().Elapsed > little {
			return fmt.Errorf("%s holds %v of unfinished training; add --resume to go on, or delete it to start afresh",
				path, old.LastRun().Elapsed.Round(time.Second))
		}
	}
	return nil
}

// prepare returns a new run, or the one to resume.
func prepare(device kernels.Device, spec *pb.JobSpec, o reach.Options, place Place) (*reach.Run, error) {
	start := new(modelfile.File)
	var err error
	if spec.GetTune() != "" {
		start, err = modelfile.Load(spec.GetTune())
	} else {
		start.System, err = trace(spec.GetProblem())
	}
	switch {
	case err != nil:
		return nil, err
	case !start.Finished():
		return nil, fmt.Errorf("%s is not finished; finish it with `hjlearn train --resume` before tuning", spec.GetTune())
	case place.Resume:
		return resume(start, o, place)
	case spec.GetTune() != "":
		return reach.NewTuning(device, start, o)
	}
	return reach.NewTraining(device, start.System, o)
}

func resume(start *modelfile.File, o reach.Options, place Place) (*reach.Run, error) {
	path := place.checkpoint()
	if _, err := os.Stat(path); err != nil {
		path = place.Output
	}
	saved, err := modelfile.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is nothing to resume at %s; leave out --resume to start afresh", place.Output)
	} else if err != nil {
		return nil, err
	}
	var run *reach.Run
	switch {
	case saved.System.Source != start.System.Source:
		err = errors.New("it is for another problem, or the problem file has changed")
	case !slices.Equal(saved.System.Params, start.System.Params):
		err = fmt.Errorf("it has the parameters %v, not %v", saved.System.Params, start.System.Params)
	default:
		run, err = reach.Resume(saved, start, o)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resume %s: %w; repeat the first command, or leave out --resume to start afresh", path, err)
	}
	return run, nil
}

// keepInterrupted makes training's checkpoint the output, unless that holds anything but an earlier state of this run.
func keepInterrupted(place Place, spec *pb.JobSpec) error {
	kept := place.checkpoint()
	if spec.GetTune() != "" {
		return fmt.Errorf("%w; %s is as it was, and the same command with --resume goes on from %s", ErrInterrupted, spec.GetTune(), kept)
	}
	old, err := modelfile.Load(place.Output)
	if (errors.Is(err, fs.ErrNotExist) || err == nil && place.Resume && !old.Finished()) && os.Rename(kept, place.Output) == nil {
		kept = place.Output
	}
	return fmt.Errorf("%w; %s holds the model so far, and the same command with --resume goes on", ErrInterrupted, kept)
}

func metricsEvent(p reach.Progress) *pb.Event {
	metrics := &pb.Metrics{
		Step: int32(p.Step), Progress: p.Share, CurriculumTime: p.Covered,
		StepsPerSecond: p.StepsPerSecond, TimeLeft: durationpb.New(p.Left),
	}
	for _, loss := range p.Losses {
		metrics.Losses = append(metrics.Losses, &pb.Loss{Name: loss.Name, Value: loss.Value})
	}
	return &pb.Event{News: &pb.Event_Metrics{Metrics: metrics}}
}

func resultEvent(r *reach.Result, elapsed time.Duration) *pb.Event {
	v, s := r.Verdict, r.File.System
	result := &pb.Result{
		Steps: int32(r.Steps), Elapsed: durationpb.New(r.Earlier + elapsed),
		Verdict: &pb.Verdict{
			Kind: string(s.Kind), Game: len(s.Disturbances) > 0, Samples: int32(v.Samples),
			CalledSafe: v.CalledSafe, Failed: v.Failed, Missed: v.Missed, Undefined: v.Undefined,
			RmsError: v.RMSError, WorstError: v.WorstError, Faults: v.Faults,
		},
	}
	if t := r.Tuning; t != nil {
		result.Tuning = &pb.Tuning{
			Changed:          t.Changed,
			WorstErrorBefore: t.Before.Worst, WorstErrorAfter: t.After.Worst, MseBefore: t.Before.MSE, MseAfter: t.After.MSE,
		}
	}
	return &pb.Event{News: &pb.Event_Result{Result: result}}
}
