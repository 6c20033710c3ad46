package view

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/internal/feedback"
	"github.com/hjlearn/hjlearn/internal/plot"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// ring returns a mark at a point.
func (p Plane) ring(at plot.Point) (ring plot.Line) {
	const corners, radius = 10, 0.008
	stretch := math.Sqrt(p.Aspect())
	for i := range corners + 1 {
		up, across := math.Sincos(2 * math.Pi * float64(i) / corners)
		ring = append(ring, plot.Point{at[0] + float32(radius*across/stretch), at[1] + float32(radius*up*stretch)})
	}
	return ring
}

// pieces breaks a line where it jumps, and where it is lost far from the panel or is not a number.
func pieces(line plot.Line, jumps func(from, to plot.Point) bool) (lines []plot.Line) {
	const far = 1e3
	first := 0
	for i, at := range line {
		if near := max(at[0], -at[0], at[1], -at[1]) < far; !near {
			lines, first = append(lines, line[first:i]), i+1
		} else if i > first && jumps(line[i-1], at) {
			lines, first = append(lines, line[first:i]), i
		}
	}
	return slices.DeleteFunc(append(lines, line[first:]), func(piece plot.Line) bool { return len(piece) < 2 })
}

// Path is a closed-loop trajectory, as simulate gives it.
type Path struct {
	Points
	Cost float64
	// Good says that it kept safe, reached the target in time, or stayed within a feedback law's limits.
	Good bool
}

// Follow runs the closed loop from each start, on the CPU.
func (p Plane) Follow(ctx context.Context, starts Points) ([]Path, error) {
	paths := make([]Path, len(starts.Times))
	switch {
	case len(paths) == 0:
		return nil, nil
	case p.file.Law != nil:
		return paths, p.followLaw(ctx, starts, paths)
	}
	simulator, err := reach.OpenPaths(cpu.New(), p.file, len(paths))
	if err != nil {
		return nil, err
	}
	outcomes, err := simulator.Run(starts.Times, starts.States, func(i int, path reach.Path) error {
		for _, point := range path {
			paths[i].add(point[0], point[1:][:p.states()])
		}
		return ctx.Err()
	})
	for i, outcome := range outcomes {
		paths[i].Cost, paths[i].Good = outcome.Cost, p.file.System.Kind.Good(outcome.Cost)
	}
	return paths, errors.Join(err, simulator.Close())
}

func (p Plane) followLaw(ctx context.Context, starts Points, paths []Path) (err error) {
	simulator, err := feedback.NewSimulator(cpu.New(), p.file.System, p.file.Law, len(paths))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, simulator.Close()) }()
	// The tolerance is for smooth curves, as a path has one point for each step.
	result, err := simulator.Run(feedback.Simulation{Times: starts.Times, States: starts.States, Tolerance: 1e-8, KeepPaths: true, Pause: ctx.Err})
	if err != nil {
		return err
	}
	for i, outcome := range result.Outcomes {
		paths[i].Cost, paths[i].Good = outcome.Cost, !outcome.Escaped
		for _, point := range result.Paths[i] {
			paths[i].add(point.Left, point.State)
		}
	}
	return nil
}

func (ps *Points) add(t float64, x []float64) {
	ps.Times, ps.States = append(ps.Times, t), append(ps.States, x...)
}

// Draw projects a path onto the plane, with a ring at its start.
func (p Plane) Draw(path Path) plot.Layer {
	layer := plot.Layer{Pen: failedPen}
	if path.Good {
		layer.Pen = pathPen
	}
	var whole plot.Line
	for i, t := range path.Times {
		whole = append(whole, p.place(t, path.States[i*p.states():][:p.states()]))
	}
	wraps := func(axis int, step float32) bool {
		return axis != NoAxis && p.Coordinates[axis].Angle && max(step, -step) > 0.5
	}
	layer.Lines = pieces(whole, func(from, to plot.Point) bool { return wraps(p.X, to[0]-from[0]) || wraps(p.Y, to[1]-from[1]) })
	if len(layer.Lines) > 0 {
		layer.Lines = append(layer.Lines, p.ring(whole[0]))
	}
	return layer
}

// Tell says where a path began, what the model claimed there, and what came of it.
func (p Plane) Tell(path Path) string {
	start := Points{path.Times[:1], path.States[:p.states()]}
	from := p
	from.At = slices.Concat(start.States, start.Times)
	place := from.held(p.X, 3)
	if p.Y != NoAxis {
		place += ", " + from.held(p.Y, 3)
	}
	words := wordings[p.file.System.Kind]
	outcome := words.failed
	if path.Good {
		outcome = words.succeeded
	}
	return fmt.Sprintf("At %s the value is %.3g. The path %s, with a cost of %.3g.", place, Values(p.model)(start)[0], outcome, path.Cost)
}

// rim returns starts just inside the plane's border.
func (p Plane) rim() (starts Points) {
	for _, along := range []float64{0.05, 0.35, 0.65} {
		p.Add(&starts, along, 0.05)
		p.Add(&starts, 0.95, along)
		p.Add(&starts, 1-along, 0.95)
		p.Add(&starts, 0.05, 1-along)
	}
	return starts
}
