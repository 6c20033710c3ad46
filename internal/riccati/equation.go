package riccati

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// equation is aᵀP + Pa - PbbᵀP + q = 0.
type equation struct{ a, b, q *mat.Dense }

// restrict returns the equation in the coordinates of an orthonormal basis.
func (e equation) restrict(basis *mat.Dense) equation {
	return equation{product(basis.T(), e.a, basis), product(basis.T(), e.b), product(basis.T(), e.q, basis)}
}

func (e equation) closedLoop(p *mat.Dense) *mat.Dense {
	var loop mat.Dense
	loop.Sub(e.a, product(e.b, e.b.T(), p))
	return &loop
}

// residual returns the left side of the equation, and its size as a share of its terms'.
func (e equation) residual(p *mat.Dense) (*mat.Dense, float64) {
	drift, gain := product(p, e.a), product(p, e.b)
	steering := product(gain, gain.T())
	var sum mat.Dense
	sum.Add(drift, drift.T())
	sum.Sub(&sum, steering)
	sum.Add(&sum, e.q)
	return &sum, sum.Norm(2) / (2*drift.Norm(2) + steering.Norm(2) + e.q.Norm(2) + math.SmallestNonzeroFloat64)
}

// solve returns the stabilising solution. What a guess lacks solves an equation of the same form,
// so it corrects a first answer in the way that it found it.
func (e equation) solve() (*mat.Dense, error) {
	n, _ := e.a.Dims()
	p, rest, miss := mat.NewDense(n, n, nil), e, math.Inf(1)
	for round := 0; round < 4 && miss > 1e-14; round++ {
		correction := rest.solveBySign(p.Norm(2))
		if correction == nil {
			break
		}
		p.Add(p, correction)
		rest.a = e.closedLoop(p)
		rest.q, miss = e.residual(p)
	}
	if !(miss < 1e-8) {
		return nil, ErrNoSolution
	}
	return p, nil
}

// solveBySign uses that the columns of [I; P] span the stable subspace of the Hamiltonian matrix,
// on which its sign is -I (Roberts, 1971). P is measured in the given unit, or if that is 0 in one
// that balances the matrix. It returns nil if there is no such P.
func (e equation) solveBySign(unit float64) *mat.Dense {
	n, _ := e.a.Dims()
	g := product(e.b, e.b.T())
	if unit == 0 {
		// The solution of the scalar equation with the matrices' sizes.
		a, g, q := e.a.Norm(2), g.Norm(2), e.q.Norm(2)
		if unit = max(math.Sqrt(q/g), a/g*1e-8); !(unit > 0) || math.IsInf(unit, 0) {
			unit = max(q/a, 1e-100)
		}
	}
	h := mat.NewDense(2*n, 2*n, nil)
	block := func(i, j int) *mat.Dense { return h.Slice(i*n, (i+1)*n, j*n, (j+1)*n).(*mat.Dense) }
	block(0, 0).Copy(e.a)
	block(0, 1).Scale(-unit, g)
	block(1, 0).Scale(-1/unit, e.q)
	block(1, 1).Scale(-1, e.a.T())
	if !takeSign(h) {
		return nil
	}
	for i := range 2 * n {
		h.Set(i, i, h.At(i, i)+1)
	}
	var p mat.Dense
	if err := p.Solve(h.Slice(0, 2*n, n, 2*n), h.Slice(0, 2*n, 0, n)); !usable(&p, err) {
		return nil
	}
	p.Scale(-unit, &p)
	return symmetric(&p)
}

// takeSign replaces h with its matrix sign, by Newton's iteration. It reports false if that does
// not converge, as with eigenvalues on the imaginary axis.
func takeSign(h *mat.Dense) bool {
	var inverse, step mat.Dense
	change := math.Inf(1)
	for range 60 {
		if err := inverse.Inverse(h); !usable(&inverse, err) {
			return false
		}
		if change > 1e-2 { // bring the eigenvalues' sizes towards 1
			scale := math.Sqrt(inverse.Norm(2) / h.Norm(2))
			h.Scale(scale, h)
			inverse.Scale(1/scale, &inverse)
		}
		step.Sub(&inverse, h)
		step.Scale(0.5, &step)
		h.Add(h, &step)
		last := change
		if change = step.Norm(2) / h.Norm(2); change < 1e-10 || last < 1e-5 && change > last/2 {
			return true
		}
	}
	return false
}
