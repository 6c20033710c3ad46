package riccati

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/internal/taylor"
)

func product(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

// difference returns a - b, with 0 for the entries that cancel but for rounding.
func difference(a, b mat.Matrix) *mat.Dense {
	var d mat.Dense
	d.Apply(func(i, j int, x float64) float64 {
		if rest := x - b.At(i, j); math.Abs(rest) > 1e-14*math.Abs(x) {
			return rest
		}
		return 0
	}, a)
	return &d
}

func symmetric(a *mat.Dense) *mat.Dense {
	var s mat.Dense
	s.Add(a, a.T())
	s.Scale(0.5, &s)
	return &s
}

func identity(n int) *mat.Dense {
	id := mat.NewDense(n, n, nil)
	for i := range n {
		id.Set(i, i, 1)
	}
	return id
}

// usable accepts the result of an ill-conditioned solve, since the residual is checked in the end.
func usable(result *mat.Dense, err error) bool {
	condition, _ := errors.AsType[mat.Condition](err)
	return !math.IsInf(float64(condition), 0) && taylor.Finite(result)
}
