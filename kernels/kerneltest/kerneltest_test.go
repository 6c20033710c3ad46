package kerneltest

import (
	"slices"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// faulty is Reference with a fault in the operations or stages of type T.
type faulty[T any] func(T) T

func (faulty[T]) Name() string { return "cpu (faulty)" }

func (f faulty[T]) Load(m *kernels.Module) (kernels.Machine, error) {
	changed := *m
	changed.Routines = nil
	for _, ops := range m.Routines {
		changed.Record(spoil(ops, f)...)
	}
	return Reference{}.Load(&changed)
}

func spoil[Item, T any](items []Item, fault faulty[T]) []Item {
	items = slices.Clone(items)
	for i := range items {
		var item any = items[i]
		if batch, ok := item.(kernels.Batch); ok {
			item = kernels.Batch{Rows: batch.Rows, Stages: spoil(batch.Stages, fault)}
		}
		if target, ok := item.(T); ok {
			item = fault(target)
		}
		items[i] = item.(Item)
	}
	return items
}

// swapping exchanges the first two operands of op, which for min and max shows only with NaN.
func swapping(op program.Op) faulty[kernels.Map] {
	return func(m kernels.Map) kernels.Map {
		p := *m.Program
		p.Code = slices.Clone(p.Code)
		for i := range p.Code {
			if in := &p.Code[i]; in.Op == op {
				slices.Reverse(in.Args[:2])
			}
		}
		m.Program = &p
		return m
	}
}

func TestCasesCatchFaults(t *testing.T) {
	for _, test := range []struct {
		fault, cases string
		device       kernels.Device
	}{
		{"min of NaN", "op/min", swapping(program.Min)},
		{"max of NaN", "op/max", swapping(program.Max)},
		{"last row skipped", "map/", faulty[kernels.Batch](func(b kernels.Batch) kernels.Batch { b.Rows--; return b })},
		{"iteration skipped", "loop/", faulty[kernels.Loop](func(l kernels.Loop) kernels.Loop { l.Times--; return l })},
		{"Q ignored", "network/large seeds", faulty[kernels.Backward](func(b kernels.Backward) kernels.Backward { b.Q = kernels.Table{}; return b })},
		{"Pull ignored", "network/two gradients", faulty[kernels.Backward](func(b kernels.Backward) kernels.Backward { b.Pull = kernels.Table{}; return b })},
		{"Transposed ignored", "linear/41", faulty[kernels.Linear](func(l kernels.Linear) kernels.Linear { l.Weights.Transposed = false; return l })},
		{"factors exchanged", "outer/41", faulty[kernels.Outer](func(o kernels.Outer) kernels.Outer { o.A, o.B = o.B, o.A; return o })},
		{"Accumulate ignored", "product/1", faulty[kernels.Product](func(p kernels.Product) kernels.Product { p.Accumulate = false; return p })},
		{"group skipped", "argmax/", faulty[kernels.ArgMax](func(a kernels.ArgMax) kernels.ArgMax { a.Groups--; return a })},
		{"list skipped", "routine/parallel", faulty[kernels.Parallel](func(p kernels.Parallel) kernels.Parallel { return p[:len(p)-1] })},
	} {
		cases := slices.DeleteFunc(Cases(), func(c Case) bool { return !strings.HasPrefix(c.Name, test.cases) })
		if len(cases) == 0 {
			t.Errorf("no case is named %s", test.cases)
		}
		for _, c := range cases {
			if worst, err := c.WithTF32().Run(test.device); err == nil {
				t.Errorf("%s: case %q passed with error %g", test.fault, c.Name, worst)
			}
		}
	}
}

// single is Reference, but always in float32.
type single struct{ Reference }

func (s single) Load(m *kernels.Module) (kernels.Machine, error) {
	changed := *m
	changed.Double = false
	return s.Reference.Load(&changed)
}

func TestCasesCatchLostPrecision(t *testing.T) {
	for _, c := range Cases() {
		if strings.HasPrefix(c.Name, "routine/") {
			if _, err := c.WithTF32().Run(single{}); (err != nil) != c.double {
				t.Errorf("%s in float32: %v", c.Name, err)
			}
		}
	}
}

// Reference panics on a case that reaches outside its memory, and differs from itself on one that is not repeatable.
func TestReferencePasses(t *testing.T) {
	for _, c := range Cases() {
		if worst, err := c.Run(Reference{}); worst != 0 || err != nil {
			t.Errorf("%s: error %g: %v", c.Name, worst, err)
		}
	}
}
