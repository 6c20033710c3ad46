package kerneltest

import (
	"fmt"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

var (
	inf, nan      = math.Inf(1), math.NaN()
	specialValues = []float64{0, math.Copysign(0, -1), 1, -1, 0.5, -2.5, 2, -3, inf, -inf, nan}
)

func programCases() []Case {
	var cases []Case
	for op := program.Const + 1; op < program.Lookup; op++ {
		cases = append(cases, Case{Name: "op/" + op.String(), build: func(s *scene) { s.operation(op) }})
	}
	return append(cases,
		Case{Name: "op/const", build: constants},
		Case{Name: "op/lookup", build: lookups},
		Case{Name: "op/large angles", build: largeAngles},
		Case{Name: "map/long program", build: longProgram},
		Case{Name: "map/random programs", build: randomPrograms},
	)
}

// operation applies op to every combination of special values, and to ordinary ones.
func (s *scene) operation(op program.Op) {
	const ordinary = 301
	n := len(specialValues)
	combinations := int(math.Pow(float64(n), float64(op.Arity())))
	var in []kernels.Operand
	for i, period := 0, 1; i < op.Arity(); i, period = i+1, period*n {
		column := s.uniform(ordinary, 10)
		for row := range combinations {
			column = append(column, specialValues[row/period%n])
		}
		in = append(in, kernels.Operand{At: s.numbers("operand", column...)})
	}
	rows := ordinary + combinations
	s.batch(rows, mapping(in, s.table("result", rows, 2+2*len(in)).Operands(), func(a *assembler) []int {
		outputs := []int{a.apply(op, 0, 1, 2), a.apply(op, a.constant(0.75), a.constant(2), a.constant(3))}
		for i := range in { // each operand in turn is a constant, and a result that has just been computed
			args := []int{0, 1, 2}
			args[i] = a.constant(1.5)
			outputs = append(outputs, a.apply(op, args...))
			args[i] = a.apply(program.Neg, i)
			outputs = append(outputs, a.apply(op, args...))
		}
		return outputs
	}))
}

// constants has each constant as an output and as either operand of min, where order matters for NaN.
func constants(s *scene) {
	const rows = 19
	values := []float64{0, -0.1, 3, math.Pi, 1e30, -1e300, 1e-300, math.Inf(1), math.Inf(-1), math.NaN()}
	in, out := s.table("in", rows, 1), s.table("out", rows, 3*len(values))
	s.batch(rows, mapping(in.Operands(), out.Operands(), func(a *assembler) (outputs []int) {
		for _, x := range values {
			c := a.constant(x)
			outputs = append(outputs, c, a.apply(program.Min, 0, c), a.apply(program.Min, c, 0))
		}
		return outputs
	}))
}

// lookups reads two tables from two programs, within them, beyond them and at special values.
func lookups(s *scene) {
	const ordinary = 301
	var tables []*program.Table
	for _, shape := range [][2]int{{7, 5}, {1, 9}} {
		values := make([]float32, shape[0]*shape[1])
		kernels.Convert(values, s.uniform(len(values), 10))
		tables = append(tables, program.NewTable(shape[0], shape[1], values))
	}
	row, column := s.uniform(ordinary, 10), s.uniform(ordinary, 10)
	for _, a := range specialValues {
		for _, b := range specialValues {
			row, column = append(row, a), append(column, b)
		}
	}
	in := []kernels.Operand{{At: s.numbers("row", row...)}, {At: s.numbers("column", column...)}}
	for range 2 {
		s.batch(len(row), mapping(in, s.table("entries", len(row), 4*len(tables)).Operands(), func(a *assembler) (outputs []int) {
			for _, table := range tables {
				at := func(row, column int) int {
					return a.emit(program.Instruction{Op: program.Lookup, Args: [3]int{row, column}, Table: table})
				}
				outputs = append(outputs, at(0, 1), at(a.constant(2), 0), at(a.apply(program.Neg, 1), a.constant(4)), at(at(1, 1), at(0, 0)))
			}
			return outputs
		}))
		slices.Reverse(tables)
	}
}

func largeAngles(s *scene) {
	const rows = 1000
	in := []kernels.Operand{{At: s.numbers("angle", s.uniform(rows, 5000)...)}}
	s.batch(rows, mapping(in, s.table("sine and cosine", rows, 2).Operands(), func(a *assembler) []int {
		return []int{a.apply(program.Sin, 0), a.apply(program.Cos, 0)}
	}))
}

// longProgram has 150 operands and some 5,000 instructions, as the loss of a large system does.
func longProgram(s *scene) {
	const rows = 70
	s.batch(rows, blending(s.table("in", rows, 138).Operands(), s.table("out", rows, 12).Operands()))
}

// randomPrograms mix columns, Scalars and constants in every position, with shared and unused results,
// and overwrite their own inputs. No operation jumps, so rounding errors stay small.
func randomPrograms(s *scene) {
	const rows, programs, length = 35, 40, 14
	ops := []program.Op{program.Add, program.Add, program.Sub, program.Sub, program.Mul, program.Mul, program.Mul,
		program.Neg, program.Min, program.Max, program.Sin, program.Cos, program.Tanh}
	var stages []kernels.Stage
	for range programs {
		columns := s.table("columns", rows, 5).Operands()
		some := func(n int) (chosen []kernels.Operand) {
			for range n {
				chosen = append(chosen, columns[s.random.IntN(len(columns))])
			}
			return chosen
		}
		in := append(some(4), kernels.Operand{Source: kernels.Scalar, At: s.table("scalar", 1, 1).At})
		stages = append(stages, mapping(in, some(4), func(a *assembler) []int {
			operand := func() int {
				switch s.random.IntN(5) {
				case 0:
					return a.constant(s.uniform(1, 1)[0])
				case 1, 2:
					return a.Registers() - 1
				}
				return s.random.IntN(a.Registers())
			}
			for range length {
				a.apply(ops[s.random.IntN(len(ops))], operand(), operand())
			}
			return []int{s.random.IntN(len(in)), operand(), operand(), operand()}
		}))
	}
	s.batch(rows, stages...)
}

func operandCases() []Case {
	cases := []Case{
		{Name: "map/no inputs", build: noInputs},
		{Name: "map/in place", build: inPlace},
		{Name: "map/shared program", build: sharedProgram},
		{Name: "loop/strides", build: strides},
	}
	for _, rows := range []int{1, 7, 1000, 70001} {
		cases = append(cases, Case{Name: fmt.Sprintf("map/sources, %d rows", rows), build: func(s *scene) { s.sources(rows) }})
	}
	return cases
}

func (s *scene) sources(rows int) {
	const pool = 37
	indices := make([]float64, rows)
	for i := range indices {
		indices[i] = float64(s.random.IntN(pool))
	}
	counters := s.numbers("counters", 0, kernels.MaxCount)
	in := []kernels.Operand{
		{Source: kernels.Column, At: s.table("column", rows+3, 1).At.Plus(3), Stride: 5},
		{Source: kernels.Scalar, At: s.table("scalar", 2, 1).At.Plus(1)},
		{Source: kernels.Gather, At: s.table("pool", pool, 1).At, Index: s.numbers("indices", indices...)},
		{Source: kernels.Uniform, At: counters},
		{Source: kernels.Uniform, At: counters, Stream: math.MaxUint32},
		{Source: kernels.Uniform, At: counters.Plus(1), Stream: 1},
		{Source: kernels.RowNumber},
	}
	s.batch(rows, copying(in, s.table("out", rows, len(in)).Operands()))
}

func noInputs(s *scene) {
	const rows = 7
	s.batch(rows, blending(nil, s.table("out", rows, 2).Operands()))
}

// inPlace overwrites its inputs with a permutation of them, a result twice over, and a constant.
func inPlace(s *scene) {
	const rows = 333
	columns := s.table("columns", rows, 7).Operands()
	s.batch(rows, mapping(columns, columns, func(a *assembler) []int {
		first := a.apply(program.Mul, 3, 4)
		last := a.apply(program.Add, a.apply(program.Sub, 5, 3), 4)
		return []int{1, 2, 0, first, first, a.constant(7), last}
	}), copying(columns[:2], []kernels.Operand{columns[1], columns[0]}), copying(columns[2:3], columns[2:3]))
}

// sharedProgram runs one Program on operands of other sources and sizes.
func sharedProgram(s *scene) {
	first := blending(s.table("first in", 40, 2).Operands(), s.table("first out", 40, 1).Operands())
	second, third := first, first
	second.In, second.Out = s.table("second in", 9, 2).Operands(), s.table("second out", 9, 1).Operands()
	third.In = []kernels.Operand{{Source: kernels.Scalar, At: second.Out[0].At}, first.Out[0]}
	third.Out = s.table("third out", 40, 1).Operands()
	s.batch(40, first)
	s.batch(9, second)
	s.batch(40, third)
}

// strides records a path in one Loop and sweeps back along it in another.
func strides(s *scene) {
	const rows, times = 301, 6
	state := s.table("state", rows, 2).Operands()
	path, back := s.table("path", rows, times+1), s.table("back", rows, times)
	here, next := moving(path, 0, 1), moving(path, 1, 1)
	s.batch(rows,
		kernels.Loop{Times: times, Stages: []kernels.Stage{
			blending(slices.Concat(state, here), state),
			copying(state[1:], next),
		}},
		kernels.Loop{Times: times, Stages: []kernels.Stage{
			blending(slices.Concat(state[:1], moving(path, times, -1)), slices.Concat(state[:1], moving(back, times-1, -1))),
		}},
		copying(here, state[1:]), // outside a Loop the stride counts for nothing
	)
}

// moving returns the operand that starts at a column and moves on by step columns in each iteration.
func moving(t kernels.Table, column, step int) []kernels.Operand {
	return []kernels.Operand{{At: t.Slice(column, column+1).At, Stride: step * t.Rows}}
}
