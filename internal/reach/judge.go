package reach

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels"
)

// Tuning compares a model before and after tuning.
type Tuning struct {
	Before, After Errors
	Changed       bool // false if the model stays as it was
}

// Errors are a model's, against fresh rollouts.
type Errors struct{ Worst, MSE float64 }

const (
	// judgingFactor is how many times more work a worst error needs than a verdict does.
	judgingFactor = 8
	fewestJudged  = 128
	// One start in disputedPart is chosen from many candidates, which cost far less than rollouts do.
	disputedPart                   = 4
	candidatesEach, mostCandidates = 64, 1 << 17
)

// judgingCost returns the work for one of a judge's starts, in those of a verdict on the tuned model.
func judgingCost(untuned, tuned *modelfile.File) float64 {
	cost := 1.15 * (1 + float64(untuned.Network.Len())/float64(tuned.Network.Len())) // with the candidates
	if tuned.System.Game() {
		cost *= 1.5
	}
	return cost
}

// judge compares two models, before and after tuning, with the best estimate of the truth that the two give together.
type judge struct {
	*examiner
	device kernels.Device
	models [2]*modelfile.File
}

// compare returns the models' errors on some starts, and whether the second is the better.
func (j judge) compare(ctx context.Context, starts int) (*Tuning, error) {
	times, states, uniform, err := j.choose(ctx, starts)
	if err != nil {
		return nil, err
	}
	var played [2][]Outcome
	for m := range j.models {
		if played[m], err = j.against(ctx, m, times, states); err != nil {
			return nil, err
		}
	}
	t, sign := new(Tuning), j.system.Kind.Sign()
	for i, before := range played[0] {
		// The better control against the worse disturbance is exact if either model has the best of each.
		after, weight := played[1][i], 0.0
		if i < uniform {
			weight = 1 / float64(uniform)
		}
		if truth := sign * max(sign*before.Cost, sign*after.Cost); !math.IsNaN(truth - truth) {
			t.Before.add(before.Value-truth, weight)
			t.After.add(after.Value-truth, weight)
		}
	}
	// A gain within the noise is none, and no gain is worth more failures than chance explains.
	was, is := float64(j.tally(played[0]).failed), float64(j.tally(played[1]).failed)
	t.Changed = t.After.Worst < 0.98*t.Before.Worst && t.After.MSE <= t.Before.MSE && is <= was+2*math.Sqrt(was+is)
	return t, nil
}

// choose returns starts, half of which have the whole horizon to go. The first are uniform. The rest are where the
// values differ most: only there can one model be much worse, and uniform starts would miss so small a place.
func (j judge) choose(ctx context.Context, starts int) (times, states []float64, uniform int, err error) {
	random, n := rand.New(rand.NewPCG(j.seed, tuningStream)), len(j.system.States)
	candidates := max(starts, min(starts*candidatesEach, mostCandidates))
	uniform, states = starts-starts/disputedPart, j.sample(random, candidates)
	for range candidates { // a rollout must last as long as its value looks ahead
		times = append(times, j.system.LookAhead(min(2*random.Float64(), 1)*j.horizon))
	}
	var claims [2][]Outcome
	for m, model := range j.models {
		if claims[m], err = j.roll(ctx, model, nil, 1, times, states); err != nil {
			return nil, nil, 0, err
		}
	}
	var order []int
	for i := uniform; i < len(times); i++ {
		order = append(order, i)
	}
	dispute := func(i int) float64 { return size(claims[0][i].Value - claims[1][i].Value) }
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(dispute(b), dispute(a)) })
	chosenTimes, chosenStates := slices.Clone(times[:uniform]), slices.Clone(states[:uniform*n])
	for _, i := range order[:starts-uniform] {
		chosenTimes, chosenStates = append(chosenTimes, times[i]), append(chosenStates, states[i*n:][:n]...)
	}
	return chosenTimes, chosenStates, uniform, nil
}

// against returns what one model's control achieves against the worse of the two models' disturbances.
// A model's own rollouts would not do: where its value is wrong, its inputs tend to be wrong in a way that bears it out.
func (j judge) against(ctx context.Context, m int, times, states []float64) ([]Outcome, error) {
	outcomes, err := j.roll(ctx, j.models[m], nil, j.paths.steps, times, states)
	if err != nil || !j.system.Game() {
		return outcomes, err
	}
	others, err := j.roll(ctx, j.models[m], j.models[1-m], j.paths.steps, times, states)
	j.keepWorse(outcomes, others)
	return outcomes, err
}

// roll simulates a model's control, against a rival's disturbance unless that is nil.
func (j judge) roll(ctx context.Context, model, rival *modelfile.File, steps int, times, states []float64) (outcomes []Outcome, err error) {
	n, weights := len(j.system.States), max(j.models[0].Network.Len(), j.models[1].Network.Len())
	s, err := newSimulator(j.device, model, passSize(min(len(times), certifiedPass), weights, steps), steps, opponent{rival: rival})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	for part := range slices.Chunk(times, s.paths.count) {
		more, err := s.pass(part, states[len(outcomes)*n:])
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		outcomes = append(outcomes, more...)
	}
	return outcomes, nil
}

// verdictOnOther gives a verdict, for about the work of some passes, on a model whose network may have another shape.
func (e *examiner) verdictOnOther(ctx context.Context, device kernels.Device, file *modelfile.File, passes int) (_ Verdict, err error) {
	other, err := newExaminer(device, file, e.scales, e.seed)
	if err != nil {
		return Verdict{}, err
	}
	defer func() { err = errors.Join(err, other.Close()) }()
	return other.verdict(ctx, file, max(1, min(passes, passes*e.paths.count*e.net.Len()/(other.paths.count*other.net.Len()))))
}

// size is the absolute value, and huge for a NaN.
func size(difference float64) float64 {
	if size := math.Abs(difference); size < huge {
		return size
	}
	return huge
}

func (e *Errors) add(difference, weight float64) {
	size := size(difference)
	e.Worst, e.MSE = max(e.Worst, size), e.MSE+weight*size*size
}
