package export

import (
	"slices"

	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/program"
)

// side is one of the two nodes around a coordinate. Its node numbers are multiplied by the axis's stride.
type side struct {
	weight, node  number
	behind, ahead number // its neighbours, counted from it
	span          number // the distance between those
}

// interpolate returns what f.At does: the value, and then the gradient.
func (tr *translator) interpolate(f *lattice.Function, t number, x []number) []number {
	zero := tr.constant(0)
	place := zero // among the times
	for k, later := range f.Times[1:] {
		place = tr.add(place, tr.clamp(tr.div(tr.sub(t, tr.constant(f.Times[k])), tr.constant(later-f.Times[k])), 0, 1))
	}
	slice, shares := tr.split(place, len(f.Times)-2)
	nodes := tr.constant(float64(f.Axes.Len()))
	at := func(node number) number {
		return tr.add(tr.mul(shares[0], tr.element(f.Values, node)), tr.mul(shares[1], tr.element(f.Values, tr.add(node, nodes))))
	}
	sides := make([][2]side, len(x))
	for i, a := range f.Axes {
		sides[i] = tr.sides(a, x[i], f.Axes.Stride(i))
	}

	first, value, gradient := tr.mul(slice, nodes), zero, slices.Repeat([]number{zero}, len(x))
	for corner := range 1 << len(x) {
		weight, node := tr.constant(1), first
		for i := range x {
			s := sides[i][corner>>i&1]
			weight, node = tr.mul(weight, s.weight), tr.add(node, s.node)
		}
		value = tr.add(value, tr.mul(weight, at(node)))
		for i := range x {
			s := sides[i][corner>>i&1]
			rise := tr.sub(at(tr.add(node, s.ahead)), at(tr.add(node, s.behind)))
			gradient[i] = tr.add(gradient[i], tr.mul(weight, tr.div(rise, s.span)))
		}
	}
	for i, a := range f.Axes {
		if !a.Periodic {
			value = tr.add(value, tr.mul(gradient[i], tr.sub(x[i], tr.clamp(x[i], a.Lo, a.At(a.Nodes-1)))))
		}
	}
	return append([]number{value}, gradient...)
}

// split returns the cell, from 0 to last, that holds a place, and the weights of its two ends.
func (tr *translator) split(place number, last int) (cell number, weights [2]number) {
	place = tr.clamp(place, 0, float64(last+1))
	cell = tr.apply(program.Min, tr.apply(program.Floor, place), tr.constant(float64(last)))
	share := tr.sub(place, cell)
	return cell, [2]number{tr.sub(tr.constant(1), share), share}
}

func (tr *translator) sides(a lattice.Axis, x number, stride int) (sides [2]side) {
	nodes, last := float64(a.Nodes), a.Nodes-2
	place := tr.div(tr.sub(x, tr.constant(a.Lo)), tr.constant(a.Step))
	if a.Periodic {
		place, last = tr.wrap(place, nodes, 0), last+1
	}
	cell, weights := tr.split(place, last)
	move := func(node number, by float64) number {
		if node = tr.add(node, tr.constant(by)); a.Periodic {
			return tr.wrap(node, nodes, 0)
		}
		return tr.clamp(node, 0, nodes-1)
	}
	scaled := func(node number) number { return tr.mul(node, tr.constant(float64(stride))) }
	for k, node := range [2]number{cell, move(cell, 1)} {
		behind, ahead, span := move(node, -1), move(node, 1), tr.constant(2*a.Step)
		if !a.Periodic {
			span = tr.mul(tr.sub(ahead, behind), tr.constant(a.Step))
		}
		sides[k] = side{weights[k], scaled(node), scaled(tr.sub(behind, node)), scaled(tr.sub(ahead, node)), span}
	}
	return sides
}
