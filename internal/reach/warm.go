package reach

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// A warm start makes this share of a cold one's steps, at this share of its rate.
const (
	warmSteps = 0.28
	warmRate  = 0.3
)

// NewWarmStart returns a run that trains for a problem from the weights of a model of a similar one.
func NewWarmStart(device kernels.Device, s *system.System, from *modelfile.File, o Options) (*Run, error) {
	s = inheritHorizon(s, from)
	cold, net, err := warmNetwork(s, from)
	if err != nil {
		return nil, err
	}
	size := fastSize
	if o.Preset == training.Accurate {
		size = accurateSize
	}
	size = training.Size{Width: net.Width, Depth: net.Depth, Batch: cold.Batch, Steps: int(math.Round(warmSteps * float64(size.Steps)))}
	r := defaultRecipe()
	r.Start, r.Rate, r.Pretraining, r.Curriculum = fingerprint(net.Weights), r.Rate*warmRate, 0, 0
	r.WarmUp /= 3
	if r, err = o.apply(device, s, r, size, func(work float64) training.Size { return shrink(size, work, size.Width) }); err != nil {
		return nil, err
	}
	cold.Scales.Steps = r.Scales.Steps // the rest are those in which the weights have their meaning
	r.Scales, r.Senses = cold.Scales, cold.Senses
	return &Run{File: &modelfile.File{System: s, Network: net, Runs: append(slices.Clone(from.Runs), modelfile.Run{})}, Recipe: r}, nil
}

// inheritHorizon lets an Endless problem go on from the horizon at which the start ended, or from twice that if it had not settled.
func inheritHorizon(s *system.System, from *modelfile.File) *system.System {
	switch {
	case !s.Endless:
		return s
	case from.Settled():
		return s.WithHorizon(from.System.Horizon)
	}
	return s.WithHorizon(max(s.Horizon, 2*from.System.Horizon))
}

// CheckWarmStart reports why a model cannot be the start for a problem.
func CheckWarmStart(s *system.System, from *modelfile.File) error {
	_, _, err := warmNetwork(inheritHorizon(s, from), from)
	return err
}

// warmNetwork returns the recipe that gave a model its form, and the model's weights in that form for another problem.
func warmNetwork(s *system.System, from *modelfile.File) (r Recipe, net modelfile.Network, err error) {
	old := from.System
	switch {
	case s.Kind == system.Minimize || from.Network.Weights == nil:
		return r, net, errors.New("a warm start is from a network of avoid, reach or forward to another; a grid or a feedback law has none")
	case from.Origin != "":
		return r, net, fmt.Errorf("it was imported from %s, whose networks have other inputs", from.Origin)
	case s.Kind != old.Kind:
		return r, net, fmt.Errorf("its goal is %s, and the problem's is %s", old.Kind, s.Kind)
	case !slices.EqualFunc(s.States, old.States, func(a, b system.State) bool { return a.Name == b.Name && a.Periodic == b.Periodic }):
		return r, net, fmt.Errorf("its states and parameters with ranges are (%s), and the problem's are (%s), which must match in order and in being angles",
			strings.Join(old.StateNames(), ", "), strings.Join(s.StateNames(), ", "))
	}
	for _, run := range slices.Backward(from.Runs) { // tuning keeps the form that it finds
		if r = (Recipe{}); json.Unmarshal(run.Recipe, &r) == nil && !r.Tune {
			break
		}
	}
	shape := from.Network.Network
	if r.Width, r.Depth = shape.Width, shape.Depth; r.Preset == training.Paper {
		return r, net, errors.New("it was trained with the paper's preset, whose network has another form")
	}
	if r.Scales.Steps < 1 || r.Batch < 1 || !sameForm(old, newNetwork(old, r), from.Network) {
		return r, net, errors.New("it was trained by a release whose networks have other inputs")
	}
	if net = newNetwork(s, r); net.Network != shape {
		return r, net, fmt.Errorf("its network has %d inputs, and the problem's sets and dynamics call for %d", shape.Inputs, net.Inputs)
	}
	net.Weights = from.Network.Weights
	return r, net, nil
}

// sameForm reports whether two networks get the same features, and make the same value of their output.
func sameForm(s *system.System, a, b modelfile.Network) bool {
	near := func(a, b float64) bool { return !(math.Abs(a-b) > 1e-6*(math.Abs(a)+math.Abs(b))) }
	random, x := rand.New(rand.NewPCG(1, 1)), make([]float64, len(s.States))
	for i := range 16 {
		s.Sample(x, random.Float64)
		at := slices.Concat([]float64{someTime(s, i)}, x, []float64{random.NormFloat64()})
		if !slices.EqualFunc(a.Features.Eval(at[:1+len(x)]...), b.Features.Eval(at[:1+len(x)]...), near) || !near(a.Value.Eval(at...)[0], b.Value.Eval(at...)[0]) {
			return false
		}
	}
	return true
}
