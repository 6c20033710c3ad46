package feedback

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/modelfile"
)

// Model names a family of value functions.
type Model string

// The models. Riccati is the LQR law, which needs no learning.
const (
	Riccati    Model = "riccati"
	Polynomial Model = "polynomial"
	Network    Model = "network"
)

// form is a model's value at an offset z, in terms of the weights in a chain's cores.
type form func(z []expr) expr

func (p *plant) riccatiForm(z []expr) expr {
	b := p.baseline(z)
	return b.linear.Add(b.quadratic)
}

// networkForm multiplies the Riccati value by a positive factor that is 1 where gate·N is 0. The
// gate vanishes at the equilibrium, so the value has the Riccati Hessian there whatever the
// weights, and the law is locally stable.
func (p *plant) networkForm(z []expr) expr { return p.aroundNetwork(z, z[0].Graph().Network) }

func (p *plant) aroundNetwork(z []expr, network func(features []expr) expr) expr {
	const halfOpen = 0.1 // the distance at which the gate is, in radii
	g, b := z[0].Graph(), p.baseline(z)
	features := p.coordinates(z)
	distance := g.Dot(features, features).Scale(1 / float64(p.n))
	gate := distance.Div(distance.Shift(halfOpen * halfOpen))
	size := b.quadratic
	if p.riccati.Dropped > 0 { // the value need not vanish where the Riccati value does
		_, cost := p.rates(z, constants(g, p.Equilibrium.Control))
		size = size.Add(cost.Abs().Scale(p.Time))
	}
	// The Riccati value's error is the integral of its defect in the Hamilton-Jacobi-Bellman equation.
	// With many states, a network could not find that shape alone; with few, its kinks only mislead.
	if p.n > fewStates {
		velocity, cost := p.rates(z, p.policy(z, b.costate))
		defect := cost.Add(g.Dot(b.costate, velocity)).Scale(p.Time).Div(size.Shift(1e-3))
		features = append(features, defect.Div(g.Norm(defect, g.Const(1))))
	}
	gated := gate.Mul(network(features))
	growth := gated.Add(g.Norm(gated, g.Const(1))).Shift(-1) // unlike exp, it cannot run away in training
	return b.linear.Add(b.quadratic).Add(size.Mul(growth))
}

// coordinates are smooth in the state, zero at the equilibrium only, and of about unit size.
func (p *plant) coordinates(z []expr) (features []expr) {
	for i, state := range p.States {
		if state.Periodic {
			features = append(features, z[i].Sin().Scale(0.5), z[i].Cos().Shift(-1).Scale(0.5))
		} else {
			features = append(features, z[i].Scale(1/p.Radii[i]))
		}
	}
	return features
}

// law is a model as users see it: from x to the value, its gradient and the control.
func (p *plant) law(model Model, value form, weights *chain.Weights) *modelfile.Law {
	return p.lawOf(model, weights, func(z []expr) (expr, []expr) {
		v := value(z)
		return v, graph.Grad(v, z...)
	})
}

func (p *plant) lawOf(model Model, weights *chain.Weights, at func(z []expr) (value expr, gradient []expr)) *modelfile.Law {
	g := graph.New()
	x := g.Vars(p.n)
	z := shifted(x, p.Equilibrium.State, -1)
	v, gradient := at(z)
	answer := slices.Concat([]expr{v.Scale(p.Value)}, scaled(gradient, p.Value), p.policy(z, gradient))
	return &modelfile.Law{Model: string(model), Chain: *g.Chain(x, answer), Weights: *weights}
}

func (p *plant) riccatiLaw() *modelfile.Law { return p.law(Riccati, p.riccatiForm, p.weights()) }

// residuals returns the numbers whose squares the regression methods minimise, given the errors
// in the value and its gradient. For the controls, half their sum of squares is the rate at which
// the error adds to the cost. The value's own error counts a little, or nothing would tie it down
// in directions that no control moves.
func (p *plant) residuals(z []expr, value expr, gradient []expr) (controls []expr, level expr) {
	const valueWeight = 0.1
	g := value.Graph()
	u := g.Vars(p.m)
	slopes := graph.Grad(g.Dot(gradient, g.Call(p.Dynamics, p.state(z), u)), u...)
	for row := range slices.Chunk(p.whitening(), p.m) {
		controls = append(controls, g.Dot(constants(g, row), slopes))
	}
	return controls, value.Scale(math.Sqrt(valueWeight / p.Time))
}

// whitening returns W, row by row, such that WᵀW is the inverse of the controls' weight matrix.
func (p *plant) whitening() []float64 {
	var cholesky mat.Cholesky
	var lower, inverse mat.TriDense
	cholesky.Factorize(mat.NewSymDense(p.m, p.riccati.Weight)) // tracing found it positive definite
	cholesky.LTo(&lower)
	_ = inverse.InverseTri(&lower) // the error only warns of its condition
	var w mat.Dense
	w.Scale(math.Sqrt(p.Value), &inverse)
	return w.RawMatrix().Data
}
