//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/hjlearn/hjlearn/kernels"
)

const operandBytes = 8

var errClosed = errors.New("the machine is closed")

// machine puts all its work on one stream, which keeps calls in order.
type machine struct {
	device   *device
	size     int // of the module's own memory
	memory   memory
	stream   cu.Stream
	routines []graph
	releases []func() error // of everything acquired, in that order
	closed   bool
}

// memory is a plan's numbers on the card.
type memory struct {
	start  cu.DevicePtr
	double bool
}

func (m memory) bytes(numbers int) int64 {
	if m.double {
		return 8 * int64(numbers)
	}
	return 4 * int64(numbers)
}

func (m memory) address(at kernels.Addr) cu.DevicePtr {
	return m.start + cu.DevicePtr(m.bytes(int(at)))
}

func (m *machine) Write(at kernels.Addr, src []float32) error   { return write(m, at, src) }
func (m *machine) Write64(at kernels.Addr, src []float64) error { return write(m, at, src) }
func (m *machine) Read(dst []float32, at kernels.Addr) error    { return read(m, dst, at) }
func (m *machine) Read64(dst []float64, at kernels.Addr) error  { return read(m, dst, at) }

func write[T kernels.Number](m *machine, at kernels.Addr, src []T) error {
	return m.access(at, len(src), func(to cu.DevicePtr) error { return store(m, to, src) })
}

// store uploads numbers in the memory's precision.
func store[T kernels.Number](m *machine, to cu.DevicePtr, src []T) error {
	if m.memory.double {
		return upload(m.stream, to, converted[float64](src))
	}
	return upload(m.stream, to, converted[float32](src))
}

func converted[To, From kernels.Number](src []From) []To {
	dst := make([]To, len(src))
	kernels.Convert(dst, src)
	return dst
}

func read[T kernels.Number](m *machine, dst []T, at kernels.Addr) error {
	return m.access(at, len(dst), func(from cu.DevicePtr) error {
		if m.memory.double {
			return download[float64](m.stream, dst, from)
		}
		return download[float32](m.stream, dst, from)
	})
}

func (m *machine) access(at kernels.Addr, n int, f func(cu.DevicePtr) error) error {
	if err := kernels.CheckRange(at, n, m.size); err != nil {
		return err
	}
	return m.do(func() error { return f(m.memory.address(at)) })
}

func (m *machine) Run(r kernels.Routine, times int) error {
	if r < 0 || int(r) >= len(m.routines) {
		return fmt.Errorf("the module has no routine %d", r)
	}
	return m.do(func() error {
		for range times {
			if err := m.routines[r].launch(m.stream); err != nil {
				return fmt.Errorf("running routine %d: %w", r, err)
			}
		}
		return nil
	})
}

// Close waits for the machine's work and frees what it holds. Closing again does nothing.
func (m *machine) Close() error {
	if m.closed {
		return nil
	}
	m.closed = true
	lifecycle.Lock()
	defer lifecycle.Unlock()
	return m.device.do(func() error {
		err := cu.Synchronize()
		for _, release := range slices.Backward(m.releases) {
			if failure := release(); err == nil { // after a fault on the GPU, every call repeats it
				err = failure
			}
		}
		return err
	})
}

func (m *machine) do(f func() error) error {
	if m.closed {
		return errClosed
	}
	return m.device.do(f)
}

func upload[T kernels.Number | int64](stream cu.Stream, to cu.DevicePtr, src []T) error {
	return transfer(stream, src, func(host unsafe.Pointer, bytes int64) error { return cu.MemcpyHtoDAsync(to, host, bytes, stream) })
}

func download[Stored, T kernels.Number](stream cu.Stream, dst []T, from cu.DevicePtr) error {
	stored := make([]Stored, len(dst))
	err := transfer(stream, stored, func(host unsafe.Pointer, bytes int64) error { return cu.MemcpyDtoHAsync(host, from, bytes, stream) })
	kernels.Convert(dst, stored)
	return err
}

// transfer enqueues a copy behind the stream's work and waits for it. The driver may hold the
// slice's address after the call that enqueues, which cgo allows only while it is pinned.
func transfer[T kernels.Number | int64](stream cu.Stream, host []T, enqueue func(host unsafe.Pointer, bytes int64) error) error {
	if len(host) == 0 {
		return nil
	}
	var pinner runtime.Pinner
	pinner.Pin(&host[0])
	defer pinner.Unpin()
	if err := enqueue(unsafe.Pointer(&host[0]), int64(len(host))*int64(unsafe.Sizeof(host[0]))); err != nil {
		return err
	}
	return stream.Synchronize()
}
