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
	advance *program.Program // (x, inputs, h) → (the next state, lost)
	back    *program.Program // (x, the next state, the cost from there) → the cost from x
}

func newHostStep(s *system.System) (hostStep, error) {
	scales, err := measure(s)
	if err != nil {
		return hostStep{}, err
	}
	l, g, n := &learner{system: s}, graph.New(), len(s.States)
	x, inputs, h, next, cost := g.Vars(n), g.Vars(s.Inputs()), g.Var(), g.Vars(n), g.Var()
	moved, lost := l.integrate(x, inputs, h)
	return hostStep{
		system: s, steps: simulationRefinement * scales.Steps,
		advance: graph.Lower(slices.Concat(x, inputs, []expr{h}), append(moved, lost)),
		back:    graph.Lower(slices.Concat(x, next, []expr{cost}), []expr{l.stepBack(x, next, cost).Clamp(-huge, huge)}),
	}, nil
}

// cost returns that of a whole path.
func (s hostStep) cost(path Path, registers []float64) float64 {
	n, cost := len(s.system.States), []float64{huge}
	for k, point := range slices.Backward(path) {
		copy(registers, point[1:1+n])
		copy(registers[n:], path[min(k+1, len(path)-1)][1:1+n])
		registers[2*n] = cost[0]
		s.back.Run(cost, registers)
	}
	return cost[0]
}
