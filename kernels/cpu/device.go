// Package cpu runs modules on all cores. Each core takes a block of rows through a whole Batch
// while it sits in cache. Sums are taken in a fixed order, so results do not depend on the
// number of cores.
package cpu

import (
	"fmt"
	"math"
	"runtime"

	"github.com/hjlearn/hjlearn/internal/memory"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// Device is a kernels.Device.
type Device struct {
	Kernels *simd.Kernels
	Cores   int
}

// New returns the device with the fastest kernels and as many cores as Go may use.
func New() Device { return Device{simd.Available()[0], runtime.GOMAXPROCS(0)} }

// Name implements kernels.Device.
func (d Device) Name() string { return fmt.Sprintf("cpu (%s, %d cores)", d.Kernels.Name, d.Cores) }

// Load implements kernels.Device.
func (d Device) Load(module *kernels.Module) (kernels.Machine, error) {
	if err := memory.Check(4 * d.footprint(module)); err != nil {
		return nil, fmt.Errorf("%w: %w", kernels.ErrMemory, err)
	}
	m := &machine{
		kernels:  d.Kernels,
		seed:     module.Seed,
		memory:   simd.Alloc(module.Size()),
		pool:     newPool(d.Cores),
		networks: map[placedNetwork]*network{},
	}
	for _, ops := range module.Routines {
		m.routines = append(m.routines, m.compile(ops, m.pool.each))
	}
	return m, nil
}

// footprint estimates how many numbers Load allocates.
func (d Device) footprint(module *kernels.Module) float64 {
	networks := map[kernels.Network]bool{}
	for _, ops := range module.Routines {
		for _, op := range ops {
			if batch, ok := op.(kernels.Batch); ok && forwardOf(batch.Stages) != nil {
				networks[forwardOf(batch.Stages).Network] = true
			}
		}
	}
	size := float64(module.Size())
	for n := range networks {
		// Padded weights, their transposes and a Product's copies; partial gradients; activations.
		size += float64(n.Len())*float64(5+maxShards(n)) + float64(d.Cores*5*n.Depth*blockRows(n))*float64(n.Width)
	}
	return size
}

type machine struct {
	kernels  *simd.Kernels
	seed     uint64
	memory   []float32
	pool     *pool
	networks map[placedNetwork]*network
	routines []func()
}

func (m *machine) Write(at kernels.Addr, src []float32) error {
	copy(m.memory[at:at.Plus(len(src))], src)
	m.wrote(at, len(src))
	return nil
}

func (m *machine) Read(dst []float32, at kernels.Addr) error {
	copy(dst, m.memory[at:at.Plus(len(dst))])
	return nil
}

func (m *machine) Run(r kernels.Routine, times int) error {
	for range times {
		m.routines[r]()
	}
	return nil
}

func (m *machine) Close() error {
	m.pool.close()
	return nil
}

// scheduler runs task(worker, i) for every i below count.
type scheduler func(count int, task func(worker, i int))

func inOrder(count int, task func(worker, i int)) {
	for i := range count {
		task(0, i)
	}
}

func (m *machine) compile(ops []kernels.Op, each scheduler) func() {
	steps := make([]func(), len(ops))
	for i, op := range ops {
		switch op := op.(type) {
		case kernels.Batch:
			steps[i] = m.batch(op, each)
		case kernels.Product:
			steps[i] = m.product(op)
		case kernels.ArgMax:
			steps[i] = func() { m.argMax(op) }
		case kernels.Parallel:
			branches := make([]func(), len(op))
			for b, branch := range op {
				branches[b] = m.compile(branch, inOrder)
			}
			steps[i] = func() { each(len(branches), func(_, b int) { branches[b]() }) }
		}
	}
	return func() {
		for _, step := range steps {
			step()
		}
	}
}

func (m *machine) argMax(op kernels.ArgMax) {
	for group := range op.Groups {
		best, largest := 0, float32(math.Inf(-1))
		for i, value := range m.memory[op.In.Plus(group*op.Size):][:op.Size] {
			if value > largest {
				best, largest = i, value
			}
		}
		m.memory[op.Out.Plus(group)] = float32(group*op.Size + best)
	}
	m.wrote(op.Out, op.Groups)
}

func (m *machine) view(matrix kernels.Matrix) simd.View {
	view := simd.View{Data: m.memory[matrix.At:], Row: matrix.Columns, Column: 1}
	if matrix.Transposed {
		return view.T()
	}
	return view
}

func (m *machine) product(op kernels.Product) func() {
	rows, depth := op.A.Dims()
	columns := op.C.Columns
	// padded returns the matrix itself where the kernels can use it, and otherwise room for a copy.
	padded := func(matrix kernels.Matrix, rows int) (_ simd.Matrix, isCopy bool) {
		if !matrix.Transposed && columns == simd.Pad(columns) && columns <= maxDenseColumns {
			return simd.Matrix{Data: m.memory[matrix.At:], Stride: columns}, false
		}
		return simd.NewMatrix(rows, columns), true
	}
	b, copyB := padded(op.B, depth)
	c, copyC := padded(op.C, rows)
	start := c
	if !op.Accumulate {
		start = simd.NewMatrix(1, columns).Repeat(0)
	}
	return func() {
		if copyB {
			assign(b.View(), m.view(op.B), depth, columns)
		}
		if copyC && op.Accumulate {
			assign(c.View(), m.view(op.C), rows, columns)
		}
		m.kernels.Product(c, start, m.view(op.A), b, rows, columns, depth)
		if copyC {
			assign(m.view(op.C), c.View(), rows, columns)
		}
		m.wrote(op.C.At, op.C.Len())
	}
}

// maxDenseColumns is the longest row whose columns still stay in cache without padding.
const maxDenseColumns = 64
