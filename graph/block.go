package graph

import (
	"slices"

	"github.com/hjlearn/hjlearn/internal/chain"
)

// block is a core of a chain: work that devices do between programs. Its results are variables
// that derivatives see through.
type block struct {
	core          chain.Core
	matrix        Matrix
	args, results []*Expr
}

// Matrix names one of a chain's matrices. Learn gives it a gradient if it is Learned.
type Matrix struct {
	Index, Rows, Columns int
	Learned              bool
}

func (g *Graph) block(core chain.Core, matrix Matrix, args []*Expr, results int) *block {
	b := &block{core, matrix, args, g.Vars(results)}
	for _, result := range b.results {
		result.block = b
	}
	return b
}

// Product returns row·m.
func (g *Graph) Product(row []*Expr, m Matrix) []*Expr {
	return g.block(chain.Product, m, row, m.Columns).results
}

// Network returns the output of the chain's network. A graph may call it once.
func (g *Graph) Network(features []*Expr) *Expr {
	return g.block(chain.Network, Matrix{Learned: true}, features, 1+len(features)).results[0]
}

// pull returns the adjoints of the block's arguments, if they are wanted, from those of its
// results. With learn set it also gives the block's weights their gradient.
func (g *Graph) pull(b *block, seeds []*Expr, wanted, learn bool) []*Expr {
	effect := func(core chain.Core, args []*Expr, results int) []*Expr {
		g.effects = append(g.effects, g.block(core, b.matrix, args, results))
		return g.effects[len(g.effects)-1].results
	}
	results := 0
	if wanted {
		results = len(b.args)
	}
	if b.core == chain.Network {
		if learn {
			return effect(chain.Backward, seeds, results)
		}
		if !allZero(seeds[1:]) {
			panic("graph: only Learn takes a network's second derivatives")
		}
		pulled := slices.Clone(b.results[1:])
		for i := range pulled {
			pulled[i] = pulled[i].Mul(seeds[0])
		}
		return pulled
	}
	reverse, sides := chain.Transposed, slices.Concat(b.args, seeds)
	if b.core == chain.Transposed {
		reverse, sides = chain.Product, slices.Concat(seeds, b.args)
	}
	if learn && b.matrix.Learned {
		effect(chain.Outer, sides, 0)
	}
	return g.block(reverse, b.matrix, seeds, results).results
}

func allZero(exprs []*Expr) bool {
	return !slices.ContainsFunc(exprs, func(e *Expr) bool { return !e.Is(0) })
}

// Chain lowers expressions that may use Product and Network, together with all that Learn asked for.
func (g *Graph) Chain(inputs, outputs []*Expr) *chain.Chain {
	c := &chain.Chain{Inputs: len(inputs)}
	column, columns := map[*Expr]int{}, 0
	store := func(exprs []*Expr) {
		for _, e := range exprs {
			if _, constant := e.Constant(); !constant {
				column[e] = columns
			}
			columns++
		}
	}
	stored := func(e *Expr) bool { _, ok := column[e]; return ok }
	link := func(b *block) {
		l := chain.Link{Core: b.core, Matrix: b.matrix.Index, Results: len(b.results), Reads: []int{}}
		var reads []*Expr
		for _, e := range orderAbove(stored, b.args) {
			if stored(e) {
				reads, l.Reads = append(reads, e), append(l.Reads, column[e])
			}
		}
		l.Program = Lower(reads, b.args)
		c.Links = append(c.Links, l)
		store(b.args)
		store(b.results)
	}
	require := func(exprs []*Expr) {
		for _, e := range orderAbove(stored, exprs) {
			if e.block != nil && !stored(e) {
				link(e.block)
			}
		}
	}
	store(inputs)
	for _, b := range append(slices.Clone(g.effects), &block{args: outputs}) {
		require(b.args)
		link(b)
	}
	return c
}
