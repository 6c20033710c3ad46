package modelfile

import (
	"slices"

	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/program"
)

// Chain returns the network with the programs around it: (t, x) → (value, gradient, u, d).
// The angles in x must be wrapped.
func (n *Network) Chain() (*chain.Chain, *chain.Weights) {
	next := 0
	columns := func(count int) []int {
		list := make([]int, count)
		for i := range list {
			list[i], next = next, next+1
		}
		return list
	}
	first, readout := program.Share(n.Features, n.Readout) // the readout's derivatives repeat the features
	arguments, features, shared := columns(first.Inputs), columns(n.Inputs), columns(len(first.Outputs)-n.Inputs)
	_, results := columns(n.Inputs), columns(1+n.Inputs)
	next = 0
	identity := &program.Program{Inputs: n.Inputs, Outputs: columns(n.Inputs)}
	return &chain.Chain{Inputs: first.Inputs, Links: []chain.Link{
		{Reads: arguments, Program: first},
		{Reads: features, Program: identity, Core: chain.Network, Results: len(results)},
		{Reads: slices.Concat(arguments, results, shared), Program: readout},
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
