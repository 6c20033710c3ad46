package reach

import (
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

// hostStep is a rollout's step as programs, for a controller that is not on a device.
type hostStep struct {
	system  *system.System
	steps   int              // in a simulation over the horizon
	advance *program.Program // (t, x, inputs, h) → (the next state, lost)
	back    *program.Program // (t, x, the next of both, the cost from there) → the cost from x
	end     *program.Program // (t, x) → the cost of ending there
}

func newHostStep(s *system.System) (hostStep, error) {
	scales, err := measure(s)
	if err != nil {
		return hostStep{}, err
	}
	l, g, n := &learner{system: s}, graph.New(), len(s.States)
	x, inputs, h, next, cost := g.Vars(n), g.Vars(s.Inputs()), g.Var(), g.Vars(n), g.Var()
	t, later := g.Var(), g.Var()
	moved, lost := l.integrate(t, x, inputs, h)
	return hostStep{
		system: s, steps: simulationRefinement * scales.Steps,
		advance: graph.Lower(slices.Concat([]expr{t}, x, inputs, []expr{h}), append(moved, lost)),
		back:    graph.Lower(slices.Concat([]expr{t}, x, []expr{later}, next, []expr{cost}), []expr{l.stepBack(t, later, x, next, cost).Clamp(-huge, huge)}),
		end:     graph.Lower(append([]expr{t}, x...), []expr{endCost(s, t, x)}),
	}, nil
}

// cost returns that of a whole path.
func (s hostStep) cost(path Path, registers []float64) float64 {
	n, last := 1+len(s.system.States), len(path)-1
	cost := s.end.Eval(path[last][:n]...)
	for k, point := range slices.Backward(path[:last]) {
		copy(registers, point[:n])
		copy(registers[n:], path[k+1][:n])
		registers[2*n] = cost[0]
		s.back.Run(cost, registers)
	}
	return cost[0]
}
