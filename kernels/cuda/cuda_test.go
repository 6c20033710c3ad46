//go:build gpu

package cuda

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"gorgonia.org/cu"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/kerneltest"
)

// These tests need a GPU, or the emulator: make test-gpu-code.

func open(t *testing.T) kernels.Device {
	t.Helper()
	d, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func skipOnCard(t *testing.T, d kernels.Device) {
	t.Helper()
	if d.Name() != "cuda (emulator)" {
		t.Skip("needs the emulator")
	}
}

func TestCases(t *testing.T) {
	d := open(t)
	for _, c := range kerneltest.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			worst, err := c.WithTF32().Run(d)
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("worst error %.2g", worst)
		})
	}
}

// wandering makes every call of a machine from a thread that has no context.
type wandering struct {
	kernels.Device
	kernels.Machine
}

func elsewhere(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		result <- errors.Join(cu.SetCurrentContext(cu.CUContext{}), f())
	}()
	return <-result
}

func (w wandering) Load(m *kernels.Module) (kernels.Machine, error) {
	err := elsewhere(func() (err error) {
		w.Machine, err = w.Device.Load(m)
		return err
	})
	return w, err
}

func (w wandering) Write(at kernels.Addr, src []float32) error {
	return elsewhere(func() error { return w.Machine.Write(at, src) })
}

func (w wandering) Read(dst []float32, at kernels.Addr) error {
	return elsewhere(func() error { return w.Machine.Read(dst, at) })
}

func (w wandering) Write64(at kernels.Addr, src []float64) error {
	return elsewhere(func() error { return w.Machine.Write64(at, src) })
}

func (w wandering) Read64(dst []float64, at kernels.Addr) error {
	return elsewhere(func() error { return w.Machine.Read64(dst, at) })
}

func (w wandering) Run(r kernels.Routine, times int) error {
	return elsewhere(func() error { return w.Machine.Run(r, times) })
}

func (w wandering) Close() error { return elsewhere(w.Machine.Close) }

func TestMachinesAtOnceFromAnyThread(t *testing.T) {
	d := wandering{Device: open(t)}
	var group sync.WaitGroup
	for _, c := range slices.Repeat(kerneltest.Cases(), 3) {
		if strings.HasPrefix(c.Name, "routine/") {
			group.Go(func() {
				if _, err := c.WithTF32().Run(d); err != nil {
					t.Errorf("%s: %v", c.Name, err)
				}
			})
		}
	}
	group.Wait()
}

func TestTooLargeAModule(t *testing.T) {
	var m kernels.Module
	m.Alloc(1 << 40)
	_, err := open(t).Load(&m)
	if !errors.Is(err, kernels.ErrMemory) || !strings.Contains(err.Error(), "4194336 MiB are needed") {
		t.Errorf("got %v, want ErrMemory with the size", err)
	}
}

func TestNoMemoryIsLeftBehind(t *testing.T) {
	d := open(t)
	skipOnCard(t, d) // where other processes change what is free
	var sound, tooWide kernels.Module
	network := kernels.Network{Inputs: 1, Width: 1 << 16, Depth: 1} // more than a grid's height
	tooWide.Record(kernels.Batch{Rows: 1, Stages: []kernels.Stage{kernels.Forward{
		Network: network, Weights: tooWide.Alloc(network.Len()), Features: tooWide.Table(1, 1), Output: tooWide.Alloc(1),
	}}})
	if _, err := d.Load(&tooWide); !errors.Is(err, cu.InvalidValue) {
		t.Fatalf("got %v, want a failed launch", err)
	}
	machine, err := d.Load(&sound)
	if err != nil {
		t.Fatal(err)
	}
	var free, total int64
	err = errors.Join(machine.Close(), d.(*device).do(func() (err error) {
		free, total, err = cu.MemInfo()
		return err
	}))
	if err != nil || free != total {
		t.Errorf("%d of %d bytes are free: %v", free, total, err)
	}
}

func TestMisuseIsAnError(t *testing.T) {
	var m kernels.Module
	at, routine := m.Alloc(16), m.Record()
	machine, err := open(t).Load(&m)
	if err != nil {
		t.Fatal(err)
	}
	for misuse, err := range map[string]error{
		"write past the end":    machine.Write(at, make([]float32, 17)),
		"read before the start": machine.Read(make([]float32, 1), -1),
		"unknown routine":       machine.Run(routine+1, 1),
	} {
		if err == nil {
			t.Errorf("%s: no error", misuse)
		}
	}
	if err := errors.Join(machine.Write(at, nil), machine.Close(), machine.Close()); err != nil {
		t.Error(err)
	}
	if err := machine.Run(routine, 1); !errors.Is(err, errClosed) {
		t.Errorf("after Close, Run returned %v", err)
	}
}

func TestOldDriver(t *testing.T) {
	skipOnCard(t, open(t))
	t.Setenv("EMULATOR_DRIVER_VERSION", "11040")
	if _, err := Open(); err == nil || !strings.Contains(err.Error(), "supports CUDA 11.4") {
		t.Errorf("got %v, want a complaint about the driver", err)
	}
}
