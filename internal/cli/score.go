package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/exact"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/score"
	"github.com/hjlearn/hjlearn/model"
)

const (
	exactReference = "exact"
	scoredRows     = 4096 // at a time
)

type scoreReport struct {
	score.Score
	kind model.Kind
}

func (r scoreReport) text() string {
	text := fmt.Sprintf("points              %d\n", r.Points) +
		fmt.Sprintf("mean squared error  %.3g\n", r.MSE) +
		fmt.Sprintf("worst error         %.3g\n", r.MaxError) +
		fmt.Sprintf("wrong sign          %.3f %%\n", 100*r.WrongSign) +
		fmt.Sprintf("wrongly safe        %.3f %% (called %s, and not so by the reference)\n", 100*r.WronglySafe, reach.Success(r.kind))
	if r.InfiniteReference > 0 {
		text += fmt.Sprintf("The reference is infinite at %d points, which count for the signs only.\n", r.InfiniteReference)
	}
	if r.Undefined > 0 {
		text += fmt.Sprintf("The model's value is NaN at %d points, which count as wrong without bound.\n", r.Undefined)
	}
	return text
}

// scoring is one run of the score command.
type scoring struct {
	cmd     *cobra.Command
	samples int
	seed    uint64
	time    float64

	model loadedModel
	tally score.Tally
}

func scoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "score MODEL REFERENCE",
		Short: "Measure a model's error against a table, another model or a closed form",
		Long: "Measure a model's error. REFERENCE is a table with a column value or V (- is standard input),\n" +
			"another model of the same states, or the word exact for the problem's closed form.",
		Example: "  hjlearn score air3d.safetensors reference.csv\n  hjlearn score drone.safetensors exact --json",
		Args:    takes("MODEL", "REFERENCE"),
	}
	s, flags := scoring{cmd: cmd}, cmd.Flags()
	flags.IntVar(&s.samples, "samples", 20000, "states to draw, against a model or a closed form")
	flags.Uint64Var(&s.seed, "seed", 1, "selects those states")
	flags.Float64Var(&s.time, "time", 0, "the time-to-go (default the horizon)")
	show := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if s.model, err = loadModel(cmd, args); err != nil {
			return err
		}
		if !flags.Changed("time") {
			s.time = s.model.Horizon()
		}
		if inRange := 0 <= s.time && s.time <= s.model.Horizon(); !inRange {
			return fmt.Errorf("--time must be from 0 to the horizon, %g", s.model.Horizon())
		}
		if s.samples < 1 {
			return errors.New("--samples must be at least 1")
		}
		s.tally.Kind = s.model.Kind()
		if err := s.against(args[1]); err != nil {
			return err
		}
		result, err := s.tally.Score()
		if err != nil {
			return fmt.Errorf("%s: %w", args[1], err)
		}
		if result.OutsideDomain > 0 {
			notef(cmd, "Note: %d of %d points are outside the states or times that a model covers. They count like the others.", result.OutsideDomain, result.Points)
		}
		return show(scoreReport{result, s.model.Kind()})
	}
	return cmd
}

func (s *scoring) against(reference string) error {
	if reference == exactReference {
		value, err := exact.Find(s.model.file.System)
		if err == nil {
			s.sample(func(x []float64) (float64, bool) { return value(s.time, x), true })
		}
		return err
	}
	in, err := openInput(s.cmd, reference)
	if err != nil {
		return err
	}
	defer in.close()
	if in.holdsModel() {
		return s.againstModel(in)
	}
	return s.againstTable(in)
}

func (s *scoring) againstModel(in input) error {
	other, err := readModel(s.cmd, in)
	if err != nil {
		return err
	}
	ours, theirs := s.model.file.System, other.file.System
	if !slices.EqualFunc(ours.StateNames(), theirs.StateNames(), strings.EqualFold) || ours.Kind != theirs.Kind {
		return fmt.Errorf("the model is for %s in (%s) and %s for %s in (%s); give a reference of the same kind and states",
			ours.Kind, strings.Join(ours.StateNames(), ", "), in.name, theirs.Kind, strings.Join(theirs.StateNames(), ", "))
	}
	if ours.Source != theirs.Source || !slices.Equal(ours.Params, theirs.Params) {
		notef(s.cmd, "Note: the two models come from different problem files or parameters.")
	}
	evaluator := other.NewEvaluator()
	s.sample(func(x []float64) (float64, bool) {
		answer := evaluator.Evaluate(s.time, x)
		return answer.Value, answer.InDomain
	})
	return nil
}

// sample scores at states drawn uniformly from the model's domain.
func (s *scoring) sample(reference func(x []float64) (value float64, inDomain bool)) {
	random, evaluator := rand.New(rand.NewPCG(s.seed, 0)), s.model.NewEvaluator()
	x := make([]float64, len(s.model.States()))
	for range s.samples {
		s.model.file.System.Sample(x, random.Float64)
		answer := evaluator.Evaluate(s.time, x)
		value, inDomain := reference(x)
		s.tally.Add(answer.Value, value, answer.InDomain && inDomain)
	}
}

func (s *scoring) againstTable(in input) error {
	layout := s.model.layout()
	layout.DefaultTime, layout.Reference = s.time, true
	reader, err := readTable(s.cmd, in, layout)
	if err != nil {
		return err
	}
	if s.cmd.Flags().Changed("time") && reader.Timed() {
		return fmt.Errorf("%s has a column t; leave out --time", in.name)
	}
	if s.cmd.Flags().Changed("samples") {
		notef(s.cmd, "Note: --samples has no effect on a table; every row counts.")
	}
	evaluator := s.model.NewEvaluator()
	for chunk, err := range reader.Chunks(scoredRows) {
		if err != nil {
			return err
		}
		evaluator.EvaluateAll(chunk.Times, chunk.States, func(row int, answer *model.Answer) {
			s.tally.Add(answer.Value, chunk.References[row], answer.InDomain)
		})
	}
	return nil
}
