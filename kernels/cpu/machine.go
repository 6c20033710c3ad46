package cpu

import (
	"math"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

type machine[T kernels.Number] struct {
	kernels     *simd.Kernels[T]
	seed        uint64
	memory      []T
	pool        *pool
	networks    map[placedNetwork]*network[T]
	sums        map[kernels.Matrix]*sum[T]
	maps        map[placedProgram]*mapCode[T]
	scratch     [][]T // by worker, for the task at hand
	scratchSize int
	routines    []func(worker int)
}

func (m *machine[T]) Write(at kernels.Addr, src []float32) error   { return write(m, at, src) }
func (m *machine[T]) Write64(at kernels.Addr, src []float64) error { return write(m, at, src) }
func (m *machine[T]) Read(dst []float32, at kernels.Addr) error    { return read(m, dst, at) }
func (m *machine[T]) Read64(dst []float64, at kernels.Addr) error  { return read(m, dst, at) }

func write[T, From kernels.Number](m *machine[T], at kernels.Addr, src []From) error {
	if err := kernels.CheckRange(at, len(src), len(m.memory)); err != nil {
		return err
	}
	kernels.Convert(m.memory[at:], src)
	m.wrote(at, len(src))
	return nil
}

func read[T, To kernels.Number](m *machine[T], dst []To, at kernels.Addr) error {
	if err := kernels.CheckRange(at, len(dst), len(m.memory)); err != nil {
		return err
	}
	kernels.Convert(dst, m.memory[at:][:len(dst)])
	return nil
}

func (m *machine[T]) Run(r kernels.Routine, times int) error {
	for range times {
		m.routines[r](0)
	}
	return nil
}

func (m *machine[T]) Close() error {
	m.pool.close()
	return nil
}

// scheduler lets a worker run task(worker, i) for every i below count.
type scheduler func(worker, count int, task func(worker, i int))

// shared is the scheduler of a routine, whose worker leads the pool.
func (m *machine[T]) shared(_, count int, task func(worker, i int)) { m.pool.each(count, task) }

// alone is the scheduler of a Parallel's branch.
func alone(worker, count int, task func(worker, i int)) {
	for i := range count {
		task(worker, i)
	}
}

func (m *machine[T]) compile(ops []kernels.Op, each scheduler) func(worker int) {
	steps := make([]func(int), len(ops))
	for i, op := range ops {
		switch op := op.(type) {
		case kernels.Batch:
			steps[i] = m.batch(op, each)
		case kernels.Product:
			steps[i] = m.product(op, each)
		case kernels.ArgMax:
			steps[i] = func(int) { m.argMax(op) }
		case kernels.Parallel:
			branches := make([]func(int), len(op))
			for b, branch := range op {
				branches[b] = m.compile(branch, alone)
			}
			steps[i] = func(worker int) { each(worker, len(branches), func(worker, b int) { branches[b](worker) }) }
		}
	}
	return sequence(steps)
}

func sequence[Argument any](steps []func(Argument)) func(Argument) {
	return func(argument Argument) {
		for _, step := range steps {
			step(argument)
		}
	}
}

func (m *machine[T]) argMax(op kernels.ArgMax) {
	for group := range op.Groups {
		best, largest := 0, T(math.Inf(-1))
		for i, value := range m.memory[op.In.Plus(group*op.Size):][:op.Size] {
			if value > largest {
				best, largest = i, value
			}
		}
		m.memory[op.Out.Plus(group)] = T(group*op.Size + best)
	}
	m.wrote(op.Out, op.Groups)
}
