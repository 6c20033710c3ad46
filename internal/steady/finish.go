package steady

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// snap rounds the coordinates as far as leaves the point as good as it was.
func (p *problem) snap(at *point) *point {
	noise := p.noise(at.z)
	for _, tolerance := range []float64{1e-3, 1e-5, 1e-7, 1e-10, noise} {
		z := make([]float64, len(at.z))
		for i, x := range at.z {
			z[i] = roundNumber(x, tolerance*p.units[i])
		}
		if slices.Equal(z, at.z) {
			at.z = z // without any -0
			break
		}
		if !(floats.Norm(p.residuals(z), 2) <= max(noise/8, floats.Norm(p.residuals(at.z), 2))) {
			continue
		}
		if rounded := p.examine(z); rounded.slope <= max(at.slope, noise/8*(1+at.stiffness)) && rounded.cost <= at.cost+tie(at.cost) {
			return rounded
		}
	}
	return at
}

// roundNumber returns the plainest number within the tolerance of x, or x if none is plain.
func roundNumber(x, tolerance float64) float64 {
	candidates := []float64{0}
	for digits := range 8 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits, 64), 64)
		if candidates = append(candidates, rounded); digits == 1 {
			candidates = append(candidates, math.Round(x*4/math.Pi)/4*math.Pi)
		}
	}
	for _, candidate := range candidates {
		if math.Abs(candidate-x) <= tolerance {
			return candidate
		}
	}
	return x
}

// diagnose wraps the point's angles, and returns what keeps it from serving as the equilibrium, or nil.
func (p *problem) diagnose(at *point) *Failure {
	z := at.z
	for i, state := range p.States {
		if state.Periodic && math.Abs(z[i]) > math.Pi-1e-6 {
			across := slices.Clone(z)
			across[i] -= math.Copysign(2*math.Pi, z[i])
			if math.Abs(p.cost(across)-at.cost) > 1e-9 || floats.Norm(p.residuals(across), 2) > 1e-9 {
				return &Failure{Aperiodic, z, i}
			}
		}
	}
	p.Wrap(z)
	slack := 0.0
	if !p.stationary(at) {
		slack = -1e-3 // the descent was stopped short of the limit
	}
	if i := p.beyondLimits(z, slack); i >= 0 {
		return &Failure{OffLimits, z, i}
	}
	if p.distance(z) > farAway {
		return &Failure{Unbounded, z, largest(p.offsets(z))}
	}
	if reason := p.roughness(at); reason != "" {
		return &Failure{Reason: reason, Point: z}
	}
	if !p.stationary(at) {
		return &Failure{Unbounded, z, largest(p.offsets(z))}
	}
	if i := p.inadmissible(z); i >= 0 {
		return &Failure{Inadmissible, z, i}
	}
	return nil
}

// roughness compares the derivatives that a linear-quadratic model needs with those close by.
func (p *problem) roughness(at *point) Reason {
	parts := []struct {
		reason Reason
		of     func(z []float64) mat.Matrix
	}{
		{RoughDynamics, func(z []float64) mat.Matrix { return vector(p.residuals(z)) }},
		{RoughDynamics, func(z []float64) mat.Matrix { return p.jacobian(z) }},
		{RoughCost, func(z []float64) mat.Matrix { return vector([]float64{p.cost(z) - at.cost}) }},
		{RoughCost, func(z []float64) mat.Matrix { return p.gradient(z) }},
		{RoughCost, func(z []float64) mat.Matrix { return p.hessian(z, make([]float64, len(at.multipliers))) }},
		{RoughDynamics, func(z []float64) mat.Matrix { return p.hessian(z, at.multipliers) }},
	}
	random, near := rand.New(rand.NewPCG(1, 1)), max(1e-9, 100*p.noise(at.z))
	var neighbours [][]float64
	for range 4 {
		direction := make([]float64, len(at.z))
		for i := range direction {
			direction[i] = random.NormFloat64()
		}
		for _, side := range []float64{-near, near} {
			if z := p.moved(at.z, side, vector(direction)); p.beyondLimits(z, 0) < 0 {
				neighbours = append(neighbours, z)
			}
		}
	}
	for _, part := range parts {
		here := part.of(at.z)
		for _, z := range neighbours {
			var change mat.Dense
			if change.Sub(part.of(z), here); !finite(&change) || mat.Norm(&change, 2) > 1e-3*(1+mat.Norm(here, 2)) {
				return part.reason
			}
		}
	}
	return ""
}
