package steady

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/internal/taylor"
)

const (
	maxSteps = 200
	farAway  = 1e7 // ranges from the centre, where a falling cost counts as unbounded
)

// linearisation is the singular value decomposition of the conditions' Jacobian, which often
// lacks full rank: nothing at rest moves a unicycle sideways.
type linearisation struct {
	left, right mat.Dense
	values      []float64 // those that are not 0
}

// linearise returns nil where the Jacobian is not finite.
func (p *problem) linearise(z []float64) *linearisation {
	var svd mat.SVD
	if jacobian := p.jacobian(z); !taylor.Finite(jacobian) || !svd.Factorize(jacobian, mat.SVDFull) {
		return nil
	}
	l := &linearisation{values: svd.Values(nil)}
	for len(l.values) > 0 && l.values[len(l.values)-1] < 1e-10 {
		l.values = l.values[:len(l.values)-1]
	}
	svd.UTo(&l.left)
	svd.VTo(&l.right)
	return l
}

// cancel returns the shortest vector that best cancels v: a step for residuals when from and to
// are left and right, and multipliers for a gradient when they are the other way round.
func (l *linearisation) cancel(v mat.Vector, from, to *mat.Dense) *mat.VecDense {
	result := mat.NewVecDense(to.RawMatrix().Rows, nil)
	for i, value := range l.values {
		result.AddScaledVec(result, -mat.Dot(from.ColView(i), v)/value, to.ColView(i))
	}
	return result
}

// settle moves z as near to a steady state as it can, and reports whether it got there.
func (p *problem) settle(z []float64) ([]float64, bool) {
	size := func(z []float64) float64 { return floats.Norm(p.residuals(z), 2) }
	for range maxSteps {
		before := size(z)
		if before < epsilon/8 {
			break
		}
		l := p.linearise(z)
		if l == nil {
			return z, false
		}
		step := l.cancel(vector(p.residuals(z)), &l.left, &l.right)
		for share := 1.0; share > 1e-9; share /= 2 {
			if next := p.moved(z, share, step); size(next) < before {
				z = next
				break
			}
		}
		if before < p.noise(z) || !(size(z) < 0.999*before) {
			break
		}
	}
	return z, size(z) <= p.noise(z)
}

// point is a steady state, with the shape of the cost along the steady states around it.
type point struct {
	z           []float64
	cost        float64
	multipliers []float64
	axes        []axis
	slope       float64 // the length of the gradient along the steady states; +Inf if there is none
	stiffness   float64 // the largest curvature
}

// axis is a principal direction of the cost's curvature.
type axis struct {
	direction        mat.Vector
	slope, curvature float64
}

func (p *problem) examine(z []float64) *point {
	at := &point{z: z, cost: p.cost(z), multipliers: make([]float64, len(p.conditionUnits)), slope: math.Inf(1)}
	l, gradient := p.linearise(z), p.gradient(z)
	if l == nil || !taylor.Finite(gradient) {
		return at
	}
	at.multipliers = l.cancel(gradient, &l.right, &l.left).RawVector().Data
	free := len(z) - len(l.values)
	if free == 0 {
		at.slope = 0
		return at
	}
	tangents := l.right.Slice(0, len(z), len(l.values), len(z))
	var reduced, rotation, directions mat.Dense
	var eigen mat.EigenSym
	reduced.Product(tangents.T(), p.hessian(z, at.multipliers), tangents)
	if !taylor.Finite(&reduced) || !eigen.Factorize(mat.NewSymDense(free, reduced.RawMatrix().Data), true) {
		return at
	}
	eigen.VectorsTo(&rotation)
	directions.Mul(tangents, &rotation)
	at.slope = 0
	for i, curvature := range eigen.Values(nil) {
		a := axis{directions.ColView(i), mat.Dot(directions.ColView(i), gradient), math.Abs(curvature)}
		at.axes, at.slope, at.stiffness = append(at.axes, a), math.Hypot(at.slope, a.slope), max(at.stiffness, a.curvature)
	}
	return at
}

func (p *problem) stationary(at *point) bool {
	return at.slope <= 1e3*p.noise(at.z)*(1+at.stiffness+floats.Norm(at.multipliers, 2))
}

// follow returns the steady state that a step leads to, or nil if there is none within the limits.
func (p *problem) follow(from *point, share float64, step mat.Vector) *point {
	z, steady := p.settle(p.moved(from.z, share, step))
	if !steady || p.beyondLimits(z, limitSlack) >= 0 || math.IsNaN(p.cost(z)) {
		return nil
	}
	return p.examine(z)
}

// descend takes Newton steps, damped to a length that grows while they succeed.
func (p *problem) descend(at *point) *point {
	reach := 1.0
	for range maxSteps {
		if at.slope < epsilon*epsilon || at.axes == nil || reach < epsilon || p.distance(at.z) > farAway {
			break
		}
		step := mat.NewVecDense(len(at.z), nil)
		for _, a := range at.axes {
			step.AddScaledVec(step, -a.slope/(a.curvature+at.slope/reach+1e-13*at.stiffness), a.direction)
		}
		// Close to the least cost, rounding hides its fall, but not that of its slope.
		blur := p.noise(at.z) * (math.Abs(at.cost) + 1)
		switch next := p.follow(at, 1, step); {
		case next != nil && (next.cost < at.cost-blur || next.cost <= at.cost+blur && next.slope < 0.9*at.slope):
			at, reach = next, 3*reach
		case p.stationary(at):
			return at
		default:
			reach = min(reach, step.Norm(2)) / 4
		}
	}
	return at
}

// slide moves towards the centre along the directions in which the cost is flat.
func (p *problem) slide(at *point) *point {
	share := 1.0
	for range maxSteps {
		outwards, step := vector(p.offsets(at.z)), mat.NewVecDense(len(at.z), nil)
		for _, a := range at.axes {
			if a.curvature <= 1e-9*at.stiffness {
				step.AddScaledVec(step, -mat.Dot(a.direction, outwards), a.direction)
			}
		}
		if !p.stationary(at) || share < 1e-3 || step.Norm(2) <= p.noise(at.z) {
			break
		}
		if next := p.follow(at, share, step); next != nil {
			if next = p.descend(next); p.better(next, at) {
				at = next
				continue
			}
		}
		share /= 4
	}
	return at
}
