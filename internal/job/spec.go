package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/problems"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// The names of devices.
const (
	Auto = "auto"
	CPU  = "cpu"
	CUDA = "cuda"
)

// Limits on a spec, far above real use. Memory is checked when the job starts.
const (
	maxBatch  = 1 << 20
	maxBudget = 30 * 24 * time.Hour
)

// CheckDevice reports whether a name is that of a device.
func CheckDevice(name string) error { return oneOf("device", name, Auto, CPU, CUDA) }

func oneOf[T ~string](field string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return fmt.Errorf("%s %q is unknown; choose from %s", field, value, strings.Join(names, ", "))
}

func within(field string, value int32, most int) error {
	if value < 0 || int(value) > most {
		return fmt.Errorf("%s must be from 1 to %d, not %d", field, most, value)
	}
	return nil
}

// options checks a spec's settings.
func options(spec *pb.JobSpec) (reach.Options, error) {
	o := reach.Options{
		Preset: reach.Preset(spec.GetPreset()), Loss: reach.Loss(spec.GetLoss()), Seed: spec.Seed, Budget: spec.GetBudget().AsDuration(),
		Steps: int(spec.GetSteps()), Width: int(spec.GetWidth()), Depth: int(spec.GetDepth()), Batch: int(spec.GetBatch()),
	}
	if spec.GetBudget() != nil && (o.Budget <= 0 || o.Budget > maxBudget) {
		return o, fmt.Errorf("budget must be above 0 and at most %.0fh, not %v", maxBudget.Hours(), o.Budget)
	}
	if spec.GetTune() != "" && (o.Width != 0 || o.Depth != 0) {
		return o, errors.New("tuning keeps the model's width and depth")
	}
	return o, cmp.Or(
		CheckDevice(spec.GetDevice()),
		oneOf("preset", o.Preset, reach.Fast, reach.Accurate, reach.Paper),
		oneOf("loss", o.Loss, reach.Mean, reach.Sup),
		within("steps", spec.GetSteps(), kernels.MaxCount),
		within("width", spec.GetWidth(), modelfile.MaxWidth),
		within("depth", spec.GetDepth(), modelfile.MaxDepth),
		within("batch", spec.GetBatch(), maxBatch),
	)
}

func trace(problem *pb.Problem) (*system.System, error) {
	source := problems.Source{Name: cmp.Or(problem.GetFilename(), "problem.star"), Text: problem.GetSource()}
	if name := problem.GetBuiltin(); name != "" {
		var err error
		if source, err = problems.Builtin(name); err != nil {
			return nil, err
		}
	}
	return problems.Trace(source, problem.GetParams())
}
