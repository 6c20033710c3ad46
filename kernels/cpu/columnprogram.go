package cpu

import (
	"math"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// fewRows is the most for which a program runs faster row by row.
const fewRows = 3

// ColumnProgram runs a program on the rows of a table that is stored column by column. Each row gets
// what Program.Run gives it, bit for bit, so no answer depends on the rows around it. It is safe for concurrent use.
type ColumnProgram struct {
	program *program.Program
	in, out []int
	kernels *simd.Kernels[float64]
	code    *mapCode[float64] // nil without vector instructions
}

// NewColumnProgram takes the columns of the program's inputs and outputs, and the first that is free for scratch.
func NewColumnProgram(p *program.Program, in, out []int, free int) *ColumnProgram {
	c := &ColumnProgram{program: p, in: in, out: out}
	if sets := simd.Available(); len(sets) > 1 {
		c.kernels, c.code = sets[0].Double, compileMap[float64](p, in, out, free, 1, unfused)
	}
	return c
}

// Columns returns how many the table needs to hold the scratch.
func (c *ColumnProgram) Columns() int {
	if c.code == nil {
		return 0
	}
	return c.code.slots
}

// Scratch returns how many numbers Run needs beside the table.
func (c *ColumnProgram) Scratch() int { return c.program.Registers() + len(c.out) }

// Run computes the first rows. Each row of the matrix is one of the table's columns, with room for
// whole strips. It does not allocate.
func (c *ColumnProgram) Run(table simd.Matrix[float64], rows int, scratch []float64) {
	column := func(i int) []float64 { return table.Data[i*table.Stride:][:rows] }
	if c.code == nil || rows <= fewRows {
		outputs := scratch[c.program.Registers():]
		for row := range rows {
			for i, from := range c.in {
				scratch[i] = table.Data[from*table.Stride+row]
			}
			c.program.Run(outputs, scratch)
			for i, to := range c.out {
				table.Data[to*table.Stride+row] = outputs[i]
			}
		}
		return
	}
	for i := range c.code.segments {
		s := &c.code.segments[i]
		if len(s.code) > 0 {
			c.kernels.Interpret(s.code, table, c.code.scalars[0], rows)
		}
		x, y, a, b := column(s.x), column(s.y), column(s.a), column(s.b)
		switch {
		case s.table != nil:
			lookUp(x, s.table, a, b)
		case s.function == program.Sin:
			for row := range x {
				x[row], y[row] = math.Sincos(a[row])
			}
		case s.function != 0:
			for row := range x {
				x[row] = s.function.Apply(a[row], b[row], 0)
			}
		}
	}
}
