package kerneltest

import (
	"fmt"
	"math"

	"github.com/hjlearn/hjlearn/kernels"
)

// Reference is the device that defines what operations mean. It takes one row at a time, computes
// in float64 and rounds to the module's precision whenever it stores. It panics on a module that reaches outside its memory.
type Reference struct{}

// Name implements kernels.Device.
func (Reference) Name() string { return "cpu (reference)" }

// Load implements kernels.Device.
func (Reference) Load(m *kernels.Module) (kernels.Machine, error) {
	return &machine{module: m, memory: make([]float64, m.Size())}, nil
}

type machine struct {
	module *kernels.Module
	memory []float64
}

func (m *machine) Write(at kernels.Addr, src []float32) error {
	kernels.Convert(m.memory[at:], src)
	return nil
}

func (m *machine) Read(dst []float32, at kernels.Addr) error {
	kernels.Convert(dst, m.memory[at:][:len(dst)])
	return nil
}

func (m *machine) Write64(at kernels.Addr, src []float64) error {
	for i, x := range src {
		m.store(at.Plus(i), x)
	}
	return nil
}

func (m *machine) Read64(dst []float64, at kernels.Addr) error {
	copy(dst, m.memory[at:][:len(dst)])
	return nil
}

func (m *machine) Run(r kernels.Routine, times int) error {
	for range times {
		m.run(m.module.Routines[r])
	}
	return nil
}

func (m *machine) Close() error { return nil }

func (m *machine) load(at kernels.Addr) float64 { return m.memory[at] }

func (m *machine) store(at kernels.Addr, x float64) {
	if !m.module.Double {
		x = float64(float32(x))
	}
	m.memory[at] = x
}

func (m *machine) run(ops []kernels.Op) {
	for _, op := range ops {
		switch op := op.(type) {
		case kernels.Batch:
			m.batch(op)
		case kernels.Product:
			m.product(op)
		case kernels.ArgMax:
			m.argMax(op)
		case kernels.Parallel:
			for _, list := range op {
				m.run(list)
			}
		}
	}
}

func (m *machine) product(p kernels.Product) {
	_, inner := p.A.Dims()
	for i := range p.C.Rows {
		for j := range p.C.Columns {
			var sum float64
			if p.Accumulate {
				sum = m.load(entry(p.C, i, j))
			}
			for k := range inner {
				sum += m.load(entry(p.A, i, k)) * m.load(entry(p.B, k, j))
			}
			m.store(entry(p.C, i, j), sum)
		}
	}
}

func entry(m kernels.Matrix, row, column int) kernels.Addr {
	if m.Transposed {
		row, column = column, row
	}
	return m.At.Plus(row*m.Columns + column)
}

func (m *machine) argMax(op kernels.ArgMax) {
	for g := range op.Groups {
		best, largest := g*op.Size, math.Inf(-1)
		for i := g * op.Size; i < (g+1)*op.Size; i++ {
			if x := m.load(op.In.Plus(i)); x > largest {
				best, largest = i, x
			}
		}
		m.store(op.Out.Plus(g), float64(best))
	}
}

// batchRun is a Batch under way.
type batchRun struct {
	*machine
	row    int
	sweeps *sweeps                    // of the row's last Forward
	sums   map[kernels.Addr][]float64 // what the rows so far add to each Gradient and Sum
}

func (m *machine) batch(batch kernels.Batch) {
	b := batchRun{machine: m, sums: map[kernels.Addr][]float64{}}
	for b.row = range batch.Rows {
		b.stages(batch.Stages, 0)
	}
	for at, sum := range b.sums {
		for i, x := range sum {
			m.store(at.Plus(i), m.load(at.Plus(i))+x)
		}
	}
}

func (b *batchRun) sum(at kernels.Addr, n int) []float64 {
	if b.sums[at] == nil {
		b.sums[at] = make([]float64, n)
	}
	return b.sums[at]
}

func (b *batchRun) stages(stages []kernels.Stage, iteration int) {
	for _, stage := range stages {
		switch stage := stage.(type) {
		case kernels.Map:
			b.mapRow(stage, iteration)
		case kernels.Forward:
			b.forward(stage)
		case kernels.Backward:
			b.backward(stage)
		case kernels.Linear:
			b.linear(stage)
		case kernels.Outer:
			b.outer(stage)
		case kernels.Loop:
			for i := range stage.Times {
				b.stages(stage.Stages, i)
			}
		}
	}
}

func (b *batchRun) mapRow(stage kernels.Map, iteration int) {
	b.write(stage.Out, iteration, stage.Program.Eval(b.read(stage.In, iteration)...))
}

func (b *batchRun) forward(stage kernels.Forward) {
	b.sweeps = newSweeps(stage.Network, b.memory[stage.Weights:])
	b.store(stage.Output.Plus(b.row), b.sweeps.output(b.read(stage.Features.Operands(), 0)))
	b.write(stage.Slope.Operands(), 0, b.sweeps.slope())
}

func (b *batchRun) backward(stage kernels.Backward) {
	network := b.sweeps.network
	q := make([]float64, network.Inputs)
	copy(q, b.read(stage.Q.Operands(), 0))
	pull := b.sweeps.addGradient(b.sum(stage.Gradient, network.Len()), b.load(stage.Alpha.Plus(b.row)), q)
	b.write(stage.Pull.Operands(), 0, pull)
}

func (b *batchRun) linear(stage kernels.Linear) {
	out := make([]float64, stage.Out.Columns)
	for i, x := range b.read(stage.In.Operands(), 0) {
		for j := range out {
			out[j] += x * b.load(entry(stage.Weights, i, j))
		}
	}
	b.write(stage.Out.Operands(), 0, out)
}

func (b *batchRun) outer(stage kernels.Outer) {
	sum, right := b.sum(stage.Sum.At, stage.Sum.Len()), b.read(stage.B.Operands(), 0)
	for i, x := range b.read(stage.A.Operands(), 0) {
		for j, y := range right {
			sum[i*stage.Sum.Columns+j] += x * y
		}
	}
}

func (b *batchRun) read(operands []kernels.Operand, iteration int) []float64 {
	values := make([]float64, len(operands))
	for i, o := range operands {
		switch o.Source {
		case kernels.Column:
			values[i] = b.load(o.At.Plus(b.row + o.Stride*iteration))
		case kernels.Scalar:
			values[i] = b.load(o.At.Plus(o.Stride * iteration))
		case kernels.Gather:
			values[i] = b.load(o.At.Plus(int(b.load(o.Index.Plus(b.row)))))
		case kernels.Uniform:
			key := kernels.RandomKey(b.module.Seed, uint32(b.load(o.At)), o.Stream)
			values[i] = float64(kernels.Random(key, b.row))
		case kernels.RowNumber:
			values[i] = float64(b.row)
		default:
			panic(fmt.Sprintf("kerneltest: unknown source %d", o.Source))
		}
	}
	return values
}

func (b *batchRun) write(columns []kernels.Operand, iteration int, values []float64) {
	for i, o := range columns {
		b.store(o.At.Plus(b.row+o.Stride*iteration), values[i])
	}
}
