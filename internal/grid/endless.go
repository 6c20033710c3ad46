package grid

import (
	"context"
	"errors"
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/settle"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// findHorizon gives an Endless problem its horizon, from trials with half the nodes on each axis.
func findHorizon(ctx context.Context, device cpu.Device, s *system.System, o Options) (*system.System, error) {
	layout, err := o.layOut(s)
	if err != nil {
		return nil, err
	}
	o.Nodes, o.Slices = nil, min(o.Slices, usualSlices)
	for _, count := range layout.Axes.Counts() {
		o.Nodes = append(o.Nodes, max((count+1)/2, minNodes))
	}
	s, err = settle.Lengthen(s, func(longer *system.System) (float64, error) {
		solution, err := solveFinite(ctx, device, longer, o, func(float64) {})
		if errors.Is(err, errUnsolvable) {
			return 0, settle.ErrEnough
		} else if err != nil {
			return 0, err
		}
		return solution.unrest / settle.Tolerable, nil
	})
	if err != nil {
		return nil, err
	}
	return settle.Longer(s), nil // so coarse a grid cannot tell the last of the change from wear
}

// judgeSettling notes whether the value has settled. The scheme wears a flat top down for ever,
// about twice as fast on the coarser grid, so what changes only as much as that explains counts as still.
func (solution *Solution) judgeSettling(coarse *modelfile.Grid) {
	file := solution.File
	change := changeOf(file.System, file.Grid)
	solution.unrest = change.Size() - max(changeOf(file.System, coarse).Size()-change.Size(), 0)
	if file.Settling = (&modelfile.Settling{Settled: solution.unrest <= settle.Tolerable, Largest: change.Largest}); !file.Settling.Settled {
		file.Faults = append(file.Faults, change.Fault(file.System.Horizon))
	}
}

func changeOf(s *system.System, g *modelfile.Grid) settle.Change {
	results, registers := make([]float64, len(g.Readout.Outputs)), make([]float64, g.Registers())
	change, _ := settle.Measure(s, func(t float64, states []float64) (values []float64, _ error) { // which cannot fail
		for x := range slices.Chunk(states, len(s.States)) {
			g.Answer(results, registers, t, x)
			values = append(values, results[0])
		}
		return values, nil
	})
	return change
}
