package cpu

import (
	"errors"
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

// sweeps lays out the four sweeps.
func sweeps(m *kernels.Module, network kernels.Network, rows int) []kernels.Stage {
	return []kernels.Stage{
		kernels.Forward{
			Network: network, Weights: m.Alloc(network.Len()),
			Features: m.Table(rows, network.Inputs), Output: m.Alloc(rows), Slope: m.Table(rows, network.Inputs),
		},
		kernels.Backward{Alpha: m.Alloc(rows), Q: m.Table(rows, network.Inputs), Gradient: m.Alloc(network.Len())},
	}
}

// loadWithNoise loads a module and fills the start of its memory with small random numbers.
func loadWithNoise(t testing.TB, d Device, m *kernels.Module, numbers int) kernels.Machine {
	machine, err := d.Load(m)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = machine.Close() })
	memory, random := make([]float64, numbers), rand.New(rand.NewPCG(1, 1))
	for i := range memory {
		memory[i] = 0.2 * (random.Float64() - 0.5)
	}
	if err := machine.Write64(0, memory); err != nil {
		t.Fatal(err)
	}
	return machine
}

func TestSumsDoNotDependOnTheNumberOfCores(t *testing.T) {
	const rows = 9000
	for _, double := range []bool{false, true} {
		m := &kernels.Module{Double: double}
		stages := append(sweeps(m, kernels.Network{Inputs: 5, Width: 32, Depth: 2}, rows),
			kernels.Outer{Sum: m.Matrix(3, 4), A: m.Table(rows, 3), B: m.Table(rows, 4)})
		a := m.Matrix(300, 500)
		routine := m.Record(
			kernels.Batch{Rows: rows, Stages: stages},
			kernels.Batch{Rows: 100, Stages: []kernels.Stage{kernels.Loop{Times: 3, Stages: stages}}},
			kernels.Product{C: m.Matrix(300, 300), A: a, B: a.T()})
		var first []float64
		for _, cores := range []int{1, 2, 7} {
			machine := loadWithNoise(t, Device{New().Kernels, cores}, m, m.Size())
			memory := make([]float64, m.Size())
			if err := errors.Join(machine.Run(routine, 2), machine.Read64(memory, 0)); err != nil {
				t.Fatal(err)
			}
			if first == nil {
				first = memory
			}
			if !slices.Equal(memory, first) {
				t.Errorf("double %t: %d cores give other results than one core", double, cores)
			}
		}
	}
}

func TestSmallLoopsAreShared(t *testing.T) {
	shape := placedNetwork{Network: kernels.Network{Inputs: 2, Width: 32, Depth: 2}}
	for _, rows := range []int{64, 128} {
		single, double := batchPlan[float32]{rows: rows, looped: true}, batchPlan[float64]{rows: rows, looped: true}
		single.reads = append(single.reads, &network[float32]{placedNetwork: shape})
		if single.blockRows() > rows/2 || double.blockRows() > rows/2 {
			t.Errorf("%d rows make blocks of %d in float32 and %d in float64", rows, single.blockRows(), double.blockRows())
		}
	}
}

func TestAccessBeyondTheMemoryIsAnError(t *testing.T) {
	var m kernels.Module
	at := m.Alloc(16)
	machine := loadWithNoise(t, New(), &m, m.Size())
	if machine.Write(at, make([]float32, 17)) == nil || machine.Read64(make([]float64, 17), at) == nil {
		t.Error("17 numbers fit where there are 16")
	}
}

func TestLoadRefusesMoreThanTheMachineHas(t *testing.T) {
	var m kernels.Module
	m.Alloc(1 << 46)
	if _, err := New().Load(&m); !errors.Is(err, kernels.ErrMemory) {
		t.Errorf("got %v, want ErrMemory", err)
	}
}
