package model

import (
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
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
	net := &file.Network
	weights := cpu.NewWeights(net.Network, net.Weights)
	return func() engine {
		table := func() simd.View[float32] {
			return simd.View[float32]{Data: make([]float32, blockRows*net.Inputs), Row: net.Inputs, Column: 1}
		}
		return &networkEngine{
			file: file, weights: weights, sweeper: cpu.NewSweeper[float32](net.Network, blockRows),
			features: table(), slope: table(), output: make([]float32, blockRows),
			row: make([]float64, net.Inputs), registers: make([]float64, max(net.Features.Registers(), net.Readout.Registers())),
		}
	}
}

// lawEngine answers for a minimize problem.
type lawEngine struct{ *chain.Evaluator }

func (e lawEngine) start(times, states []float64) {
	for row := range times {
		states = states[copy(e.Inputs(row), states):]
	}
	e.Run(len(times))
}

func (e lawEngine) finish(results []float64, row int, _ float64, _ []float64) {
	copy(results, e.Outputs(row))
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

// networkEngine answers for a reachability problem that was learned.
type networkEngine struct {
	file            *modelfile.File
	weights         *cpu.Weights[float32]
	sweeper         *cpu.Sweeper[float32]
	features, slope simd.View[float32]
	output          []float32
	row, registers  []float64
}

func (e *networkEngine) load(t float64, x []float64) {
	e.registers[0] = t
	copy(e.registers[1:], x)
	e.file.System.Wrap(e.registers[1:])
}

func (e *networkEngine) start(times, states []float64) {
	net, n := &e.file.Network, len(e.file.System.States)
	for row, t := range times {
		e.load(t, states[row*n:][:n])
		net.Features.Run(e.row, e.registers)
		for j, feature := range e.row {
			e.features.Data[row*net.Inputs+j] = float32(feature)
		}
	}
	e.sweeper.Forward(e.weights, e.output[:len(times)], e.slope, e.features)
}

func (e *networkEngine) finish(results []float64, row int, t float64, x []float64) {
	net, output := &e.file.Network, float64(e.output[row])
	e.load(t, x)
	e.registers[1+len(x)] = output
	for j, slope := range e.slope.Data[row*net.Inputs:][:net.Inputs] {
		e.registers[2+len(x)+j] = float64(slope)
	}
	if net.Readout.Run(results, e.registers); !finite(output) {
		fillNaN(results)
	}
}
