package model

import (
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
)

// engines lays out a file's weights, and returns a maker of engines that share them.
func engines(file *modelfile.File) func() engine {
	if law := file.Law; law != nil {
		function := law.Chain.Bind(&law.Weights)
		return func() engine { return lawEngine{function.NewEvaluator()} }
	}
	if grid := file.Grid; grid != nil {
		return func() engine { return gridEngine{grid, make([]float64, grid.Registers())} }
	}
	c, weights := file.Network.Chain()
	function := c.Bind(weights)
	return func() engine {
		return &networkEngine{lawEngine{function.NewEvaluator()}, file.System, make([]float64, c.Inputs)}
	}
}

// lawEngine answers for a minimize problem.
type lawEngine struct{ *chain.Evaluator }

func (e lawEngine) start(times, states []float64) {
	n := len(states) / len(times)
	for row := range times {
		e.SetInputs(row, states[row*n:])
	}
	e.Run(len(times))
}

func (e lawEngine) finish(results []float64, row int, _ float64, _ []float64) {
	e.Outputs(results, row)
}

// gridEngine answers for a reachability problem that was solved on a grid.
type gridEngine struct {
	grid      *modelfile.Grid
	registers []float64
}

func (gridEngine) start(_, _ []float64) {}

func (e gridEngine) finish(results []float64, _ int, t float64, x []float64) {
	e.grid.Answer(results, e.registers, t, x)
}

// networkEngine answers for a reachability problem that was learned. Its chain takes the time, and wrapped angles.
type networkEngine struct {
	lawEngine
	system *system.System
	inputs []float64
}

func (e *networkEngine) start(times, states []float64) {
	for row, t := range times {
		e.inputs[0], states = t, states[copy(e.inputs[1:], states):]
		e.system.Wrap(e.inputs[1:])
		e.SetInputs(row, e.inputs)
	}
	e.Run(len(times))
}
