package training

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// Save reads spans of a machine's memory, all of which must be finite after the given step.
func Save(m kernels.Machine, step int, spans ...kernels.Span) (state map[string][]float32, err error) {
	state = map[string][]float32{}
	for _, span := range spans {
		if state[span.Name], err = kernels.Fetch(m, span.At, span.Len); err != nil {
			return nil, err
		}
		if !system.Finite(state[span.Name]) {
			return nil, fmt.Errorf("%w by step %d: gradients overflowed, and %s is not finite; look for terms of the problem "+
				"that are huge near the edge of the domain", ErrDiverged, step, span.Name)
		}
	}
	return state, nil
}

// Restore writes back what Save read.
func Restore(m kernels.Machine, state map[string][]float32, spans ...kernels.Span) error {
	for _, span := range spans {
		saved := state[span.Name]
		if len(saved) != span.Len {
			return fmt.Errorf("the checkpoint's %q has %d numbers, not %d", span.Name, len(saved), span.Len)
		}
		if err := m.Write(span.At, saved); err != nil {
			return err
		}
	}
	return nil
}

// InitialWeights keeps every sine layer's input spread alike, as SIREN does, and the output near 0.
// The first layer's is spread wider by its gain.
func InitialWeights(network kernels.Network, firstGain float64, random *rand.Rand) []float32 {
	weights := make([]float32, 0, network.Len())
	for i, layer := range network.Layers(0) {
		inputs := float64(layer.Rows - 1)
		bound := math.Sqrt(6 / inputs)
		switch i {
		case 0:
			bound = firstGain * math.Sqrt(3/inputs)
		case network.Depth:
			bound = 0.01 / math.Sqrt(inputs)
		}
		weights = AppendUniform(weights, layer.Len(), bound, random)
	}
	return weights
}

// AppendUniform appends numbers drawn from ±bound.
func AppendUniform(weights []float32, count int, bound float64, random *rand.Rand) []float32 {
	for range count {
		weights = append(weights, float32(bound*(2*random.Float64()-1)))
	}
	return weights
}
