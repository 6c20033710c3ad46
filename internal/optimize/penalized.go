package optimize

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// The solvers in this file run on the host, in float64. Each minimises loss(θ) + α·P(θ), with
// the elastic-net penalty P(θ) = |θ|₂²/4 + |θ|₁/2.

// Loss returns its value at θ, which may be +Inf, and the gradient there.
type Loss func(theta []float64) (value float64, gradient []float64, err error)

// Penalty returns P(θ).
func Penalty(theta []float64) float64 { return floats.Dot(theta, theta)/4 + floats.Norm(theta, 1)/2 }

func shrink(x, by float64) float64 { return math.Copysign(max(math.Abs(x)-by, 0), x) }

// Quadratic is the loss θᵀGθ/2 - bᵀθ. G is symmetric and row-major.
type Quadratic struct{ G, B []float64 }

// Loss implements Loss.
func (q Quadratic) Loss(theta []float64) (float64, []float64, error) {
	n := len(theta)
	gradient := slices.Clone(q.B)
	blas64.Gemv(blas.NoTrans, 1, blas64.General{Rows: n, Cols: n, Stride: n, Data: q.G}, vector(theta), -1, vector(gradient))
	return (floats.Dot(theta, gradient) - floats.Dot(theta, q.B)) / 2, gradient, nil
}

func vector(data []float64) blas64.Vector { return blas64.Vector{N: len(data), Inc: 1, Data: data} }

// ErrSingular reports a penalty that is too small for the rounding errors in G.
var ErrSingular = errors.New("the penalty is too small to make the equations solvable")

// ADMM minimises the quadratic with its penalty, after one factorisation.
func (q Quadratic) ADMM(alpha float64, iterations int, pause func() error) ([]float64, error) {
	n, rho := len(q.B), 10*alpha
	factor, err := NewCholesky(q.G, n, alpha/2+rho, pause)
	if err != nil {
		return nil, err
	}
	sparse, debt, x := make([]float64, n), make([]float64, n), make([]float64, n)
	for range iterations {
		for i := range x {
			x[i] = q.B[i] + rho*(sparse[i]-debt[i])
		}
		factor.Solve(x)
		for i := range x {
			sparse[i] = shrink(x[i]+debt[i], alpha/(2*rho))
			debt[i] += x[i] - sparse[i]
		}
		if err := pause(); err != nil {
			return nil, err
		}
	}
	return x, nil // which, unlike the sparse copy, is right at once wherever G decides
}

// LBFGS makes up to the given number of steps from θ, which it updates, with the metric as its
// first guess of the Hessian. It rounds off the corners of |θ|₁. After each step it calls goOn.
func LBFGS(loss Loss, alpha float64, theta []float64, metric *Cholesky, steps int, goOn func(objective float64) bool) error {
	const memory, rounding, armijo, halvings = 20, 1e-6, 1e-4, 12
	objective := func(theta []float64) (float64, []float64, error) {
		value, gradient, err := loss(theta)
		for i := range gradient {
			size := math.Sqrt(theta[i]*theta[i] + rounding)
			value += alpha * (theta[i]*theta[i]/4 + size/2)
			gradient[i] += alpha * (theta[i] + theta[i]/size) / 2
		}
		return value, gradient, err
	}
	type pair struct {
		step, change []float64
		share        float64
	}
	var pairs []pair
	value, gradient, err := objective(theta)
	for scale := 1.0; err == nil && steps > 0; steps-- {
		direction := slices.Clone(gradient)
		for i, p := range slices.Backward(pairs) {
			pairs[i].share = floats.Dot(p.step, direction) / floats.Dot(p.step, p.change)
			floats.AddScaled(direction, -pairs[i].share, p.change)
		}
		metric.Solve(direction)
		floats.Scale(scale, direction)
		for _, p := range pairs {
			floats.AddScaled(direction, p.share-floats.Dot(p.change, direction)/floats.Dot(p.step, p.change), p.step)
		}
		var trialValue float64
		var trialGradient []float64
		trial := make([]float64, len(theta))
		for length, tries := 1.0, 0; ; length, tries = length/4, tries+1 {
			floats.AddScaledTo(trial, theta, -length, direction)
			if trialValue, trialGradient, err = objective(trial); err != nil || tries == halvings {
				return err
			} else if trialValue <= value-armijo*length*floats.Dot(gradient, direction) {
				break
			}
		}
		p := pair{step: floats.SubTo(direction, trial, theta), change: floats.SubTo(gradient, trialGradient, gradient)}
		if curvature := floats.Dot(p.step, p.change); curvature > 0 {
			solved := slices.Clone(p.change)
			metric.Solve(solved)
			pairs, scale = append(pairs[max(0, len(pairs)+1-memory):], p), curvature/floats.Dot(p.change, solved)
		}
		copy(theta, trial)
		if value, gradient = trialValue, trialGradient; !goOn(value) {
			break
		}
	}
	return err
}

// Proximal makes up to the given number of proximal gradient steps from θ, which it updates, with
// Barzilai-Borwein lengths and non-monotone backtracking. After each step it calls goOn.
func Proximal(loss Loss, alpha float64, theta []float64, steps int, goOn func(objective float64) bool) error {
	const remembered, decrease, tolerance, halvings = 3, 1e-3, 1e-6, 60
	objective := func(theta []float64) (float64, []float64, error) {
		value, gradient, err := loss(theta)
		if err == nil {
			floats.AddScaled(gradient, alpha/2, theta)
		}
		return value + alpha*Penalty(theta), gradient, err
	}
	value, gradient, err := objective(theta)
	recent, length := []float64{value}, 1/max(floats.Norm(gradient, 2), 1)
	trial, move, change := make([]float64, len(theta)), make([]float64, len(theta)), make([]float64, len(theta))
	for step := 0; err == nil && step < steps; step++ {
		var trialGradient []float64
		for tries := 0; ; length, tries = length/2, tries+1 {
			for i := range trial {
				trial[i] = shrink(theta[i]-length*gradient[i], length*alpha/2)
			}
			floats.SubTo(move, trial, theta)
			if value, trialGradient, err = objective(trial); err != nil || tries == halvings {
				return err
			} else if value <= slices.Max(recent)-decrease/length*floats.Dot(move, move) {
				break
			}
		}
		converged := floats.Norm(move, 2) <= tolerance*length
		if curvature := floats.Dot(move, floats.SubTo(change, trialGradient, gradient)); curvature <= 0 {
			length *= 2
		} else if length = floats.Dot(move, move) / curvature; step%2 == 1 {
			length = curvature / floats.Dot(change, change)
		}
		copy(theta, trial)
		gradient, recent = trialGradient, append(recent[max(0, len(recent)+1-remembered):], value)
		if !goOn(value) || converged {
			break
		}
	}
	return err
}
