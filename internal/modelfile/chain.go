package modelfile

import (
	"github.com/hjlearn/hjlearn/internal/chain"
)

// Chain returns the network with the programs around it: (t, x) → (value, gradient, u, d).
// The angles in x must be wrapped.
func (n *Network) Chain() (*chain.Chain, *chain.Weights) {
	arguments := n.Features.Inputs
	reads := make([]int, n.Readout.Inputs)
	for i := range reads {
		if reads[i] = i; i >= arguments {
			reads[i] += n.Inputs // the features lie between
		}
	}
	return &chain.Chain{Inputs: arguments, Links: []chain.Link{
		{Reads: reads[:arguments], Program: n.Features, Core: chain.Network, Results: 1 + n.Inputs},
		{Reads: reads, Program: n.Readout},
	}}, &chain.Weights{Network: n.Network, Layers: n.Weights}
}

// Numbers counts the model's weights or values, and the entries of its tables.
func (f *File) Numbers() int {
	tensors, count := map[string]tensor{}, len(f.Network.Weights)
	if f.addTables(tensors); f.Law != nil {
		f.Law.addTensors(tensors)
	} else if f.Grid != nil {
		count = len(f.Grid.Values)
	}
	for _, t := range tensors {
		count += len(t.data) + len(t.doubles)
	}
	return count
}
