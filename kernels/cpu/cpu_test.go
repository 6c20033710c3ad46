package cpu

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
	"github.com/hjlearn/hjlearn/kernels/kerneltest"
)

func TestEveryInstructionSetMatchesTheReference(t *testing.T) {
	for _, set := range simd.Available() {
		t.Run(set.Name, func(t *testing.T) {
			for _, c := range kerneltest.Cases() {
				if _, err := c.Run(Device{set, 3}); err != nil {
					t.Errorf("%s: %v", c.Name, err)
				}
			}
		})
	}
}

// sweeps loads the four sweeps on random numbers.
func sweeps(t testing.TB, d Device, network kernels.Network, rows int) (kernels.Machine, kernels.Addr) {
	var m kernels.Module
	forward := kernels.Forward{
		Network: network, Weights: m.Alloc(network.Len()),
		Features: m.Table(rows, network.Inputs), Output: m.Alloc(rows), Slope: m.Table(rows, network.Inputs),
	}
	backward := kernels.Backward{Alpha: m.Alloc(rows), Q: m.Table(rows, network.Inputs), Gradient: m.Alloc(network.Len())}
	m.Record(kernels.Batch{Rows: rows, Stages: []kernels.Stage{forward, backward}})
	machine, err := d.Load(&m)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = machine.Close() })
	memory, random := make([]float32, backward.Gradient), rand.New(rand.NewPCG(1, 1))
	for i := range memory {
		memory[i] = 0.2 * (random.Float32() - 0.5)
	}
	if err := machine.Write(0, memory); err != nil {
		t.Fatal(err)
	}
	return machine, backward.Gradient
}

func TestGradientsDoNotDependOnTheNumberOfCores(t *testing.T) {
	network := kernels.Network{Inputs: 5, Width: 32, Depth: 2}
	var first []float32
	for _, cores := range []int{1, 2, 7} {
		machine, at := sweeps(t, Device{New().Kernels, cores}, network, 9000)
		gradient := make([]float32, network.Len())
		if err := errors.Join(machine.Run(0, 3), machine.Read(gradient, at)); err != nil {
			t.Fatal(err)
		}
		if first == nil {
			first = gradient
		}
		if gradient[0] == 0 || !slices.Equal(gradient, first) {
			t.Errorf("%d cores give another gradient than one core", cores)
		}
	}
}

func TestLoadRefusesMoreThanTheMachineHas(t *testing.T) {
	var m kernels.Module
	m.Alloc(1 << 46)
	if _, err := New().Load(&m); !errors.Is(err, kernels.ErrMemory) {
		t.Errorf("got %v, want ErrMemory", err)
	}
}

func BenchmarkSweeps(b *testing.B) {
	for _, c := range []struct{ width, depth, rows int }{{64, 3, 1024}, {128, 3, 4096}, {256, 4, 16384}, {512, 4, 8192}} {
		b.Run(fmt.Sprintf("%dx%d", c.width, c.depth), func(b *testing.B) {
			network := kernels.Network{Inputs: 5, Width: c.width, Depth: c.depth}
			machine, _ := sweeps(b, New(), network, c.rows)
			for b.Loop() {
				_ = machine.Run(0, 1)
			}
			b.ReportMetric(12*float64(network.Len()*c.rows*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}
