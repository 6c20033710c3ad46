package problems

import (
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/hamiltonian"
	"github.com/hjlearn/hjlearn/internal/system"
)

func (t *tracer) nominal(c call) error {
	return t.assign(c, t.controls, "control", "expression", &t.nominalLine, func(control *variable, e *graph.Expr) { control.nominal = e })
}

// checkNominal reports a nominal controller that does not give every control from the states alone.
func (t *tracer) checkNominal() error {
	if t.nominalLine == 0 {
		return nil
	}
	if kind := t.system.Kind; kind == system.Minimize || kind == system.Forward {
		return t.source.errorf(t.nominalLine, "%v", notSupported("nominal() with "+string(kind), "leave it out, as only avoid and reach have a safety filter to guard it"))
	}
	for _, control := range t.controls {
		if control.nominal == nil {
			return t.source.errorf(t.nominalLine, "the control %s has no nominal expression; add it, with 0 if it should rest", control.name)
		}
		if input := t.inputIn(control.nominal); input != nil {
			return t.source.errorf(t.nominalLine, "the nominal %s depends on the input %s; write it in the states only", control.name, input.name)
		}
	}
	return nil
}

// nominals returns the nominal controller's expressions, if there is one.
func (t *tracer) nominals() []result {
	if t.nominalLine == 0 {
		return nil
	}
	return collect(t.controls, func(v *variable) result { return result{v.nominal, "the nominal " + v.name, t.nominalLine} })
}

// lowerNominal fills in the nominal controller, which saturates at the controls' limits.
func (t *tracer) lowerNominal() error {
	if t.nominalLine == 0 {
		return nil
	}
	wanted, limits := collect(t.controls, func(v *variable) *graph.Expr { return v.nominal }), []*graph.Expr(nil)
	for _, control := range t.controls {
		limits = append(limits, control.set.Limits()...)
	}
	states := exprsOf(slices.Concat(t.states, t.clockIn(append(limits, wanted...)...)))
	sets := slices.DeleteFunc(t.sets(), func(set *hamiltonian.Set) bool { return set.Disturbance })
	admit := (&hamiltonian.Regulator{States: states, Controls: exprsOf(t.controls), Sets: sets}).Admit()
	t.system.Nominal = graph.Lower(states, t.graph.Call(admit, states, wanted))
	return nil
}
