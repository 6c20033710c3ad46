package graph

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"gorgonia.org/gorgonia"

	"github.com/hjlearn/hjlearn/internal/program"
)

// Grad returns the derivative of y in each of wrt: variables, each perhaps plus a constant.
// Unlike gorgonia.Grad it keeps nothing on the nodes, so it can be applied to its own results.
func Grad(y *Expr, wrt ...*Expr) []*Expr {
	return y.graph.pullBack([]*Expr{y}, []*Expr{y.graph.Const(1)}, wrt, false)
}

// Learn is Grad for Σ seeds[i]·outputs[i] with the seeds held constant. It also makes the graph's
// Chain add that sum's derivative in the network and the learned matrices to their gradients.
func (g *Graph) Learn(outputs, seeds []*Expr, wrt ...*Expr) []*Expr {
	return g.pullBack(outputs, seeds, wrt, true)
}

// adjoints are the derivatives of one sum in the expressions that it is computed from.
type adjoints struct {
	*Graph
	of   map[*Expr]*Expr
	used map[*Expr]*Expr // not 0 where the sum's value passes through the expression
}

func (a adjoints) add(e, part, through *Expr) {
	if a.of[e] != nil {
		part, through = a.of[e].Add(part), either(a.used[e], through)
	}
	a.of[e], a.used[e] = part, through
}

func (a adjoints) addAll(exprs, parts []*Expr) {
	for i, part := range parts {
		a.add(exprs[i], part, a.Const(1))
	}
}

func (a adjoints) all(exprs []*Expr) []*Expr {
	found := make([]*Expr, len(exprs))
	for i, e := range exprs {
		if found[i] = a.of[e]; found[i] == nil {
			found[i] = a.Const(0)
		}
	}
	return found
}

func (g *Graph) pullBack(outputs, seeds, wrt []*Expr, learn bool) []*Expr {
	order, wrt := Order(outputs...), slices.Clone(wrt)
	for i := range wrt {
		// Any other expression may have been simplified out of the outputs.
		if wrt[i], _ = wrt[i].splitOffset(); wrt[i].op != variable {
			panic("graph: a derivative in something other than a variable")
		}
	}
	moving := slices.Clone(wrt)
	earliest := map[*block]*Expr{} // the result at which, going backwards, a block's adjoints are complete
	for _, e := range slices.Backward(order) {
		if e.block != nil {
			if earliest[e.block] = e; learn && e.block.matrix.Learned {
				moving = append(moving, e)
			}
		}
	}
	moves := dependents(order, moving)
	a := adjoints{g, map[*Expr]*Expr{}, map[*Expr]*Expr{}}
	a.addAll(outputs, seeds)
	for _, e := range slices.Backward(order) {
		if b := e.block; earliest[b] == e && moves[e] && !allZero(a.all(b.results)) {
			wanted := slices.ContainsFunc(b.args, func(arg *Expr) bool { return moves[arg] })
			a.addAll(b.args, g.pull(b, a.all(b.results), wanted, learn))
		} else if a.of[e] != nil {
			a.passDown(e, moves)
		}
	}
	return a.all(wrt)
}

// passDown adds an operation's part to the adjoints of its operands.
func (a adjoints) passDown(e *Expr, moves map[*Expr]bool) {
	for i, arg := range e.operands() {
		rule := rules()[e.op][i]
		if rule == nil || !moves[arg] {
			continue
		}
		part, through := a.Call(rule, e.operands(), []*Expr{e, a.of[e]})[0], a.used[e]
		if !linear(e.op) { // else an unused branch could give 0·NaN
			part = Where(through, part, a.Const(0))
		}
		if e.op == program.Where || e.op == program.Min || e.op == program.Max {
			through = a.Call(rule, e.operands(), []*Expr{e, through})[0]
		}
		a.add(arg, part, through)
	}
}

// DependsOn reports whether e is, or is computed from, any of the others.
func (e *Expr) DependsOn(others ...*Expr) bool { return dependents(Order(e), others)[e] }

// dependents marks the sources and the expressions of order that are computed from them.
func dependents(order, sources []*Expr) map[*Expr]bool {
	marked := map[*Expr]bool{}
	for _, e := range sources {
		marked[e] = true
	}
	for _, e := range order {
		if slices.ContainsFunc(e.sources(), func(arg *Expr) bool { return marked[arg] }) {
			marked[e] = true
		}
	}
	return marked
}

// linear reports whether the operation passes an adjoint of 0 on as 0 whatever its operands are.
func linear(op program.Op) bool {
	switch op {
	case program.Add, program.Sub, program.Neg, program.Abs, program.Where, program.Min, program.Max:
		return true
	}
	return false
}

func either(a, b *Expr) *Expr {
	if a.Is(1) || b.Is(1) {
		return a.graph.Const(1)
	}
	return a.Max(b)
}

// rules holds, for each operation and operand, the program (operands, result, the result's
// adjoint) → the operand's adjoint, or nil where that is 0. Each is the Gorgonia operation's
// SymDiff, taken once in a graph too small for hash collisions.
var rules = sync.OnceValue(func() map[program.Op][3]*program.Program {
	rules := map[program.Op][3]*program.Program{}
	for op, gorgoniaOp := range gorgoniaOps() {
		n := gorgoniaOp.Arity()
		differentiable := gorgoniaOp.DiffWRT(n)
		if !slices.Contains(differentiable, true) {
			continue
		}
		scratch, g := New(), New()
		inputs := g.Vars(n + 2)
		var nodes gorgonia.Nodes
		translated := map[*gorgonia.Node]*Expr{}
		for i, v := range scratch.Vars(n + 2) {
			nodes = append(nodes, v.node)
			translated[v.node] = inputs[i]
		}
		parts, err := gorgoniaOp.SymDiff(nodes[:n], nodes[n], nodes[n+1])
		if err != nil {
			panic(err)
		}
		var rule [3]*program.Program
		for i, part := range parts {
			if differentiable[i] {
				rule[i] = Lower(inputs, []*Expr{g.translate(part, translated)})
			}
		}
		rules[op] = rule
	}
	return rules
})

// translate rebuilds in g what Gorgonia built in another graph.
func (g *Graph) translate(node *gorgonia.Node, translated map[*gorgonia.Node]*Expr) *Expr {
	if e := translated[node]; e != nil {
		return e
	}
	if node.Op().Arity() == 0 {
		return g.Const(node.Value().Data().(float64))
	}
	var operands []*Expr
	for children := node.Graph().From(node.ID()); children.Next(); {
		operands = append(operands, g.translate(children.Node().(*gorgonia.Node), translated))
	}
	// Gorgonia's operation types are unexported; the first word of their text tells them apart.
	name := func(op gorgonia.Op) string { return strings.Fields(op.String())[0] }
	if name(node.Op()) == "square" {
		return operands[0].Mul(operands[0])
	}
	for op, candidate := range gorgoniaOps() {
		if name(candidate) == name(node.Op()) {
			return Apply(op, operands...)
		}
	}
	panic(fmt.Sprintf("graph: a derivative uses the unknown operation %v", node.Op()))
}
