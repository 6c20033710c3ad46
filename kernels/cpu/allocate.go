package cpu

import (
	"slices"

	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// result is a value and the slot where it must end.
type result struct {
	*value
	slot int
}

// allocator gives values their slots. It computes a result straight into its own slot when nothing
// still needs what that holds, and reuses the slots of dead values, so that long programs stay in cache.
type allocator struct {
	first, end int // of the slots for intermediate values
	free       []int
	wanted     map[*value]int // the slots of results
	inputs     map[int]*value // by slot
}

// allocate places the values of the steps, and adds steps that deliver the results.
// It returns them with the end of the slots that they use.
func allocate(steps []step, inputs map[int]*value, results []result, first int) ([]step, int) {
	a := allocator{first: first, end: first, wanted: map[*value]int{}, inputs: inputs}
	var deliveries []step
	delivered := map[int]bool{}
	for _, r := range slices.Backward(results) { // of two results for one slot, the last counts
		if delivered[r.slot] {
			continue
		}
		delivered[r.slot] = true
		if r.value == inputs[r.slot] {
			continue
		}
		if r.placed && !r.scalar { // an input, which another delivery may overwrite
			steps = append(steps, step{op: simd.Load, b: r.value, to: &value{}})
			r.value = steps[len(steps)-1].to
		}
		a.wanted[r.value] = r.slot
		deliveries = append(deliveries, step{op: simd.Load, b: r.value, to: &value{placed: true, place: r.slot}})
	}
	for i, s := range slices.Concat(steps, deliveries) {
		for _, v := range []*value{s.from, s.a, s.b} {
			if v != nil {
				v.lastRead = i + 1
			}
		}
	}
	for i, s := range steps {
		a.release(i, s.from, s.a, s.b)
		if s.function != 0 || s.to.lastRead > 0 {
			a.place(i, s.to)
		}
		if s.cosine != nil {
			a.place(i, s.cosine)
		}
		a.release(i, s.to, s.cosine)
	}
	deliveries = slices.DeleteFunc(deliveries, func(s step) bool { return !s.b.scalar && s.b.place == s.to.place })
	return append(steps, deliveries...), a.end
}

// place finds a slot for a value that step i computes.
func (a *allocator) place(i int, v *value) {
	v.placed = true
	if slot, ok := a.wanted[v]; ok && (a.inputs[slot] == nil || a.inputs[slot].lastRead <= i+1) {
		v.place = slot
	} else if last := len(a.free) - 1; last >= 0 {
		v.place, a.free = a.free[last], a.free[:last]
	} else {
		v.place = a.end
		a.end++
	}
}

// release frees the slots of the values that no step after i reads.
func (a *allocator) release(i int, values ...*value) {
	for n, v := range values {
		if v != nil && v.placed && !v.scalar && v.place >= a.first && v.lastRead <= i+1 && !slices.Contains(values[:n], v) {
			a.free = append(a.free, v.place)
		}
	}
}
