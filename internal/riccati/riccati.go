// Package riccati finds the quadratic part of a minimize problem's value at its equilibrium, from
// the algebraic Riccati equation of the linearised system.
package riccati

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/taylor"
)

// Solution gives V ≈ Costate·z + ½ zᵀPz, where z is the state less the equilibrium's.
type Solution struct {
	P      []float64 // n×n, row-major
	Weight []float64 // m×m: ∂²cost/∂u² at the equilibrium

	Dropped int    // the modes that cannot or need not be stabilised; P is 0 along them
	Note    string // why they were dropped, or empty

	// Slowest is the least decay rate of the linear closed loop's modes that were kept, and 0 if
	// none were. Fastest is its spectral radius.
	Slowest, Fastest float64
}

// ErrNoSolution reports a cost that is not bounded below near the equilibrium.
var ErrNoSolution = errors.New("the Riccati equation has no stabilising solution, since some motion around the equilibrium costs less than resting there")

// Solve returns the stabilising solution, for as many modes as have one. It ignores the controls'
// bounds, except that a control whose bounds are equal does not move.
func Solve(s *system.System) (*Solution, error) {
	if s.Kind != system.Minimize {
		return nil, fmt.Errorf("a problem of kind %s has no Riccati equation", s.Kind)
	}
	whole, weight, err := linearise(s)
	if err != nil {
		return nil, err
	}
	n := len(s.States)
	solution := &Solution{Weight: weight.RawMatrix().Data}
	basis, unseen, stuck, err := whole.regularPart()
	if err != nil {
		return nil, err
	}
	solution.Dropped, solution.Note = unseen+stuck, note(unseen, stuck, n)

	p := mat.NewDense(n, n, nil)
	if basis != nil {
		kept := whole.restrict(basis)
		reduced, err := kept.solve()
		if err != nil {
			return nil, err
		}
		if solution.Slowest, solution.Fastest = rates(kept.closedLoop(reduced)); !(solution.Slowest > 0) {
			return nil, ErrNoSolution
		}
		p = symmetric(product(basis, reduced, basis.T()))
	}
	if solution.Dropped > 0 {
		_, solution.Fastest = rates(whole.closedLoop(p))
	}
	p.Apply(func(i, j int, x float64) float64 { return x / (s.States[i].Radius() * s.States[j].Radius()) }, p)
	solution.P = p.RawMatrix().Data
	return solution, nil
}

// linearise returns the equation, and the controls' weight. It measures each state in half its
// range, so that what counts as 0 does not depend on the user's units.
func linearise(s *system.System) (equation, *mat.Dense, error) {
	n, e := len(s.States), s.Equilibrium
	z := slices.Concat(e.State, e.Control)
	dynamics, cost := taylor.At(s.Dynamics, z), taylor.At(s.Cost, z)
	jacobian, hessian := dynamics.Jacobian(), cost.Hessian(1)
	hessian.Add(hessian, dynamics.Hessian(e.Costate...))
	weight := mat.DenseCopyOf(hessian.Slice(n, len(z), n, len(z)))

	// A step along a unit sphere also falls inwards, so a slope across it acts as curvature.
	costSlope, dynamicsSlope := cost.Gradient(1), dynamics.Gradient(e.Costate...)
	for _, sphere := range s.Spheres {
		var outwards float64
		for _, i := range sphere {
			outwards += z[i] * (costSlope[i] + dynamicsSlope[i])
		}
		for _, i := range sphere {
			hessian.Set(i, i, hessian.At(i, i)-outwards)
		}
	}

	units, bounds := make([]float64, len(z)), s.Bounds.Eval(e.State...)
	for i, state := range s.States {
		units[i] = state.Radius()
	}
	for j := range s.Controls {
		if bounds[2*j] < bounds[2*j+1] {
			units[n+j] = 1 / math.Sqrt(weight.At(j, j))
		}
	}
	jacobian.Apply(func(i, j int, x float64) float64 { return x * units[j] / units[i] }, jacobian)
	hessian.Apply(func(i, j int, x float64) float64 { return x * units[i] * units[j] }, hessian)
	r := mat.NewSymDense(len(s.Controls), mat.DenseCopyOf(hessian.Slice(n, len(z), n, len(z))).RawMatrix().Data)
	for j := range s.Controls {
		r.SetSym(j, j, 1) // it is 1 already, but for a control that cannot move
	}
	var cholesky mat.Cholesky
	if !taylor.Finite(jacobian) || !taylor.Finite(hessian) || !cholesky.Factorize(r) {
		return equation{}, nil, errors.New("the problem is not smooth at its equilibrium, or its cost is not strictly convex in the controls there")
	}

	// In the controls that make the weight the identity and the cross term 0.
	var root, unroot mat.TriDense
	cholesky.UTo(&root)
	if err := unroot.InverseTri(&root); err != nil {
		return equation{}, nil, fmt.Errorf("the controls' weight cannot be inverted: %w", err)
	}
	b, cross := product(jacobian.Slice(0, n, n, len(z)), &unroot), product(hessian.Slice(0, n, n, len(z)), &unroot)
	return equation{
		a: difference(jacobian.Slice(0, n, 0, n), product(b, cross.T())),
		q: difference(hessian.Slice(0, n, 0, n), product(cross, cross.T())),
		b: b,
	}, weight, nil
}

// rates returns the least decay rate and the spectral radius of x' = ax, or NaN if they cannot be found.
func rates(a *mat.Dense) (slowest, fastest float64) {
	var eigen mat.Eigen
	if !taylor.Finite(a) || !eigen.Factorize(a, mat.EigenNone) {
		return math.NaN(), math.NaN()
	}
	slowest = math.Inf(1)
	for _, value := range eigen.Values(nil) {
		slowest, fastest = min(slowest, -real(value)), max(fastest, cmplx.Abs(value))
	}
	return slowest, fastest
}

func note(unseen, stuck, n int) string {
	var reasons []string
	if unseen > 0 {
		reasons = append(reasons, fmt.Sprintf("%d that the cost does not see and that can drift", unseen))
	}
	if stuck > 0 {
		reasons = append(reasons, fmt.Sprintf("%d that no control moves and that will not decay", stuck))
	}
	if reasons == nil {
		return ""
	}
	return fmt.Sprintf("Of the %d modes at the equilibrium, the Riccati term leaves out %s.", n, strings.Join(reasons, ", and "))
}
