// Package score measures a model's values against reference values.
package score

import (
	"errors"
	"math"

	"github.com/hjlearn/hjlearn/internal/system"
)

// Score is how far a model is from a reference. Shares are of all points, from 0 to 1.
type Score struct {
	// MSE and MaxError are over the points with a finite reference. Where they would be infinite,
	// as when a value is NaN, they are math.MaxFloat64, which JSON can hold and no threshold admits.
	MSE      float64 `json:"mse"`
	MaxError float64 `json:"max_error"`
	// WrongSign is the share at which model and reference disagree about success.
	WrongSign float64 `json:"wrong_sign"`
	// WronglySafe is the share at which the model promises success and the reference does not.
	WronglySafe float64 `json:"wrongly_safe"`

	Points            int `json:"points"`
	OutsideDomain     int `json:"outside_domain"`
	InfiniteReference int `json:"infinite_reference"`
	Undefined         int `json:"undefined"` // points at which the model's value is NaN
}

// Tally gathers a Score point by point. Only Kind needs to be set.
type Tally struct {
	Kind system.Kind

	counts                 Score
	squares, worst         float64
	wrongSign, wronglySafe int
}

// Add counts a point. A NaN on either side counts as the worst that the point could be.
func (t *Tally) Add(value, reference float64, inDomain bool) {
	t.counts.Points++
	if !inDomain {
		t.counts.OutsideDomain++
	}
	if math.IsNaN(value) {
		t.counts.Undefined++
	}
	gap, good := math.Abs(value-reference), t.Kind.Good(reference)
	undefined := math.IsNaN(value) || math.IsNaN(reference)
	if undefined || t.Kind.Good(value) != good {
		t.wrongSign++
		if !good {
			t.wronglySafe++
		}
	}
	if math.IsInf(reference, 0) {
		t.counts.InfiniteReference++
		gap = 0
	}
	if undefined {
		gap = math.Inf(1)
	}
	t.squares, t.worst = t.squares+gap*gap, max(t.worst, gap)
}

// Score returns the score of the points so far. It fails if none has a finite reference.
func (t *Tally) Score() (Score, error) {
	s := t.counts
	finite := s.Points - s.InfiniteReference
	if finite == 0 {
		return Score{}, errors.New("the reference has no finite value to compare with")
	}
	s.MSE, s.MaxError = min(t.squares/float64(finite), math.MaxFloat64), min(t.worst, math.MaxFloat64)
	s.WrongSign, s.WronglySafe = float64(t.wrongSign)/float64(s.Points), float64(t.wronglySafe)/float64(s.Points)
	return s, nil
}
