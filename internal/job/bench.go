package job

import (
	"context"
	"errors"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// StepTime is how long a training step takes at one shape.
type StepTime struct {
	Preset       string  `json:"preset"`
	Width        int     `json:"width"`
	Depth        int     `json:"depth"`
	Batch        int     `json:"batch"`
	Milliseconds float64 `json:"milliseconds"`
}

// TimeStep times the training step of a spec.
func TimeStep(device kernels.Device, spec *pb.JobSpec) (StepTime, error) {
	if err := checkSettings(spec); err != nil {
		return StepTime{}, err
	}
	s, err := trace(spec.GetProblem())
	if err != nil {
		return StepTime{}, err
	} else if s.Kind == system.Minimize {
		return StepTime{}, errors.New("bench times avoid and reach problems, and the goal of this one is minimize")
	}
	w, err := newReachWork(context.Background(), device, spec, &modelfile.File{System: s}, nil)
	if err != nil {
		return StepTime{}, err
	}
	step, err := w.TimeStep(device)
	return StepTime{string(w.Recipe.Preset), w.Recipe.Width, w.Recipe.Depth, w.Recipe.Batch, 1e3 * step.Seconds()}, err
}
