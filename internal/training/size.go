package training

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/hjlearn/hjlearn/kernels"
)

// Size is a network, a batch and a number of steps.
type Size struct{ Width, Depth, Batch, Steps int }

// ladder lists sizes by rising cost, each with the fewest steps that make it worth choosing.
// Depth and steps buy more accuracy than width and batch do.
var ladder = []Size{
	{32, 4, 256, 0},
	{64, 4, 512, 2500},
	{64, 5, 1024, 8000},
	{96, 5, 1024, 12000},
	{128, 5, 2048, 15000},
	{128, 5, 8192, 20000},
	{256, 5, 8192, 30000},
}

// Work counts the multiplications of a step's four sweeps.
func (s Size) Work() float64 {
	return 6 * float64(s.Batch) * float64(kernels.Network{Inputs: 8, Width: s.Width, Depth: s.Depth}.Len())
}

// Affordable returns the largest size for which the work allows enough steps.
func Affordable(work float64) Size {
	chosen := ladder[0]
	for _, s := range ladder {
		if work >= s.Work()*float64(s.Steps) {
			chosen = s
		}
	}
	return chosen
}

// sweepShare is the part of a run that goes to its steps' sweeps.
const sweepShare = 0.4

// Size returns the preset's size, but for what the options give. With a budget, it times the
// device, and fit returns the size that suits the work which it can do in that time.
func (o Options) Size(device kernels.Device, preset Size, fit func(work float64) Size) (Size, error) {
	if o.Budget == 0 {
		return o.override(preset), nil
	}
	speed, err := measureSpeed(device)
	if err != nil {
		return preset, err
	}
	speed *= sweepShare
	chosen := o.override(fit(speed * o.Budget.Seconds()))
	const few = 10
	if need := few * chosen.Work() / speed; need > o.Budget.Seconds() {
		return chosen, fmt.Errorf("%d layers of %d with a batch of %d need a budget of over %.2g s for even %d steps; raise the budget or choose smaller sizes",
			chosen.Depth, chosen.Width, chosen.Batch, need, few)
	}
	chosen.Steps = o.Steps
	return chosen, nil
}

func (o Options) override(s Size) Size {
	return Size{cmp.Or(o.Width, s.Width), cmp.Or(o.Depth, s.Depth), cmp.Or(o.Batch, s.Batch), cmp.Or(o.Steps, s.Steps)}
}

// measureSpeed returns the device's multiplications a second, in the sweeps of a middling network.
func measureSpeed(device kernels.Device) (speed float64, err error) {
	trial, m := Size{Width: 96, Depth: 3, Batch: 4096}, new(kernels.Module)
	network := kernels.Network{Inputs: 8, Width: trial.Width, Depth: trial.Depth}
	forward := kernels.Forward{
		Network: network, Weights: m.Alloc(network.Len()),
		Features: m.Table(trial.Batch, network.Inputs), Output: m.Alloc(trial.Batch), Slope: m.Table(trial.Batch, network.Inputs),
	}
	backward := kernels.Backward{Gradient: m.Alloc(network.Len()), Alpha: forward.Output, Q: forward.Slope}
	sweeps := m.Record(kernels.Batch{Rows: trial.Batch, Stages: []kernels.Stage{forward, backward}})
	machine, err := device.Load(m)
	if err != nil {
		return 0, err
	}
	for range 4 { // the best of a few, since the first warms up and the machine may be busy
		began := time.Now()
		err = errors.Join(err, machine.Run(sweeps, 1), Wait(machine))
		speed = max(speed, trial.Work()/time.Since(began).Seconds())
	}
	return speed, errors.Join(err, machine.Close())
}

// Wait returns once the machine has done all that it was given.
func Wait(m kernels.Machine) error { return m.Read(make([]float32, 1), 0) }
