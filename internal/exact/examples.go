package exact

import (
	"errors"
	"math"
)

// balance drifts outwards, against full effort, once |x| exceeds the motor's strength.
func balance(t float64, x []float64) float64 {
	lean, k := math.Abs(x[0]), x[1]
	return 2 - max(lean, k+(lean-k)*math.Exp(t))
}

func bicycle(t float64, x []float64) float64 { return closestPass(10, 10*math.Tan(0.5)/2.7, t, x) - 5 }

// braking brakes fully on the worst slope.
func braking(t float64, x []float64) float64 { return lowest(x[0]-2, -x[1], 8-1, t) }

// capacitor can reach any voltage between those of full discharge and full charge.
func capacitor(t float64, x []float64) float64 {
	const farads = 470e-6
	least, most := x[0]*math.Exp(-t/(200*farads)), 400-(400-x[0])*math.Exp(-t/(20*farads))
	return max(least-330, 330-most, 0) - 5
}

// betweenStops returns the margin that a mass keeps from both ends of [0, length] by braking.
func betweenStops(x, v, length, braking, t float64) float64 {
	return min(lowest(x, v, braking, t), lowest(length-x, -v, braking, t))
}

// carriage brakes, which serves both margins.
func carriage(t float64, x []float64) float64 {
	return min(betweenStops(x[0]+1000, 1000*x[1], 2000, 1000, t), 1.5-math.Abs(x[1]))
}

func gantry(t float64, x []float64) float64 {
	return min(betweenStops(x[0], x[2], 800, 0.005, t), betweenStops(x[1], x[3], 500, 0.008, t))
}

// ferry has a value of at most c if it can come within 1 + c of the harbour while it keeps 2 - c
// from the island's centre. The shortest such way is two tangents and an arc.
func ferry(t float64, x []float64) float64 {
	const harbour = 5.0 // east of the island
	east, north := x[0]-8, x[1]-6
	offshore, bearing := math.Hypot(east, north), math.Abs(math.Atan2(north, east))
	straight := math.Hypot(east-harbour, north)
	way := func(berth float64) float64 {
		from, to := math.Acos(min(berth/offshore, 1)), math.Acos(berth/harbour)
		if berth <= 0 || bearing <= from+to {
			return straight
		}
		return offshore*math.Sin(from) + berth*(bearing-from-to) + harbour*math.Sin(to)
	}
	return boundary(max(-1, 2-offshore), max(straight-1, 2-offshore), func(c float64) bool { return way(2-c)-0.3*t > 1+c })
}

// incubator can always cool, but in the coldest room full heat holds only 305.4 K.
func incubator(t float64, x []float64) float64 {
	const held = 285 + 60*0.34
	return min(4-math.Abs(x[0]-310), held+(x[0]-held)*math.Exp(-t/60)-306)
}

// runaway follows x' = x² - k² wherever that is positive.
func runaway(t float64, x []float64) float64 {
	k := x[1]
	gamma := math.Tanh(k * t)
	switch {
	case math.Abs(x[0]) <= k:
		return 2 - x[0]
	case k <= x[0]*gamma:
		return math.Inf(-1)
	}
	return 2 - k*(x[0]-k*gamma)/(k-x[0]*gamma)
}

// surveyDrone flies straight home into a head wind.
func surveyDrone(t float64, x []float64) float64 {
	return max(math.Hypot(x[0]-583960, x[1]-4507350)-(12-4)*t, 0) - 25
}

// barge flees in a straight line, away from where the barge is when they are nearest.
func barge(t float64, x []float64) float64 {
	const fast, slow = 5.0, 1.0
	ahead, aside := x[0]+150-fast*(60-t), math.Abs(x[1])
	when := min(max((ahead-aside*slow/math.Sqrt(fast*fast-slow*slow))/fast, 0), t)
	return math.Hypot(ahead-fast*when, aside) + slow*when - 30
}

// drifter is a disc that moves with the tide and grows with the wind.
func drifter(t float64, x []float64) float64 {
	const turn = 2 * math.Pi / 12.4
	return max(math.Hypot(x[0]-3/turn*math.Sin(turn*t), x[1])-0.6*t, 0) - 1
}

// platform can end anywhere within ½at² of where it would coast to.
func platform(t float64, x []float64) float64 { return max(math.Abs(x[0]+x[1]*t)-0.5*t*t/2, 0) - 2 }

// icyRoad brakes fully. Its grip is the last state, unless it was set.
func icyRoad(params map[string]float64) (Value, error) {
	fixed, set := params["grip"]
	if set && fixed <= 0 {
		return nil, errors.New("grip must be above 0")
	}
	return func(t float64, x []float64) float64 {
		grip := fixed
		if !set {
			grip = x[2]
		}
		return lowest(x[0]-2, -x[1], 9.81*grip, t)
	}, nil
}

// tracker is the error at which full thrust has matched the planner's speed, on the worse side. However
// well it starts, the planner can force speed²/thrust by turning round just as it is matched.
func tracker(params map[string]float64) (Value, error) {
	speed, thrust := params["planned_speed"], params["acceleration"]
	if thrust <= 0 {
		return nil, errors.New("acceleration must be above 0")
	}
	overrun := func(gap, rate float64) float64 { return gap + math.Pow(max(rate+speed, 0), 2)/(2*thrust) }
	return func(_ float64, x []float64) float64 {
		return -max(speed*speed/thrust, overrun(x[0], x[1]), overrun(-x[0], -x[1]))
	}, nil
}
