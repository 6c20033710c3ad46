package chain

import (
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// Function is a chain of products and a network, with its weights laid out for the processor in
// hand. It is safe for concurrent use.
type Function struct {
	chain   *Chain
	weights *Weights
	factors []*simd.Factor // by link
	network *cpu.Weights[float32]
}

// Bind returns the function that the chain is with these weights.
func (c *Chain) Bind(w *Weights) *Function {
	f := &Function{chain: c, weights: w, factors: make([]*simd.Factor, len(c.Links))}
	for i, link := range c.Links {
		switch link.Core {
		case Product, Transposed:
			m := link.Factor(w)
			f.factors[i] = simd.NewFactor(m.Rows, m.Columns, m.Data)
		case Network:
			f.network = cpu.NewWeights(w.Network, w.Layers)
		}
	}
	return f
}

// BlockRows is how many rows an Evaluator takes at a time.
const BlockRows = 48

// Evaluator holds the scratch space for a Function. It is not safe for concurrent use.
type Evaluator struct {
	*Function
	width              int // the chain's columns
	columns, registers []float64
	products           [][]float64 // by link
	sweeper            *cpu.Sweeper[float32]
	features, slope    simd.View[float32]
	output             []float32
}

// NewEvaluator returns an Evaluator for the function.
func (f *Function) NewEvaluator() *Evaluator {
	e := &Evaluator{Function: f, width: f.chain.Inputs, products: make([][]float64, len(f.factors))}
	registers := 0
	for i, link := range f.chain.Links {
		e.width += len(link.Program.Outputs) + link.Results
		if registers = max(registers, link.Program.Registers()); f.factors[i] != nil {
			e.products[i] = f.factors[i].NewResult()
		}
	}
	e.columns, e.registers = make([]float64, BlockRows*e.width), make([]float64, registers)
	if network := f.weights.Network; f.network != nil {
		table := func() simd.View[float32] {
			return simd.View[float32]{Data: make([]float32, BlockRows*network.Inputs), Row: network.Inputs, Column: 1}
		}
		e.sweeper, e.features, e.slope, e.output = cpu.NewSweeper[float32](network, BlockRows), table(), table(), make([]float32, BlockRows)
	}
	return e
}

func (e *Evaluator) row(row int) []float64 { return e.columns[row*e.width:][:e.width] }

// Inputs returns where to put the inputs of a row.
func (e *Evaluator) Inputs(row int) []float64 { return e.row(row)[:e.chain.Inputs] }

// Outputs returns where Run leaves the outputs of a row.
func (e *Evaluator) Outputs(row int) []float64 { return e.row(row)[e.width-e.chain.Outputs():] }

// Run takes the first rows through the chain. It does not allocate.
func (e *Evaluator) Run(rows int) {
	next := e.chain.Inputs
	for i := range e.chain.Links {
		link := &e.chain.Links[i]
		results := next + len(link.Program.Outputs)
		for row := range rows {
			columns := e.row(row)
			for j, column := range link.Reads {
				e.registers[j] = columns[column]
			}
			if link.Program.Run(columns[next:], e.registers); e.factors[i] != nil {
				e.factors[i].Multiply(e.products[i], columns[next:results])
				copy(columns[results:], e.products[i])
			}
		}
		if link.Core == Network {
			e.sweep(rows, next, results)
		}
		next = results + link.Results
	}
}

// sweep takes the features in one range of columns through the network, to the columns after it.
func (e *Evaluator) sweep(rows, from, to int) {
	inputs := to - from
	for row := range rows {
		for j, feature := range e.row(row)[from:to] {
			e.features.Data[row*inputs+j] = float32(feature)
		}
	}
	e.sweeper.Forward(e.network, e.output[:rows], e.slope, e.features)
	for row := range rows {
		results := e.row(row)[to:]
		results[0] = float64(e.output[row])
		for j, slope := range e.slope.Data[row*inputs:][:inputs] {
			results[1+j] = float64(slope)
		}
	}
}

// Evaluate returns the outputs for one row of inputs. The next call overwrites them.
func (e *Evaluator) Evaluate(inputs []float64) []float64 {
	copy(e.Inputs(0), inputs)
	e.Run(1)
	return e.Outputs(0)
}
