package job

import (
	"context"

	"github.com/hjlearn/hjlearn/internal/feedback"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// feedbackWork learns a feedback law.
type feedbackWork struct{ *feedback.Run }

func choices(spec *pb.JobSpec) feedback.Choices {
	return feedback.Choices{
		Method: feedback.Method(spec.GetMethod()), Model: feedback.Model(spec.GetModel()), Basis: feedback.Basis(spec.GetBasis()),
		Degree: int(spec.GetDegree()), Sobolev: int(spec.GetSobolev()),
	}
}

func newFeedbackWork(device kernels.Device, spec *pb.JobSpec, start, saved *modelfile.File) (w feedbackWork, err error) {
	o := feedback.Options{Options: trainingOptions(spec), Choices: choices(spec)}
	if saved != nil {
		w.Run, err = feedback.Resume(saved, o)
	} else {
		w.Run, err = feedback.NewTraining(device, start.System, o)
	}
	return w, err
}

func (w feedbackWork) begins() (*modelfile.File, *pb.Started) {
	r := w.Recipe
	return w.File, &pb.Started{Width: int32(r.Width), Depth: int32(r.Depth), Batch: int32(r.Batch), Degree: int32(r.Degree)}
}

func (w feedbackWork) do(ctx context.Context, device kernels.Device, place Place, news reporter) (*modelfile.File, *pb.Result, error) {
	file, v, err := w.Train(ctx, device, place.Began, feedback.Observer{Checkpoint: news.checkpoint, Progress: func(p feedback.Progress) {
		metrics := metricsMessage(p.Progress)
		metrics.Phase = p.Phase
		news.metrics(metrics)
	}})
	if err != nil {
		return nil, nil, err
	}
	record := func(r feedback.Record) *pb.LawRecord {
		return &pb.LawRecord{Cost: r.Cost, Escaped: int32(r.Escaped), Unsettled: int32(r.Unsettled)}
	}
	return file, &pb.Result{Steps: int32(file.LastRun().Steps), Verdict: &pb.Verdict{
		Kind: string(system.Minimize), Samples: int32(v.Samples), Faults: v.Faults,
		Feedback: &pb.FeedbackVerdict{
			Model: file.Law.Model, Method: file.Law.Method, Learned: record(v.Learned), Lqr: record(v.LQR),
			Gap: v.Gap, GapSamples: int32(v.GapSamples), Unsolved: int32(v.Unsolved), ValueError: v.ValueError, Note: v.Note,
		},
	}}, nil
}
