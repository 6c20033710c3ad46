package cpu

import (
	"sync/atomic"

	"github.com/hjlearn/hjlearn/kernels"
)

type placedNetwork struct {
	kernels.Network
	at kernels.Addr
}

// network is what all the Batches of one network share.
type network[T kernels.Number] struct {
	placedNetwork
	weights  *Weights[T]
	fresh    atomic.Bool   // whether weights still equals the machine's memory
	sweepers []*Sweeper[T] // by worker
}

// blockRows keeps a block's activations in the second-level cache if the network is narrow,
// and otherwise makes each pass over the weights pay.
func blockRows(n kernels.Network) int {
	if n.Width <= 128 {
		return 64
	}
	return 192
}

func (m *machine[T]) network(f kernels.Forward) *network[T] {
	key := placedNetwork{f.Network, f.Weights}
	if m.networks[key] == nil {
		n := &network[T]{placedNetwork: key, weights: newWeights(m.kernels, f.Network)}
		for range m.pool.workers {
			n.sweepers = append(n.sweepers, NewSweeper[T](f.Network, blockRows(f.Network)))
		}
		m.networks[key] = n
	}
	return m.networks[key]
}

// wrote notes that memory has changed.
func (m *machine[T]) wrote(at kernels.Addr, length int) {
	for _, n := range m.networks {
		if at < n.at.Plus(n.Len()) && n.at < at.Plus(length) {
			n.fresh.Store(false)
		}
	}
}

func (m *machine[T]) refresh(n *network[T]) {
	if !n.fresh.Swap(true) {
		m.pool.each(n.Depth+1, func(_, layer int) { n.weights.set(layer, m.memory[n.at:]) })
	}
}

// gradient returns the sums for the layers of a gradient, with the output layer's column turned into a row.
func (m *machine[T]) gradient(n kernels.Network, at kernels.Addr) (sums []*sum[T]) {
	for i, layer := range n.Layers(at) {
		if i == n.Depth {
			layer.Rows, layer.Columns = layer.Columns, layer.Rows
		}
		sums = append(sums, m.sum(layer))
	}
	return sums
}
