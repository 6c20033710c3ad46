package grid

import "github.com/hjlearn/hjlearn/internal/lattice"

// neighbours returns the values at some distance from each node along an axis. Past the end of
// the axis they wrap round, or go on in a straight line.
func neighbours(values []float32, axes lattice.Axes, axis, distance int) column {
	a, stride := axes[axis], axes.Stride(axis)
	period, shift := a.Nodes*stride, distance*stride
	// Within each period, the nodes from lo to hi have a neighbour past the end.
	lo, hi, edge, inwards := 0, -shift, 0, stride
	if distance > 0 {
		lo, hi, edge, inwards = period-shift, period, period-stride, -stride
	}
	return func(scratch []float32, first int) []float32 {
		end, base := first+len(scratch), first-first%period
		if end <= base+lo || first >= base+hi && end <= base+period+lo {
			return values[first+shift : end+shift]
		}
		copy(scratch[min(max(-shift-first, 0), len(scratch)):], values[min(max(first+shift, 0), len(values)):])
		for ; base < end; base += period {
			from, to := max(base+lo, first), min(base+hi, end)
			switch {
			case from >= to:
			case a.Periodic:
				copy(scratch[from-first:to-first], values[base+(from-base+shift+period)%period:])
			default:
				for from < to { // a layer of nodes at a time, which are equally far from the end
					layer := from - (from-base)%stride
					past := float32((base + edge - layer - shift) / inwards)
					for stop := min(layer+stride, to); from < stop; from++ {
						last := base + edge + from - layer
						scratch[from-first] = values[last] + past*(values[last]-values[last+inwards])
					}
				}
			}
		}
		return scratch
	}
}
