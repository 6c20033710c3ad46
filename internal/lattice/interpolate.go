package lattice

import (
	"math"
	"slices"
)

// side is one of the two nodes around a coordinate. Its numbers are multiplied by the axis's stride.
type side struct {
	weight        float64
	node          int
	behind, ahead int     // its neighbours, counted from it; 0 where the axis ends
	reciprocal    float64 // of the distance between those
}

// sides returns the nodes around x, and how far x lies beyond the axis.
func (a Axis) sides(x float64, stride int) (sides [2]side, beyond float64) {
	nodes, last := float64(a.Nodes), a.Nodes-2
	place := (x - a.Lo) / a.Step
	if a.Periodic {
		place, last = place-nodes*math.Floor(place/nodes), last+1
	} else {
		beyond = x - min(max(x, a.Lo), a.At(a.Nodes-1))
	}
	if place = min(place, float64(last+1)); !(place > 0) {
		place = 0
	}
	below := min(int(place), last)
	share := place - float64(below)
	for k, weight := range [2]float64{1 - share, share} {
		node := (below + k) % a.Nodes
		behind, ahead, span := (node+a.Nodes-1)%a.Nodes, (node+1)%a.Nodes, 2.0
		if !a.Periodic {
			behind, ahead = max(node-1, 0), min(node+1, a.Nodes-1)
			span = float64(ahead - behind)
		}
		sides[k] = side{weight, node * stride, (behind - node) * stride, (ahead - node) * stride, 1 / (span * a.Step)}
	}
	return sides, beyond
}

// At returns the multilinear interpolant at a time and state, and stores in gradient that of the
// nodes' central differences. Beyond the axes it goes on along the gradient, and beyond the times
// it stays as it is. It does not allocate.
func (f *Function) At(gradient []float64, t float64, x []float64) (value float64) {
	var sides [MaxAxes][2]side
	var beyond [MaxAxes]float64
	for i, a := range f.Axes {
		sides[i], beyond[i] = a.sides(x[i], f.Axes.Stride(i))
	}
	k, _ := slices.BinarySearch(f.Times, t)
	k = min(max(k, 1), len(f.Times)-1)
	share := min(max((t-f.Times[k-1])/(f.Times[k]-f.Times[k-1]), 0), 1)
	earlier, later := f.Slice(k-1), f.Slice(k)
	at := func(node int) float64 { return (1-share)*float64(earlier[node]) + share*float64(later[node]) }

	clear(gradient)
	for corner := range 1 << len(f.Axes) {
		weight, node := 1.0, 0
		for i := range f.Axes {
			s := &sides[i][corner>>i&1]
			weight, node = weight*s.weight, node+s.node
		}
		value += weight * at(node)
		for i := range f.Axes {
			s := &sides[i][corner>>i&1]
			gradient[i] += weight * s.reciprocal * (at(node+s.ahead) - at(node+s.behind))
		}
	}
	for i := range f.Axes {
		value += gradient[i] * beyond[i]
	}
	return value
}
