//go:build gpu

package cuda

// #cgo LDFLAGS: -lcuda
// #include <cuda.h>
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/hjlearn/hjlearn/kernels"
)

// This file has what cu lacks of the driver's interface.

const toolkitVersion = C.CUDA_VERSION

// graph is a sequence of work that one call replays.
type graph struct{ exec C.CUgraphExec }

// capture records what enqueue puts on a stream, without running it.
func capture(stream cu.Stream, enqueue func() error) (graph, error) {
	// Thread-local, so that other goroutines can go on using their own machines.
	if err := driverError(C.cuStreamBeginCapture(rawStream(stream), C.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)); err != nil {
		return graph{}, err
	}
	enqueued := enqueue()
	var recorded C.CUgraph
	ended := driverError(C.cuStreamEndCapture(rawStream(stream), &recorded)) //nolint:gocritic // cgo expands the call to code with 0 == 0
	if ended == nil {
		defer C.cuGraphDestroy(recorded)
	}
	if err := errors.Join(enqueued, ended); err != nil {
		return graph{}, err
	}
	var exec C.CUgraphExec
	err := driverError(C.cuGraphInstantiateWithFlags(&exec, recorded, 0)) //nolint:gocritic // cgo expands the call to code with 0 == 0
	return graph{exec}, err
}

func (g graph) launch(stream cu.Stream) error {
	return driverError(C.cuGraphLaunch(g.exec, rawStream(stream)))
}

func (g graph) destroy() error { return driverError(C.cuGraphExecDestroy(g.exec)) }

// rawStream converts between two packages' copies of one C type.
func rawStream(s cu.Stream) C.CUstream { return C.CUstream(unsafe.Pointer(s.C())) }

// driverError returns a status as cu would, so that errors.Is matches cu's constants.
func driverError(status C.CUresult) error {
	if status == C.CUDA_SUCCESS {
		return nil
	}
	return convertLike(cu.Success, status)
}

// convertLike converts to a type that has no exported name.
func convertLike[T ~int](_ T, status C.CUresult) T { return T(status) }

// markMemory makes the driver's lack of memory a kernels.ErrMemory.
func markMemory(err error) error {
	if errors.Is(err, cu.OutOfMemory) {
		return fmt.Errorf("%w: %w", kernels.ErrMemory, err)
	}
	return err
}
