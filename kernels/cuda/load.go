//go:build gpu

package cuda

import (
	"errors"
	"fmt"

	"gorgonia.org/cu"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cuda/internal/plan"
)

// maxLanes bounds how many branches of a Fork run at once, since each takes a workspace.
const maxLanes = 8

// load acquires what the plan needs and captures its routines.
func (m *machine) load(p *plan.Plan, cubin []byte) (err error) {
	r := recorder{memory: memory{double: p.Double}, lanes: make([]lane, min(p.Branches, maxLanes))}
	if err := m.allocate(&r, p); err != nil {
		return err
	}
	if err := m.openLanes(r.lanes); err != nil {
		return fmt.Errorf("creating streams: %w", err)
	}
	m.memory, m.stream = r.memory, r.lanes[0].stream
	if r.functions, err = m.loadKernels(cubin, p.Kernels); err != nil {
		return fmt.Errorf("loading kernels for %s, which needs a driver as new as the toolkit: %w", m.device.architecture, err)
	}
	if r.blas, err = newBLAS(); err != nil {
		return err
	}
	m.onClose(r.blas.destroy)

	// cuBLAS loads a kernel on first use, which is not safe during a capture. So every
	// product runs once now, on whatever the memory holds, before that is cleared.
	for _, g := range p.Products {
		if err := r.blas.gemm(r.lanes[0], r.memory, g); err != nil {
			return fmt.Errorf("trying a %d×%d×%d product: %w", g.A.Rows, g.A.Columns, g.B.Columns, err)
		}
	}
	if err := errors.Join(
		cu.MemsetD32Async(m.memory.start, 0, m.memory.bytes(m.size)/4, m.stream),
		upload(m.stream, r.operands, p.Operands),
		m.stream.Synchronize(),
	); err != nil {
		return fmt.Errorf("clearing memory: %w", err)
	}
	for _, table := range p.Tables {
		if err := store(m, m.memory.address(table.At), table.Values); err != nil {
			return fmt.Errorf("copying a table: %w", err)
		}
	}

	for i, steps := range p.Routines {
		routine, err := capture(m.stream, func() error { return r.enqueue(r.lanes[0], steps, 0) })
		if err != nil {
			return fmt.Errorf("capturing routine %d: %w", i, err)
		}
		m.onClose(routine.destroy)
		m.routines = append(m.routines, routine)
	}
	return nil
}

func (m *machine) onClose(release func() error) { m.releases = append(m.releases, release) }

// allocate divides one arena into workspaces, operands and memory.
func (m *machine) allocate(r *recorder, p *plan.Plan) error {
	const alignment = 256 // of the arena, and what cuBLAS asks of a workspace
	operandsAt := len(r.lanes) * workspaceBytes
	memoryAt := operandsAt + (len(p.Operands)*operandBytes+alignment-1)/alignment*alignment
	bytes := int64(memoryAt) + r.memory.bytes(p.Size)
	arena, err := cu.MemAlloc(bytes)
	if errors.Is(err, cu.OutOfMemory) {
		free, total, _ := cu.MemInfo() // only for the message
		return fmt.Errorf("%w: %d MiB are needed and %d of %d MiB are free: use a smaller batch or width",
			kernels.ErrMemory, bytes>>20, free>>20, total>>20)
	}
	if err != nil {
		return fmt.Errorf("allocating %d MiB: %w", bytes>>20, err)
	}
	m.onClose(func() error { return cu.MemFree(arena) })
	for i := range r.lanes {
		r.lanes[i].workspace = arena + cu.DevicePtr(i*workspaceBytes)
	}
	r.operands, r.memory.start = arena+cu.DevicePtr(operandsAt), arena+cu.DevicePtr(memoryAt)
	return nil
}

func (m *machine) openLanes(lanes []lane) error {
	for i := range lanes {
		stream, err := cu.MakeStream(cu.NonBlocking)
		if err != nil {
			return err
		}
		m.onClose(stream.Destroy)
		event, err := cu.MakeEvent(cu.DisableTiming)
		if err != nil {
			return err
		}
		m.onClose(func() error { return cu.DestroyEvent(&event) })
		lanes[i].stream, lanes[i].event = stream, event
	}
	return nil
}

func (m *machine) loadKernels(cubin []byte, names []string) (map[string]cu.Function, error) {
	module, err := cu.LoadData(string(cubin)) // cu copies the whole string, zero bytes included
	if err != nil {
		return nil, err
	}
	m.onClose(module.Unload)
	functions := make(map[string]cu.Function, len(names))
	for _, name := range names {
		if functions[name], err = module.Function(name); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return functions, nil
}
