package kerneltest

import (
	"slices"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

func routineCases() []Case {
	return []Case{
		{Name: "routine/parallel", build: parallel},
		{Name: "routine/order of calls", build: orderOfCalls},
		{Name: "routine/training", build: training, hiddenProducts: true},
	}
}

func mapOp(rows int, stage kernels.Map) kernels.Batch {
	return kernels.Batch{Rows: rows, Stages: []kernels.Stage{stage}}
}

// parallel has lists of unequal length, between operations that they depend on and that depend on them.
func parallel(s *scene) {
	const n = 9
	shared := s.table("shared", n*n, 1)
	square := kernels.Matrix{At: shared.At, Rows: n, Columns: n}
	lists := kernels.Parallel{nil}
	var results []kernels.Operand
	for i := range 11 {
		var list []kernels.Op
		factor := square
		for range 1 + i%3 {
			p := s.product(factor, s.matrix("B", n, n, i%2 == 0), false)
			result := []kernels.Operand{{At: p.C.At}}
			list, factor = append(list, p, mapOp(n*n, blending(result, result))), p.C
		}
		list = append(list, kernels.ArgMax{Out: s.table("index", n, 1).At, In: s.table("candidates", n, n).At, Groups: n, Size: n})
		lists, results = append(lists, list), append(results, kernels.Operand{At: factor.At})
	}
	before, after := blending(shared.Operands(), shared.Operands()), blending(results, shared.Operands())
	s.call(s.Record(mapOp(n*n, before), lists, mapOp(n*n, after)), 2)
}

// counting returns the operation that adds 1 to a number.
func counting(at kernels.Addr) kernels.Batch {
	counter := []kernels.Operand{{At: at}}
	return mapOp(1, mapping(counter, counter, func(a *assembler) []int {
		return []int{a.apply(program.Add, 0, a.constant(1))}
	}))
}

// orderOfCalls mixes runs of several routines with writes and reads, on memory that starts as zero.
func orderOfCalls(s *scene) {
	const rows = 500
	counter, copied := s.Alloc(1), s.table("copy", rows, 1)
	state := s.table("state", rows, 1).Operands()
	noise := kernels.Operand{Source: kernels.Uniform, At: counter, Stream: 3}
	count := s.Record(counting(counter))
	stir := s.Record(mapOp(rows, blending(append([]kernels.Operand{noise}, state...), state)), counting(counter))
	s.call(stir, 3)
	s.call(count, 40)
	s.call(s.Record(), 1)
	s.call(stir, 0)
	s.call(stir, 1)
	s.script = append(s.script, func(m kernels.Machine) error {
		values := make([]float32, rows) // whatever the precision
		if err := m.Read(values, state[0].At); err != nil {
			return err
		}
		return m.Write(copied.At, values)
	})
	s.call(stir, 1)
	s.write(counter, 1000)
	s.call(stir, 2)
}

// training takes a few steps of gradient descent, each on two batches of fresh samples.
func training(s *scene) {
	network := kernels.Network{Inputs: 3, Width: 24, Depth: 2}
	weights, step := s.weights(network), s.numbers("step", 0)
	gradient := s.table("total gradient", network.Len(), 1).At
	var ops []kernels.Op
	for i, rows := range []int{300, 77} {
		slope := i == 0
		f := s.forward(network, weights, rows, slope)
		b := s.backward(f, slope)
		b.Gradient = gradient
		var noise []kernels.Operand
		for stream := range uint32(network.Inputs) {
			noise = append(noise, kernels.Operand{Source: kernels.Uniform, At: step, Stream: stream})
		}
		results := slices.Concat([]kernels.Operand{{At: f.Output}}, f.Slope.Operands())
		seeds := slices.Concat([]kernels.Operand{{At: b.Alpha}}, b.Q.Operands())
		ops = append(ops, kernels.Batch{Rows: rows, Stages: []kernels.Stage{
			copying(noise, f.Features.Operands()), f, blending(results, seeds), b,
		}})
	}
	state := []kernels.Operand{{At: weights}, {At: gradient}}
	descend := mapping(state, state, func(a *assembler) []int {
		return []int{a.apply(program.Sub, 0, a.apply(program.Mul, a.constant(1e-3), 1)), a.constant(0)}
	})
	s.call(s.Record(append(ops, mapOp(network.Len(), descend), counting(step))...), 3)
}
