package hamiltonian

import (
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
)

// MaxCoupledBounds is the most bounded controls that a weight matrix may tie together, since
// each doubles the work. A ball counts as one, and can be tied to no other ball.
const MaxCoupledBounds = 8

// quadratic is ½ uᵀ·weight·u + slope·u, with a positive definite weight.
type quadratic struct {
	inputs []*graph.Expr
	weight [][]*graph.Expr
	slope  []*graph.Expr
}

// part returns the quadratic in some of its inputs, with the others at 0.
func (q quadratic) part(inputs []*graph.Expr) quadratic {
	indices := make([]int, len(inputs))
	for i, input := range inputs {
		indices[i] = slices.Index(q.inputs, input)
	}
	pick := func(from []*graph.Expr) []*graph.Expr {
		picked := make([]*graph.Expr, len(indices))
		for i, index := range indices {
			picked[i] = from[index]
		}
		return picked
	}
	part := quadratic{inputs: inputs, slope: pick(q.slope)}
	for _, index := range indices {
		part.weight = append(part.weight, pick(q.weight[index]))
	}
	return part
}

// fixFirst returns the quadratic in the other inputs when the first has the given value.
func (q quadratic) fixFirst(value *graph.Expr) quadratic {
	rest := q.part(q.inputs[1:])
	for i, coupling := range q.weight[0][1:] {
		rest.slope[i] = rest.slope[i].Add(coupling.Mul(value))
	}
	return rest
}

// freeFirst returns the quadratic in the other inputs when the first is at its best for them,
// whatever its bounds: the Schur complement.
func (q quadratic) freeFirst() quadratic {
	rest, couplings := q.part(q.inputs[1:]), q.weight[0][1:]
	for i, coupling := range couplings {
		if coupling.Is(0) {
			continue
		}
		share := coupling.Div(q.weight[0][0])
		rest.slope[i] = rest.slope[i].Sub(share.Mul(q.slope[0]))
		for j := range i + 1 {
			rest.weight[i][j] = rest.weight[i][j].Sub(share.Mul(couplings[j]))
			rest.weight[j][i] = rest.weight[i][j]
		}
	}
	return rest
}

// bestFirst returns the best value of the first input, whatever its bounds, given the others.
func (q quadratic) bestFirst(others []*graph.Expr) *graph.Expr {
	pull := q.slope[0].Add(q.slope[0].Graph().Dot(q.weight[0][1:], others))
	return pull.Div(q.weight[0][0].Neg())
}

// least returns the minimiser without bounds.
func (q quadratic) least() []*graph.Expr {
	if len(q.inputs) == 0 {
		return nil
	}
	others := q.freeFirst().least()
	return slices.Insert(others, 0, q.bestFirst(others))
}

// ties reports whether the weight joins an input of one set to an input of the other.
func (q quadratic) ties(a, b *Set) bool {
	return slices.ContainsFunc(a.Inputs, func(u *graph.Expr) bool {
		row := q.weight[slices.Index(q.inputs, u)]
		return slices.ContainsFunc(b.Inputs, func(v *graph.Expr) bool { return !row[slices.Index(q.inputs, v)].Is(0) })
	})
}

// isotropic reports whether the weight is a multiple of the identity.
func (q quadratic) isotropic() bool {
	for i, row := range q.weight {
		if row[i] != q.weight[0][0] || slices.ContainsFunc(row[:i], func(w *graph.Expr) bool { return !w.Is(0) }) {
			return false
		}
	}
	return true
}

// minimizer unrolls the minimisation of a quadratic over sets.
type minimizer struct {
	lastNode  int // the graph may grow to this size
	ballSteps int
}

// solve minimises over each group of sets that the weight ties together.
func (m minimizer) solve(q quadratic, sets []*Set) (choice, error) {
	best := choice{}
	for sets = slices.Clone(sets); len(sets) > 0; {
		group := []*Set{sets[0]}
		sets = sets[1:]
		for i := 0; i < len(group); i++ {
			sets = slices.DeleteFunc(sets, func(set *Set) bool {
				tied := q.ties(group[i], set)
				if tied {
					group = append(group, set)
				}
				return tied
			})
		}
		slices.SortStableFunc(group, func(a, b *Set) int { return int(a.shape() - b.shape()) })
		inputs := inputsOf(group)
		var found []*graph.Expr
		if tractable(group) {
			found = m.solveGroup(q.part(inputs), group)
		}
		if found == nil {
			return nil, &TooLargeError{inputs}
		}
		best.set(inputs, found)
	}
	return best, nil
}

// shape orders the sets of a group as they are eliminated.
type shape int

const (
	line shape = iota
	interval
	ball
)

func (set *Set) shape() shape {
	switch {
	case set.Radius != nil:
		return ball
	case set.Open(set.Lo) && set.Open(set.Hi):
		return line
	}
	return interval
}

func tractable(group []*Set) bool {
	count := map[shape]int{}
	for _, set := range group {
		count[set.shape()]++
	}
	return count[ball] <= 1 && count[interval]+count[ball] <= MaxCoupledBounds
}

// solveGroup returns the exact minimiser, or nil if it takes too many operations. The least value
// over the other inputs is convex in the first. So the first is what it would be without its own
// bounds, clamped, and the others are then solved again.
func (m minimizer) solveGroup(q quadratic, sets []*Set) []*graph.Expr {
	switch {
	case len(sets) == 0:
		return []*graph.Expr{}
	case q.slope[0].Graph().Len() > m.lastNode:
		return nil
	case sets[0].shape() == ball:
		return m.solveBall(q, sets[0])
	}
	others := m.solveGroup(q.freeFirst(), sets[1:])
	if others == nil {
		return nil
	}
	first := sets[0].nearest(q.bestFirst(others))
	if sets[0].shape() == interval {
		if others = m.solveGroup(q.fixFirst(first[0]), sets[1:]); others == nil {
			return nil
		}
	}
	return append(first, others...)
}

// solveBall finds the λ ≥ 0 for which u = -(weight + λI)⁻¹·slope just fits, by Newton's method on
// 1/|u|. That is concave in λ, so the steps rise to the root from 0 (Moré and Sorensen, 1983).
func (m minimizer) solveBall(q quadratic, set *Set) []*graph.Expr {
	g, u := set.Radius.Graph(), q.least()
	if q.isotropic() {
		return set.nearest(u...)
	}
	zero, shifted := g.Const(0), q.part(q.inputs)
	for range m.ballSteps {
		if g.Len() > m.lastNode {
			return nil
		}
		shifted.slope = u
		length, shrinkage := g.Norm(u...), g.Dot(u, shifted.least()).Neg()
		step := g.Dot(u, u).Div(shrinkage).Mul(length.Div(set.Radius).Shift(-1))
		step = graph.Where(set.Radius.Less(length).Min(zero.Less(set.Radius)), step, zero)
		for i, row := range shifted.weight {
			row[i] = row[i].Add(step)
		}
		shifted.slope = q.slope
		u = shifted.least()
	}
	return set.nearest(u...)
}

// ballSteps is enough for float64. At worst a step shortens the excess of u by only a third,
// until that has fallen by the root of the condition number; then convergence is quadratic.
func ballSteps(condition float64) int {
	return 5 + int(math.Ceil(math.Log(min(condition, 1e16))/2/math.Log(1.5)))
}
