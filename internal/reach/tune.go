package reach

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

func tuningRecipe(device kernels.Device, start *modelfile.File, o Options) (Recipe, error) {
	net := start.Network
	r, s := defaultRecipe(), training.Size{Width: net.Width, Depth: net.Depth, Batch: 2048, Steps: 1500}
	slower := 5.0
	if start.Origin != "" { // such a network is wide, and has yet to learn the states beyond the domain that paths visit
		slower, s.Batch, s.Steps = 3, 512, 800
	}
	r.Rate, r.Decay = r.Rate/slower, 1
	switch o.Preset {
	case training.Accurate:
		s.Batch, s.Steps = 2*s.Batch, 6*s.Steps
	case training.Paper:
		var paper training.Size
		r, paper = paperRecipe()
		r.Sup, s.Batch, s.Steps = true, paper.Batch, 1000
	}
	r.Tune, r.Start, r.Pretraining, r.Curriculum = true, fingerprint(net.Weights), 0, 0
	r, err := o.apply(device, start.System, r, s, func(work float64) training.Size { return shrink(s, work, s.Width) })
	if err == nil && start.Origin != "" && r.Preset != training.Paper {
		gain := max(leverage(start)/r.Scales.Value, 1) // the output layer alone must move this much slower
		r.Leverage = gain
		r.Rate, r.Optimizer.FirstGain, r.Optimizer.HiddenGain = r.Rate/gain, r.Optimizer.FirstGain*gain, r.Optimizer.HiddenGain*gain
	}
	return r, err
}

// leverage returns how far the value at the horizon moves with the output, for a form that is linear in it.
func leverage(file *modelfile.File) float64 {
	inputs := []float64{file.System.Horizon}
	for _, state := range file.System.States {
		inputs = append(inputs, state.Centre())
	}
	return file.Network.Value.Eval(append(inputs, 1)...)[0] - file.Network.Value.Eval(append(inputs, 0)...)[0]
}

// worstLoss is what tuning adds: the largest errors against rollouts, in the value's own units.
// The largest residual would not do, as it sits on a kink that no smooth network can fit.
func (p *plan) worstLoss(rows int) loss {
	return loss{name: "error", worst: 3, groups: max(1, rows/64), penalty: func(at *point, cost expr) expr {
		return at.value.Sub(cost).Abs().Mul(p.nearness(at)).Scale(1 / p.recipe.Scales.Value)
	}}
}

func fingerprint(weights []float32) string {
	h := sha256.New()
	_ = binary.Write(h, binary.LittleEndian, weights) // a hash cannot fail
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// Tuning compares a model before and after tuning.
type Tuning struct {
	Before, After Errors
	Changed       bool // false if the model stays as it was
}

// Errors are a model's, against fresh rollouts.
type Errors struct{ Worst, MSE float64 }

// judgingFactor is how many more starts a worst error needs than a verdict does.
const judgingFactor = 4

// judge rolls both models out from the same starts.
func (e *examiner) judge(ctx context.Context, run *Run, tuned *modelfile.File, passes int) (*Tuning, error) {
	before, err := e.examine(ctx, run.untuned.Network.Weights, passes, tuningStream)
	if err != nil {
		return nil, err
	}
	after, err := e.examine(ctx, tuned.Network.Weights, passes, tuningStream)
	if err != nil {
		return nil, err
	}
	t, sign := new(Tuning), e.system.Kind.Sign()
	for i := range before {
		// Without an opponent the better of two rollouts is the nearer to the true value.
		truth := sign * max(sign*before[i].Cost, sign*after[i].Cost)
		if e.system.Game() {
			truth = (before[i].Cost + after[i].Cost) / 2
		}
		if !math.IsNaN(truth - truth) {
			t.Before.add(before[i].Value-truth, len(before))
			t.After.add(after[i].Value-truth, len(before))
		}
	}
	// A gain within the noise is none, and no gain is worth more failures than chance explains.
	was, is := float64(e.tally(before).failed), float64(e.tally(after).failed)
	share := 0.98
	if tuned.Origin != "" { // its rollouts err as much as its values do, so a modest gain can hide a loss
		share = 0.5
	}
	better := t.After.Worst < share*t.Before.Worst && t.After.MSE <= t.Before.MSE && is <= was+2*math.Sqrt(was+is)
	t.Changed = better || run.Recipe.Preset == training.Paper
	return t, nil
}

func (e *Errors) add(difference float64, samples int) {
	size := math.Abs(difference)
	if !(size < huge) {
		size = huge
	}
	e.Worst, e.MSE = max(e.Worst, size), e.MSE+size*size/float64(samples)
}
