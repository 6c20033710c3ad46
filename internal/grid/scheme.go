package grid

import (
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Nodes hold each state as its offset from the centre of its range, where float32 is finest.
func states(s *system.System, offsets []expr) []expr {
	x := make([]expr, len(offsets))
	for i, offset := range offsets {
		x[i] = offset.Shift(s.States[i].Centre())
	}
	return x
}

// surveyProgram maps the time-to-go and a node's offsets to the obstacle's and the target's values there,
// and to each state's greatest speed. A speed is NaN if any rate that it stands for is.
func surveyProgram(s *system.System) *program.Program {
	g := graph.New()
	t, offsets := g.Var(), g.Vars(len(s.States))
	x := states(s, offsets)
	results := []expr{g.Const(-huge), graph.CallAt(s, s.Target, t, x)[0]}
	if s.Obstacle != nil {
		results[0] = graph.CallAt(s, s.Obstacle, t, x)[0].Neg()
	}
	for i := range x {
		speed, total := g.Const(0), g.Const(0)
		for _, inputs := range extremeInputs(s, t, x, i) {
			rate := graph.CallAt(s, s.Dynamics, t, x, inputs)[i].Abs()
			speed, total = speed.Max(rate), total.Add(rate)
		}
		results = append(results, graph.Where(total.Less(g.Const(huge)), speed, total))
	}
	return graph.Lower(append([]expr{t}, offsets...), results)
}

// extremeInputs returns inputs among which are those that move state i fastest: each side's best
// for either direction. In a game the sides' inputs may multiply, so it adds the corners of their bounds.
func extremeInputs(s *system.System, t expr, x []expr, i int) (all [][]expr) {
	const mostCornerInputs = 6
	g, controls := x[0].Graph(), len(s.Controls)
	var best [2][]expr
	for k, sign := range []float64{-1, 1} {
		direction := slices.Repeat([]expr{g.Const(0)}, len(x))
		direction[i] = g.Const(sign)
		best[k] = graph.CallAt(s, s.Policy, t, x, direction)
	}
	for _, u := range best {
		for _, d := range best {
			all = append(all, slices.Concat(u[:controls], d[controls:]))
		}
	}
	if controls == 0 || !s.Game() || s.Inputs() > mostCornerInputs {
		return all
	}
	bounds := graph.CallAt(s, s.Bounds, t, x)
	for corner := range 1 << s.Inputs() {
		inputs := make([]expr, s.Inputs())
		for j := range inputs {
			inputs[j] = bounds[2*j+corner>>j&1]
		}
		all = append(all, inputs)
	}
	return all
}

// stageProgram is one Runge-Kutta stage at one node. It takes an Euler step from the node's value,
// and moves a share of the way there from the value at the start of the time step. Its inputs are:
// the step and the share; the time-to-go of the value and of the result; the offsets and the survey's results; the value at the start and now;
// and for each axis the neighbours' values, in order.
func stageProgram(s *system.System, axes lattice.Axes) *program.Program {
	g, n := graph.New(), len(axes)
	step, share, offsets, least, greatest, speeds := g.Var(), g.Var(), g.Vars(n), g.Var(), g.Var(), g.Vars(n)
	start, value, t, after := g.Var(), g.Var(), g.Var(), g.Var()
	inputs := slices.Concat([]expr{step, share, t, after}, offsets, []expr{least, greatest}, speeds, []expr{start, value})

	gradient, dissipation := make([]expr, n), g.Const(0) // Lax and Friedrichs's, with each node's own speeds
	for i, a := range axes {
		neighbours := g.Vars(2 * halo)
		inputs = append(inputs, neighbours...)
		mean, spread := weno(slices.Concat(neighbours[:halo], []expr{value}, neighbours[halo:]))
		gradient[i], dissipation = mean.Scale(1/a.Step), dissipation.Add(speeds[i].Mul(spread.Scale(1/a.Step)))
	}
	x := states(s, offsets)
	hamiltonian := g.Dot(gradient, graph.CallAt(s, s.Dynamics, t, x, graph.CallAt(s, s.Policy, t, x, gradient)))
	next := start.Add(value.Sub(start).Add(hamiltonian.Add(dissipation).Mul(step)).Mul(share))
	if s.HasDeadline() { // the survey's sets are those of a tube, at the end
		return graph.Lower(inputs, []expr{reach.Clamp(s, after, x, next)})
	}
	return graph.Lower(inputs, []expr{least.Max(greatest.Min(next))}) // in this order, a NaN stays one
}

// readoutProgram is a modelfile.Grid's. Interpolation can overshoot the sets, so it clamps again.
func readoutProgram(s *system.System) *program.Program {
	g := graph.New()
	x, value, gradient := g.Vars(len(s.States)), g.Var(), g.Vars(len(s.States))
	wrapped, t := graph.Wrap(s, x), g.Var()
	return graph.Lower(slices.Concat(x, []expr{value}, gradient, []expr{t}[:s.Clocks()]),
		slices.Concat([]expr{reach.Clamp(s, t, wrapped, value)}, gradient, graph.CallAt(s, s.Policy, t, wrapped, gradient)))
}

// moves reports, for each state, whether its rate is anything but the constant 0.
func moves(s *system.System) (moving []bool) {
	g := graph.New()
	for _, rate := range g.Call(s.Dynamics, g.Vars(s.Dynamics.Inputs)) {
		moving = append(moving, !rate.Is(0))
	}
	return moving
}
