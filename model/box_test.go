package model

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestProjectionsMatchWorkedExamples(t *testing.T) {
	square, u := box{-1, 1, -1, 1}, make([]float64, 2)
	for c, want := range map[float64][]float64{-1: {0.5, -0.5}, 0.5: {0.7, -0.1}, 2.5: {1, 0.75}, 3: {1, 1}, 3.5: nil, math.NaN(): nil} {
		found := square.project(u, []float64{0.5, -0.5}, []float64{1, 2}, c)
		if found != (want != nil) || found && math.Hypot(u[0]-want[0], u[1]-want[1]) > 1e-12 {
			t.Errorf("c = %v gives %v, %v, want %v", c, u, found, want)
		}
	}
}

func TestNoAdmissiblePointIsNearerThanTheProjection(t *testing.T) {
	random, limits := rand.New(rand.NewPCG(1, 1)), box{-1, 2, 0, 1, 3, 3, -2, -1}
	point := func() (u []float64) {
		for i := range 4 {
			lo, hi := limits.ends(i)
			u = append(u, limits.clamp(i, lo+(hi-lo)*(2*random.Float64()-0.5))) // often on a face
		}
		return u
	}
	distance := func(u, v []float64) float64 { return dot(u, u) - 2*dot(u, v) + dot(v, v) }
	for range 300 {
		u, u0, a := make([]float64, 4), point(), []float64{random.NormFloat64(), random.NormFloat64(), 1, float64(random.IntN(2))}
		c := dot(a, u0) + 2*random.Float64()
		found := limits.project(u, u0, a, c)
		if found && dot(a, u) < c-1e-12 {
			t.Fatalf("%v breaks the constraint", u)
		}
		for range 300 {
			if v := point(); dot(a, v) >= c && (!found || distance(v, u0) < distance(u, u0)-1e-12) {
				t.Fatalf("from %v with a = %v and c = %v, %v is better than %v, %v", u0, a, c, v, u, found)
			}
		}
	}
}
