package hamiltonian

import (
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
)

// term is weight·atom. The weight is free of inputs; the atom is an input, or a function of
// inputs that is not a weighted sum.
type term struct{ weight, atom *graph.Expr }

// terms is a sum with distinct atoms.
type terms []term

// expand returns the part of e that depends on the inputs. It reads e's structure, because a
// derivative would miss an input that acts through a comparison.
func expand(e *graph.Expr, inputs []*graph.Expr) terms {
	one := e.Graph().Const(1)
	expanded := map[*graph.Expr]terms{}
	for _, input := range inputs {
		expanded[input] = terms{{one, input}}
	}
	for _, node := range graph.Order(e) {
		op, args := node.Operation()
		var parts [3]terms
		for i, arg := range args {
			parts[i] = expanded[arg]
		}
		a, b, c := parts[0], parts[1], parts[2]
		switch {
		case a == nil && b == nil && c == nil:
		case op == program.Add:
			expanded[node] = combine(a, b, (*graph.Expr).Add)
		case op == program.Sub:
			expanded[node] = combine(a, b, (*graph.Expr).Sub)
		case op == program.Neg:
			expanded[node] = combine(nil, a, (*graph.Expr).Sub)
		case op == program.Mul && a == nil:
			expanded[node] = b.reweigh(op, args[0])
		case (op == program.Mul || op == program.Div) && b == nil:
			expanded[node] = a.reweigh(op, args[1])
		case op == program.Div && a == nil:
			expanded[node] = terms{{args[0], one.Div(args[1])}}
		case op == program.Where && a == nil && b.linear() && c.linear():
			// Other atoms stay inside, since they may be NaN where their weight would be 0.
			expanded[node] = combine(b, c, func(yes, no *graph.Expr) *graph.Expr { return graph.Where(args[0], yes, no) })
		default:
			expanded[node] = terms{{one, node}}
		}
	}
	return slices.DeleteFunc(expanded[e], func(t term) bool { return t.weight.Is(0) })
}

// combine merges two sums, joining the two weights of each atom.
func combine(a, b terms, join func(a, b *graph.Expr) *graph.Expr) terms {
	var merged terms
	seen := map[*graph.Expr]bool{}
	for _, t := range slices.Concat(a, b) {
		if !seen[t.atom] {
			seen[t.atom] = true
			merged = append(merged, term{join(a.weightOf(t.atom), b.weightOf(t.atom)), t.atom})
		}
	}
	return merged
}

// reweigh multiplies or divides the sum by a factor.
func (sum terms) reweigh(op program.Op, factor *graph.Expr) terms {
	scaled := make(terms, len(sum))
	for i, t := range sum {
		scaled[i] = term{graph.Apply(op, t.weight, factor), t.atom}
	}
	return scaled
}

func (sum terms) weightOf(atom *graph.Expr) *graph.Expr {
	for _, t := range sum {
		if t.atom == atom {
			return t.weight
		}
	}
	return atom.Graph().Const(0)
}

// linear reports whether every atom is an input.
func (sum terms) linear() bool {
	return !slices.ContainsFunc(sum, func(t term) bool { return !isLeaf(t.atom) })
}

// bends reports whether the sum is other than linear in the set's inputs.
func (sum terms) bends(set *Set) bool {
	return slices.ContainsFunc(sum, func(t term) bool { return !isLeaf(t.atom) && t.atom.DependsOn(set.Inputs...) })
}

func isLeaf(e *graph.Expr) bool {
	_, operands := e.Operation()
	return len(operands) == 0
}

// group is some sets and all the terms in which their inputs appear.
type group struct {
	sets  []*Set
	terms terms
}

// independentGroups splits the choice of inputs into the smallest parts that share no term.
func independentGroups(objective *graph.Expr, sets []*Set) []group {
	groups := make([]group, len(sets))
	home := map[*graph.Expr]*group{}
	settle := func(g *group, newcomers ...*Set) {
		g.sets = append(g.sets, newcomers...)
		for _, input := range inputsOf(newcomers) {
			home[input] = g
		}
	}
	for i, set := range sets {
		settle(&groups[i], set)
	}
	for _, t := range expand(objective, inputsOf(sets)) {
		var joint *group
		for _, e := range graph.Order(t.atom) {
			switch other := home[e]; {
			case other == nil || other == joint:
			case joint == nil:
				joint = other
			default:
				settle(joint, other.sets...)
				joint.terms = append(joint.terms, other.terms...)
				*other = group{}
			}
		}
		joint.terms = append(joint.terms, t)
	}
	return slices.DeleteFunc(groups, func(g group) bool { return g.sets == nil })
}

func (g group) objective() *graph.Expr {
	sum := g.terms[0].atom.Graph().Const(0)
	for _, t := range g.terms {
		sum = sum.Add(t.weight.Mul(t.atom))
	}
	return sum
}

// fixedShape reports whether the group is one term whose atom and sets depend on nothing outside it.
func (g group) fixedShape() bool {
	if len(g.terms) != 1 {
		return false
	}
	parts := []*graph.Expr{g.terms[0].atom}
	for _, set := range g.sets {
		parts = append(parts, set.Limits()...)
	}
	inputs := inputsOf(g.sets)
	return !slices.ContainsFunc(graph.Order(parts...), func(e *graph.Expr) bool {
		_, constant := e.Constant()
		return isLeaf(e) && !constant && !slices.Contains(inputs, e)
	})
}
