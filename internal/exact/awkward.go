package exact

import "math"

// The examples with tiny sets, flat values and long horizons.

func beacon(t float64, x []float64) float64 { return max(math.Hypot(x[0], x[1])-t, 0) - 0.05 }

func chase(t float64, x []float64) float64 {
	return math.Tanh(10 * (max(math.Hypot(x[0], x[1])-(1.5-1)*t, 0) - 0.3))
}

func tripwire(t float64, x []float64) float64 {
	return max(lowest(math.Abs(x[0]), math.Copysign(1, x[0])*x[1], 1, t), 0) - 0.01
}

// mooring is the free swing, plus what the waves' surplus of 0.1 can add by each time. That
// grows by as much in every half period, so the peak lies in the last one.
func mooring(t float64, x []float64) float64 {
	swing := func(s float64) float64 {
		halves := math.Floor(s / math.Pi)
		return math.Abs(x[0]*math.Cos(s)+x[1]*math.Sin(s)) + 0.1*(2*halves+1-math.Cos(s-halves*math.Pi))
	}
	first := max(t-math.Pi, 0)
	peak := max(swing(first), swing(t))
	for _, surplus := range []float64{-0.1, 0.1} { // between kinks, the swing is a sinusoid of one of these phases
		s := math.Atan2(x[1], x[0]+surplus)
		peak = max(peak, swing(min(s+math.Pi*math.Ceil((first-s)/math.Pi), t)))
	}
	return 2.8 - peak
}

// docking has a value of at most c if the ship can reach the berth widened by c. The quickest
// way there holds one thrust throughout, or reverses it once and ends at a corner.
func docking(t float64, x []float64) float64 {
	const thrust = 0.5
	arrives := func(x, v, reach, speed float64) bool { // by pushing forwards first
		from, to := max((-speed-v)/thrust, 0), min((speed-v)/thrust, t)
		x1, v1 := x+v*from+thrust*from*from/2, v+thrust*from
		if from <= to && lowest(x1, v1, thrust, to-from) <= reach && lowest(-x1, -v1, -thrust, to-from) <= reach {
			return true
		}
		for _, corner := range [][2]float64{{reach, speed}, {reach, -speed}, {-reach, speed}, {-reach, -speed}} {
			top := math.Sqrt(thrust*(corner[0]-x) + (v*v+corner[1]*corner[1])/2)
			if top >= max(v, corner[1]) && 2*top-v-corner[1] <= thrust*t {
				return true
			}
		}
		return false
	}
	return boundary(-0.1, max(math.Abs(x[0]), math.Abs(x[1])), func(c float64) bool {
		return !arrives(x[0], x[1], 0.5+c, 0.1+c) && !arrives(-x[0], -x[1], 0.5+c, 0.1+c)
	})
}
