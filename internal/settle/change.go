// Package settle solves problems with horizon = inf: it lengthens a finite horizon until the value
// stops changing, and says whether it did. It knows nothing of how a value is found.
package settle

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/internal/system"
)

// Values returns a model's values at states that lie one after the other, with the time t to go.
type Values func(t float64, states []float64) ([]float64, error)

// Probes is how many states Measure asks about.
const Probes = 1 << 14

// A search aims at these. The model that it leads to is another one, so that has settled within twice as much.
const (
	tolerableMean    = 0.004
	tolerableFlipped = 0.005
	tolerableTop     = 0.1
	// Tolerable is the largest Size of a value that has settled.
	Tolerable = 2
)

// Change is what a value does over the last third of its horizon.
type Change struct {
	// Mean is as a share of the range of V₀, within which the values are held first: where failure
	// is certain, they may fall for ever.
	Mean    float64
	Flipped float64 // the share of the domain in which the sign changes
	// Top is the change in the largest value of an avoid problem, as a share of Depth.
	Top float64

	// Largest is the largest value at the horizon, with any parameters at their defaults.
	Largest float64
	// Best are the states that have the largest values, best first.
	Best [][]float64
	// Depth is how far Largest lies below the largest V₀, but at least a tenth of the range of V₀.
	// For a tracker, whose V₀ is minus its error, that is the bound on the error.
	Depth float64
	// Sunken says that no state keeps the largest V₀, or nearly.
	Sunken bool
}

// Measure compares the values at the horizon with those at two thirds of it.
func Measure(s *system.System, values Values) (c Change, err error) {
	n, defaults := len(s.States), s.Defaults()
	random, states := rand.New(rand.NewPCG(1, 1)), make([]float64, Probes*n)
	var usual []int
	for i := range Probes {
		x := states[i*n:][:n]
		if s.Sample(x, random.Float64); defaults == nil || i%2 == 0 {
			copy(x[n-len(defaults):], defaults)
			usual = append(usual, i)
		}
	}
	var at [3][]float64
	for k, t := range []float64{0, s.Horizon / growth, s.Horizon} {
		if at[k], err = values(t, states); err != nil {
			return c, err
		}
	}
	initial, before, after := at[0], at[1], at[2]
	lo, hi := slices.Min(initial), slices.Max(initial)
	span := max(hi-lo, math.SmallestNonzeroFloat32)
	for i := range Probes {
		c.Mean += math.Abs(min(max(after[i], lo), hi)-min(max(before[i], lo), hi)) / span / Probes
		if s.Kind.Good(after[i]) != s.Kind.Good(before[i]) {
			c.Flipped += 1.0 / Probes
		}
	}
	largest := func(values []float64) float64 {
		slices.SortFunc(usual, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
		return values[usual[0]]
	}
	ceiling, earlier := largest(initial), largest(before)
	c.Largest = largest(after)
	c.Depth, c.Sunken = max(ceiling-c.Largest, span/10), ceiling-c.Largest > span/100
	if s.Kind == system.Avoid {
		c.Top = math.Abs(earlier-c.Largest) / c.Depth
	}
	for _, i := range usual {
		c.Best = append(c.Best, states[i*n:][:n])
	}
	return c, nil
}

// Size is the change against what a search aims at. It is +Inf if a value is not a number.
func (c Change) Size() float64 {
	size := max(c.Mean/tolerableMean, c.Flipped/tolerableFlipped, c.Top/tolerableTop)
	if math.IsNaN(size) {
		return math.Inf(1)
	}
	return size
}

// Fault describes a value that has not settled at the horizon.
func (c Change) Fault(horizon float64) string {
	text := fmt.Sprintf("its value did not settle: from t = %.3g to %.3g it still moves by %.2g %% of its range on average, and changes sign on %.2g %% of the domain",
		horizon/growth, horizon, 100*c.Mean, 100*c.Flipped)
	if c.Top > tolerableTop {
		text += fmt.Sprintf(", and its largest value moves by %.2g", c.Top*c.Depth)
	}
	return text
}
