package reach

import (
	"cmp"

	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// Loss names how a batch's penalties become one number.
type Loss string

// The losses. Mean is the default.
const (
	Mean Loss = "mean"
	Sup  Loss = "sup"
)

// Options are a user's choices.
type Options struct {
	training.Options
	Loss Loss
}

var (
	fastSize     = training.Size{Width: 64, Depth: 4, Batch: 512, Steps: 5500}
	accurateSize = training.Size{Width: 96, Depth: 5, Batch: 1024, Steps: 15000}
)

// apply completes a recipe from the problem, the options and the preset's size.
func (o Options) apply(device kernels.Device, s *system.System, r Recipe, chosen training.Size, fit func(work float64) training.Size) (_ Recipe, err error) {
	if r.Scales, err = measure(s); err != nil {
		return r, err
	}
	r.Seed, r.Preset, r.Budget, r.Sup = o.SeedOrDefault(), cmp.Or(o.Preset, training.Fast), o.Budget, r.Sup || o.Loss == Sup
	if chosen, err = o.Size(device, chosen, fit); err != nil {
		return r, err
	}
	r.Width, r.Depth, r.Batch, r.Steps = chosen.Width, chosen.Depth, chosen.Batch, chosen.Steps
	if r.Optimizer.SOAP {
		r.Rate /= float64(max(r.Width, 48))
	}
	r.sizeLabels()
	r.Cautious = len(s.States) > 6 && s.Horizon > 20*r.Scales.Time
	return r, nil
}

// paperRecipe is DeepReach's (Bansal and Tomlin, arXiv:2011.02082), whose layers are sin(30·Wa).
func paperRecipe() (Recipe, training.Size) {
	return Recipe{
		Rate: 2e-5, Pretraining: 1.0 / 12, Curriculum: 1,
		Optimizer: optimize.Method{Beta1: 0.9, Beta2: 0.999, FirstGain: 30, HiddenGain: 30},
	}, training.Size{Width: 512, Depth: 4, Batch: 65000, Steps: 120000}
}

// defaultRecipe has a rate that is yet to be divided by the width.
func defaultRecipe() Recipe {
	return Recipe{
		Rate: 0.384, WarmUp: 100, Decay: 0.8, Curriculum: 0.3,
		Optimizer: optimize.Method{SOAP: true, Interval: 50, Beta1: 0.9, Beta2: 0.99, FirstGain: 4, HiddenGain: 1},
	}
}

func trainingRecipe(device kernels.Device, s *system.System, o Options) (Recipe, error) {
	switch o.Preset {
	case training.Paper:
		r, full := paperRecipe()
		return o.apply(device, s, r, full, func(work float64) training.Size { return shrink(full, work, 64) })
	case training.Accurate:
		return o.apply(device, s, defaultRecipe(), accurateSize, training.Affordable)
	}
	return o.apply(device, s, defaultRecipe(), fastSize, training.Affordable)
}

// shrink halves the batch and the width, down to the given one, until the work allows a thousand steps.
func shrink(s training.Size, work float64, width int) training.Size {
	const steps, batch = 1000, 256
	for steps*s.Work() > work && (s.Batch > batch || s.Width > width) {
		if s.Batch <= 32*s.Width && s.Width > width || s.Batch <= batch {
			s.Width /= 2
		} else {
			s.Batch /= 2
		}
	}
	return s
}
