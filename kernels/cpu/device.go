// Package cpu runs modules on all cores. Each core takes a block of rows through a whole Batch
// while it sits in cache. Sums are taken in a fixed order, so results do not depend on the
// number of cores.
package cpu

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/hjlearn/hjlearn/internal/memory"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// Device is a kernels.Device.
type Device struct {
	Kernels simd.Set
	Cores   int
}

// New returns the device with the fastest kernels and as many cores as Go may use.
func New() Device { return Device{simd.Available()[0], runtime.GOMAXPROCS(0)} }

// Name implements kernels.Device.
func (d Device) Name() string { return fmt.Sprintf("cpu (%s, %d cores)", d.Kernels.Name, d.Cores) }

// Load implements kernels.Device.
func (d Device) Load(module *kernels.Module) (kernels.Machine, error) {
	if module.Double {
		return load(d, d.Kernels.Double, module)
	}
	return load(d, d.Kernels.Single, module)
}

func load[T kernels.Number](d Device, k *simd.Kernels[T], module *kernels.Module) (kernels.Machine, error) {
	if err := memory.Check(float64(unsafe.Sizeof(T(0))) * d.footprint(module)); err != nil {
		return nil, fmt.Errorf("%w: %w", kernels.ErrMemory, err)
	}
	m := &machine[T]{
		kernels:  k,
		seed:     module.Seed,
		memory:   simd.Alloc[T](module.Size() + simd.Pad(1))[:module.Size()],
		pool:     newPool(d.Cores),
		networks: map[placedNetwork]*network[T]{},
		maps:     map[placedProgram]*mapCode[T]{},
		sums:     map[kernels.Matrix]*sum[T]{},
	}
	for _, ops := range module.Routines {
		m.routines = append(m.routines, m.compile(ops, m.shared))
	}
	for range d.Cores {
		m.scratch = append(m.scratch, simd.Alloc[T](m.scratchSize))
	}
	return m, nil
}

// footprint estimates how many numbers Load allocates.
func (d Device) footprint(module *kernels.Module) float64 {
	networks, sums := map[kernels.Network]bool{}, map[kernels.Matrix]bool{}
	for _, op := range slices.Concat(module.Routines...) {
		batch, _ := op.(kernels.Batch)
		for _, stage := range flatten(batch.Stages) {
			switch stage := stage.(type) {
			case kernels.Forward:
				networks[stage.Network] = true
			case kernels.Outer:
				sums[stage.Sum] = true
			}
		}
	}
	size := float64(module.Size())
	for n := range networks {
		// Padded weights, their transposes and a Product's copies; partial gradients; activations.
		size += float64(n.Len())*float64(5+maxShards(n.Len())) + float64(d.Cores*6*n.Depth*blockRows(n))*float64(n.Width)
	}
	for sum := range sums {
		size += float64(sum.Len()) * float64(maxShards(sum.Len()))
	}
	return size
}
