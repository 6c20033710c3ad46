// Package optimize records a network's weight update, Adam or SOAP, as operations on a device.
//
// SOAP (Vyas et al., arXiv:2409.11321) is Adam in the eigenbases of the running averages of GGᵀ
// and GᵀG, for each layer's gradient G.
package optimize

import (
	"fmt"
	"math"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/kernels"
)

// Method is an update rule with its constants.
type Method struct {
	SOAP bool `json:"soap"`
	// Interval is the number of steps between SOAP's changes of basis.
	Interval int     `json:"interval,omitempty"`
	Beta1    float64 `json:"beta1"`
	Beta2    float64 `json:"beta2"`
	// The first and the other sine layers move this many times faster than the output layer.
	// That is the same as training W in sin(ω·Wa) at the plain rate.
	FirstGain  float64 `json:"first_gain"`
	HiddenGain float64 `json:"hidden_gain"`
}

// Optimizer updates one network.
type Optimizer struct {
	// Gradient is where Backward stages add; Update clears it.
	Gradient kernels.Addr
	// Update is one step, at the rate that the last SetRate gave.
	Update kernels.Op
	// State is the memory that a checkpoint must hold.
	State []kernels.Span

	method Method
	rate   kernels.Addr
	bases  []*basis
	rebase kernels.Routine
}

// New records an optimiser for the weights.
func New(m *kernels.Module, network kernels.Network, weights kernels.Addr, method Method) *Optimizer {
	o := &Optimizer{Gradient: m.Alloc(network.Len()), method: method, rate: m.Alloc(1)}
	gradients := network.Layers(o.Gradient)
	var update, rebase kernels.Parallel
	for i, w := range network.Layers(weights) {
		l := layer{
			weights: w, gradient: gradients[i], gain: method.HiddenGain,
			mean:   o.keep(m, fmt.Sprint("mean.", i), w.Rows, w.Columns),
			square: o.keep(m, fmt.Sprint("square.", i), w.Rows, w.Columns),
		}
		switch i {
		case 0:
			l.gain = method.FirstGain
		case network.Depth:
			l.gain = 1
		}
		if !method.SOAP {
			s := graph.NewStage()
			s.Write(w.At, s.Column(w.At).Add(o.adam(s, l, l.gradient)))
			update = append(update, []kernels.Op{s.Batch(w.Len())})
			continue
		}
		left, right := o.newBasis(m, fmt.Sprint("left.", i), w.Rows), o.newBasis(m, fmt.Sprint("right.", i), w.Columns)
		scratch := [2]kernels.Matrix{m.Matrix(w.Rows, w.Columns), m.Matrix(w.Rows, w.Columns)}
		update = append(update, o.soap(l, left, right, scratch))
		rebase = append(rebase, o.changeBases(l, left, right, scratch[0]))
	}
	o.Update = update
	if method.SOAP {
		o.rebase = m.Record(rebase)
	}
	return o
}

type layer struct {
	weights, gradient kernels.Matrix
	mean, square      kernels.Matrix // Adam's moments; for SOAP, in the eigenbases
	gain              float64
}

func (o *Optimizer) keep(m *kernels.Module, name string, rows, columns int) kernels.Matrix {
	matrix := m.Matrix(rows, columns)
	o.State = append(o.State, kernels.Span{Name: name, At: matrix.At, Len: matrix.Len()})
	return matrix
}

// SetRate makes a one-row stage set the learning rate of the step with the given number, counted from 1.
func (o *Optimizer) SetRate(s *graph.Stage, step, rate *graph.Expr) {
	filled := func(beta float64) *graph.Expr { return step.Scale(math.Log(beta)).Exp().Neg().Shift(1) }
	s.Write(o.rate, rate.Mul(filled(o.method.Beta2).Sqrt()).Div(filled(o.method.Beta1)))
}

// adam updates the moments from g, clears the layer's gradient and returns the change to make.
func (o *Optimizer) adam(s *graph.Stage, l layer, from kernels.Matrix) *graph.Expr {
	g := s.Column(from.At)
	average := func(at kernels.Addr, beta float64, latest *graph.Expr) *graph.Expr {
		e := s.Column(at).Scale(beta).Add(latest.Scale(1 - beta))
		s.Write(at, e)
		return e
	}
	mean, square := average(l.mean.At, o.method.Beta1, g), average(l.square.At, o.method.Beta2, g.Mul(g))
	s.Write(l.gradient.At, s.Const(0))
	return mean.Div(square.Sqrt().Shift(1e-12)).Mul(s.Scalar(o.rate)).Scale(-l.gain)
}

func (o *Optimizer) soap(l layer, left, right *basis, scratch [2]kernels.Matrix) []kernels.Op {
	g, half, rotated := l.gradient, scratch[0], scratch[1]
	s := graph.NewStage()
	s.Write(rotated.At, o.adam(s, l, rotated))
	return []kernels.Op{
		kernels.Product{C: left.gram, A: g, B: g.T(), Accumulate: true},
		kernels.Product{C: right.gram, A: g.T(), B: g, Accumulate: true},
		kernels.Product{C: half, A: left.inverse, B: g},
		kernels.Product{C: rotated, A: half, B: right.vectors},
		s.Batch(g.Len()),
		kernels.Product{C: half, A: left.vectors, B: rotated},
		kernels.Product{C: l.weights, A: half, B: right.inverse, Accumulate: true},
	}
}

// changeBases carries the moments over to new bases, given each side's turn from old to new.
func (o *Optimizer) changeBases(l layer, left, right *basis, half kernels.Matrix) []kernels.Op {
	turn := func(moment kernels.Matrix) []kernels.Op {
		return []kernels.Op{
			kernels.Product{C: half, A: left.turn.T(), B: moment},
			kernels.Product{C: moment, A: half, B: right.turn},
		}
	}
	var ops []kernels.Op
	for _, b := range []*basis{left, right} {
		// Refresh has replaced the vectors, while the inverse is still the old one.
		ops = append(ops, kernels.Product{C: b.turn, A: b.inverse, B: b.vectors})
	}
	ops = append(ops, turn(l.mean)...)
	for _, b := range []*basis{left, right} { // variances mix by the squares of the turn's entries
		s := graph.NewStage()
		entry := s.Column(b.turn.At)
		s.Write(b.turn.At, entry.Mul(entry))
		ops = append(ops, s.Batch(b.turn.Len()))
	}
	return append(ops, turn(l.square)...)
}
