package kerneltest

import (
	"math"

	"github.com/hjlearn/hjlearn/kernels"
)

// sweeps takes one row through a network: call output, slope and addGradient in that order.
type sweeps struct {
	network kernels.Network
	weights []float64
	layers  []layer // the last is the output, which is linear
}

// layer computes a = sin z, where z = [input 1]·W.
type layer struct {
	kernels.Matrix           // W, with its address counted from the first weight
	input, a       []float64 // a is the next layer's input
	c              []float64 // ∂a/∂z
	curvature      []float64 // ∂c/∂z
	g              []float64 // ∂output/∂a
}

func newSweeps(network kernels.Network, weights []float64) *sweeps {
	s := &sweeps{network: network, weights: weights}
	for _, w := range network.Layers(0) {
		s.layers = append(s.layers, layer{Matrix: w})
	}
	return s
}

// output is sweep 1.
func (s *sweeps) output(features []float64) float64 {
	a := features
	for i := range s.layers {
		l := &s.layers[i]
		z := s.up(l, a, 1)
		l.input = a
		if i == s.network.Depth {
			l.a, l.c, l.curvature = z, []float64{1}, []float64{0}
		} else {
			for _, x := range z {
				sin, cos := math.Sincos(x)
				l.a, l.c, l.curvature = append(l.a, sin), append(l.c, cos), append(l.curvature, -sin)
			}
		}
		a = l.a
	}
	return a[0]
}

// slope is sweep 2.
func (s *sweeps) slope() []float64 {
	g := []float64{1}
	for i := s.network.Depth; i >= 0; i-- {
		l := &s.layers[i]
		l.g = g
		g = s.down(l, times(g, l.c))
	}
	return g
}

// addGradient adds the derivative of alpha·output + q·slope in the weights to gradient,
// and returns its derivative in the features.
func (s *sweeps) addGradient(gradient []float64, alpha float64, q []float64) []float64 {
	// Sweep 3: the derivatives of each layer's input and z along q.
	inputDot, zDot := [][]float64{q}, [][]float64{}
	for i := range s.layers {
		l := &s.layers[i]
		zDot = append(zDot, s.up(l, inputDot[i], 0))
		inputDot = append(inputDot, times(l.c, zDot[i]))
	}
	// Sweep 4: h and e are the derivatives in a and z.
	h := []float64{alpha}
	for i := s.network.Depth; i >= 0; i-- {
		l := &s.layers[i]
		e, d := times(l.c, h), times(l.g, l.c)
		for j := range e {
			e[j] += l.curvature[j] * zDot[i][j] * l.g[j]
			gradient[entry(l.Matrix, len(l.input), j)] += e[j]
		}
		for k, x := range l.input {
			row := gradient[entry(l.Matrix, k, 0):]
			for j := range e {
				row[j] += x*e[j] + inputDot[i][k]*d[j]
			}
		}
		h = s.down(l, e)
	}
	return h
}

// up returns [x bias]·W.
func (s *sweeps) up(l *layer, x []float64, bias float64) []float64 {
	z := make([]float64, l.Columns)
	for k := range l.Rows {
		factor := bias
		if k < len(x) {
			factor = x[k]
		}
		for j, w := range s.row(l, k) {
			z[j] += factor * w
		}
	}
	return z
}

// down returns W·y, less the bias row.
func (s *sweeps) down(l *layer, y []float64) []float64 {
	x := make([]float64, l.Rows-1)
	for k := range x {
		for j, w := range s.row(l, k) {
			x[k] += w * y[j]
		}
	}
	return x
}

func (s *sweeps) row(l *layer, k int) []float64 {
	return s.weights[entry(l.Matrix, k, 0):][:l.Columns]
}

func times(x, y []float64) []float64 {
	product := make([]float64, len(x))
	for i := range x {
		product[i] = x[i] * y[i]
	}
	return product
}
