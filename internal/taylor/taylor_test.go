package taylor

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
)

// Package graph takes its rules from Gorgonia, so the two share none.
func TestEveryOperationAgreesWithSymbolicDerivatives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for op := program.Add; op < program.Lookup; op++ {
		g := graph.New()
		z := g.Vars(3)
		operands := []*graph.Expr{z[0].Mul(z[1]), z[1].Mul(z[2]).Add(z[0]), z[2].Exp()}
		if op == program.Where {
			operands[0] = z[0].Less(z[1])
		}
		// The logarithm is NaN, but never used.
		outputs := []*graph.Expr{graph.Apply(op, operands[:op.Arity()]...), graph.Where(z[0].Less(g.Const(0)), z[0].Neg().Sqrt().Log(), z[1].Mul(z[1]))}
		slopes := graph.Grad(outputs[0].Scale(2).Sub(outputs[1]), z...)
		var curvatures []*graph.Expr
		for _, slope := range slopes {
			curvatures = append(curvatures, graph.Grad(slope, z...)...)
		}
		for range 20 {
			x := []float64{0.1 + 2*random.Float64(), 0.1 + 2*random.Float64(), random.Float64()}
			e := At(graph.Lower(z, outputs), x)
			var gradient mat.Dense
			gradient.Mul(mat.NewDense(1, 2, []float64{2, -1}), e.Jacobian())
			if want := mat.NewDense(1, 3, graph.Lower(z, slopes).Eval(x...)); !mat.EqualApprox(&gradient, want, 1e-12) {
				t.Fatalf("%v at %v: the gradient is %v, want %v", op, x, gradient, want)
			}
			if got, want := e.Hessian(2, -1), mat.NewDense(3, 3, graph.Lower(z, curvatures).Eval(x...)); !mat.EqualApprox(got, want, 1e-11) {
				t.Fatalf("%v at %v: the Hessian is %v, want %v", op, x, got, want)
			}
		}
	}
}
