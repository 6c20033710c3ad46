package kerneltest

import (
	"fmt"
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
)

// adjointCases hold what a rollout and its adjoint are made of.
func adjointCases() []Case {
	cases := []Case{
		{Name: "loop/time grid", build: timeGrid},
		{Name: "loop/one column by two names", build: aliases},
		{Name: "loop/scalar that one row writes", build: writtenScalar},
		{Name: "outer/shifted rows", build: shiftedRows},
		{Name: "network/two gradients of one output", build: twoBackwards, hiddenProducts: true},
	}
	for _, size := range [][3]int{{1, 1, 1}, {7, 2, 2}, {333, 41, 41}, {128, 3, 100}, {67, 100, 5}, {9001, 2, 3}} {
		name := fmt.Sprintf("%d×%d, %d rows", size[1], size[2], size[0])
		cases = append(cases,
			Case{Name: "linear/" + name, build: func(s *scene) { s.linears(size[0], size[1], size[2]) }},
			Case{Name: "outer/" + name, build: func(s *scene) { s.outers(size[0], size[1], size[2]) }})
	}
	for _, depth := range []int{1, 3} {
		for _, rows := range []int{1, 64, 203} {
			cases = append(cases, Case{
				Name:           fmt.Sprintf("loop/adjoint, depth %d, %d rows", depth, rows),
				hiddenProducts: depth > 1,
				build:          func(s *scene) { s.adjoint(rows, depth) },
			})
		}
	}
	return cases
}

func (s *scene) linear(in kernels.Table, columns int, transposed bool) kernels.Linear {
	out := s.table("linear", in.Rows, columns)
	s.summed(out.At, out.Len())
	return kernels.Linear{Out: out, In: in, Weights: s.matrix("weights", in.Columns, columns, transposed)}
}

func (s *scene) outer(a, b kernels.Table) kernels.Outer {
	sum := s.matrix("sum", a.Columns, b.Columns, false)
	s.summed(sum.At, sum.Len())
	return kernels.Outer{Sum: sum, A: a, B: b}
}

func (s *scene) linears(rows, inputs, outputs int) {
	there := s.linear(s.table("in", rows, inputs+2).Slice(1, inputs+1), outputs, false)
	s.write(there.Out.At, nan) // what Out held must not be read
	s.batch(rows, there, s.linear(there.Out, inputs, true))
}

// outers adds to one Sum inside and outside a Loop and to another beside it, in two runs.
func (s *scene) outers(rows, left, right int) {
	a, b := s.table("A", rows, left), s.table("B", rows, right)
	outer, changing := s.outer(a, b), a.Operands()[:1]
	s.call(s.Record(kernels.Batch{Rows: rows, Stages: []kernels.Stage{
		outer,
		kernels.Loop{Times: 3, Stages: []kernels.Stage{blending(changing, changing), outer}},
		s.outer(b, b),
	}}), 2)
}

// shiftedRows pairs each row of a table with the next.
func shiftedRows(s *scene) {
	const rows = 45
	a := s.table("A", rows, 4).Slice(0, 3)
	b := a
	b.At++
	s.batch(rows, s.outer(a, b))
}

// timeGrid reads a Scalar forwards and another backwards, in Loops with and without other stages.
func timeGrid(s *scene) {
	const rows, times = 77, 5
	grid, state := s.table("grid", times, 1).At, s.table("state", rows, 2)
	steps := []kernels.Operand{{Source: kernels.Scalar, At: grid, Stride: 1}, {Source: kernels.Scalar, At: grid.Plus(times - 1), Stride: -1}}
	step := blending(slices.Concat(steps, state.Operands()), state.Operands())
	s.batch(rows,
		kernels.Loop{Times: times, Stages: []kernels.Stage{step}},
		step,
		kernels.Loop{Times: times, Stages: []kernels.Stage{step, step, s.linear(state, 3, false), step}})
}

// aliases reaches the same columns with and without a Stride.
func aliases(s *scene) {
	const rows, times = 37, 4
	path := s.table("path", rows, times)
	second, total := path.Operands()[1:2], s.table("total", rows, 1).Operands()
	s.batch(rows,
		kernels.Loop{Times: times, Stages: []kernels.Stage{blending(slices.Concat(second, total), slices.Concat(moving(path, 0, 1), total))}},
		kernels.Loop{Times: times, Stages: []kernels.Stage{blending(slices.Concat(moving(path, times-1, -1), total), slices.Concat(second, total))}})
}

// writtenScalar has the only row of a Batch read its own results in the ways meant for shared numbers.
func writtenScalar(s *scene) {
	x := s.table("x", 1, 1)
	for _, source := range []kernels.Source{kernels.Scalar, kernels.Gather} {
		in := []kernels.Operand{{Source: source, At: x.At, Index: s.numbers("index", 0)}}
		s.batch(1, kernels.Loop{Times: 3, Stages: []kernels.Stage{blending(in, x.Operands())}}, copying(in, s.table("copy", 1, 1).Operands()))
	}
}

// twoBackwards follows one Forward with seeds of every kind.
func twoBackwards(s *scene) {
	const rows = 71
	network := kernels.Network{Inputs: 3, Width: 20, Depth: 2}
	f := s.forward(network, s.weights(network), rows, true)
	stages, gradient := []kernels.Stage{f}, s.backward(f, false).Gradient
	for _, q := range []bool{true, false, true, false} {
		b := s.backward(f, q)
		b.Gradient, b.Pull = gradient, s.table("pull", rows, network.Inputs)
		stages = append(stages, b)
	}
	s.batch(rows, stages...)
}

// adjoint records a path that a network steers, and sweeps back along it with two pairs of Forward and Backward.
func (s *scene) adjoint(rows, depth int) {
	const times = 4
	network := kernels.Network{Inputs: 3, Width: 19, Depth: depth}
	f := s.forward(network, s.weights(network), rows, true)
	state, path := f.Features.Operands(), s.table("path", rows, times)
	control := s.linear(f.Slope, 2, true)
	curved, flat := s.backward(f, true), s.backward(f, false)
	curved.Pull = s.table("pull", rows, network.Inputs)
	flat.Gradient, flat.Pull = curved.Gradient, curved.Pull
	plain := f
	plain.Slope = kernels.Table{}
	s.batch(rows,
		kernels.Loop{Times: times, Stages: []kernels.Stage{
			f, control, blending(slices.Concat(state, control.Out.Operands()), slices.Concat(state, moving(path, 0, 1))),
		}},
		kernels.Loop{Times: times, Stages: []kernels.Stage{
			blending(slices.Concat(moving(path, times-1, -1), curved.Pull.Operands()), state),
			f, control, blending(control.Out.Operands(), curved.Q.Operands()), s.outer(f.Features, control.Out), curved,
			blending(curved.Pull.Operands(), state),
			plain, flat,
		}})
}
