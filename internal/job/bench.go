package job

import (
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
	o, err := options(spec)
	if err != nil {
		return StepTime{}, err
	}
	run, err := prepare(device, spec, o, Place{})
	if err != nil {
		return StepTime{}, err
	}
	step, err := run.TimeStep(device)
	return StepTime{string(o.Preset), run.Recipe.Width, run.Recipe.Depth, run.Recipe.Batch, 1e3 * step.Seconds()}, err
}
