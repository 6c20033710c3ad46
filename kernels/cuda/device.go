//go:build gpu

package cuda

import (
	"fmt"
	"runtime"
	"sync"

	"gorgonia.org/cu"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cuda/internal/nvrtc"
	"github.com/hjlearn/hjlearn/kernels/cuda/internal/plan"
)

// lifecycle keeps loading and closing apart. Closing waits for the whole GPU, which CUDA takes for
// an error while any stream is being captured.
var lifecycle sync.Mutex

type device struct {
	name         string
	architecture string
	context      cu.CUContext // the card's primary context, held until the process ends
}

// Open returns the first GPU that CUDA_VISIBLE_DEVICES leaves visible. It is safe for concurrent use.
func Open() (kernels.Device, error) {
	// Versions are 1000·major + 10·minor. A driver runs machine code from any toolkit of its major version.
	if driver := cu.Version(); driver/1000 < toolkitVersion/1000 {
		return nil, fmt.Errorf("the NVIDIA driver supports CUDA %d.%d but this program was built with CUDA %d: update the driver, or build with an older toolkit",
			driver/1000, driver%1000/10, toolkitVersion/1000)
	}
	gpu, err := cu.GetDevice(0)
	if err != nil {
		return nil, fmt.Errorf("finding a GPU: %w", err)
	}
	name, err := gpu.Name()
	if err != nil {
		return nil, fmt.Errorf("reading the GPU's name: %w", err)
	}
	major, minor, err := gpu.ComputeCapability()
	if err != nil {
		return nil, fmt.Errorf("reading the architecture of the %s: %w", name, err)
	}
	context, err := gpu.RetainPrimaryCtx()
	if err != nil {
		return nil, fmt.Errorf("opening the %s: %w (nvidia-smi shows whether another process holds it)", name, markMemory(err))
	}
	return &device{name: name, architecture: fmt.Sprintf("sm_%d%d", major, minor), context: context}, nil
}

func (d *device) Name() string { return "cuda (" + d.name + ")" }

func (d *device) Load(module *kernels.Module) (kernels.Machine, error) {
	p, err := plan.New(module)
	if err != nil {
		return nil, err
	}
	cubin, err := nvrtc.Compile(p.Source, d.architecture)
	if err != nil {
		return nil, err
	}
	m := &machine{device: d, size: module.Size()}
	lifecycle.Lock()
	err = d.do(func() error { return m.load(p, cubin) })
	lifecycle.Unlock()
	if err != nil {
		_ = m.Close() // the first error says more
		return nil, err
	}
	return m, nil
}

// do calls f on a thread whose current context is the device's.
func (d *device) do(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cu.SetCurrentContext(d.context)
	if err == nil {
		err = f()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.Name(), markMemory(err))
	}
	return nil
}
