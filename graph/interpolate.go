package graph

import "github.com/hjlearn/hjlearn/internal/program"

// Interpolate reads a table bilinearly at a fractional row and column. Beyond an edge it has the
// value at the edge, and on the edge the slope from within.
func Interpolate(table *program.Table, row, column *Expr) *Expr {
	return blend(row, table.Rows, func(i *Expr) *Expr {
		return blend(column, table.Columns, func(j *Expr) *Expr { return Lookup(table, i, j) })
	})
}

// blend interpolates between the two entries on either side of a position.
func blend(position *Expr, entries int, entry func(index *Expr) *Expr) *Expr {
	g, last := position.graph, float64(entries-1)
	if entries == 1 {
		return entry(g.Const(0))
	}
	position = g.Const(last).Min(g.Const(0).Max(position))
	index := position.Floor().Min(g.Const(last - 1))
	before, after := entry(index), entry(index.Shift(1))
	return before.Add(position.Sub(index).Mul(after.Sub(before)))
}
