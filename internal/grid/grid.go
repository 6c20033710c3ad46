// Package grid solves reachability problems of few states on a grid, with fifth-order WENO
// derivatives and third-order Runge-Kutta steps, and measures the error of its solution.
package grid

import (
	"cmp"
	"context"
	"errors"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// Solution is a solved grid, and what is known of its error.
type Solution struct {
	File  *modelfile.File
	Steps int
	// Spacing compares it with a grid of twice the spacing.
	Spacing Gap
	// Edge compares that grid with one that reaches further. It is nil if that cannot be solved,
	// or only with more work than the grid itself.
	Edge *Gap
	// unrest is the Size of an Endless problem's change, less the grid's wear.
	unrest float64
}

// Solve solves a problem. It calls progress with the share of the work that is done.
func Solve(ctx context.Context, device cpu.Device, s *system.System, o Options, progress func(share float64)) (_ *Solution, err error) {
	chosen := o.Slices != 0
	if o.Slices = cmp.Or(o.Slices, usualSlices); s.Endless {
		if s, err = findHorizon(ctx, device, s, o); err != nil {
			return nil, err
		}
	}
	if !chosen && s.HasDeadline() {
		if o.Slices, err = findSlices(ctx, device, s, o); err != nil {
			return nil, err
		}
	}
	return solveFinite(ctx, device, s, o, progress)
}

func solveFinite(ctx context.Context, device cpu.Device, s *system.System, o Options, progress func(share float64)) (*Solution, error) {
	layout, err := o.layOut(s)
	if err != nil {
		return nil, err
	}
	fine, err := newMarch(ctx, device, s, layout)
	if err != nil {
		return nil, err
	}
	coarse, err := newMarch(ctx, device, s, coarsen(layout))
	if err != nil {
		return nil, err
	}
	const trifle = 1e8 // nodes times steps: a few seconds
	marches := []*march{coarse, fine}
	if wide, err := newMarch(ctx, device, s, widen(s, coarse.Function)); err == nil && wide.work() <= max(fine.work(), trifle) {
		marches = append(marches, wide)
	} else if err != nil && !errors.Is(err, errUnsolvable) {
		return nil, err
	}

	var done, total float64
	for _, m := range marches {
		total += m.work()
	}
	readout := readoutProgram(s)
	var grids []*modelfile.Grid
	for _, m := range marches {
		if f, err := m.run(ctx, func(work float64) { done += work; progress(done / total) }); err == nil {
			grids = append(grids, &modelfile.Grid{Function: *f, Readout: readout})
		} else if len(grids) < 2 || !errors.Is(err, errUnsolvable) {
			return nil, err
		}
	}

	solution := &Solution{File: &modelfile.File{System: s, Grid: grids[1], Covered: s.Horizon}, Steps: fine.totalSteps()}
	if solution.Spacing = compare(s, grids[1], grids[0]); len(grids) > 2 {
		solution.Edge = new(compare(s, grids[0], grids[2]))
	}
	if solution.File.Faults = solution.faults(); s.Endless {
		solution.judgeSettling(grids[0])
	}
	return solution, nil
}
