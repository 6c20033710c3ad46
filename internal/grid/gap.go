package grid

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/score"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Gap is the difference between two solutions.
type Gap struct {
	RMS       float64 `json:"rms"`
	Worst     float64 `json:"worst"`
	WrongSign float64 `json:"wrong_sign"` // a share of the domain
}

// probes yields uniform states. Half of them come with the horizon, and the rest with uniform times.
func probes(s *system.System) iter.Seq2[float64, []float64] {
	const count = 20_000
	return func(yield func(float64, []float64) bool) {
		random, x := rand.New(rand.NewPCG(1, 1)), make([]float64, len(s.States))
		for range count {
			if s.Sample(x, random.Float64); !yield(min(2*random.Float64(), 1)*s.Horizon, x) {
				return
			}
		}
	}
}

func compare(s *system.System, a, b *modelfile.Grid) Gap {
	results, registers := make([]float64, len(a.Readout.Outputs)), make([]float64, a.Registers())
	tally := score.Tally{Kind: s.Kind}
	for t, x := range probes(s) {
		a.Answer(results, registers, t, x)
		value := results[0]
		b.Answer(results, registers, t, x)
		tally.Add(value, results[0], true)
	}
	result, _ := tally.Score() // a grid's values are finite
	return Gap{math.Sqrt(result.MSE), result.MaxError, result.WrongSign}
}

// A solution is poor beyond these.
const (
	tolerableShare  = 0.02 // of the domain, where the sign changes between grids
	tolerableUnseen = 0.1  // of a set, in cells that have no node inside it
)

// faults say why a solution is poor.
func (solution *Solution) faults() (faults []string) {
	if share := solution.Spacing.WrongSign; share > tolerableShare {
		faults = append(faults, fmt.Sprintf("its sign differs from a coarser grid's on %.1f %% of the domain, so it needs more --nodes or --slices", 100*share))
	}
	if edge := solution.Edge; edge != nil && edge.WrongSign > tolerableShare {
		faults = append(faults, fmt.Sprintf("its sign depends on where the grid ends on %.1f %% of the domain, so it needs a wider --margin", 100*edge.WrongSign))
	}
	s := solution.File.System
	for _, set := range []*program.Program{s.Target, s.Obstacle} {
		if set == nil {
			continue
		}
		if share := unseen(s, solution.File.Grid.Axes, set); share > tolerableUnseen {
			faults = append(faults, fmt.Sprintf("%.0f %% of one of the problem's sets falls between its nodes, so it needs more --nodes", 100*share))
		}
	}
	return faults
}

// unseen returns the share of a set that the nodes miss. Two grids that both miss a set agree, and are both wrong.
func unseen(s *system.System, axes lattice.Axes, set *program.Program) float64 {
	var inside, missed float64
	node := make([]float64, len(axes))
	for t, x := range probes(s) {
		if s.EvalAt(set, t, x)[0] > 0 {
			continue
		}
		seen := false
		for corner := 0; corner < 1<<len(axes) && !seen; corner++ {
			for i, a := range axes {
				node[i] = a.At(int((x[i]-a.Lo)/a.Step) + corner>>i&1)
			}
			seen = s.EvalAt(set, t, node)[0] <= 0
		}
		if inside++; !seen {
			missed++
		}
	}
	return missed / max(inside, 1)
}
