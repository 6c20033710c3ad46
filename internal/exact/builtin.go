package exact

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/integrate/quad"
)

func dubins(params map[string]float64) (Value, error) {
	speed, turn := params["speed"], params["turn_rate"]
	if speed <= 0 || turn <= 0 {
		return nil, errors.New("it needs speed > 0 and turn_rate > 0")
	}
	return func(t float64, x []float64) float64 { return closestPass(speed, turn, t, x) - params["radius"] }, nil
}

// closestPass returns how near the origin a car at (x, y, heading) comes within the time t if it
// turns away at full rate until the range stops falling.
func closestPass(speed, turn, t float64, x []float64) float64 {
	sin, cos := math.Sincos(x[2])
	along, across, radius := x[0]*cos+x[1]*sin, math.Abs(x[1]*cos-x[0]*sin), speed/turn
	turned := max(0, min(math.Atan2(-along, across+radius), turn*t))
	return math.Hypot(along+radius*math.Sin(turned), across+radius*(1-math.Cos(turned)))
}

// lowest returns the least of z + v·s + a·s²/2 for s in [0, t].
func lowest(z, v, a, t float64) float64 {
	if a > 0 {
		t = max(0, min(-v/a, t))
	}
	return min(z, z+v*t+a*t*t/2)
}

// boundary returns the point of [lo, hi] at which below turns from true to false.
func boundary(lo, hi float64, below func(float64) bool) float64 {
	for range 60 {
		if middle := (lo + hi) / 2; below(middle) {
			lo = middle
		} else {
			hi = middle
		}
	}
	return hi
}

func drone(params map[string]float64) (Value, error) {
	gravity, ceiling := params["gravity"], params["ceiling"]
	if gravity < 0 {
		return nil, errors.New("it needs gravity ≥ 0")
	}
	return func(t float64, x []float64) float64 {
		v, z, thrust := x[0], x[1], math.Abs(x[2])
		up, down := thrust-gravity, -thrust-gravity
		if up >= 0 {
			return min(lowest(z, v, up, t), lowest(ceiling-z, -v, -down, t))
		}
		// It cannot hover, so it pushes down for a time s, which trades floor for roof, and then up.
		margins := func(s float64) (floor, roof float64) {
			z1, v1 := z+v*s+down*s*s/2, v+down*s
			return min(lowest(z, v, down, s), lowest(z1, v1, up, t-s)),
				min(lowest(ceiling-z, -v, -down, s), lowest(ceiling-z1, -v1, -up, t-s))
		}
		return math.Min(margins(boundary(0, t, func(s float64) bool {
			floor, roof := margins(s)
			return floor > roof
		})))
	}, nil
}

// publisher uses that, given x0, each subscriber is linear and can reach an interval. The sum
// of their values is the whole value because none of the terms rises with time.
func publisher(params map[string]float64) (Value, error) {
	gamma, radius := params["gamma"], params["radius"]
	if params["mu"]*params["alpha"] != 0 || gamma < 0 || gamma > 1e4 {
		return nil, errors.New("it needs mu = 0 or alpha = 0, and gamma from 0 to 10000")
	}
	nodes := 24 + int(4*math.Sqrt(gamma)) // Gauss's nodes crowd at the ends, where the integrands are steep
	return func(t float64, x []float64) float64 {
		x0 := x[0]
		decay := func(s float64) float64 { return math.Exp((s-t)/2 + gamma*x0*x0*(math.Exp(-t)-math.Exp(-s))) } // from s to t
		drift := x0 * quad.Fixed(func(s float64) float64 { return decay(s) * math.Exp(-s/2) }, 0, t, nodes, nil, 0)
		halfWidth := 0.2 * quad.Fixed(decay, 0, t, nodes, nil, 0)
		kept, shared := decay(0), x0*x0*math.Exp(-t)-radius*radius
		var sum float64
		for _, xi := range x[1:] {
			miss := max(math.Abs(xi*kept-drift)-halfWidth, 0)
			sum += (shared + miss*miss) / 2
		}
		return sum
	}, nil
}
