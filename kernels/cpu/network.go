package cpu

import (
	"sync/atomic"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

type placedNetwork struct {
	kernels.Network
	at kernels.Addr
}

// network is what all the Batches of one network share.
type network struct {
	placedNetwork
	weights  *Weights
	fresh    atomic.Bool // whether weights still equals the machine's memory
	sweepers []*Sweeper  // by worker
	partials []partial   // by shard
}

// partial is one shard's part of a gradient.
type partial struct {
	all    []float32
	layers []simd.Matrix
}

// blockRows keeps a block's activations in the second-level cache if the network is narrow,
// and otherwise makes each pass over the weights pay.
func blockRows(n kernels.Network) int {
	if n.Width <= 128 {
		return 64
	}
	return 192
}

// maxShards bounds how many cores can share a gradient, and so the memory of the partial sums.
func maxShards(n kernels.Network) int { return min(max(1<<23/n.Len(), 4), 64) }

func (m *machine) network(f *kernels.Forward) *network {
	key := placedNetwork{f.Network, f.Weights}
	if m.networks[key] == nil {
		n := &network{placedNetwork: key, weights: newWeights(m.kernels, f.Network)}
		for range m.pool.workers {
			n.sweepers = append(n.sweepers, NewSweeper(f.Network, blockRows(f.Network)))
		}
		m.networks[key] = n
	}
	return m.networks[key]
}

// wrote notes that memory has changed.
func (m *machine) wrote(at kernels.Addr, length int) {
	for _, n := range m.networks {
		if at < n.at.Plus(n.Len()) && n.at < at.Plus(length) {
			n.fresh.Store(false)
		}
	}
}

func (m *machine) refresh(n *network) {
	if !n.fresh.Swap(true) {
		m.pool.each(n.Depth+1, func(_, layer int) { n.weights.set(layer, m.memory[n.at:]) })
	}
}

// gradientShapes are the layers' shapes, with the output layer's column turned into a row.
func (n *network) gradientShapes() []kernels.Matrix {
	shapes := n.Layers(0)
	last := &shapes[n.Depth]
	last.Rows, last.Columns = last.Columns, last.Rows
	return shapes
}

func (n *network) reserve(shards int) {
	for len(n.partials) < shards {
		size := 0
		for _, shape := range n.gradientShapes() {
			size += shape.Rows * simd.Stride(shape.Columns)
		}
		p := partial{all: simd.Alloc(size)}
		rest := p.all
		for _, shape := range n.gradientShapes() {
			layer := simd.Matrix{Data: rest, Stride: simd.Stride(shape.Columns)}
			p.layers, rest = append(p.layers, layer), layer.Row(shape.Rows).Data
		}
		n.partials = append(n.partials, p)
	}
}

// collect returns a function that adds the partial gradients to the one in memory, in their order.
func (m *machine) collect(n *network, shards int, gradient kernels.Addr) func() {
	type strip struct {
		layer, row int
		to         kernels.Matrix
	}
	var strips []strip
	for layer, shape := range n.gradientShapes() {
		height := max(1, 4096/shape.Columns)
		for row := 0; row < shape.Rows; row += height {
			to := kernels.Matrix{At: gradient + shape.At.Plus(row*shape.Columns), Rows: min(height, shape.Rows-row), Columns: shape.Columns}
			strips = append(strips, strip{layer, row, to})
		}
	}
	add := func(_, i int) {
		s := strips[i]
		sum := n.partials[0].layers[s.layer].Row(s.row)
		for _, p := range n.partials[1:shards] {
			part := p.layers[s.layer].Row(s.row).Data
			m.kernels.Apply(program.Add, sum.Data, part, sum.Data, part, part, s.to.Rows*sum.Stride)
		}
		for row := range s.to.Rows {
			to := m.memory[s.to.At.Plus(row*s.to.Columns):][:s.to.Columns]
			for j, value := range sum.Row(row).Data[:len(to)] {
				to[j] += value
			}
		}
	}
	return func() {
		m.pool.each(len(strips), add)
		m.wrote(gradient, n.Len())
	}
}
