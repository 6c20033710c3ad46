package model

import "math"

// box holds the least and greatest value of each input in turn.
type box []float64

func (b box) ends(i int) (lo, hi float64) { return b[2*i], b[2*i+1] }

func (b box) clamp(i int, u float64) float64 { return max(b[2*i], min(u, b[2*i+1])) }

// project stores in u the point of the box with a·u ≥ c that is nearest to u0, which is in the box,
// and reports whether there is one. That point is clamp(u0 + λa) for the least λ ≥ 0 that will do.
// a·u is concave and piecewise linear in λ, so Newton's method comes to it from below, passing at
// least one break point in each step but the last.
func (b box) project(u, u0, a []float64, c float64) bool {
	copy(u, u0)
	for {
		shortfall, slope := c-dot(a, u), 0.0
		if shortfall <= 0 {
			return true
		}
		for i := range u {
			if b.free(i, u[i], a[i]) {
				slope += a[i] * a[i]
			}
		}
		step, clamped := shortfall/slope, false
		if math.IsNaN(step - step) {
			return false
		}
		for i := range u {
			if b.free(i, u[i], a[i]) {
				moved := u[i] + step*a[i]
				u[i] = b.clamp(i, moved)
				clamped = clamped || u[i] != moved
			}
		}
		if !clamped {
			return true
		}
	}
}

// free reports whether input i can move from u in the direction.
func (b box) free(i int, u, direction float64) bool {
	lo, hi := b.ends(i)
	return direction > 0 && u < hi || direction < 0 && u > lo
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
