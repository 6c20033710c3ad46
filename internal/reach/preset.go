package reach

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// Preset names a recipe.
type Preset string

// The presets. Fast is the default.
const (
	Fast     Preset = "fast"
	Accurate Preset = "accurate"
	Paper    Preset = "paper"
)

// Loss names how a batch's penalties become one number.
type Loss string

// The losses. Mean is the default.
const (
	Mean Loss = "mean"
	Sup  Loss = "sup"
)

// Options are a user's choices. Whatever is zero is left to the preset and the budget.
type Options struct {
	Preset                     Preset
	Loss                       Loss
	Seed                       *uint64
	Steps, Width, Depth, Batch int
	Budget                     time.Duration
}

// size is a network, a batch and a number of steps.
type size struct{ width, depth, batch, steps int }

var (
	fastSize     = size{64, 4, 512, 5500}
	accurateSize = size{96, 5, 1024, 15000}
)

// ladder lists sizes by rising cost, each with the fewest steps that make it worth choosing.
// Depth and steps buy more accuracy than width and batch do.
var ladder = []size{
	{32, 4, 256, 0},
	{64, 4, 512, 2500},
	{64, 5, 1024, 8000},
	{96, 5, 1024, 12000},
	{128, 5, 2048, 15000},
	{128, 5, 8192, 20000},
	{256, 5, 8192, 30000},
}

// work counts the multiplications of the four sweeps.
func (s size) work() float64 {
	return 6 * float64(s.batch) * float64(kernels.Network{Inputs: 8, Width: s.width, Depth: s.depth}.Len())
}

// apply completes a recipe from the problem, the options and the preset's size. With a budget,
// fit returns the size that suits the work which the device can do in that time.
func (o Options) apply(device kernels.Device, s *system.System, r Recipe, chosen size, fit func(work float64) size) (_ Recipe, err error) {
	if r.Scales, err = measure(s); err != nil {
		return r, err
	}
	r.Seed, r.Preset, r.Budget, r.Sup = 1, cmp.Or(o.Preset, Fast), o.Budget, r.Sup || o.Loss == Sup
	if o.Seed != nil {
		r.Seed = *o.Seed
	}
	if o.Budget > 0 {
		speed, err := measureSpeed(device)
		if err != nil {
			return r, err
		}
		speed *= sweepShare
		chosen = o.override(fit(speed * o.Budget.Seconds()))
		const few = 10
		if need := few * chosen.work() / speed; need > o.Budget.Seconds() {
			return r, fmt.Errorf("%d layers of %d with a batch of %d need a budget of over %.2g s for even %d steps; raise the budget or choose smaller sizes",
				chosen.depth, chosen.width, chosen.batch, need, few)
		}
		chosen.steps = 0
	}
	chosen = o.override(chosen)
	r.Width, r.Depth, r.Batch, r.Steps = chosen.width, chosen.depth, chosen.batch, chosen.steps
	if r.Optimizer.SOAP {
		r.Rate /= float64(max(r.Width, 48))
	}
	r.sizeLabels()
	return r, nil
}

func (o Options) override(s size) size {
	return size{cmp.Or(o.Width, s.width), cmp.Or(o.Depth, s.depth), cmp.Or(o.Batch, s.batch), cmp.Or(o.Steps, s.steps)}
}

// paperRecipe is DeepReach's (Bansal and Tomlin, arXiv:2011.02082), whose layers are sin(30·Wa).
func paperRecipe() (Recipe, size) {
	return Recipe{
		Rate: 2e-5, Pretraining: 1.0 / 12, Curriculum: 1,
		Optimizer: optimize.Method{Beta1: 0.9, Beta2: 0.999, FirstGain: 30, HiddenGain: 30},
	}, size{512, 4, 65000, 120000}
}

// defaultRecipe has a rate that is yet to be divided by the width.
func defaultRecipe() Recipe {
	return Recipe{
		Rate: 0.384, WarmUp: 100, Decay: 0.8, Curriculum: 0.5,
		Optimizer: optimize.Method{SOAP: true, Interval: 50, Beta1: 0.9, Beta2: 0.99, FirstGain: 4, HiddenGain: 1},
	}
}

func trainingRecipe(device kernels.Device, s *system.System, o Options) (Recipe, error) {
	switch o.Preset {
	case Paper:
		r, full := paperRecipe()
		return o.apply(device, s, r, full, func(work float64) size { return full.shrink(work, 64) })
	case Accurate:
		return o.apply(device, s, defaultRecipe(), accurateSize, affordable)
	}
	return o.apply(device, s, defaultRecipe(), fastSize, affordable)
}

// shrink halves the batch and the width, down to the given one, until the work allows a thousand steps.
func (s size) shrink(work float64, width int) size {
	const steps, batch = 1000, 256
	for steps*s.work() > work && (s.batch > batch || s.width > width) {
		if s.batch <= 32*s.width && s.width > width || s.batch <= batch {
			s.width /= 2
		} else {
			s.batch /= 2
		}
	}
	return s
}

// sweepShare is the part of a step that goes to the residual's sweeps.
const sweepShare = 0.4

// affordable returns the largest size for which the work allows enough steps.
func affordable(work float64) size {
	chosen := ladder[0]
	for _, s := range ladder {
		if work >= s.work()*float64(s.steps) {
			chosen = s
		}
	}
	return chosen
}

// measureSpeed returns the device's multiplications a second, in the sweeps of a middling network.
func measureSpeed(device kernels.Device) (speed float64, err error) {
	trial := size{width: 96, depth: 3, batch: 4096}
	l := &learner{Module: new(kernels.Module), net: &modelfile.Network{Network: kernels.Network{Inputs: 8, Width: trial.width, Depth: trial.depth}}}
	l.weights = l.Alloc(l.net.Len())
	forward := l.forward(trial.batch, true)
	backward := kernels.Backward{Gradient: l.Alloc(l.net.Len()), Alpha: forward.Output, Q: forward.Slope}
	sweeps := l.Record(kernels.Batch{Rows: trial.batch, Stages: []kernels.Stage{forward, backward}})
	machine, err := device.Load(l.Module)
	if err != nil {
		return 0, err
	}
	for range 4 { // the best of a few, since the first warms up and the machine may be busy
		began := time.Now()
		err = errors.Join(err, machine.Run(sweeps, 1), wait(machine))
		speed = max(speed, trial.work()/time.Since(began).Seconds())
	}
	return speed, errors.Join(err, machine.Close())
}

// wait returns once the machine has done all that it was given.
func wait(m kernels.Machine) error { return m.Read(make([]float32, 1), 0) }
