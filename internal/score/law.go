package score

import (
	"errors"
	"math"
)

// LawScore is how far a feedback law is from a reference.
type LawScore struct {
	// NMAE is Σ|J - V| / Σ|V|, for the simulated cost J and the reference V. It is
	// math.MaxFloat64 if any path has no finite cost.
	NMAE float64 `json:"nmae"`
	// ControlError is Σ|u - u*| / Σ|u*| at the starts, and nil if the reference has no controls.
	ControlError *float64 `json:"control_error"`
	// ValueError is the NMAE of the model's own value.
	ValueError float64 `json:"value_error"`
	Escaped    int     `json:"escaped"`
	Unsettled  int     `json:"unsettled"`
	Points     int     `json:"points"`
}

// LawTally gathers the errors of a LawScore start by start.
type LawTally struct {
	points                 int
	costs, values, control ratio
}

// ratio is a sum of errors and a sum of references.
type ratio struct{ gap, size float64 }

func (r *ratio) add(x, reference float64) {
	r.gap, r.size = r.gap+math.Abs(x-reference), r.size+math.Abs(reference)
}

func (r ratio) value() float64 {
	if x := r.gap / r.size; x < math.MaxFloat64 {
		return x
	}
	return math.MaxFloat64 // for NaN too
}

// Add counts a start: the cost of its path, the model's value there, and the reference's.
func (t *LawTally) Add(cost, value, reference float64) {
	t.points++
	t.costs.add(cost, reference)
	t.values.add(value, reference)
}

// AddControl counts one control at a start.
func (t *LawTally) AddControl(control, reference float64) { t.control.add(control, reference) }

// Score returns the score of the starts so far, but for what became of their paths.
func (t *LawTally) Score() (LawScore, error) {
	s := LawScore{NMAE: t.costs.value(), ValueError: t.values.value(), Points: t.points}
	if t.control.size > 0 {
		s.ControlError = new(t.control.value())
	}
	if size := t.costs.size; size == 0 || math.IsNaN(size-size) {
		return s, errors.New("the reference needs at least one row, and values that are finite and not all zero")
	}
	return s, nil
}
