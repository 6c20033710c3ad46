// Package job runs a JobSpec on a device and reports its progress as events.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// ErrInterrupted reports a job that was stopped, and can be resumed.
var ErrInterrupted = errors.New("interrupted")

// Run runs the job until it ends or ctx is done. A finished model at the output is replaced only
// by another finished one; until then the job keeps a checkpoint beside it.
func Run(ctx context.Context, device kernels.Device, spec *pb.JobSpec, place Place, emit func(*pb.Event)) error {
	if err := cmp.Or(checkSettings(spec), place.Check()); err != nil {
		return err
	}
	w, err := prepare(ctx, device, spec, place)
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w before there was anything to keep", ErrInterrupted)
	} else if err != nil {
		return err
	}
	start, started := w.begins()
	started.Device, started.Problem, started.Step = device.Name(), start.System.Name, int32(start.LastRun().Steps)
	emit(&pb.Event{News: &pb.Event_Started{Started: started}})
	earlier := start.LastRun().Elapsed
	file, result, err := w.do(ctx, device, place, reporter{place, emit})
	switch {
	case errors.Is(err, context.Canceled):
		return place.Interrupted(spec)
	case errors.Is(err, training.ErrDiverged):
		return fmt.Errorf("%w; the last good checkpoint is %s", err, place.Checkpoint())
	case errors.Is(err, kernels.ErrMemory) && !certifies(spec):
		return fmt.Errorf("%w; choose a smaller width, depth or batch", err)
	case err != nil:
		return err
	}
	if err := file.Save(place.Output); err != nil {
		return err
	}
	if err := place.DropCheckpoint(); err != nil {
		return err
	}
	result.Elapsed = durationpb.New(earlier + time.Since(place.Began))
	emit(&pb.Event{News: &pb.Event_Result{Result: result}})
	return nil
}

// work is a job of one kind that is ready to begin, or to go on.
type work interface {
	// begins returns the file as it stands, and the sizes that the work has.
	begins() (*modelfile.File, *pb.Started)
	do(ctx context.Context, device kernels.Device, place Place, news reporter) (*modelfile.File, *pb.Result, error)
}

// reporter turns what work has to say into events.
type reporter struct {
	place Place
	emit  func(*pb.Event)
}

func (r reporter) metrics(m *pb.Metrics) { r.emit(&pb.Event{News: &pb.Event_Metrics{Metrics: m}}) }

// checkpoint writes a checkpoint and announces it, which is a server's cue to store it.
func (r reporter) checkpoint(file *modelfile.File) error {
	if err := file.Save(r.place.Checkpoint()); err != nil {
		return err
	}
	r.emit(&pb.Event{News: &pb.Event_Checkpoint{Checkpoint: &pb.Checkpoint{Step: int32(file.LastRun().Steps)}}})
	return nil
}

func metricsMessage(p training.Progress) *pb.Metrics {
	metrics := &pb.Metrics{Step: int32(p.Step), Progress: p.Share, StepsPerSecond: p.StepsPerSecond, TimeLeft: durationpb.New(p.Left)}
	for _, loss := range p.Losses {
		metrics.Losses = append(metrics.Losses, &pb.Loss{Name: loss.Name, Value: loss.Value})
	}
	return metrics
}

// prepare returns new work, or the work to resume.
func prepare(ctx context.Context, device kernels.Device, spec *pb.JobSpec, place Place) (work, error) {
	start, err := subject(spec)
	if err != nil {
		return nil, err
	}
	if err := checkKind(spec, start); err != nil {
		return nil, err
	}
	if certifies(spec) {
		return newCertifyWork(spec, start), nil
	}
	begin := func(saved *modelfile.File) (work, error) {
		if start.System.Kind == system.Minimize {
			return newFeedbackWork(device, spec, start, saved)
		}
		return newReachWork(ctx, device, spec, start, saved)
	}
	if place.Resume {
		return resume(start.System, place, begin)
	}
	return begin(nil)
}

func resume(s *system.System, place Place, begin func(saved *modelfile.File) (work, error)) (w work, err error) {
	path, err := place.Saved()
	if err != nil {
		return nil, err
	}
	saved, err := modelfile.Load(path)
	switch {
	case err != nil:
		return nil, err
	case saved.System.Source != s.Source:
		err = errors.New("it is for another problem, or the problem file has changed")
	case !slices.Equal(saved.System.Params, s.Params):
		err = fmt.Errorf("it has the parameters %v, not %v", saved.System.Params, s.Params)
	case !saved.System.SameMaps(s):
		err = errors.New("a map or field of the problem has changed")
	default:
		w, err = begin(saved)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resume %s: %w; repeat the first command, or leave out --resume to start afresh", path, err)
	}
	return w, nil
}
