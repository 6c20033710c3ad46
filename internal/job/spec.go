package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hjlearn/hjlearn/internal/feedback"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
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

// Check reports a spec's mistakes, naming the field, as far as they show without a device. It
// runs the problem's script, so a server calls it through a Checker.
func Check(spec *pb.JobSpec) error {
	if err := checkSettings(spec); err != nil {
		return err
	}
	start, err := subject(spec)
	if err == nil {
		return checkKind(spec, start)
	} else if spec.GetSubject() != nil {
		return fmt.Errorf("%s: %w", SubjectField(spec), err)
	}
	return err
}

// checkKind refuses settings that do not suit the kind of problem.
func checkKind(spec *pb.JobSpec, start *modelfile.File) error {
	switch minimize := start.System.Kind == system.Minimize; {
	case start.Grid != nil:
		return errors.New("this model is a grid, and tune and certify are for networks; for a smaller error, solve again with more --nodes")
	case certifies(spec):
		return newCertifyWork(spec, start).Check()
	case !minimize && choices(spec) != feedback.Choices{}:
		return fmt.Errorf("method, model, basis, degree and sobolev are for minimize problems, and the goal of this one is %s", start.System.Kind)
	case spec.GetFrom() != "":
		return checkWarmStart(start.System, spec.GetFrom())
	case !minimize:
		return nil
	case spec.GetTune() != "":
		return errors.New("tune is for avoid and reach models; train a feedback law again, with a longer budget")
	case reach.Loss(spec.GetLoss()) == reach.Sup:
		return errors.New("loss sup is for avoid and reach problems; choose a feedback law's loss with method")
	}
	o := feedback.Options{Options: trainingOptions(spec), Choices: choices(spec)}
	o.Budget = 0 // which would time the device
	_, err := feedback.NewTraining(nil, start.System, o)
	return err
}

// SubjectField returns the name of the field that holds a spec's subject, which must be set.
func SubjectField(spec *pb.JobSpec) string {
	message := spec.ProtoReflect()
	return string(message.WhichOneof(message.Descriptor().Oneofs().ByName("subject")).Name())
}

// StartField returns the name of the field that StartModel returns.
func StartField(spec *pb.JobSpec) string {
	if StartModel(spec) == &spec.From {
		return "from"
	}
	return SubjectField(spec)
}

// StartModel returns the field that names the model which a job starts from, or nil if it has none.
// Run takes it for a path, so a client and a server must each replace it.
func StartModel(spec *pb.JobSpec) *string {
	switch subject := spec.GetSubject().(type) {
	case *pb.JobSpec_Tune:
		return &subject.Tune
	case *pb.JobSpec_Certify:
		return &subject.Certify
	}
	if spec.GetFrom() != "" {
		return &spec.From
	}
	return nil
}

// subject returns the model that a job tunes or certifies, or a file with only its problem.
func subject(spec *pb.JobSpec) (*modelfile.File, error) {
	path := StartModel(spec)
	if path == nil || path == &spec.From {
		s, err := trace(spec.GetProblem())
		return &modelfile.File{System: s}, err
	}
	return loadFinished(*path)
}

func loadFinished(path string) (*modelfile.File, error) {
	start, err := modelfile.Load(path)
	if err == nil && !start.Finished() {
		err = fmt.Errorf("%s is not finished; finish it with `hjlearn train --resume` first", path)
	}
	return start, err
}

// Choices has the words that some fields of a spec take.
var Choices = map[string][]string{
	"device": {Auto, CPU, CUDA},
	"preset": {string(training.Fast), string(training.Accurate), string(training.Paper)},
	"loss":   {string(reach.Mean), string(reach.Sup)},
	"method": {string(feedback.ClosedLoop), string(feedback.Trajectories), string(feedback.Points)},
	"model":  {string(feedback.Polynomial), string(feedback.Network)},
	"basis":  {string(feedback.Tensor), string(feedback.Cross)},
}

// CheckDevice reports whether a name is that of a device.
func CheckDevice(name string) error { return oneOf("device", name) }

func oneOf[T ~string](field string, value T) error {
	if value == "" || slices.Contains(Choices[field], string(value)) {
		return nil
	}
	return fmt.Errorf("%s %q is unknown; choose from %s", field, value, strings.Join(Choices[field], ", "))
}

func within(field string, value int32, most int) error {
	if value < 0 || int(value) > most {
		return fmt.Errorf("%s must be from 1 to %d, not %d", field, most, value)
	}
	return nil
}

func trainingOptions(spec *pb.JobSpec) training.Options {
	return training.Options{
		Preset: training.Preset(spec.GetPreset()), Seed: spec.Seed, Budget: spec.GetBudget().AsDuration(),
		Steps: int(spec.GetSteps()), Width: int(spec.GetWidth()), Depth: int(spec.GetDepth()), Batch: int(spec.GetBatch()),
	}
}

// checkSettings checks what needs no knowledge of the problem.
func checkSettings(spec *pb.JobSpec) error {
	o, c := trainingOptions(spec), choices(spec)
	if spec.GetBudget() != nil && (o.Budget <= 0 || o.Budget > maxBudget) {
		return fmt.Errorf("budget must be above 0 and at most %.0fh, not %v", maxBudget.Hours(), o.Budget)
	}
	switch warm, sized := spec.GetFrom() != "", o.Width != 0 || o.Depth != 0; {
	case spec.GetTune() != "" && sized:
		return errors.New("tuning takes no width or depth")
	case warm && spec.GetProblem() == nil:
		return errors.New("from goes with a problem to train for")
	case warm && sized:
		return errors.New("a warm start keeps the model's width and depth")
	case warm && o.Preset == training.Paper:
		return errors.New("the paper's preset has no warm start")
	}
	return cmp.Or(
		CheckDevice(spec.GetDevice()),
		checkCertifySettings(spec),
		oneOf("preset", o.Preset),
		oneOf("loss", spec.GetLoss()),
		oneOf("method", c.Method),
		oneOf("model", c.Model),
		oneOf("basis", c.Basis),
		within("degree", spec.GetDegree(), feedback.MaxDegree),
		within("sobolev", spec.GetSobolev(), feedback.MaxSobolev),
		within("steps", spec.GetSteps(), kernels.MaxCount),
		within("width", spec.GetWidth(), modelfile.MaxWidth),
		within("depth", spec.GetDepth(), modelfile.MaxDepth),
		within("batch", spec.GetBatch(), maxBatch),
	)
}

func trace(problem *pb.Problem) (*system.System, error) {
	if problem.GetOrigin() == nil {
		return nil, errors.New(`there is no problem to solve; give one, as in {"problem": {"builtin": "air3d"}}`)
	}
	source := problems.Source{Name: cmp.Or(problem.GetFilename(), "problem.star"), Text: problem.GetSource(), Files: problems.Sent(problem.GetFiles())}
	if origin, ok := problem.GetOrigin().(*pb.Problem_Builtin); ok {
		var err error
		if source, err = problems.Builtin(origin.Builtin); err != nil {
			return nil, err
		}
	}
	return problems.Trace(source, problem.GetParams())
}
