package job

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/hjlearn/hjlearn/internal/certify"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// certifyWork certifies a model. It keeps no checkpoint: another attempt at the job draws the
// same samples, so that a crash is no further chance of a false certificate.
type certifyWork struct{ reach.Certification }

func certifies(spec *pb.JobSpec) bool {
	_, ok := spec.GetSubject().(*pb.JobSpec_Certify)
	return ok
}

func target(spec *pb.JobSpec) certify.Target {
	t := certify.Target{Epsilon: certify.DefaultEpsilon, Beta: certify.DefaultBeta}
	if spec.Epsilon != nil {
		t.Epsilon = spec.GetEpsilon()
	}
	if spec.Beta != nil {
		t.Beta = spec.GetBeta()
	}
	return t
}

// checkCertifySettings keeps the settings of training and of certifying apart.
func checkCertifySettings(spec *pb.JobSpec) error {
	known := &pb.JobSpec{Subject: spec.GetSubject(), Device: spec.GetDevice(), Seed: spec.Seed, Steps: spec.GetSteps(), Epsilon: spec.Epsilon, Beta: spec.Beta}
	switch {
	case !certifies(spec) && (spec.Epsilon != nil || spec.Beta != nil):
		return errors.New("epsilon and beta are for certify; train the model first, and then certify it in a job of its own")
	case certifies(spec) && proto.Size(spec) != proto.Size(known):
		return errors.New("certify takes only epsilon, beta, steps, seed and device")
	}
	return target(spec).Check()
}

func newCertifyWork(spec *pb.JobSpec, start *modelfile.File) certifyWork {
	return certifyWork{reach.Certification{File: start, Target: target(spec), Seed: trainingOptions(spec).SeedOrDefault(), Steps: int(spec.GetSteps())}}
}

func (w certifyWork) begins() (*modelfile.File, *pb.Started) {
	_, samples := w.Samples()
	// Training's steps are not this job's.
	return &modelfile.File{System: w.File.System}, &pb.Started{Width: int32(w.File.Network.Width), Depth: int32(w.File.Network.Depth), Batch: int32(samples)}
}

func (w certifyWork) do(ctx context.Context, device kernels.Device, _ Place, news reporter) (*modelfile.File, *pb.Result, error) {
	selection, samples := w.Samples()
	began, done := time.Now(), 0
	var reported time.Time
	tested, err := w.Run(ctx, device, func(rollouts, left int) {
		done += rollouts
		planned := done + left
		if done <= selection {
			planned += samples
		}
		if time.Since(reported) >= training.ProgressInterval || done == planned {
			reported = time.Now()
			left := time.Duration(float64(time.Since(began)) * float64(planned-done) / float64(max(done, 1)))
			news.metrics(&pb.Metrics{Rollouts: int32(done), Progress: float64(done) / float64(planned), TimeLeft: durationpb.New(left)})
		}
	})
	message := &pb.Certificate{
		Certified: err == nil, Kind: string(w.File.System.Kind), Level: tested.Level, Epsilon: tested.Epsilon, Beta: tested.Beta,
		Samples: int32(tested.Samples), Failures: int32(tested.Failures), Attempts: int32(tested.Attempts),
		Volume: tested.Volume, ClaimedVolume: tested.ClaimedVolume, ClaimedFailureRate: tested.ClaimedFailureRate,
		Horizon: tested.Horizon, Step: tested.Step, Opponents: tested.Opponents,
	}
	if errors.Is(err, certify.ErrNothing) {
		news.metrics(&pb.Metrics{Rollouts: int32(done), Progress: 1, Refused: message})
	}
	return w.File, &pb.Result{Certificate: message}, err
}
