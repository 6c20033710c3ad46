package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/feedback"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/score"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/model"
)

// valueScorer judges a reachability model by its values.
type valueScorer struct {
	evaluator *model.Evaluator
	tally     score.Tally
}

func newValueScorer(m loadedModel) *valueScorer {
	return &valueScorer{m.NewEvaluator(), score.Tally{Kind: m.Kind()}}
}

func (*valueScorer) consult(other loadedModel, r *references) error {
	other.NewEvaluator().EvaluateAll(r.times, r.states, func(_ int, answer *model.Answer) {
		r.values, r.outside = append(r.values, answer.Value), append(r.outside, !answer.InDomain)
	})
	return nil
}

func (s *valueScorer) add(r references) error {
	s.evaluator.EvaluateAll(r.times, r.states, func(row int, answer *model.Answer) {
		s.tally.Add(answer.Value, r.values[row], answer.InDomain && (r.outside == nil || !r.outside[row]))
	})
	return nil
}

func (s *valueScorer) result(cmd *cobra.Command) (report, error) {
	result, err := s.tally.Score()
	if result.OutsideDomain > 0 {
		notef(cmd, "Note: %d of %d points are outside the states or times that a model covers. They count like the others.", result.OutsideDomain, result.Points)
	}
	return scoreReport{result, s.tally.Kind}, err
}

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

// lawScorer judges a feedback law by the cost of its paths.
type lawScorer struct {
	model  loadedModel
	tally  score.LawTally
	record feedback.Record
}

// costsAbove simulates a law, and counts each cost from that of resting at the equilibrium, as its value does.
func costsAbove(m loadedModel, r references) (_ []feedback.Outcome, err error) {
	simulator, err := feedback.NewSimulator(cpu.New(), m.file.System, m.file.Law, len(r.times))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, simulator.Close()) }()
	result, err := simulator.Run(feedback.Simulation{Times: r.times, States: r.states, Tolerance: simulationTolerance})
	if err != nil {
		return nil, err
	}
	for i, time := range r.times {
		result.Outcomes[i].Cost -= time * m.file.System.Equilibrium.Cost
	}
	return result.Outcomes, nil
}

func (s *lawScorer) consult(other loadedModel, r *references) error {
	outcomes, err := costsAbove(other, *r)
	for _, outcome := range outcomes {
		r.values = append(r.values, outcome.Cost)
	}
	if slices.Equal(other.Controls(), s.model.Controls()) {
		other.NewEvaluator().EvaluateAll(r.times, r.states, func(_ int, answer *model.Answer) { r.addControls(answer.Control) })
	}
	return err
}

func (s *lawScorer) add(r references) error {
	outcomes, err := costsAbove(s.model, r)
	if err != nil {
		return err
	}
	s.model.NewEvaluator().EvaluateAll(r.times, r.states, func(row int, answer *model.Answer) {
		s.record.Count(outcomes[row])
		s.tally.Add(outcomes[row].Cost, answer.Value, r.values[row])
		for i, column := range r.controls {
			if column != nil {
				s.tally.AddControl(answer.Control[i], column[row])
			}
		}
	})
	return nil
}

func (s *lawScorer) result(*cobra.Command) (report, error) {
	result, err := s.tally.Score()
	result.Escaped, result.Unsettled = s.record.Escaped, s.record.Unsettled
	return lawScoreReport{result}, err
}

type lawScoreReport struct{ score.LawScore }

func (r lawScoreReport) text() string {
	control := "unknown, as the reference has no controls"
	if r.ControlError != nil {
		control = showNumber("%.3g", *r.ControlError) + " at the starts"
	}
	return fmt.Sprintf("starts              %d\n", r.Points) +
		fmt.Sprintf("error of the cost   %s (NMAE)\n", showNumber("%.3g", r.NMAE)) +
		fmt.Sprintf("error of the value  %s\n", showNumber("%.3g", r.ValueError)) +
		fmt.Sprintf("error of control    %s\n", control) +
		fmt.Sprintf("escaped             %d\n", r.Escaped) +
		fmt.Sprintf("unsettled           %d\n", r.Unsettled)
}
