package cpu

import (
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// Weights is a network laid out for the kernels. Any number of Sweepers may read it at once.
type Weights struct {
	kernels  *simd.Kernels
	network  kernels.Network
	layers   []kernels.Matrix
	up, down []simd.Matrix // each layer's W, and its transpose without the bias
}

// NewWeights returns a network with the given weights, laid out as Network.Layers says.
func NewWeights(network kernels.Network, weights []float32) *Weights {
	w := newWeights(simd.Available()[0], network)
	for i := range w.layers {
		w.set(i, weights)
	}
	return w
}

func newWeights(k *simd.Kernels, network kernels.Network) *Weights {
	w := &Weights{kernels: k, network: network, layers: network.Layers(0), up: newLayers(network)}
	for _, layer := range w.layers {
		w.down = append(w.down, simd.NewMatrix(layer.Columns, layer.Rows-1))
	}
	return w
}

// newLayers returns a padded matrix for each layer.
func newLayers(network kernels.Network) (matrices []simd.Matrix) {
	for _, layer := range network.Layers(0) {
		matrices = append(matrices, simd.NewMatrix(layer.Rows, layer.Columns))
	}
	return matrices
}

// set takes layer i from the network's weights.
func (w *Weights) set(i int, weights []float32) {
	layer := w.layers[i]
	from := simd.View{Data: weights[layer.At:], Row: layer.Columns, Column: 1}
	assign(w.up[i].View(), from, layer.Rows, layer.Columns)
	assign(w.down[i].View(), from.T(), layer.Columns, layer.Rows-1)
}

// Sweeper takes blocks of samples through a network. It is not safe for concurrent use.
type Sweeper struct {
	layers []activations
	narrow simd.Matrix // outputs or slopes
	zeros  simd.Matrix
	one    simd.View
}

// activations holds a row for each sample.
type activations struct {
	a, c    simd.Matrix // sin z and cos z
	d       simd.Matrix // g⊙c, where g = ∂output/∂a
	curve   simd.Matrix // g⊙a, then g⊙a⊙ż
	tangent simd.Matrix // ż, then ȧ; and once that is used, h and then e
}

// NewSweeper returns a Sweeper for blocks of up to the given number of rows.
func NewSweeper(network kernels.Network, rows int) *Sweeper {
	s := &Sweeper{
		layers: make([]activations, network.Depth),
		narrow: simd.NewMatrix(rows, network.Inputs),
		zeros:  simd.NewMatrix(1, max(network.Width, network.Inputs)).Repeat(0),
		one:    simd.View{Data: []float32{1}},
	}
	block := func() simd.Matrix { return simd.NewMatrix(rows, network.Width) }
	for i := range s.layers {
		s.layers[i] = activations{block(), block(), block(), block(), block()}
	}
	return s
}

// Forward stores the network's output for each row of features, and its derivative in each
// feature unless slope.Data is nil. It does not allocate.
func (s *Sweeper) Forward(w *Weights, output []float32, slope, features simd.View) {
	s.forward(w, output, slope, features, false)
}

// forward makes sweeps 1 and 2. With curved set it keeps what sweeps 3 and 4 need.
func (s *Sweeper) forward(w *Weights, output []float32, slope, features simd.View, curved bool) {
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
	k.Product(s.narrow, s.zeros, above, w.down[0], rows, w.network.Inputs, width)
	assign(slope, s.narrow.View(), rows, w.network.Inputs)
}

// backward makes sweeps 3 and 4, and adds to a gradient for each layer. The output layer's is a row.
func (s *Sweeper) backward(w *Weights, gradient []simd.Matrix, alpha []float32, q, features simd.View) {
	k, rows, width, top := w.kernels, len(alpha), w.network.Width, w.network.Depth
	last := gradient[top]
	if q.Data != nil {
		below, inputs := q, w.network.Inputs
		for i := range s.layers {
			l := &s.layers[i]
			k.Product(gradient[i], gradient[i], below.T(), l.d, inputs, width, rows)
			k.Product(l.tangent, s.zeros, below, w.up[i], rows, width, inputs)
			k.MulBoth(l.tangent, l.curve, l.tangent, l.c, l.curve, rows, width)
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
			k.MulSub(e, e, l.c, l.curve, rows, width)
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
}

func column(data []float32) simd.View { return simd.View{Data: data, Row: 1} }

// assign copies a matrix.
func assign(dst, src simd.View, rows, columns int) {
	if dst.Column == 1 && src.Column == 1 && columns > 1 {
		for i := range rows {
			copy(dst.Data[i*dst.Row:][:columns], src.Data[i*src.Row:])
		}
		return
	}
	if rows > columns {
		dst, src, rows, columns = dst.T(), src.T(), columns, rows
	}
	for i := range rows {
		to, from := i*dst.Row, i*src.Row
		for range columns {
			dst.Data[to] = src.Data[from]
			to, from = to+dst.Column, from+src.Column
		}
	}
}
