// Package graph builds scalar expressions as Gorgonia graphs, differentiates them and lowers
// them to programs.
//
// Expressions are simplified as they are built, so a derivative that is zero by its structure is
// the constant 0. A Graph is not safe for concurrent use, and its methods panic when given
// expressions of another Graph.
package graph

import (
	"fmt"
	"hash"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/hjlearn/hjlearn/internal/program"
)

// Graph is a Gorgonia graph of float64 scalars.
type Graph struct {
	gorgonia  *gorgonia.ExprGraph
	nodes     map[*gorgonia.Node]*Expr
	shared    map[signature]*Expr
	constants map[uint64]*Expr
	effects   []*block // what gives weights their gradients
}

// Expr is a node of a Graph. Equal expressions are the same pointer.
type Expr struct {
	signature
	graph *Graph
	node  *gorgonia.Node
	id    int
	value float64
	block *block // of a variable that is its result
}

// signature is what makes two operations the same.
type signature struct {
	op    program.Op
	args  [3]*Expr
	table *program.Table // of a Lookup
}

// Two operations exist in graphs only, and lowering removes them.
const (
	variable = program.NumOps + iota
	detach
)

// New returns an empty graph.
func New() *Graph {
	return &Graph{
		gorgonia:  gorgonia.NewGraph(),
		nodes:     map[*gorgonia.Node]*Expr{},
		shared:    map[signature]*Expr{},
		constants: map[uint64]*Expr{},
	}
}

// Len returns the number of nodes, which callers that build from users' input should bound.
func (g *Graph) Len() int { return len(g.nodes) }

// Gorgonia returns the underlying graph.
func (g *Graph) Gorgonia() *gorgonia.ExprGraph { return g.gorgonia }

// Var returns a new variable.
func (g *Graph) Var() *Expr {
	// Gorgonia identifies variables by name.
	return g.Adopt(gorgonia.NewScalar(g.gorgonia, gorgonia.Float64, gorgonia.WithName(fmt.Sprint("v", g.Len()))))
}

// Vars returns n new variables.
func (g *Graph) Vars(n int) []*Expr {
	vars := make([]*Expr, n)
	for i := range vars {
		vars[i] = g.Var()
	}
	return vars
}

// Adopt treats a scalar node that was built directly on the underlying graph as a variable.
func (g *Graph) Adopt(node *gorgonia.Node) *Expr {
	return g.register(signature{op: variable}, node)
}

// Const returns a constant.
func (g *Graph) Const(value float64) *Expr {
	if value == 0 {
		value = 0 // not -0
	}
	bits := math.Float64bits(value)
	if g.constants[bits] == nil {
		// A bound variable, because Gorgonia searches all of a graph's constants for each new node.
		node := gorgonia.NewScalar(g.gorgonia, gorgonia.Float64,
			gorgonia.WithName(fmt.Sprint("c", bits)), gorgonia.WithValue(value))
		g.constants[bits] = g.register(signature{op: program.Const}, node)
		g.constants[bits].value = value
	}
	return g.constants[bits]
}

func (g *Graph) register(s signature, node *gorgonia.Node) *Expr {
	e := &Expr{signature: s, graph: g, node: node, id: g.Len()}
	g.nodes[node] = e
	return e
}

// intern returns the one node for an operation.
func (g *Graph) intern(s signature) *Expr {
	if e := g.shared[s]; e != nil {
		return e
	}
	var children gorgonia.Nodes
	for _, arg := range s.operands() {
		children = append(children, arg.node)
	}
	op := gorgoniaOps()[s.op]
	if s.table != nil {
		op = scalarOp{s.op, s.table}
	}
	// Gorgonia takes nodes with equal 32-bit hashes for one node, whatever their operands.
	for ; ; op = (salted{op}) {
		if node := gorgonia.Must(gorgonia.ApplyOp(op, children...)); g.nodes[node] == nil {
			g.shared[s] = g.register(s, node)
			return g.shared[s]
		}
	}
}

// salted is the same operation under another hash.
type salted struct{ gorgonia.SDOp }

func (s salted) WriteHash(h hash.Hash) {
	s.SDOp.WriteHash(h)
	_, _ = h.Write([]byte{1})
}

func (s *signature) operands() []*Expr {
	switch s.op {
	case variable:
		return nil
	case detach:
		return s.args[:1]
	}
	return s.args[:s.op.Arity()]
}

// sources returns what e is computed from.
func (e *Expr) sources() []*Expr {
	if e.block != nil {
		return e.block.args
	}
	return e.operands()
}

// Graph returns the graph that holds e.
func (e *Expr) Graph() *Graph { return e.graph }

// Node returns the underlying node.
func (e *Expr) Node() *gorgonia.Node { return e.node }

// Constant returns e's value and whether e is a constant.
func (e *Expr) Constant() (float64, bool) { return e.value, e.op == program.Const }

// Is reports whether e is the given constant.
func (e *Expr) Is(value float64) bool { return e.op == program.Const && e.value == value }

// Operation returns the operation that gives e, and its operands. A variable, a constant and
// the result of Detach have no operands.
func (e *Expr) Operation() (program.Op, []*Expr) {
	if e.op >= program.NumOps {
		return program.Const, nil
	}
	return e.op, e.operands()
}

// Order lists the roots and everything that they depend on, operands first.
func Order(roots ...*Expr) []*Expr { return orderAbove(func(*Expr) bool { return false }, roots) }

// orderAbove is Order without what only the known expressions depend on.
func orderAbove(known func(*Expr) bool, roots []*Expr) []*Expr {
	var order []*Expr
	seen := map[*Expr]bool{}
	var visit func([]*Expr)
	visit = func(exprs []*Expr) {
		for _, e := range exprs {
			if !seen[e] {
				if seen[e] = true; !known(e) {
					visit(e.sources())
				}
				order = append(order, e)
			}
		}
	}
	visit(roots)
	return order
}
