package steady

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/taylor"
)

const (
	epsilon    = 0x1p-52
	limitSlack = 1e-6 // lets a search close in on an equilibrium that lies on a limit
)

// problem measures a system in units in which everything varies by about 1 over the ranges, so
// that tolerances mean the same for all systems. A point z = (x, u) keeps the user's units, but
// steps, costs, residuals and derivatives are in these.
type problem struct {
	*system.System
	conditions *program.Program

	centre         []float64
	units          []float64 // of z
	costUnit       float64
	conditionUnits []float64
}

func newProblem(s *system.System, conditions *program.Program) *problem {
	n, size := len(s.States), conditions.Inputs
	p := &problem{System: s, conditions: conditions, centre: make([]float64, size), units: make([]float64, size)}
	for i, state := range s.States {
		p.centre[i], p.units[i] = state.Centre(), state.Radius()
	}
	samples := p.starts()[1:7]
	var costs []float64
	for _, z := range samples {
		costs = append(costs, s.Cost.Eval(z...)[0])
	}
	p.costUnit = cmp.Or(floats.Max(costs)-floats.Min(costs), math.Abs(stat.Mean(costs, nil)), 1)
	curvature := taylor.At(s.Cost, samples[0]).Hessian(1)
	for i := n; i < size; i++ {
		p.units[i] = math.Sqrt(p.costUnit / curvature.At(i, i))
	}

	p.conditionUnits = slices.Repeat([]float64{1}, len(conditions.Outputs))
	sizes := make([]float64, len(conditions.Outputs))
	for _, z := range samples {
		jacobian, residuals := p.jacobian(z), p.residuals(z)
		for i := range sizes {
			sizes[i] = max(sizes[i], math.Abs(residuals[i]), floats.Norm(jacobian.RawRowView(i), 2))
		}
	}
	for i, size := range sizes {
		p.conditionUnits[i] = cmp.Or(size, 1)
	}
	return p
}

func (p *problem) cost(z []float64) float64 { return p.Cost.Eval(z...)[0] / p.costUnit }

func (p *problem) gradient(z []float64) *mat.VecDense {
	gradient := taylor.At(p.Cost, z).Gradient(1 / p.costUnit)
	floats.Mul(gradient, p.units)
	return vector(gradient)
}

func (p *problem) residuals(z []float64) []float64 {
	residuals := p.conditions.Eval(z...)
	floats.Div(residuals, p.conditionUnits)
	return residuals
}

func (p *problem) jacobian(z []float64) *mat.Dense {
	jacobian := taylor.At(p.conditions, z).Jacobian()
	jacobian.Apply(func(i, j int, slope float64) float64 { return slope * p.units[j] / p.conditionUnits[i] }, jacobian)
	return jacobian
}

// hessian returns the second derivatives of cost + multipliers·residuals.
func (p *problem) hessian(z, multipliers []float64) *mat.Dense {
	weights := floats.DivTo(make([]float64, len(multipliers)), multipliers, p.conditionUnits)
	hessian := taylor.At(p.Cost, z).Hessian(1 / p.costUnit)
	hessian.Add(hessian, taylor.At(p.conditions, z).Hessian(weights...))
	hessian.Apply(func(i, j int, curvature float64) float64 { return curvature * p.units[i] * p.units[j] }, hessian)
	return hessian
}

// moved returns z + share·step, with its angles wrapped.
func (p *problem) moved(z []float64, share float64, step mat.Vector) []float64 {
	z = slices.Clone(z)
	for i := range z {
		z[i] += share * step.AtVec(i) * p.units[i]
	}
	p.Wrap(z)
	return z
}

// noise is about what rounding z does to a residual or a slope.
func (p *problem) noise(z []float64) float64 {
	size := 1.0
	for i, unit := range p.units {
		size = max(size, math.Abs(z[i])/unit)
	}
	return 64 * epsilon * size
}

// offsets returns the step from the centre to z, in the states only.
func (p *problem) offsets(z []float64) []float64 {
	offsets := make([]float64, len(z))
	for i := range p.States {
		offsets[i] = (z[i] - p.centre[i]) / p.units[i]
	}
	return offsets
}

func (p *problem) distance(z []float64) float64 { return floats.Norm(p.offsets(z), 2) }

// beyondLimits returns a state that is beyond its limits by more than the slack, or -1.
func (p *problem) beyondLimits(z []float64, slack float64) int {
	for i, state := range p.States {
		if state.Limits != nil && max(state.Limits.Lo-z[i], z[i]-state.Limits.Hi) > slack*p.units[i] {
			return i
		}
	}
	return -1
}

// inadmissible returns the index in z of a control that is outside its set, or -1.
func (p *problem) inadmissible(z []float64) int {
	n, excess := len(p.States), p.Admit.Eval(z...)
	floats.Sub(excess, z[n:])
	floats.Div(excess, p.units[n:])
	if i := largest(excess); !(math.Abs(excess[i]) <= p.noise(z)) {
		return n + i
	}
	return -1
}

func vector(v []float64) *mat.VecDense { return mat.NewVecDense(len(v), v) }
