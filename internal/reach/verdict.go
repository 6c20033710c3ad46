package reach

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Verdict compares a model's claims at the horizon with fresh rollouts from uniform starts.
type Verdict struct {
	Samples    int
	CalledSafe float64 // the share of starts called safe, or able to reach the target
	Failed     float64 // the share of those whose rollout fails
	Missed     float64 // the share of all starts that succeed although they were not called safe
	Undefined  float64 // the share of all starts whose rollout met a NaN, which is a failure
	// The root-mean-square and largest difference between the value and the rollout's cost.
	RMSError, WorstError float64
	// Faults say why the model is poor. There are none if it is not.
	Faults []string
}

// tally counts starts.
type tally struct{ called, failed, missed, undefined int }

func (e *examiner) tally(outcomes []Outcome) (t tally) {
	for _, o := range outcomes {
		switch claimed, achieved := e.system.Kind.Good(o.Value), e.system.Kind.Good(o.Cost); {
		case claimed && !achieved:
			t.failed++
			fallthrough
		case claimed:
			t.called++
		case achieved:
			t.missed++
		}
		if math.IsNaN(o.Cost) {
			t.undefined++
		}
	}
	return t
}

// doubtful returns the share of starts that were given up on by less than the value errs near zero.
// They may be lost only because the controller is poor, which rollouts alone do not show.
func (e *examiner) doubtful(outcomes []Outcome) float64 {
	lost := slices.DeleteFunc(slices.Clone(outcomes), func(o Outcome) bool { return e.system.Kind.Good(o.Value) || math.IsNaN(o.Value-o.Cost) })
	slices.SortFunc(lost, func(a, b Outcome) int { return cmp.Compare(math.Abs(a.Value), math.Abs(b.Value)) })
	var gaps []float64
	for _, o := range lost[:min(len(lost), len(outcomes)/20)] {
		gaps = append(gaps, math.Abs(o.Value-o.Cost))
	}
	if len(gaps) == 0 {
		return 0
	}
	usual := quantile(gaps, 0.5)
	return float64(sort.Search(len(lost), func(i int) bool { return math.Abs(lost[i].Value) >= usual })) / float64(len(outcomes))
}

// A model is poor beyond these.
const (
	tolerableShare = 0.02 // of failures among the starts called safe, and of NaNs among all
	// As shares of all starts: those that are wrongly called safe, and those whose sign is wrong or in doubt.
	tolerableHope, tolerableDoubt = 0.002, 0.01
	fewestToBlame                 = 4    // starts, as fewer may be chance
	tolerableError                = 0.05 // mean error, against the range of V₀ or the value if that is larger
	// A model that has barely been trained can pass the other tests by claiming almost nothing.
	fewestSteps = 200
)

func (e *examiner) verdict(ctx context.Context, file *modelfile.File, passes int) (Verdict, error) {
	outcomes, err := e.examine(ctx, file.Network.Weights, passes, verdictStream)
	if err != nil {
		return Verdict{}, err
	}
	t, all := e.tally(outcomes), float64(len(outcomes))
	v := Verdict{
		Samples: len(outcomes), CalledSafe: float64(t.called) / all, Failed: float64(t.failed) / float64(max(t.called, 1)),
		Missed: float64(t.missed) / all, Undefined: float64(t.undefined) / all,
	}
	var misfit float64
	for _, o := range outcomes {
		if gap := math.Abs(o.Value - o.Cost); gap < huge {
			v.RMSError, v.WorstError = math.Hypot(v.RMSError, gap/math.Sqrt(all)), max(v.WorstError, gap)
			// Where a path blows up, only the sign can be right.
			if blownUp := math.Abs(o.Cost-e.scales.Mean) > 100*e.scales.Value; !blownUp {
				misfit += gap / max(e.scales.Value, math.Abs(o.Value), math.Abs(o.Cost)) / all
			}
		}
	}
	steps := 0
	for _, run := range file.Runs {
		steps += run.Steps
	}
	fault := func(applies bool, format string, number float64) {
		if applies {
			v.Faults = append(v.Faults, fmt.Sprintf(format, number))
		}
	}
	hopeful := t.failed >= fewestToBlame && float64(t.failed)/all > tolerableHope
	unsure := float64(t.failed)/all + max(v.Missed, e.doubtful(outcomes))
	fault(v.Failed > tolerableShare || hopeful, "%.2f %% of the starts that it calls "+Success(e.system.Kind)+" fail under its own controller", 100*v.Failed)
	fault(unsure > tolerableDoubt && unsure*all >= 2*fewestToBlame, "its sign is wrong, or within its own error of being so, at %.1f %% of the starts", 100*unsure)
	fault(t.missed >= max(10, t.called/4), "%.1f %% of the starts succeed although it says that they cannot", 100*v.Missed)
	fault(v.Undefined > tolerableShare, "%.1f %% of the rollouts come to states where the dynamics or sets are not a number", 100*v.Undefined)
	fault(misfit > tolerableError, "its values differ from what rollouts achieve by %.0f %% of their range on average", 100*misfit)
	fault(steps < fewestSteps && file.Origin == "", "it has had only %.0f of the hundreds of steps that training takes at least", float64(steps))
	fault(file.Covered < e.system.Horizon, "training ended having covered a time-to-go of only %.3g", file.Covered)
	return v, nil
}

// Success names the states that a problem of this kind counts as good.
func Success(kind system.Kind) string {
	switch kind {
	case system.Avoid:
		return "safe"
	case system.Forward:
		return "reachable"
	}
	return "able to reach the target"
}
