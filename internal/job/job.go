// Package job runs a JobSpec on a device and reports its progress as events.
package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// ErrInterrupted reports a job that was stopped, and can be resumed.
var ErrInterrupted = errors.New("interrupted")

// Run runs the job until it ends or ctx is done. A finished model at the output is replaced only
// by another finished one; until then the job keeps a checkpoint beside it.
func Run(ctx context.Context, device kernels.Device, spec *pb.JobSpec, place Place, emit func(*pb.Event)) error {
	o, err := options(spec)
	if err != nil {
		return err
	}
	if err := place.Check(); err != nil {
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
		Progress:   func(p reach.Progress) { emit(metricsEvent(p, file.System)) },
		Checkpoint: func(f *modelfile.File) error { return saveCheckpoint(f, place, emit) },
		Interim:    place.Served,
	})
	switch {
	case errors.Is(err, context.Canceled):
		return place.Interrupted(spec)
	case errors.Is(err, reach.ErrDiverged):
		return fmt.Errorf("%w; the last good checkpoint is %s", err, place.Checkpoint())
	case errors.Is(err, kernels.ErrMemory):
		return fmt.Errorf("%w; choose a smaller width, depth or batch", err)
	case err != nil:
		return err
	}
	if err := result.File.Save(place.Output); err != nil {
		return err
	}
	if err := place.DropCheckpoint(); err != nil {
		return err
	}
	emit(resultEvent(result, time.Since(place.Began)))
	return nil
}

// saveCheckpoint writes a checkpoint and announces it, which is a server's cue to store it.
func saveCheckpoint(file *modelfile.File, place Place, emit func(*pb.Event)) error {
	if err := file.Save(place.Checkpoint()); err != nil {
		return err
	}
	emit(&pb.Event{News: &pb.Event_Checkpoint{Checkpoint: &pb.Checkpoint{Step: int32(file.LastRun().Steps)}}})
	return nil
}

// prepare returns a new run, or the one to resume.
func prepare(device kernels.Device, spec *pb.JobSpec, o reach.Options, place Place) (*reach.Run, error) {
	start, err := subject(spec)
	switch {
	case err != nil:
		return nil, err
	case place.Resume:
		return resume(start, o, place)
	case spec.GetTune() != "":
		return reach.NewTuning(device, start, o)
	}
	return reach.NewTraining(device, start.System, o)
}

func resume(start *modelfile.File, o reach.Options, place Place) (*reach.Run, error) {
	path, err := place.Saved()
	if err != nil {
		return nil, err
	}
	saved, err := modelfile.Load(path)
	if err != nil {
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

func metricsEvent(p reach.Progress, s *system.System) *pb.Event {
	metrics := &pb.Metrics{
		Step: int32(p.Step), Progress: p.Share, CurriculumTime: p.Covered,
		StepsPerSecond: p.StepsPerSecond, TimeLeft: durationpb.New(p.Left),
	}
	for _, loss := range p.Losses {
		metrics.Losses = append(metrics.Losses, &pb.Loss{Name: loss.Name, Value: loss.Value})
	}
	if p.Verdict != nil {
		metrics.Verdict = verdictMessage(*p.Verdict, s)
	}
	return &pb.Event{News: &pb.Event_Metrics{Metrics: metrics}}
}

func verdictMessage(v reach.Verdict, s *system.System) *pb.Verdict {
	return &pb.Verdict{
		Kind: string(s.Kind), Game: len(s.Disturbances) > 0, Samples: int32(v.Samples),
		CalledSafe: v.CalledSafe, Failed: v.Failed, Missed: v.Missed, Undefined: v.Undefined,
		RmsError: v.RMSError, WorstError: v.WorstError, Faults: v.Faults,
	}
}

func resultEvent(r *reach.Result, elapsed time.Duration) *pb.Event {
	result := &pb.Result{Steps: int32(r.Steps), Elapsed: durationpb.New(r.Earlier + elapsed), Verdict: verdictMessage(r.Verdict, r.File.System)}
	if t := r.Tuning; t != nil {
		result.Tuning = &pb.Tuning{
			Changed:          t.Changed,
			WorstErrorBefore: t.Before.Worst, WorstErrorAfter: t.After.Worst, MseBefore: t.Before.MSE, MseAfter: t.After.MSE,
		}
	}
	return &pb.Event{News: &pb.Event_Result{Result: result}}
}
