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
	g, order, wrt := y.graph, Order(y), slices.Clone(wrt)
	for i := range wrt {
		// Any other expression may have been simplified out of y.
		if wrt[i], _ = wrt[i].splitOffset(); wrt[i].op != variable {
			panic("graph: a derivative in something other than a variable")
		}
	}
	moves := dependents(order, wrt)
	adjoint := map[*Expr]*Expr{y: g.Const(1)}
	used := map[*Expr]*Expr{y: g.Const(1)} // not 0 where y's value passes through the node
	for _, e := range slices.Backward(order) {
		if adjoint[e] == nil {
			continue
		}
		for i, arg := range e.operands() {
			rule := rules()[e.op][i]
			if rule == nil || !moves[arg] {
				continue
			}
			part := g.Call(rule, e.operands(), []*Expr{e, adjoint[e]})[0]
			if !linear(e.op) { // else an unused branch could give 0·NaN
				part = Where(used[e], part, g.Const(0))
			}
			through := used[e]
			if e.op == program.Where || e.op == program.Min || e.op == program.Max {
				through = g.Call(rule, e.operands(), []*Expr{e, through})[0]
			}
			if adjoint[arg] != nil {
				part, through = adjoint[arg].Add(part), either(used[arg], through)
			}
			adjoint[arg], used[arg] = part, through
		}
	}
	grads := make([]*Expr, len(wrt))
	for i, x := range wrt {
		if grads[i] = adjoint[x]; grads[i] == nil {
			grads[i] = g.Const(0)
		}
	}
	return grads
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
		if slices.ContainsFunc(e.operands(), func(arg *Expr) bool { return marked[arg] }) {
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
