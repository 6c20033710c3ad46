package kerneltest

import (
	"fmt"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
)

func networkCases() []Case {
	var cases []Case
	for _, size := range []struct{ rows, inputs, width, depth int }{
		{1, 1, 1, 1}, {7, 2, 1, 3}, {5003, 3, 8, 2}, {1000, 45, 20, 1}, {7, 17, 20, 4}, {1, 4, 64, 2},
		{1000, 5, 64, 3}, {131, 13, 100, 2}, {256, 8, 128, 1}, {67, 45, 256, 3},
	} {
		network := kernels.Network{Inputs: size.inputs, Width: size.width, Depth: size.depth}
		for _, use := range []struct {
			name               string
			slope, backward, q bool
		}{
			{name: "output"},
			{name: "slope", slope: true},
			{name: "gradient of output", backward: true},
			{name: "gradient of output, slope unused", slope: true, backward: true},
			{name: "gradient of output and slope", slope: true, backward: true, q: true},
		} {
			cases = append(cases, Case{
				Name:           fmt.Sprintf("network/%d→%d×%d, %d rows, %s", size.inputs, size.width, size.depth, size.rows, use.name),
				hiddenProducts: size.depth > 1,
				build: func(s *scene) {
					forward := s.forward(network, s.weights(network), size.rows, use.slope)
					stages := []kernels.Stage{forward}
					if use.backward {
						stages = append(stages, s.backward(forward, use.q))
					}
					s.batch(size.rows, stages...)
				},
			})
		}
	}
	return append(cases,
		Case{Name: "network/large angles", build: largeActivations},
		Case{Name: "network/large seeds", build: largeSeeds, hiddenProducts: true},
		Case{Name: "network/one row of NaN", build: rowOfNaN, hiddenProducts: true},
		Case{Name: "network/two in a batch", build: twoNetworks, hiddenProducts: true},
		Case{Name: "loop/rollout", build: rollout, hiddenProducts: true},
	)
}

// weights allocates weights that give each layer's angles a spread of about 1.
func (s *scene) weights(network kernels.Network) kernels.Addr {
	var values []float64
	for _, layer := range network.Layers(0) {
		values = append(values, s.uniform(layer.Len(), math.Sqrt(6/float64(layer.Rows)))...)
	}
	return s.numbers("weights", values...)
}

func (s *scene) forward(network kernels.Network, weights kernels.Addr, rows int, slope bool) kernels.Forward {
	f := kernels.Forward{Network: network, Weights: weights}
	f.Features, f.Output = s.table("features", rows, network.Inputs), s.table("output", rows, 1).At
	if slope {
		f.Slope = s.table("slope", rows, network.Inputs)
	}
	return f
}

func (s *scene) backward(f kernels.Forward, q bool) kernels.Backward {
	rows := f.Features.Rows
	b := kernels.Backward{Gradient: s.table("gradient", f.Network.Len(), 1).At, Alpha: s.table("alpha", rows, 1).At}
	if q {
		b.Q = s.table("q", rows, f.Network.Inputs)
	}
	for _, layer := range f.Network.Layers(b.Gradient) {
		s.summed(layer.At, layer.Len())
	}
	return b
}

// largeActivations has angles that are exact in float32, so that only their reduction is on trial.
func largeActivations(s *scene) {
	const rows = 100
	network := kernels.Network{Inputs: 1, Width: 2, Depth: 1}
	f := s.forward(network, s.numbers("weights", 1, -0.5, 0, 0, 1, 1, 0), rows, true)
	s.write(f.Features.At, s.uniform(rows, 1000)...)
	s.batch(rows, f)
}

// largeSeeds are beyond the range of half precision, as seeds in physical units can be.
func largeSeeds(s *scene) {
	const rows = 50
	network := kernels.Network{Inputs: 3, Width: 32, Depth: 3}
	f := s.forward(network, s.weights(network), rows, true)
	b := s.backward(f, true)
	s.write(b.Alpha, s.uniform(rows, 1e7)...)
	s.write(b.Q.At, s.uniform(b.Q.Len(), 1e7)...)
	s.batch(rows, f, b)
}

// rowOfNaN stands for a rollout that blew up. It must spoil neither other rows nor a later Batch.
func rowOfNaN(s *scene) {
	network := kernels.Network{Inputs: 3, Width: 20, Depth: 2}
	weights := s.weights(network)
	spoilt, sound := s.forward(network, weights, 40, true), s.forward(network, weights, 13, true)
	s.write(spoilt.Features.At.Plus(14), nan)
	s.batch(40, spoilt)
	s.batch(13, sound, s.backward(sound, true))
}

func twoNetworks(s *scene) {
	const rows = 90
	wide, deep := kernels.Network{Inputs: 4, Width: 48, Depth: 2}, kernels.Network{Inputs: 4, Width: 12, Depth: 3}
	first, second := s.forward(wide, s.weights(wide), rows, true), s.forward(deep, s.weights(deep), rows, false)
	s.batch(rows, first, blending(first.Slope.Operands(), second.Features.Operands()), second)
}

// rollout steers a state by a network's slope and records the output along the way.
func rollout(s *scene) {
	const rows, times = 203, 9
	network := kernels.Network{Inputs: 3, Width: 32, Depth: 2}
	f := s.forward(network, s.weights(network), rows, true)
	state, path := s.table("state", rows, 2).Operands(), s.table("path", rows, times)
	s.batch(rows, kernels.Loop{Times: times, Stages: []kernels.Stage{
		blending(state, f.Features.Operands()),
		f,
		blending(slices.Concat(state, f.Slope.Operands(), []kernels.Operand{{At: f.Output}}), slices.Concat(state, moving(path, 0, 1))),
	}})
}
