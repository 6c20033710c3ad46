package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// What plans compute is tested in package cuda, on the emulator. These tests are about their form.

func planOf(t *testing.T, m *kernels.Module, ops ...kernels.Op) *Plan {
	t.Helper()
	m.Record(ops...)
	p, err := New(m)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func batch(rows int, stages ...kernels.Stage) kernels.Batch {
	return kernels.Batch{Rows: rows, Stages: stages}
}

func noise(m *kernels.Module, rows int) kernels.Map {
	return kernels.Map{
		Program: &program.Program{Inputs: 1, Outputs: []int{0}},
		In:      []kernels.Operand{{Source: kernels.Uniform, At: m.Alloc(1), Stream: uint32(rows)}},
		Out:     m.Table(rows, 1).Operands(),
	}
}

func training(m *kernels.Module, rows int) (kernels.Forward, kernels.Backward) {
	network := kernels.Network{Inputs: 3, Width: 32, Depth: 3}
	return kernels.Forward{Network: network, Weights: m.Alloc(network.Len()), Features: m.Table(rows, 3), Output: m.Alloc(rows), Slope: m.Table(rows, 3)},
		kernels.Backward{Gradient: m.Alloc(network.Len()), Alpha: m.Alloc(rows), Q: m.Table(rows, 3)}
}

func TestEveryOperationHasAnExpression(t *testing.T) {
	for op := range program.Lookup {
		if c := expression(&program.Instruction{Op: op}, false); c == "" || strings.Contains(c, "%!") {
			t.Errorf("%v is %q", op, c)
		}
	}
}

func TestSourceIgnoresSeedSizesAndRepeats(t *testing.T) {
	a, b := &kernels.Module{Seed: 1}, &kernels.Module{Seed: 2}
	first := planOf(t, a, batch(10, noise(a, 10)))
	second := planOf(t, b, batch(500, noise(b, 500)), batch(70, noise(b, 70)))
	if first.Source != second.Source {
		t.Errorf("the sources differ:\n%s\n%s", first.Source[len(library):], second.Source[len(library):])
	}
}

func TestLoopOfMapsIsOneLaunch(t *testing.T) {
	m := &kernels.Module{}
	steps := planOf(t, m, batch(10, kernels.Loop{Times: 400, Stages: []kernels.Stage{noise(m, 10), noise(m, 10)}})).Routines[0]
	if _, ok := steps[0].(MapLaunch); !ok || len(steps) != 1 {
		t.Errorf("the steps are %#v", steps)
	}
}

func TestRunsOfMapsShareALaunchAndTheirCode(t *testing.T) {
	m := &kernels.Module{}
	stage, linear := noise(m, 10), kernels.Linear{Out: m.Table(10, 2), In: m.Table(10, 2), Weights: m.Matrix(2, 2)}
	p := planOf(t, m, batch(10, kernels.Loop{Times: 400, Stages: []kernels.Stage{stage, stage, linear, stage, stage, stage}}))
	if steps := p.Routines[0][0].(Repeat).Steps; len(steps) != 3 {
		t.Errorf("an iteration's steps are %#v", steps)
	}
	if n := strings.Count(p.Source, "\nSTAGE("); n != 1 {
		t.Errorf("the Map is compiled %d times", n)
	}
}

func TestOnlyHiddenLayersUseTF32(t *testing.T) {
	const rows = 100
	for _, double := range []bool{false, true} {
		m := &kernels.Module{Double: double}
		f, b := training(m, rows)
		square := kernels.Product{C: m.Matrix(40, 40), A: m.Matrix(40, 40), B: m.Matrix(40, 40)}
		linear := kernels.Linear{Out: m.Table(rows, 40), In: m.Table(rows, 40), Weights: square.A}
		outer := kernels.Outer{Sum: square.C, A: linear.In, B: linear.Out}
		for _, g := range planOf(t, m, batch(rows, f, b, linear, outer), square).Products {
			sides := []int{g.A.Rows, g.A.Columns, g.B.Columns}
			// A first or output layer has a side below the width.
			if hidden := slices.Min(sides) == f.Network.Width; g.TF32 != (hidden && !double) {
				t.Errorf("double %t: the product of sides %v has TF32 %t", double, sides, g.TF32)
			}
		}
	}
}

func TestScratchIsSharedExceptWithinAFork(t *testing.T) {
	m := &kernels.Module{}
	f, b := training(m, 100)
	once := planOf(t, m, batch(100, f, b)).Size
	if thrice := planOf(t, m, batch(100, f, b), batch(100, f, b)).Size; thrice != once {
		t.Errorf("three batches take %d numbers, and one takes %d", thrice, once)
	}

	m = &kernels.Module{}
	search := []kernels.Op{kernels.ArgMax{Out: m.Alloc(1), In: m.Alloc(100), Groups: 1, Size: 100}}
	one := planOf(t, m, search...).Size - m.Size()
	if two := planOf(t, m, kernels.Parallel{search, search}).Size - m.Size(); two != 2*one {
		t.Errorf("two searches at once take %d numbers of scratch, and one takes %d", two, one)
	}
}

func TestMalformedModules(t *testing.T) {
	var layout kernels.Module
	f, b := training(&layout, 5)
	noSlope, noOutput, scalarOutput := f, noise(&layout, 5), noise(&layout, 5)
	noSlope.Slope, noOutput.Out, scalarOutput.Out[0].Source = kernels.Table{}, nil, kernels.Scalar
	long := kernels.Matrix{At: 1, Rows: 1, Columns: 1 << 31}
	for want, op := range map[string]kernels.Op{
		"lacks its Forward":    batch(5, b),
		"the Slope for its Q":  batch(5, noSlope, b),
		"maps 1 numbers to 1":  batch(5, noOutput),
		"is not a Column":      batch(5, scalarOutput),
		"holds a Forward":      kernels.Parallel{{batch(5, f)}},
		"holds another":        kernels.Parallel{{kernels.Parallel{}}},
		"2×3 times 2×3":        kernels.Product{C: layout.Matrix(2, 3), A: layout.Matrix(2, 3), B: layout.Matrix(2, 3)},
		"a side of 2147483648": kernels.Product{C: layout.Matrix(1, 1), A: long, B: long.T()},
	} {
		m := layout
		m.Record(op)
		if _, err := New(&m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
