package lattice

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func sampled(axes Axes, times []float64, value func(t float64, x []float64) float64) *Function {
	f, x := &Function{Axes: axes, Times: times}, make([]float64, len(axes))
	for _, t := range times {
		for node := range axes.Len() {
			axes.Place(x, node)
			f.Values = append(f.Values, float32(value(t, x)))
		}
	}
	return f
}

func TestAnAffineFunctionIsExactInsideAndBeyond(t *testing.T) {
	affine := func(t float64, x []float64) float64 { return 1 + 2*t + 3*x[0] - 4*x[1] }
	f := sampled(Axes{{Lo: -1, Step: 0.5, Nodes: 5}, {Lo: 2, Step: 0.25, Nodes: 3}}, []float64{0, 0.25, 1}, affine)
	gradient := make([]float64, 2)
	for _, p := range [][]float64{{0, -1, 2}, {1, 1, 2.5}, {0.1, 0.3, 2.1}, {0.7, -0.9, 2.49}, {0.5, -7, 9}} {
		got, want := f.At(gradient, p[0], p[1:]), affine(p[0], p[1:])
		if math.Abs(got-want) > 1e-12 || !floats.EqualApprox(gradient, []float64{3, -4}, 1e-12) {
			t.Errorf("at %v: got %v and %v, want %v", p, got, gradient, want)
		}
	}
}

func TestAPeriodicAxisHasNoSeam(t *testing.T) {
	const nodes = 64
	step := 2 * math.Pi / nodes
	f := sampled(Axes{{-math.Pi, step, nodes, true}}, []float64{0, 1}, func(_ float64, x []float64) float64 { return math.Sin(x[0] + 1) })
	gradient := make([]float64, 1)
	for _, x := range []float64{-math.Pi, math.Pi, math.Nextafter(-math.Pi, -4), 3.1, -3.1, 0, 100} {
		// Linear interpolation errs by step²/8, and a central difference by step²/6 more.
		if got := f.At(gradient, 0.5, []float64{x}); math.Abs(got-math.Sin(x+1)) > step*step/8 || math.Abs(gradient[0]-math.Cos(x+1)) > step*step/3 {
			t.Errorf("at %v: got %v and %v", x, got, gradient)
		}
	}
	for _, x := range []float64{math.NaN(), math.Inf(1), -1e308} {
		if got := f.At(gradient, 0, []float64{x}); math.Abs(got) > 1 {
			t.Errorf("at %v: got %v, which lies between no nodes", x, got)
		}
	}
}
