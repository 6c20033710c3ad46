package job

import (
	"context"
	"errors"
	"fmt"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// reachWork trains or tunes a reachability model.
type reachWork struct{ *reach.Run }

func newReachWork(ctx context.Context, device kernels.Device, spec *pb.JobSpec, start, saved *modelfile.File) (w reachWork, err error) {
	o := reach.Options{Options: trainingOptions(spec), Loss: reach.Loss(spec.GetLoss())}
	switch {
	case saved != nil:
		if w.Run, err = reach.Resume(saved, start, o); err == nil && !w.Recipe.Tune && (w.Recipe.Start != "") != (spec.GetFrom() != "") {
			err = errors.New("one of the two runs is a warm start, and the other is not")
		}
	case spec.GetTune() != "":
		w.Run, err = reach.NewTuning(device, start, o)
	case spec.GetFrom() != "":
		var from *modelfile.File
		if from, err = loadFinished(spec.GetFrom()); err == nil {
			w.Run, err = reach.NewWarmStart(device, start.System, from, o)
		}
	default:
		s := start.System
		if s.Endless {
			if s, err = reach.FindHorizon(ctx, device, s, o); err != nil {
				return w, err
			}
		}
		w.Run, err = reach.NewTraining(device, s, o)
	}
	return w, err
}

// checkWarmStart reports why a problem cannot start from the model at a path.
func checkWarmStart(s *system.System, path string) error {
	from, err := loadFinished(path)
	if err != nil {
		return fmt.Errorf("from: %w", err)
	}
	if err := reach.CheckWarmStart(s, from); err != nil {
		return fmt.Errorf("cannot start from %s: %w; leave out --from to train afresh", path, err)
	}
	return nil
}

func (w reachWork) begins() (*modelfile.File, *pb.Started) {
	return w.File, &pb.Started{Width: int32(w.Recipe.Width), Depth: int32(w.Recipe.Depth), Batch: int32(w.Recipe.Batch)}
}

func (w reachWork) do(ctx context.Context, device kernels.Device, place Place, news reporter) (*modelfile.File, *pb.Result, error) {
	s := w.File.System
	r, err := w.Train(ctx, device, place.Began, reach.Observer{Checkpoint: news.checkpoint, Interim: place.Served, Progress: func(p reach.Progress) {
		metrics := metricsMessage(p.Progress)
		if metrics.CurriculumTime = p.Covered; p.Verdict != nil {
			metrics.Verdict = reachVerdict(*p.Verdict, s)
		}
		news.metrics(metrics)
	}})
	if err != nil {
		return nil, nil, err
	}
	result := &pb.Result{Steps: int32(r.Steps), Verdict: reachVerdict(r.Verdict, s)}
	if settling := r.File.Settling; settling != nil {
		result.Settling = &pb.Settling{Settled: settling.Settled, Horizon: s.Horizon, LargestValue: settling.Largest}
	}
	if t := r.Tuning; t != nil {
		result.Tuning = &pb.Tuning{
			Changed:          t.Changed,
			WorstErrorBefore: t.Before.Worst, WorstErrorAfter: t.After.Worst, MseBefore: t.Before.MSE, MseAfter: t.After.MSE,
		}
	}
	return r.File, result, nil
}

func reachVerdict(v reach.Verdict, s *system.System) *pb.Verdict {
	return &pb.Verdict{
		Kind: string(s.Kind), Game: s.Game(), Samples: int32(v.Samples),
		CalledSafe: v.CalledSafe, Failed: v.Failed, Missed: v.Missed, Undefined: v.Undefined,
		RmsError: v.RMSError, WorstError: v.WorstError, Faults: v.Faults,
	}
}
