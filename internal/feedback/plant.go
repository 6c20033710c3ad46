// Package feedback learns optimal feedback laws: a value function v, whose law is the control
// that minimises cost + ∇v·f. The methods are those of Kunisch and Vásquez-Varas (arXiv:2407.18403).
//
// On a device a state is z, its offset from the equilibrium. Running costs are counted from the
// equilibrium's, and costs and values are in units of a typical value.
package feedback

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/samplemv"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/riccati"
	"github.com/hjlearn/hjlearn/internal/system"
)

type expr = *graph.Expr

// Scales are the typical sizes of a problem's optimal paths.
type Scales struct {
	Value float64   `json:"value"`
	Time  float64   `json:"time"` // in which the value falls by a factor of e
	Radii []float64 `json:"radii"`
}

// plant is a system with what is known of it before learning.
type plant struct {
	*system.System
	Scales
	riccati *riccati.Solution
	n, m    int // states and controls
}

func newPlant(s *system.System) (*plant, error) {
	own := *s // training fills in the limits
	own.States = slices.Clone(s.States)
	p := &plant{System: &own, Scales: Scales{Value: 1, Time: s.Horizon}, n: len(s.States), m: len(s.Controls)}
	for i, state := range s.States {
		p.Radii = append(p.Radii, state.Radius()+math.Abs(state.Centre()-s.Equilibrium.State[i]))
		if state.Periodic {
			p.Radii[i] = math.Pi
		}
	}
	var err error
	p.riccati, err = solveRiccati(s)
	return p, err
}

func shifted(x []expr, by []float64, sign float64) []expr {
	moved := make([]expr, len(x))
	for i := range x {
		moved[i] = x[i].Shift(sign * by[i])
	}
	return moved
}

func multiplied(x []expr, by expr) []expr {
	products := make([]expr, len(x))
	for i := range x {
		products[i] = x[i].Mul(by)
	}
	return products
}

func scaled(x []expr, by float64) []expr { return multiplied(x, x[0].Graph().Const(by)) }

func constants(g *graph.Graph, values []float64) []expr {
	exprs := make([]expr, len(values))
	for i, value := range values {
		exprs[i] = g.Const(value)
	}
	return exprs
}

// restingCost is the cost of staying at the equilibrium over the horizon.
func (p *plant) restingCost() float64 { return p.Equilibrium.Cost * p.Horizon }

func (p *plant) state(z []expr) []expr {
	return graph.Wrap(p.System, shifted(z, p.Equilibrium.State, 1))
}

// rates returns z′ and the running cost.
func (p *plant) rates(z, u []expr) (velocity []expr, cost expr) {
	g, x := z[0].Graph(), p.state(z)
	return g.Call(p.Dynamics, x, u), g.Call(p.Cost, x, u)[0].Shift(-p.Equilibrium.Cost).Scale(1 / p.Value)
}

// policy returns the best control for a value's gradient.
func (p *plant) policy(z, gradient []expr) []expr {
	return z[0].Graph().Call(p.Policy, p.state(z), scaled(gradient, p.Value))
}

// weights returns what every law has: P, as its first matrix.
func (p *plant) weights() *chain.Weights {
	return &chain.Weights{Matrices: []chain.Matrix{{Rows: p.n, Columns: p.n, Data: p.riccati.P}}}
}

// drawing returns the program from uniform numbers to a start to train from. A few percent lie
// on each face of the set of starts, where a model would otherwise extrapolate.
func (p *plant) drawing() *program.Program {
	g := graph.New()
	uniforms := g.Vars(p.Uniforms())
	x := make([]expr, len(uniforms))
	for i, u := range uniforms {
		x[i] = u.Shift(-0.5).Scale(1.04).Shift(0.5).Clamp(0, 1)
	}
	if p.Starts != nil {
		x = g.Call(p.Starts, x)
	} else {
		for i, state := range p.States {
			x[i] = x[i].Scale(state.Hi - state.Lo).Shift(state.Lo)
		}
	}
	return graph.Lower(uniforms, shifted(graph.Project(p.System, x), p.Equilibrium.State, -1))
}

// trainingStarts returns evenly spread offsets z.
func (p *plant) trainingStarts(count int, random *rand.Rand) (starts [][]float64) {
	draw := p.drawing()
	uniforms := mat.NewDense(count, draw.Inputs, nil)
	samplemv.Halton{Kind: samplemv.Owen, Q: distmv.NewUnitUniform(draw.Inputs, nil), Src: random}.Sample(uniforms)
	for _, i := range random.Perm(count) {
		starts = append(starts, draw.Eval(uniforms.RawRowView(i)...))
	}
	return starts
}

// freshStarts returns states x, one after the other, as the problem draws them.
func (p *plant) freshStarts(count int, random *rand.Rand) []float64 {
	states := make([]float64, count*p.n)
	for x := range slices.Chunk(states, p.n) {
		p.Sample(x, random.Float64)
	}
	return states
}
