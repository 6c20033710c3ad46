package grid

import "github.com/hjlearn/hjlearn/graph"

type expr = *graph.Expr

// halo is how many nodes the stencil reaches to each side.
const halo = 3

// weno takes a node's value in the middle of its neighbours along an axis. It returns the mean of
// the fifth-order one-sided derivatives p⁻ and p⁺, and (p⁺ - p⁻)/2, both for a spacing of 1.
// The formulas are Jiang and Peng's (SIAM J. Sci. Comput. 21, 2000).
func weno(v []expr) (mean, spread expr) {
	g, first := v[0].Graph(), differences(v)
	second := differences(first)
	// Roughness is relative to the stencil's own slopes, so units do not matter and float32 holds the weights.
	unit := g.Const(1).Div(g.Dot(first, first).Shift(1e-30))
	roughness := func(curvature, slope expr) expr {
		r := slope.Mul(slope).Add(curvature.Mul(curvature).Scale(13.0 / 3)).Mul(unit).Shift(1e-6)
		return r.Mul(r)
	}
	third := differences(second)
	fourth := differences(third)
	// correction takes second differences a to d towards and past the node, with the differences between them.
	correction := func(a, b, c, d expr, third []expr, upwind, downwind expr) expr {
		r0, r1, r2 := roughness(third[0], a.Sub(b.Scale(3))), roughness(third[1], b.Add(c)), roughness(third[2], c.Scale(3).Sub(d))
		w0, w1, w2 := r1.Mul(r2), r0.Mul(r2).Scale(6), r0.Mul(r1).Scale(3)
		return w0.Mul(upwind).Scale(2).Add(w2.Mul(downwind)).Div(w0.Add(w1).Add(w2))
	}
	left := correction(second[0], second[1], second[2], second[3], third, fourth[0], fourth[1])
	right := correction(second[4], second[3], second[2], second[1], []expr{third[3], third[2], third[1]}, fourth[2], fourth[1])
	central := first[2].Add(first[3]).Scale(7).Sub(first[1]).Sub(first[4])
	return central.Add(right).Sub(left).Scale(1.0 / 12), right.Add(left).Sub(fourth[1]).Scale(1.0 / 12)
}

func differences(v []expr) []expr {
	d := make([]expr, len(v)-1)
	for i := range d {
		d[i] = v[i+1].Sub(v[i])
	}
	return d
}
