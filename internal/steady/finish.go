package steady

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/taylor"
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
		return &Failure{Reason: Unbounded, Point: z}
	}
	if reason := p.roughness(at); reason != "" {
		return &Failure{Reason: reason, Point: z}
	}
	if p.levelsOff(at) {
		return &Failure{Reason: Unbounded, Point: z}
	}
	if !p.stationary(at) {
		return &Failure{Reason: Unfinished, Point: z}
	}
	if i := p.inadmissible(z); i >= 0 {
		return &Failure{Inadmissible, z, i}
	}
	return nil
}

// levelsOff reports whether a point outside the ranges only looks stationary, as on the tail of
// exp(-x), because a steady state farther out is no worse.
func (p *problem) levelsOff(at *point) bool {
	outwards, distance := vector(p.offsets(at.z)), p.distance(at.z)
	if outwards.Norm(math.Inf(1)) <= 1 {
		return false
	}
	next := p.follow(at, 1/distance, outwards)
	return next != nil && p.distance(next.z) > distance+0.5 && next.cost <= at.cost
}

// findChasm looks for a ray from the equilibrium along which the cost is below the equilibrium's
// within the domain, and falls without end beyond it. A fall that Costate·f makes up for is
// harmless, as that term only adds up to the distance moved.
func (p *problem) findChasm(e *system.Equilibrium) *Failure {
	n := len(e.State)
	along := func(towards []float64, distance float64) (z []float64, excess float64) {
		x := slices.Clone(towards[:n])
		for i, state := range p.States {
			if !state.Periodic {
				x[i] = e.State[i] + distance*(x[i]-e.State[i])
			}
			if state.Limits != nil {
				x[i] = max(state.Limits.Lo, min(x[i], state.Limits.Hi))
			}
		}
		p.Project(x)
		z = slices.Concat(x, p.Policy.Eval(slices.Concat(x, e.Costate)...))
		return z, p.Cost.Eval(z...)[0] - e.Cost + max(floats.Dot(e.Costate, p.Dynamics.Eval(z...)), 0)
	}
	for _, start := range p.starts() {
		if _, near := along(start, 1); near < -1e-9*p.costUnit {
			z, far := along(start, 1e3)
			if _, farther := along(start, 1e6); far < near && farther <= 100*far {
				return &Failure{Reason: Unbounded, Point: z}
			}
		}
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
			if change.Sub(part.of(z), here); !taylor.Finite(&change) || mat.Norm(&change, 2) > 1e-3*(1+mat.Norm(here, 2)) {
				return part.reason
			}
		}
	}
	return ""
}
