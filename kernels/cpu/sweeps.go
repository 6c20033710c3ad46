package cpu

import (
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// Weights is a network laid out for the kernels. Any number of Sweepers may read it at once.
type Weights[T kernels.Number] struct {
	kernels  *simd.Kernels[T]
	network  kernels.Network
	layers   []kernels.Matrix
	up, down []simd.Matrix[T] // each layer's W, and its transpose without the bias
}

// NewWeights returns a network with the given weights, laid out as Network.Layers says.
func NewWeights(network kernels.Network, weights []float32) *Weights[float32] {
	w := newWeights(simd.Available()[0].Single, network)
	for i := range w.layers {
		w.set(i, weights)
	}
	return w
}

func newWeights[T kernels.Number](k *simd.Kernels[T], network kernels.Network) *Weights[T] {
	w := &Weights[T]{kernels: k, network: network, layers: network.Layers(0), up: newLayers[T](network)}
	for _, layer := range w.layers {
		w.down = append(w.down, simd.NewMatrix[T](layer.Columns, layer.Rows-1))
	}
	return w
}

// newLayers returns a padded matrix for each layer.
func newLayers[T kernels.Number](network kernels.Network) (matrices []simd.Matrix[T]) {
	for _, layer := range network.Layers(0) {
		matrices = append(matrices, simd.NewMatrix[T](layer.Rows, layer.Columns))
	}
	return matrices
}

// set takes layer i from the network's weights.
func (w *Weights[T]) set(i int, weights []T) {
	layer := w.layers[i]
	from := simd.View[T]{Data: weights[layer.At:], Row: layer.Columns, Column: 1}
	assign(w.up[i].View(), from, layer.Rows, layer.Columns)
	assign(w.down[i].View(), from.T(), layer.Columns, layer.Rows-1)
}

// Sweeper takes blocks of samples through a network. It is not safe for concurrent use.
type Sweeper[T kernels.Number] struct {
	layers []activations[T]
	narrow simd.Matrix[T] // outputs or slopes
	zeros  simd.Matrix[T]
	one    simd.View[T]
}

// activations holds a row for each sample.
type activations[T kernels.Number] struct {
	a, c    simd.Matrix[T] // sin z and cos z
	d       simd.Matrix[T] // g⊙c, where g = ∂output/∂a
	curve   simd.Matrix[T] // g⊙a, then g⊙a⊙ż
	spare   simd.Matrix[T] // takes g⊙a⊙ż while g⊙a is still needed
	tangent simd.Matrix[T] // ż, then ȧ; and once that is used, h and then e
}

// NewSweeper returns a Sweeper for blocks of up to the given number of rows.
func NewSweeper[T kernels.Number](network kernels.Network, rows int) *Sweeper[T] {
	s := &Sweeper[T]{
		layers: make([]activations[T], network.Depth),
		narrow: simd.NewMatrix[T](rows, network.Inputs),
		zeros:  simd.NewMatrix[T](1, max(network.Width, network.Inputs)).Repeat(0),
		one:    simd.View[T]{Data: []T{1}},
	}
	block := func() simd.Matrix[T] { return simd.NewMatrix[T](rows, network.Width) }
	for i := range s.layers {
		s.layers[i] = activations[T]{block(), block(), block(), block(), block(), block()}
	}
	return s
}

// Forward stores the network's output for each row of features, and its derivative in each
// feature unless slope.Data is nil. It does not allocate.
func (s *Sweeper[T]) Forward(w *Weights[T], output []T, slope, features simd.View[T]) {
	s.forward(w, output, slope, features, false)
}

// forward makes sweeps 1 and 2. With curved set it keeps what sweeps 3 and 4 need.
func (s *Sweeper[T]) forward(w *Weights[T], output []T, slope, features simd.View[T], curved bool) {
	k, rows, width, top := w.kernels, len(output), w.network.Width, w.network.Depth
	below, inputs := features, w.network.Inputs
	for i := range s.layers {
		l := &s.layers[i]
		k.Product(l.a, w.up[i].Repeat(inputs), below, w.up[i], rows, width, inputs)
		k.SinCos(l.a, l.c, l.a, rows, width)
		below, inputs = l.a.View(), width
	}
	k.Product(s.narrow, w.up[top].Repeat(width), below, w.up[top], rows, 1, width)
	assign(column(output), s.narrow.View(), rows, 1)
	if slope.Data == nil {
		return
	}
	above, outputs := s.one, 1
	for i := top - 1; i >= 0; i-- {
		l := &s.layers[i]
		k.Product(l.d, s.zeros, above, w.down[i+1], rows, width, outputs)
		if curved {
			k.MulBoth(l.d, l.curve, l.d, l.c, l.a, rows, width)
		} else {
			k.Mul(l.d, l.d, l.c, rows, width)
		}
		above, outputs = l.d.View(), width
	}
	s.toFeatures(w, slope, above, rows)
}

// toFeatures takes a downward sweep from the first layer's angles to the features.
func (s *Sweeper[T]) toFeatures(w *Weights[T], dst, first simd.View[T], rows int) {
	w.kernels.Product(s.narrow, s.zeros, first, w.down[0], rows, w.network.Inputs, w.network.Width)
	assign(dst, s.narrow.View(), rows, w.network.Inputs)
}

// backward makes sweeps 3 and 4, and adds to a gradient for each layer. The output layer's is a row.
// It stores the derivative in the features unless pull.Data is nil. With again set, another backward may follow.
func (s *Sweeper[T]) backward(w *Weights[T], gradient []simd.Matrix[T], alpha []T, q, pull, features simd.View[T], again bool) {
	k, rows, width, top := w.kernels, len(alpha), w.network.Width, w.network.Depth
	last := gradient[top]
	bend := func(l *activations[T]) simd.Matrix[T] { // g⊙a⊙ż
		if again {
			return l.spare
		}
		return l.curve
	}
	if q.Data != nil {
		below, inputs := q, w.network.Inputs
		for i := range s.layers {
			l := &s.layers[i]
			k.Product(gradient[i], gradient[i], below.T(), l.d, inputs, width, rows)
			k.Product(l.tangent, s.zeros, below, w.up[i], rows, width, inputs)
			k.MulBoth(l.tangent, bend(l), l.tangent, l.c, l.curve, rows, width)
			below, inputs = l.tangent.View(), width
		}
		k.Product(last, last, s.one, s.layers[top-1].tangent, 1, width, rows)
	}
	k.Product(last, last, column(alpha).T(), s.layers[top-1].a, 1, width, rows)
	for _, a := range alpha {
		last.Data[width] += a
	}
	above, outputs := column(alpha), 1
	for i := top - 1; i >= 0; i-- {
		l := &s.layers[i]
		e := l.tangent
		k.Product(e, s.zeros, above, w.down[i+1], rows, width, outputs)
		if q.Data != nil {
			k.MulSub(e, e, l.c, bend(l), rows, width)
		} else {
			k.Mul(e, e, l.c, rows, width)
		}
		below, inputs := features, w.network.Inputs
		if i > 0 {
			below, inputs = s.layers[i-1].a.View(), width
		}
		bias := gradient[i].Row(inputs)
		k.Product(gradient[i], gradient[i], below.T(), e, inputs, width, rows)
		k.Product(bias, bias, s.one, e, 1, width, rows)
		above, outputs = e.View(), width
	}
	if pull.Data != nil {
		s.toFeatures(w, pull, above, rows)
	}
}

func column[T kernels.Number](data []T) simd.View[T] { return simd.View[T]{Data: data, Row: 1} }
