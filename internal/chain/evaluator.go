package chain

import (
	"math"

	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// Function is a chain of products and a network, with its programs and weights laid out for the
// processor in hand. It is safe for concurrent use.
type Function struct {
	chain   *Chain
	weights *Weights
	stages  []stage
	network *cpu.Weights[float32]
	columns int // scratch included
	scratch int
}

// stage is a link, with the columns at which its program's outputs and its core's results start.
type stage struct {
	program            *cpu.ColumnProgram
	core               Core
	factor             *simd.Factor
	arguments, results int
}

// Bind returns the function that the chain is with these weights.
func (c *Chain) Bind(w *Weights) *Function {
	width := c.Inputs
	for _, link := range c.Links {
		width += len(link.Program.Outputs) + link.Results
	}
	f, next := &Function{chain: c, weights: w, columns: width}, c.Inputs
	for _, link := range c.Links {
		out := make([]int, len(link.Program.Outputs))
		for i := range out {
			out[i] = next + i
		}
		s := stage{program: cpu.NewColumnProgram(link.Program, link.Reads, out, width), core: link.Core, arguments: next, results: next + len(out)}
		switch link.Core {
		case Product, Transposed:
			m := link.Factor(w)
			s.factor = simd.NewFactor(m.Rows, m.Columns, m.Data)
		case Network:
			f.network = cpu.NewWeights(w.Network, w.Layers)
		}
		f.stages, next = append(f.stages, s), s.results+link.Results
		f.columns, f.scratch = max(f.columns, s.program.Columns()), max(f.scratch, s.program.Scratch())
	}
	return f
}

// BlockRows is how many rows an Evaluator takes at a time: whole strips of the vector interpreter.
const BlockRows = 64

// Evaluator holds the scratch space for a Function. It is not safe for concurrent use.
type Evaluator struct {
	*Function
	table            simd.Matrix[float64] // has a row for each of the chain's columns
	scratch, outputs []float64
	products         [][]float64 // by link
	sweeper          *cpu.Sweeper[float32]
	features, slope  simd.View[float32]
	output           []float32
}

// NewEvaluator returns an Evaluator for the function.
func (f *Function) NewEvaluator() *Evaluator {
	e := &Evaluator{
		Function: f, table: simd.NewMatrix[float64](f.columns, BlockRows), products: make([][]float64, len(f.stages)),
		scratch: make([]float64, f.scratch), outputs: make([]float64, f.chain.Outputs()),
	}
	for i, s := range f.stages {
		if s.factor != nil {
			e.products[i] = s.factor.NewResult()
		}
	}
	if network := f.weights.Network; f.network != nil {
		table := func() simd.View[float32] {
			return simd.View[float32]{Data: make([]float32, BlockRows*network.Inputs), Row: network.Inputs, Column: 1}
		}
		e.sweeper, e.features, e.slope, e.output = cpu.NewSweeper[float32](network, BlockRows), table(), table(), make([]float32, BlockRows)
	}
	return e
}

// put stores numbers in a row, from a column on.
func put[T float32 | float64](e *Evaluator, row, column int, numbers []T) {
	at := column*e.table.Stride + row
	for _, x := range numbers {
		e.table.Data[at] = float64(x)
		at += e.table.Stride
	}
}

// get is the inverse of put.
func get[T float32 | float64](e *Evaluator, row, column int, numbers []T) {
	at := column*e.table.Stride + row
	for i := range numbers {
		numbers[i] = T(e.table.Data[at])
		at += e.table.Stride
	}
}

// SetInputs sets those of a row.
func (e *Evaluator) SetInputs(row int, inputs []float64) { put(e, row, 0, inputs[:e.chain.Inputs]) }

// Outputs stores those of a row in dst. They are NaN if the network's output was not finite, which
// a clamp could otherwise turn into a plausible value.
func (e *Evaluator) Outputs(dst []float64, row int) {
	dst = dst[:len(e.outputs)]
	if get(e, row, e.stages[len(e.stages)-1].arguments, dst); e.network != nil && 0*e.output[row] != 0 {
		for i := range dst {
			dst[i] = math.NaN()
		}
	}
}

// Run takes the first rows through the chain. It does not allocate.
func (e *Evaluator) Run(rows int) {
	for i, s := range e.stages {
		if s.program.Run(e.table, rows, e.scratch); s.core == Network {
			e.sweep(rows, s)
		}
		for row := 0; row < rows && s.factor != nil; row++ {
			arguments := e.scratch[:s.results-s.arguments]
			get(e, row, s.arguments, arguments)
			s.factor.Multiply(e.products[i], arguments)
			put(e, row, s.results, e.products[i])
		}
	}
}

func (e *Evaluator) sweep(rows int, s stage) {
	inputs := s.results - s.arguments
	for row := range rows {
		get(e, row, s.arguments, e.features.Data[row*inputs:][:inputs])
	}
	e.sweeper.Forward(e.network, e.output[:rows], e.slope, e.features)
	for row := range rows {
		put(e, row, s.results, e.output[row:row+1])
		put(e, row, s.results+1, e.slope.Data[row*inputs:][:inputs])
	}
}

// Evaluate returns the outputs for one row of inputs. The next call overwrites them.
func (e *Evaluator) Evaluate(inputs []float64) []float64 {
	e.SetInputs(0, inputs)
	e.Run(1)
	e.Outputs(e.outputs, 0)
	return e.outputs
}
