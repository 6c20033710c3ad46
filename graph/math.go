package graph

import "github.com/hjlearn/hjlearn/internal/program"

// Add returns e + f.
func (e *Expr) Add(f *Expr) *Expr { return Apply(program.Add, e, f) }

// Sub returns e - f.
func (e *Expr) Sub(f *Expr) *Expr { return Apply(program.Sub, e, f) }

// Mul returns e·f.
func (e *Expr) Mul(f *Expr) *Expr { return Apply(program.Mul, e, f) }

// Div returns e/f.
func (e *Expr) Div(f *Expr) *Expr { return Apply(program.Div, e, f) }

// Pow returns e to the power f.
func (e *Expr) Pow(f *Expr) *Expr { return Apply(program.Pow, e, f) }

// Min returns the lesser of e and f: f at a tie, or if either is NaN.
func (e *Expr) Min(f *Expr) *Expr { return Apply(program.Min, e, f) }

// Max returns the greater of e and f: f at a tie, or if either is NaN.
func (e *Expr) Max(f *Expr) *Expr { return Apply(program.Max, e, f) }

// Less returns 1 where e < f and 0 elsewhere.
func (e *Expr) Less(f *Expr) *Expr { return Apply(program.Less, e, f) }

// LessEqual returns 1 where e ≤ f and 0 elsewhere.
func (e *Expr) LessEqual(f *Expr) *Expr { return Apply(program.LessEqual, e, f) }

// Equal returns 1 where e = f and 0 elsewhere.
func (e *Expr) Equal(f *Expr) *Expr { return Apply(program.Equal, e, f) }

// Neg returns -e.
func (e *Expr) Neg() *Expr { return Apply(program.Neg, e) }

// Abs returns |e|, whose derivative at 0 is taken for 1.
func (e *Expr) Abs() *Expr { return Apply(program.Abs, e) }

// Sqrt returns √e, whose derivative at 0 is taken for 0 so that a norm has a gradient everywhere.
func (e *Expr) Sqrt() *Expr { return Apply(program.Sqrt, e) }

// Floor returns e rounded down.
func (e *Expr) Floor() *Expr { return Apply(program.Floor, e) }

// Sin returns sin e.
func (e *Expr) Sin() *Expr { return Apply(program.Sin, e) }

// Cos returns cos e.
func (e *Expr) Cos() *Expr { return Apply(program.Cos, e) }

// Exp returns the exponential of e.
func (e *Expr) Exp() *Expr { return Apply(program.Exp, e) }

// Log returns the natural logarithm of e.
func (e *Expr) Log() *Expr { return Apply(program.Log, e) }

// Scale returns k·e.
func (e *Expr) Scale(k float64) *Expr { return e.Mul(e.graph.Const(k)) }

// Shift returns e + k.
func (e *Expr) Shift(k float64) *Expr { return e.Add(e.graph.Const(k)) }

// Clamp returns e held within [lo, hi], and lo for NaN.
func (e *Expr) Clamp(lo, hi float64) *Expr { return e.Max(e.graph.Const(lo)).Min(e.graph.Const(hi)) }

// Detach returns e as a quantity that derivatives treat as constant.
func (e *Expr) Detach() *Expr {
	if e.op == program.Const {
		return e
	}
	return e.graph.intern(signature{op: detach, args: [3]*Expr{e}})
}

// Where returns yes where the condition is not 0, and no elsewhere. The branch that is not
// taken never puts a NaN into the value or a derivative.
func Where(condition, yes, no *Expr) *Expr { return Apply(program.Where, condition, yes, no) }

// Lookup returns table.At(row, column), which derivatives treat as constant.
func Lookup(table *program.Table, row, column *Expr) *Expr {
	if row.op == program.Const && column.op == program.Const {
		return row.graph.Const(table.At(row.value, column.value))
	}
	return row.graph.intern(signature{op: program.Lookup, args: [3]*Expr{row, column}, table: table})
}

// Sum adds the terms; no terms give 0.
func (g *Graph) Sum(terms ...*Expr) *Expr {
	sum := g.Const(0)
	for _, term := range terms {
		sum = sum.Add(term)
	}
	return sum
}

// Dot returns Σ a[i]·b[i].
func (g *Graph) Dot(a, b []*Expr) *Expr {
	sum := g.Const(0)
	for i := range a {
		sum = sum.Add(a[i].Mul(b[i]))
	}
	return sum
}

// Norm returns the Euclidean length of v.
func (g *Graph) Norm(v ...*Expr) *Expr { return g.Dot(v, v).Sqrt() }

// Modulo returns e moved into [0, period) by whole periods.
func (e *Expr) Modulo(period float64) *Expr {
	return e.Sub(e.Div(e.graph.Const(period)).Floor().Scale(period))
}
