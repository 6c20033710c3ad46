package exact

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
)

// lqr splits the chain into its modes, each a single mass on a spring of stiffness k.
func lqr(params map[string]float64) (Value, error) {
	n := int(params["masses"])
	step, shapes := math.Pi/float64(n+1), make([][]float64, n)
	for j := range shapes {
		for i := range n {
			shapes[j] = append(shapes[j], math.Sqrt(2/float64(n+1))*math.Sin(float64((i+1)*(j+1))*step))
		}
	}
	return func(_ float64, x []float64) (value float64) {
		for j, shape := range shapes {
			q, w, k := floats.Dot(shape, x[:n]), floats.Dot(shape, x[n:]), 2-2*math.Cos(float64(j+1)*step)
			b := math.Hypot(k, 1) - k
			c := math.Sqrt(2*b + 1)
			value += (c*(k+b)*q*q + 2*b*q*w + c*w*w) / 2
		}
		return value
	}, nil
}

func square(x float64) float64 { return x * x }

func bend(_ float64, x []float64) float64 { return (square(x[0]) + square(x[1]+square(x[0])/2)) / 2 }

func twins(_ float64, x []float64) float64 {
	return (square(x[0])+square(x[1]))/2 + math.Pow(x[0]-x[1], 4)/8
}

func thrusters(_ float64, x []float64) float64 {
	return square(x[0])/2 + math.Pow(x[0], 4)/4 + math.Log(math.Cosh(2*x[1]))/2
}

func stage(_ float64, x []float64) float64 {
	const length, frequency = 25e-6, 2000
	q := x[0] / length
	approach := math.Tanh(2 * q)
	return (square(x[1]/(length*frequency)+approach) + square(approach) + square(q) + math.Pow(q, 4)/2) / 2 / frequency
}

// puck is symmetric about the top, so only its distance matters.
func puck(_ float64, x []float64) float64 {
	return scalarProblem{
		drift: func(r float64) float64 { return 2 * r / (1 + 4*r*r) },
		cost:  func(r float64) float64 { return r * r / 8 },
		gain:  1, weight: 1, lo: -1.2, hi: 1.2,
	}.value(0, math.Hypot(x[0], x[1]))
}

func vane(_ float64, x []float64) float64 {
	return scalarProblem{
		drift: func(e float64) float64 { return 2 * math.Sin(e) },
		cost:  func(e float64) float64 { return 2 * square(math.Sin(e/2)) },
		gain:  1, weight: 1, lo: math.Inf(-1), hi: math.Inf(1),
	}.value(0, math.Remainder(x[0]-2.5, 2*math.Pi))
}

func furnace(_ float64, x []float64) float64 {
	const capacity, radiance = 4e4, 5e-9
	loss := func(t float64) float64 { return radiance * (t*t*t*t - 300*300*300*300) }
	miss := func(t float64) float64 { return 4 * square(math.Pow(t/1200, 4)-1) }
	// The cost of holding a temperature is a quadratic in its fourth power.
	const glow, bill = 4.0 / (1200 * 1200 * 1200 * 1200), radiance * radiance / 1e8
	best := math.Pow((glow+bill*300*300*300*300)/(glow*glow/4+bill), 0.25)
	return scalarProblem{
		drift: func(t float64) float64 { return -loss(t) / capacity },
		cost: func(t float64) float64 {
			return miss(t) - miss(best) - square(loss(best)/1e4)
		},
		gain: 1 / capacity, weight: 2 / square(1e4), lo: 0, hi: 25e3,
	}.value(best, x[0])
}

// scalarProblem is x' = drift(x) + gain·u with u from lo to hi. Its running cost, less that of
// the equilibrium, is cost(x) + weight·u²/2.
type scalarProblem struct {
	drift, cost          func(x float64) float64
	gain, weight, lo, hi float64
}

// value integrates the cost per distance from x to the equilibrium. In one dimension the best
// control is the one that makes this least at each point.
func (p scalarProblem) value(equilibrium, x float64) float64 {
	unbounded := func(y float64) float64 {
		speed := math.Sqrt(max(square(p.drift(y))+2*square(p.gain)*p.cost(y)/p.weight, 0))
		return (math.Copysign(speed, equilibrium-x) - p.drift(y)) / p.gain
	}
	saturated := func(y float64) bool { return unbounded(y) < p.lo || unbounded(y) > p.hi }
	slope := func(y float64) float64 {
		u := max(p.lo, min(unbounded(y), p.hi))
		if saturated(y) {
			return -(p.cost(y) + p.weight*u*u/2) / (p.drift(y) + p.gain*u)
		}
		return -p.weight * u / p.gain
	}
	// The slope is smooth between the points at which the control meets or leaves a bound.
	const pieces, nodes = 16, 8
	along := func(share float64) float64 { return equilibrium + share*(x-equilibrium) }
	integral := func(from, to float64) float64 {
		return quad.Fixed(func(share float64) float64 { return slope(along(share)) }, from, to, nodes, quad.Legendre{}, 0)
	}
	var sum float64
	for i := range pieces {
		from, to := float64(i)/pieces, float64(i+1)/pieces
		if first := saturated(along(from)); first != saturated(along(to)) {
			corner := boundary(from, to, func(share float64) bool { return saturated(along(share)) == first })
			sum, from = sum+integral(from, corner), corner
		}
		sum += integral(from, to)
	}
	return sum * (x - equilibrium)
}
