package chain

import (
	"errors"
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
)

// Memory is the place of some Weights, and of their gradients, in a module.
type Memory struct {
	Matrices, MatrixGradients []kernels.Matrix
	Network                   kernels.Network
	Layers, LayerGradients    kernels.Addr
}

// Reserve makes room for weights of this shape. An optimiser supplies LayerGradients.
func (w *Weights) Reserve(m *kernels.Module) *Memory {
	memory := &Memory{Network: w.Network}
	for _, matrix := range w.Matrices {
		memory.Matrices = append(memory.Matrices, m.Matrix(matrix.Rows, matrix.Columns))
		memory.MatrixGradients = append(memory.MatrixGradients, m.Matrix(matrix.Rows, matrix.Columns))
	}
	if w.Network.Inputs > 0 {
		memory.Layers = m.Alloc(w.Network.Len())
	}
	return memory
}

// Write puts the weights on a machine.
func (memory *Memory) Write(m kernels.Machine, w *Weights) (err error) {
	for i, matrix := range w.Matrices {
		err = errors.Join(err, m.Write64(memory.Matrices[i].At, matrix.Data))
	}
	if memory.Layers != 0 {
		err = errors.Join(err, m.Write(memory.Layers, w.Layers))
	}
	return err
}

// Call returns the stages that take each row from the operands in to the columns out.
type Call func(in, out []kernels.Operand) []kernels.Stage

// Place reserves the chain's scratch space for a number of rows. All its calls share that space.
func (c *Chain) Place(m *kernels.Module, rows int, memory *Memory) Call {
	var scratch []kernels.Operand
	var cores []kernels.Stage
	for _, link := range c.Links[:len(c.Links)-1] {
		split := len(link.Program.Outputs)
		table := m.Table(rows, split+link.Results)
		scratch = append(scratch, table.Operands()...)
		cores = append(cores, memory.core(link, table.Slice(0, split), table.Slice(split, table.Columns)))
	}
	return func(in, out []kernels.Operand) (stages []kernels.Stage) {
		columns, next := slices.Concat(in, scratch, out), len(in)
		for i, link := range c.Links {
			stage := kernels.Map{Program: link.Program, Out: columns[next:][:len(link.Program.Outputs)]}
			for _, column := range link.Reads {
				stage.In = append(stage.In, columns[column])
			}
			if stages = append(stages, stage); i < len(cores) {
				stages = append(stages, cores[i])
			}
			next += len(stage.Out) + link.Results
		}
		return stages
	}
}

func (memory *Memory) core(link Link, arguments, results kernels.Table) kernels.Stage {
	switch link.Core {
	case Network:
		return kernels.Forward{
			Network: memory.Network, Weights: memory.Layers,
			Features: arguments, Output: results.At, Slope: results.Slice(1, results.Columns),
		}
	case Backward:
		backward := kernels.Backward{Gradient: memory.LayerGradients, Alpha: arguments.At, Q: arguments.Slice(1, arguments.Columns)}
		if link.Results > 0 {
			backward.Pull = results
		}
		return backward
	case Outer:
		sum := memory.MatrixGradients[link.Matrix]
		return kernels.Outer{Sum: sum, A: arguments.Slice(0, sum.Rows), B: arguments.Slice(sum.Rows, arguments.Columns)}
	case Transposed:
		return kernels.Linear{Out: results, In: arguments, Weights: memory.Matrices[link.Matrix].T()}
	}
	return kernels.Linear{Out: results, In: arguments, Weights: memory.Matrices[link.Matrix]}
}
