package grid

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/memory"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Options size a grid.
type Options struct {
	// Nodes has a count for each state, or one for all. If it is empty, the grid has about half a million nodes.
	Nodes []int
	// Margin is added to both ends of each range, as a share of its length, since paths leave the
	// domain. Angles and constant states get none.
	Margin float64
	// Slices is the number of times at which the value is kept, or 0 for as many as it needs.
	Slices int
}

// DefaultMargin suits most problems.
const DefaultMargin = 0.25

const (
	usualSlices = 33
	minNodes    = 2*halo + 1
	maxMargin   = 10
	minSlices   = 3
	maxSlices   = 10_000
)

// layOut returns the axes and times that the options ask for, if they fit the machine.
func (o Options) layOut(s *system.System) (f lattice.Function, err error) {
	n, counts := len(s.States), o.Nodes
	if len(counts) == 0 {
		counts = []int{min(max(int(math.Pow(5e5, 1/float64(n))), minNodes), 401)}
	}
	if len(counts) == 1 {
		counts = slices.Repeat(counts, n)
	}
	switch {
	case s.Kind == system.Minimize:
		return f, errors.New("solve is for avoid and reach problems; learn a feedback law with `hjlearn train`")
	case len(s.Spheres) > 0:
		return f, errors.New("a grid fills a box, and this problem keeps states on a unit sphere; use `hjlearn train`")
	case len(counts) != n:
		return f, fmt.Errorf("--nodes has %d counts; give one for all states, or one for each of %s", len(counts), strings.Join(s.StateNames(), ", "))
	case slices.Min(counts) < minNodes:
		return f, fmt.Errorf("--nodes must be at least %d for each state", minNodes)
	case !(0 <= o.Margin && o.Margin <= maxMargin):
		return f, fmt.Errorf("--margin must be from 0 to %d", maxMargin)
	case o.Slices < minSlices || o.Slices > maxSlices:
		return f, fmt.Errorf("--slices must be from %d to %d", minSlices, maxSlices)
	}
	if err := checkMemory(counts, o.Slices); err != nil {
		return f, err
	}
	for i, moving := range moves(s) {
		state, margin := s.States[i], 0.0
		if moving && !state.Periodic {
			margin = o.Margin * (state.Hi - state.Lo)
		}
		f.Axes = append(f.Axes, lattice.Spread(state.Lo-margin, state.Hi-state.Lo+2*margin, counts[i], state.Periodic))
	}
	f.Times = times(s.Horizon, o.Slices)
	return f, nil
}

// times lie three times closer at the start, where values change most, than at the horizon.
func times(horizon float64, count int) []float64 {
	all := make([]float64, count)
	for k := range all {
		share := float64(k) / float64(count-1)
		all[k] = horizon * (share * (1 + share) / 2)
	}
	return all
}

// coarsen returns a layout over the same box with twice the spacing, in time too.
func coarsen(f lattice.Function) lattice.Function {
	coarse := lattice.Function{Times: times(f.Times[len(f.Times)-1], (len(f.Times)+1)/2)}
	for _, a := range f.Axes {
		length := a.Step * float64(a.Nodes)
		if !a.Periodic {
			length -= a.Step
		}
		coarse.Axes = append(coarse.Axes, lattice.Spread(a.Lo, length, (a.Nodes+1)/2, a.Periodic))
	}
	return coarse
}

// widen returns a layout with the same nodes and a third as many again, beyond both ends of each range that paths can leave.
func widen(s *system.System, f lattice.Function) lattice.Function {
	f.Axes = slices.Clone(f.Axes)
	for i, moving := range moves(s) {
		if a := &f.Axes[i]; moving && !a.Periodic {
			more := (a.Nodes + 3) / 6
			a.Lo, a.Nodes = a.At(-more), a.Nodes+2*more
		}
	}
	return f
}

// footprint returns the bytes that it takes to solve a grid, or to open its file if that is more.
func footprint(counts []int, kept int) float64 {
	const copies = 6 // of the values, while a command opens the file
	bytes := 4 * float64(max(copies*kept, 3*kept+2*len(counts)+5))
	for _, count := range counts {
		bytes *= float64(count)
	}
	return min(bytes, math.MaxFloat64)
}

// checkMemory refuses a grid that is too large, and names one of the same proportions that is not.
func checkMemory(counts []int, kept int) error {
	err := memory.Check(footprint(counts, kept))
	if len(counts) > lattice.MaxAxes {
		return fmt.Errorf("no grid of %d states fits in memory; use `hjlearn train`", len(counts))
	} else if err == nil {
		return nil
	}
	for smaller := slices.Clone(counts); slices.Max(smaller) > minNodes; {
		for i, count := range smaller {
			smaller[i] = max(count-max(count/32, 1), minNodes)
		}
		if memory.Check(footprint(smaller, kept)) == nil {
			return fmt.Errorf("the grid is too large for memory: %w; --nodes %s fits, and fewer --slices leave room for more", err, Spell(smaller))
		}
	}
	return fmt.Errorf("no grid of %d states and %d slices fits in memory: %w; use `hjlearn train`", len(counts), kept, err)
}

// Spell writes counts of nodes as --nodes takes them.
func Spell(counts []int) string {
	words := make([]string, len(counts))
	for i, count := range counts {
		words[i] = strconv.Itoa(count)
	}
	return strings.Join(words, ",")
}
