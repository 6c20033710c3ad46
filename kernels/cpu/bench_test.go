package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// measure times an operation on random memory, and reports the rate of the given amount of work.
func measure(b *testing.B, m *kernels.Module, op kernels.Op, work int, unit string) {
	routine := m.Record(op)
	machine := loadWithNoise(b, New(), m, m.Size())
	for b.Loop() {
		_ = machine.Run(routine, 1)
	}
	b.ReportMetric(float64(work)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), unit)
}

const iterations = 100

func looping(rows int, stages ...kernels.Stage) kernels.Batch {
	return kernels.Batch{Rows: rows, Stages: []kernels.Stage{kernels.Loop{Times: iterations, Stages: stages}}}
}

// dynamics returns a program in which each of n outputs sums products with constants and with other inputs,
// and how many of its instructions are not constants.
func dynamics(n, terms int) (p *program.Program, operations int) {
	p = &program.Program{Inputs: n}
	random := rand.New(rand.NewPCG(1, 1))
	emit := func(op program.Op, a, b int) int {
		p.Code = append(p.Code, program.Instruction{Op: op, Args: [3]int{a, b}, Value: random.Float64() / float64(4*terms)})
		if op != program.Const {
			operations++
		}
		return p.Registers() - 1
	}
	for range n {
		sum := emit(program.Const, 0, 0)
		for range terms {
			term := random.IntN(n)
			if random.IntN(2) == 0 {
				term = emit(program.Mul, emit(program.Sub, term, random.IntN(n)), random.IntN(n))
			}
			sum = emit(program.Add, sum, emit(program.Mul, emit(program.Const, 0, 0), term))
		}
		p.Outputs = append(p.Outputs, sum)
	}
	return p, operations
}

func BenchmarkMap(b *testing.B) {
	for _, c := range []struct{ states, terms, rows int }{{2, 1, 256}, {6, 6, 64}, {6, 6, 4096}, {20, 20, 1024}, {100, 12, 1024}} {
		for _, recorded := range []bool{false, true} {
			p, operations := dynamics(c.states, c.terms)
			b.Run(fmt.Sprintf("%d operations, %d rows, recorded %t", operations, c.rows, recorded), func(b *testing.B) {
				m := &kernels.Module{Double: true}
				x, y := m.Table(c.rows, c.states).Operands(), m.Table(c.rows, c.states).Operands()
				path := slices.Clone(y)
				if recorded {
					path = m.Table(c.rows, c.states*iterations).Slice(0, c.states).Operands()
					for i := range path {
						path[i].Stride = c.states * c.rows
					}
				}
				batch := looping(c.rows, kernels.Map{Program: p, In: x, Out: path}, kernels.Map{Program: p, In: path, Out: x})
				measure(b, m, batch, 2*iterations*operations*c.rows, "Gop/s")
			})
		}
	}
}

func BenchmarkFunctions(b *testing.B) {
	const rows = 1024
	for _, op := range []program.Op{program.Sin, program.Exp, program.Log, program.Tanh, program.Pow} {
		b.Run(op.String(), func(b *testing.B) {
			m := &kernels.Module{Double: true}
			p := &program.Program{Inputs: 1, Code: []program.Instruction{{Op: program.Abs}, {Op: op, Args: [3]int{1}}}, Outputs: []int{2}}
			stage := kernels.Map{Program: p, In: m.Table(rows, 1).Operands(), Out: m.Table(rows, 1).Operands()}
			measure(b, m, looping(rows, stage), iterations*rows, "Gop/s")
		})
	}
}

func BenchmarkLinearAndOuter(b *testing.B) {
	const rows = 256
	for _, n := range []int{2, 41, 100} {
		var m kernels.Module
		m.Double = true
		x, y, square := m.Table(rows, n), m.Table(rows, n), m.Matrix(n, n)
		for _, stage := range []kernels.Stage{kernels.Linear{Out: y, In: x, Weights: square}, kernels.Outer{Sum: square, A: x, B: y}} {
			b.Run(fmt.Sprintf("%T %d", stage, n), func(b *testing.B) {
				measure(b, new(m), looping(rows, stage), 2*n*n*rows*iterations, "GFLOP/s")
			})
		}
	}
}

// BenchmarkGram counts the operations of one triangle.
func BenchmarkGram(b *testing.B) {
	const n, inner = 1700, 2048
	m := &kernels.Module{Double: true}
	a := m.Matrix(n, inner)
	noisy, c := m.Size(), m.Matrix(n, n)
	routine := m.Record(kernels.Product{C: c, A: a, B: a.T(), Accumulate: true})
	machine := loadWithNoise(b, New(), m, noisy)
	for b.Loop() {
		_ = machine.Run(routine, 1)
	}
	b.ReportMetric(n*n*inner*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

func BenchmarkSweeps(b *testing.B) {
	for _, c := range []struct{ width, depth, rows int }{{64, 3, 1024}, {128, 3, 4096}, {256, 4, 16384}, {512, 4, 8192}} {
		for _, double := range []bool{false, true} {
			b.Run(fmt.Sprintf("%dx%d, double %t", c.width, c.depth, double), func(b *testing.B) {
				m, network := &kernels.Module{Double: double}, kernels.Network{Inputs: 5, Width: c.width, Depth: c.depth}
				measure(b, m, kernels.Batch{Rows: c.rows, Stages: sweeps(m, network, c.rows)}, 12*network.Len()*c.rows, "GFLOP/s")
			})
		}
	}
}
