package riccati

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"
)

// negligible is the share of a matrix's size below which a part of it counts as rounding.
const negligible = 1e-12

var errModes = errors.New("the modes of the linearised system could not be separated; check that the states' ranges suit their units")

// regularPart returns an orthonormal basis, nil if empty, for the modes that have a stabilising
// solution. It counts the others: those on the imaginary axis that the cost does not see, and
// then those that neither decay nor feel a control. In that order, a set-point that is a constant
// state is dropped together with what follows it, and its error is kept.
func (e equation) regularPart() (basis *mat.Dense, unseen, stuck int, err error) {
	n, _ := e.a.Dims()
	speed, cost, authority := e.a.Norm(2), e.q.Norm(2), e.b.Norm(2)
	basis, err = visible(e.a, e.q, speed, cost, false)
	if basis == nil {
		return nil, n, 0, err
	}
	_, seen := basis.Dims()
	rest := e.restrict(basis)
	moved, err := visible(mat.DenseCopyOf(rest.a.T()), mat.DenseCopyOf(rest.b.T()), speed, authority, true)
	if moved == nil {
		return nil, n - seen, seen, err
	}
	_, kept := moved.Dims()
	return product(basis, moved), n - seen, seen - kept, nil
}

// visible returns an orthonormal basis, nil if empty, for the complement of those modes of x' = ax
// that never show in cx and lie on the imaginary axis or, if asked, to its right. The sizes are
// those that a and c had before any restriction.
func visible(a, c *mat.Dense, sizeA, sizeC float64, growingToo bool) (*mat.Dense, error) {
	n, _ := a.Dims()
	modes, k, err := schurVectors(a, func(re, im float64) bool { return growingToo && re > 0 || onAxis(a, sizeA, re, im) })
	if err != nil {
		return nil, err
	}
	if k == 0 {
		return identity(n), nil
	}
	suspects := modes.Slice(0, n, 0, k)
	shown := observable(product(suspects.T(), a, suspects), product(c, suspects), sizeA, sizeC)
	if len(shown) == k {
		return identity(n), nil
	}
	if len(shown)+n-k == 0 {
		return nil, nil
	}
	coordinates := mat.NewDense(n, len(shown)+n-k, nil)
	for j, direction := range shown {
		coordinates.SetCol(j, append(direction, make([]float64, n-k)...))
	}
	for j := range n - k {
		coordinates.Set(k+j, len(shown)+j, 1)
	}
	return product(modes, coordinates), nil
}

// onAxis reports whether an eigenvalue of a is imaginary but for rounding. Rounding scatters a
// repeated one widely, as for a chain of integrators; a is then singular all the way to the axis.
func onAxis(a *mat.Dense, size, re, im float64) bool {
	switch {
	case math.Abs(re) <= negligible*size:
		return true
	case math.Abs(re) > 1e-3*size:
		return false
	}
	n, _ := a.Dims()
	shifted := mat.NewDense(2*n, 2*n, nil) // a - re/2 - i·im, as a real matrix
	shifted.Copy(a)
	shifted.Slice(n, 2*n, n, 2*n).(*mat.Dense).Copy(a)
	for i := range n {
		shifted.Set(i, i, a.At(i, i)-re/2)
		shifted.Set(n+i, n+i, a.At(i, i)-re/2)
		shifted.Set(i, n+i, im)
		shifted.Set(n+i, i, -im)
	}
	var lu mat.LU
	lu.Factorize(shifted)
	return shifted.Norm(1)/lu.Cond() < 1e-15*size
}

// observable returns an orthonormal basis for the rows of c, ca, ca², and so on.
func observable(a, c *mat.Dense, sizeA, sizeC float64) (basis [][]float64) {
	for rows, size := c, sizeC; ; size = sizeA {
		count, n := rows.Dims()
		var fresh []float64
		for len(basis) < n {
			longest := rows.RawRowView(0)
			for i := range count {
				if row := rows.RawRowView(i); floats.Norm(row, 2) > floats.Norm(longest, 2) {
					longest = row
				}
			}
			removeParts(longest, basis) // again, for orthogonality to rounding
			length := floats.Norm(longest, 2)
			if length <= negligible*size {
				break
			}
			basis = append(basis, floats.ScaleTo(make([]float64, n), 1/length, longest))
			fresh = append(fresh, basis[len(basis)-1]...)
			for i := range count {
				removeParts(rows.RawRowView(i), basis[len(basis)-1:])
			}
		}
		if fresh == nil {
			return basis
		}
		rows = product(mat.NewDense(len(fresh)/n, n, fresh), a)
		for i := range len(fresh) / n {
			removeParts(rows.RawRowView(i), basis)
		}
	}
}

func removeParts(v []float64, basis [][]float64) {
	for _, direction := range basis {
		floats.AddScaled(v, -floats.Dot(v, direction), direction)
	}
}

// schurVectors returns an orthogonal matrix whose first k columns span the modes of a with the chosen eigenvalues.
func schurVectors(a *mat.Dense, chosen func(re, im float64) bool) (vectors *mat.Dense, k int, err error) {
	var impl gonum.Implementation
	n, _ := a.Dims()
	form := mat.DenseCopyOf(a)
	t, tau, work := form.RawMatrix().Data, make([]float64, n-1), make([]float64, 64*n+4096)
	impl.Dgehrd(n, 0, n-1, t, n, tau, work, len(work))
	vectors = mat.DenseCopyOf(form)
	z, re, im := vectors.RawMatrix().Data, make([]float64, n), make([]float64, n)
	impl.Dorghr(n, 0, n-1, z, n, tau, work, len(work))
	if impl.Dhseqr(lapack.EigenvaluesAndSchur, lapack.SchurOrig, n, 0, n-1, t, n, re, im, z, n, work, len(work)) > 0 {
		return nil, 0, errModes
	}
	for i := 0; i < n; {
		block := 1
		if im[i] != 0 {
			block = 2
		}
		if chosen(re[i], im[i]) {
			if _, _, ok := impl.Dtrexc(lapack.UpdateSchur, n, t, n, z, n, i, k, work); !ok {
				return nil, 0, errModes
			}
			k += block
		}
		i += block
	}
	return vectors, k, nil
}
