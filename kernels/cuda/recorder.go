//go:build gpu

package cuda

import (
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/hjlearn/hjlearn/kernels/cuda/internal/plan"
)

// blockThreads is the most that a block can have when each thread takes all 255 registers.
const blockThreads = 256

// lane is a stream with what it needs to run beside others.
type lane struct {
	stream    cu.Stream
	event     cu.Event
	workspace cu.DevicePtr // for cuBLAS, which must not allocate during a capture
}

// follow makes the lane's next work wait for the other's work so far.
func (l lane) follow(other lane) error {
	if err := other.event.Record(other.stream); err != nil {
		return err
	}
	return l.stream.Wait(other.event, 0)
}

// recorder puts a plan's steps on streams.
type recorder struct {
	memory    memory
	operands  cu.DevicePtr
	functions map[string]cu.Function
	blas      blas
	lanes     []lane // a routine starts and ends on the first
}

func (r *recorder) enqueue(l lane, steps []plan.Step, iteration int) (err error) {
	for _, step := range steps {
		switch step := step.(type) {
		case plan.Launch:
			err = r.launch(l, step)
		case plan.MapLaunch:
			args := []int{int(r.operands) + step.Operands*operandBytes, iteration}
			err = r.launch(l, plan.Launch{Kernel: step.Kernel, Rows: step.Rows, Columns: 1, Args: args})
		case plan.Gemm:
			err = r.blas.gemm(l, r.memory, step)
		case plan.Repeat:
			for i := 0; i < step.Times && err == nil; i++ {
				err = r.enqueue(l, step.Steps, i)
			}
		case plan.Fork:
			err = r.fork(step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) launch(l lane, launch plan.Launch) error {
	args := append([]int{int(r.memory.start), launch.Rows}, launch.Args...) // cu reads eight bytes for each
	addresses := make([]unsafe.Pointer, len(args))
	for i := range args {
		addresses[i] = unsafe.Pointer(&args[i])
	}
	blocks := (launch.Rows + blockThreads - 1) / blockThreads
	if err := r.functions[launch.Kernel].Launch(blocks, launch.Columns, 1, blockThreads, 1, 1, 0, l.stream, addresses); err != nil {
		return fmt.Errorf("launching %s on %d×%d threads: %w", launch.Kernel, launch.Rows, launch.Columns, err)
	}
	return nil
}

// fork deals the branches out to the lanes. A stream that waits for a captured one joins its capture.
func (r *recorder) fork(branches plan.Fork) error {
	first, others := r.lanes[0], r.lanes[1:]
	for _, l := range others {
		if err := l.follow(first); err != nil {
			return err
		}
	}
	for i, steps := range branches {
		if err := r.enqueue(r.lanes[i%len(r.lanes)], steps, 0); err != nil {
			return err
		}
	}
	for _, l := range others {
		if err := first.follow(l); err != nil {
			return err
		}
	}
	return nil
}
