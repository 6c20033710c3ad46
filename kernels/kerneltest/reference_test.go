package kerneltest

import (
	"math"
	"slices"
	"testing"

	"github.com/hjlearn/hjlearn/kernels"
)

func run(t *testing.T, s *scene) []float64 {
	t.Helper()
	memory, err := s.run(Reference{})
	if err != nil {
		t.Fatal(err)
	}
	return memory
}

func TestOutputFollowsTheLayoutOfWeights(t *testing.T) {
	s := newScene("layout")
	network := kernels.Network{Inputs: 2, Width: 2, Depth: 1}
	f := s.forward(network, s.numbers("weights", 1, 2, 3, 4, 5, 6, 7, 8, 9), 1, false)
	s.write(f.Features.At, 0.5, -1)
	s.batch(1, f)
	want := 7*math.Sin(0.5*1-3+5) + 8*math.Sin(0.5*2-4+6) + 9
	if got := run(t, s)[f.Output]; got != float64(float32(want)) {
		t.Errorf("output is %g, want %g", got, want)
	}
}

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	// Rounding costs about 1e-16/step for each term, and curvature about step².
	const rows, step, tolerance = 2, 0x1p-18, 1e-8
	for depth := 1; depth <= 3; depth++ {
		s := newScene("derivatives")
		s.Double = true
		network := kernels.Network{Inputs: 3, Width: 4, Depth: depth}
		f := s.forward(network, s.weights(network), rows, true)
		b := s.backward(f, true)
		b.Pull = s.table("pull", rows, network.Inputs)
		inputs, start := slices.Clip(s.script), run(t, s)
		routine := s.Record(kernels.Batch{Rows: rows, Stages: []kernels.Stage{f, b}})

		moved := func(at kernels.Addr, by float64) []float64 {
			s.script = inputs
			s.write(at, start[at]+by)
			s.call(routine, 1)
			return run(t, s)
		}
		check := func(got float64, at kernels.Addr, function func(memory []float64) float64) {
			want := (function(moved(at, step)) - function(moved(at, -step))) / (2 * step)
			if difference(got, want, 1) > tolerance {
				t.Errorf("depth %d: derivative in %s is %g, want %g", depth, s.describe(at), got, want)
			}
		}
		loss := func(memory []float64) (sum float64) {
			for i := range kernels.Addr(rows) {
				sum += memory[b.Alpha+i] * memory[f.Output+i]
			}
			for i := range kernels.Addr(b.Q.Len()) {
				sum += memory[b.Q.At+i] * memory[f.Slope.At+i]
			}
			return sum
		}

		result := moved(f.Weights, 0)
		for i := range kernels.Addr(f.Slope.Len()) {
			check(result[f.Slope.At+i], f.Features.At+i, func(memory []float64) float64 { return memory[f.Output+i%rows] })
			check(result[b.Pull.At+i], f.Features.At+i, loss)
		}
		for i := range kernels.Addr(network.Len()) {
			check(result[b.Gradient+i]-start[b.Gradient+i], f.Weights+i, loss)
		}
	}
}

func TestLinearAndOuterByHand(t *testing.T) {
	s := newScene("by hand")
	in, out := kernels.Table{At: s.numbers("in", 1, 2, 3, 4), Rows: 2, Columns: 2}, s.Table(2, 3) // rows (1 3) and (2 4)
	weights, sum := kernels.Matrix{At: s.numbers("weights", 1, 0, 2, 0, 1, -1), Rows: 2, Columns: 3}, s.Matrix(2, 3)
	s.batch(2, kernels.Linear{Out: out, In: in, Weights: weights}, kernels.Outer{Sum: sum, A: in, B: out})
	memory := run(t, s)
	if got, want := memory[out.At:][:out.Len()], []float64{1, 2, 3, 4, -1, 0}; !slices.Equal(got, want) {
		t.Errorf("Linear gives %v, want %v", got, want)
	}
	if got, want := memory[sum.At:][:sum.Len()], []float64{5, 11, -1, 11, 25, -3}; !slices.Equal(got, want) {
		t.Errorf("Outer gives %v, want %v", got, want)
	}
}
