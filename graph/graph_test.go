package graph

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gorgonia.org/gorgonia"

	"github.com/hjlearn/hjlearn/internal/program"
)

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*(1+math.Abs(want))
}

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	at := []float64{0.7, 1.3, -0.4}
	for op := program.Const + 1; op < program.Lookup; op++ {
		g := New()
		x := g.Vars(3)
		y := Apply(op, []*Expr{x[0].Mul(x[1]), x[1].Add(x[2].Sin()), x[2].Mul(x[0])}[:op.Arity()]...)
		y = y.Mul(y)
		for order := 1; order <= 2; order++ {
			value, grads := Lower(x, []*Expr{y}), Grad(y, x...)
			want := fd.Gradient(nil, func(x []float64) float64 { return value.Eval(x...)[0] }, at, &fd.Settings{Formula: fd.Central})
			for i, got := range Lower(x, grads).Eval(at...) {
				if !near(got, want[i], 1e-7) { // central differences are good to about 1e-10
					t.Errorf("%v: derivative of order %d in x[%d] = %v, want %v", op, order, i, got, want[i])
				}
			}
			y = g.Sum(grads...)
		}
	}
}

func TestDerivativesStayFinite(t *testing.T) {
	g := New()
	x, zero := g.Var(), g.Const(0)
	for name, c := range map[string]struct {
		y        *Expr
		at, want float64
	}{
		"log in the unused branch":  {Where(zero.Less(x), x.Log().Mul(x), x.Scale(3)), -1, 3},
		"0/0 in the unused branch":  {Where(x.Equal(zero), x.Shift(1), x.Sin().Div(x)), 0, 1},
		"nested unused branch":      {Where(zero.Less(x), x.Sqrt().Max(x.Log()).Exp(), x), -2, 1},
		"norm at the origin":        {g.Norm(x, x), 0, 0},
		"second derivative of x^1":  {Grad(x.Pow(g.Const(1)), x)[0], 0, 0},
		"second derivative of x^3":  {Grad(x.Pow(g.Const(3)), x)[0], 2, 12},
		"detached factor":           {x.Mul(x.Detach()), 5, 5},
		"second derivative by zero": {Grad(x.Mul(x).Min(x.Shift(1)).Exp(), x)[0], 0, 2},
	} {
		if got := Lower([]*Expr{x}, Grad(c.y, x)).Eval(c.at)[0]; got != c.want {
			t.Errorf("%s: derivative %v, want %v", name, got, c.want)
		}
	}
}

// randomExpression builds the same random arithmetic in g and in plain numbers.
func randomExpression(g *Graph, random *rand.Rand, size int) (x []*Expr, at []float64, exprs []*Expr, want []float64) {
	x, at = g.Vars(3), []float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
	exprs, want = append(exprs, x...), append(want, at...)
	for _, c := range []float64{0, 1, -1, 2, 0.3} {
		exprs, want = append(exprs, g.Const(c)), append(want, c)
	}
	ops := []program.Op{program.Add, program.Sub, program.Mul, program.Neg, program.Sin, program.Min, program.Max, program.Abs}
	for len(exprs) < size {
		op, i, j := ops[random.IntN(len(ops))], random.IntN(len(exprs)), random.IntN(len(exprs))
		if value := op.Apply(want[i], want[j], 0); math.Abs(value) < 10 {
			exprs, want = append(exprs, Apply(op, []*Expr{exprs[i], exprs[j]}[:op.Arity()]...)), append(want, value)
		}
	}
	return x, at, exprs, want
}

func TestSimplificationKeepsValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		x, at, exprs, want := randomExpression(New(), random, 60)
		for i, got := range Lower(x, exprs).Eval(at...) {
			if !near(got, want[i], 1e-12) {
				t.Fatalf("expression %d = %v, want %v", i, got, want[i])
			}
		}
	}
}

func TestGorgoniaRunsTheSameMathematics(t *testing.T) {
	g := New()
	x, at, exprs, want := randomExpression(g, rand.New(rand.NewPCG(2, 2)), 200)
	var got gorgonia.Value
	gorgonia.Read(g.Sum(exprs...).Node(), &got)
	var sum float64
	for _, value := range want {
		sum += value
	}
	for i := range x {
		if err := gorgonia.Let(x[i].Node(), at[i]); err != nil {
			t.Fatal(err)
		}
	}
	if err := gorgonia.NewTapeMachine(g.Gorgonia()).RunAll(); err != nil {
		t.Fatal(err)
	}
	if !near(got.Data().(float64), sum, 1e-12) {
		t.Errorf("Gorgonia's machine gives %v, want %v", got, sum)
	}
}

func TestHashCollisionsDoNotMergeNodes(t *testing.T) {
	g := New()
	named := func(name string) *Expr {
		return g.Adopt(gorgonia.NewScalar(g.Gorgonia(), gorgonia.Float64, gorgonia.WithName(name)))
	}
	// Gorgonia gives these two sums one hash.
	first, second := named("x1858").Add(named("x1759")), named("x1830").Add(named("x38"))
	if _, ok := second.Node().Op().(salted); !ok || first.Node() == second.Node() {
		t.Errorf("the second sum is %v, and the first %v", second.Node(), first.Node())
	}
}

func TestOffsetsCancelExactly(t *testing.T) {
	g := New()
	a, b := g.Var(), g.Var()
	if a.Shift(4e6).Sub(b.Shift(4e6)) != a.Sub(b) || g.Const(4e6).Sub(a.Shift(4e6)) != a.Neg() {
		t.Error("a large offset survived a sum")
	}
	if a.Shift(4e6).Neg().Scale(0.25).Div(g.Const(2)).Shift(5e5) != a.Neg().Scale(0.25).Div(g.Const(2)) {
		t.Error("a large offset survived a change of units")
	}
	east, edge := a.Shift(4e6), g.Const(4e6+2)
	if east.Less(edge) != a.Less(g.Const(2)) || east.Min(edge).Shift(-4e6) != a.Min(g.Const(2)) || Where(b, east, edge).Shift(-4e6) != Where(b, a, g.Const(2)) {
		t.Error("a large offset survived a choice")
	}
	if x := a.Shift(3); !Grad(x.Shift(1).Scale(2), x)[0].Is(2) {
		t.Error("a derivative lost sight of its shifted variable")
	}
}

func BenchmarkBuildAndDifferentiate(b *testing.B) {
	for b.Loop() {
		g := New()
		x, _, exprs, _ := randomExpression(g, rand.New(rand.NewPCG(3, 3)), 10000)
		Lower(x, Grad(g.Sum(exprs...), x...))
		b.ReportMetric(float64(g.Len()), "nodes")
	}
}
