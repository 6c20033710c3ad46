package feedback

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/hjlearn/hjlearn/kernels"
)

// sample is a point of a path, with the cost from there on and its gradient.
type sample struct {
	z, gradient   []float64
	value, weight float64
	start         bool
}

// trace is a batch of rollouts on the host.
type trace struct {
	*rollouts
	states, labels, inputs, offsets record
	mustArrive                      bool
	stayed, costs                   []float64
}

func (r *rollouts) trace(m kernels.Machine) (t trace, err error) {
	var errs [6]error
	t.rollouts = r
	t.states, errs[0] = r.points[0].fetch(m)
	t.labels, errs[1] = r.labels.fetch(m)
	t.stayed, errs[2] = kernels.Fetch64(m, r.alive, r.count)
	t.inputs, errs[3] = r.controls.fetch(m)
	t.costs, errs[4] = kernels.Fetch64(m, r.cost, r.count)
	t.offsets, errs[5] = r.held.fetch(m)
	return t, errors.Join(errs[:]...)
}

func (t trace) sample(row, step int, weight float64) sample {
	label := t.labels.row(step, row)
	if len(t.method) == 1 { // Euler's optimal control answers to the gradient after its step
		label = append(label[:1], t.labels.row(step+1, row)[1:]...)
	}
	return sample{z: t.states.row(step, row), value: label[0], gradient: label[1:], weight: weight, start: step == 0}
}

// fallTime returns when the cost that is left of a path has fallen to a share of the whole.
func (t trace) fallTime(row int, share float64) (time float64) {
	for k, h := range t.steps {
		if time += h; math.Abs(*t.labels.entry(k+1, row, 0)) <= share*math.Abs(*t.labels.entry(0, row, 0)) {
			break
		}
	}
	return time
}

// arrived reports whether a path stayed finite and came near the equilibrium.
func (t trace) arrived(row int) bool {
	left, all := *t.labels.entry(len(t.steps), row, 0), *t.labels.entry(0, row, 0)
	return t.stayed[row] != 0 && math.Abs(left) <= 0.01*max(math.Abs(all), 0.1)
}

func (t trace) usable(row int) bool { return t.arrived(row) || !t.mustArrive && t.stayed[row] != 0 }

// Counts for thin.
const startOnly, everyStep = 0, math.MaxInt

// thin returns the start of a path, and about count more samples, such that a weighted sum over
// them estimates an integral over time. They are denser where more of the cost is left.
func (t trace) thin(row, count int, random *rand.Rand) []sample {
	if !t.usable(row) {
		return nil
	} else if count == startOnly {
		return []sample{t.sample(row, 0, t.Time)}
	}
	times, chances, total := make([]float64, len(t.steps)), make([]float64, len(t.steps)), 0.0
	for k, h := range t.steps {
		if times[k] = h; len(t.method) > 1 { // the trapezoidal rule
			times[k] = (h + t.steps[max(k, 1)-1]) / 2
		}
		chances[k] = times[k] * math.Sqrt(math.Abs(*t.labels.entry(k, row, 0))+1e-30)
		total += chances[k]
	}
	// The start counts a little more, as users first look at a law there.
	samples, due := []sample{t.sample(row, 0, times[0]+t.Time*0.1)}, random.Float64()
	if count == everyStep {
		samples[0].weight = times[0]
	}
	for k := 1; k < len(times); k++ {
		chance := min(1, chances[k]*float64(count)/total)
		if count == everyStep {
			chance = 1
		}
		if due += chance; due >= 1 {
			samples, due = append(samples, t.sample(row, k, times[k]/chance)), due-1
		}
	}
	return samples
}
