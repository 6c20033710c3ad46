package hamiltonian

import (
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
)

// Regulator is a control system with a running cost, as expressions of one graph. The rates must
// be affine in the controls, and the cost a strictly convex quadratic in them.
type Regulator struct {
	States   []*graph.Expr
	Controls []*graph.Expr // each is in one of the Sets, whose bounds may be infinite
	Rates    []*graph.Expr
	Cost     *graph.Expr
	Sets     []*Set
}

// Excess returns the first part of the expressions that is not a polynomial in the inputs of at
// most the given degree, or nil. Like expand, it goes by structure.
func Excess(degree int, inputs []*graph.Expr, exprs ...*graph.Expr) *graph.Expr {
	degrees := map[*graph.Expr]int{}
	for _, input := range inputs {
		degrees[input] = 1
	}
	for _, e := range graph.Order(exprs...) {
		op, args := e.Operation()
		var of [3]int
		for i, arg := range args {
			of[i] = degrees[arg]
		}
		switch {
		case of == [3]int{}:
		case op == program.Mul && of[0]+of[1] <= degree:
			degrees[e] = of[0] + of[1]
		case op == program.Add, op == program.Sub, op == program.Neg, op == program.Div && of[1] == 0, op == program.Where && of[0] == 0:
			degrees[e] = slices.Max(of[:])
		default:
			return e
		}
	}
	return nil
}

// slopes returns the gradient of e in the controls, where they are 0.
func (r *Regulator) slopes(e *graph.Expr) []*graph.Expr {
	zero := choice{}
	for _, u := range r.Controls {
		zero[u] = u.Graph().Const(0)
	}
	return zero.apply(graph.Grad(e, r.Controls...)...)
}

// Weight returns the second derivatives of the cost in the controls, which depend on the states only.
func (r *Regulator) Weight() [][]*graph.Expr {
	weight := make([][]*graph.Expr, len(r.Controls))
	for i, slope := range graph.Grad(r.Cost, r.Controls...) {
		weight[i] = r.slopes(slope)
		for j := range i {
			weight[i][j] = weight[j][i]
		}
	}
	return weight
}

// Policy returns the program (x, p) → the admissible controls of least cost + p·f. The condition
// number of the weight, at its worst, sets the work for controls in a ball. The only error is a
// *TooLargeError.
func (r *Regulator) Policy(condition float64) (*program.Program, error) {
	g := r.Cost.Graph()
	costate := g.Vars(len(r.States))
	whole := quadratic{r.Controls, r.Weight(), r.slopes(r.Cost.Add(g.Dot(costate, r.Rates)))}
	m := minimizer{lastNode: g.Len() + MaxSearchNodes, ballSteps: ballSteps(condition)}
	best, err := m.solve(whole, r.Sets)
	if err != nil {
		return nil, err
	}
	return graph.Lower(slices.Concat(r.States, costate), best.of(r.Controls)), nil
}

// Admit returns the program (x, u) → the nearest admissible controls.
func (r *Regulator) Admit() *program.Program {
	nearest := choice{}
	for _, set := range r.Sets {
		nearest.set(set.Inputs, set.nearest(set.Inputs...))
	}
	return graph.Lower(slices.Concat(r.States, r.Controls), nearest.of(r.Controls))
}

// nearest returns the point of the set that is nearest to v.
func (set *Set) nearest(v ...*graph.Expr) []*graph.Expr {
	v = slices.Clone(v)
	if set.Radius != nil {
		g := set.Radius.Graph()
		length := g.Norm(v...)
		shrink := graph.Where(set.Radius.Less(length), set.Radius.Div(length), g.Const(1))
		for i := range v {
			v[i] = v[i].Mul(shrink)
		}
		return v
	}
	// With the bound first, a NaN is passed on and not hidden.
	if !set.Open(set.Lo) {
		v[0] = set.Lo.Max(v[0])
	}
	if !set.Open(set.Hi) {
		v[0] = set.Hi.Min(v[0])
	}
	return v
}
