package score

import (
	"math"
	"testing"

	"github.com/hjlearn/hjlearn/internal/system"
)

func TestScore(t *testing.T) {
	nan, inf, worst := math.NaN(), math.Inf(1), math.MaxFloat64
	mixed := [][2]float64{{1, 2}, {1, -1}, {2, 0}, {-1, 2}}
	for name, c := range map[string]struct {
		kind   system.Kind
		points [][2]float64 // value, reference
		want   Score
	}{
		"avoid":   {system.Avoid, mixed, Score{MSE: 4.5, MaxError: 3, WrongSign: 0.75, WronglySafe: 0.5, Points: 4}},
		"reach":   {system.Reach, mixed, Score{MSE: 4.5, MaxError: 3, WrongSign: 0.75, WronglySafe: 0.25, Points: 4}},
		"blow-up": {system.Avoid, [][2]float64{{1, -inf}, {1, 3}}, Score{MSE: 4, MaxError: 2, WrongSign: 0.5, WronglySafe: 0.5, Points: 2, InfiniteReference: 1}},
		"NaN":     {system.Avoid, [][2]float64{{nan, -1}, {1, 1}}, Score{MSE: worst, MaxError: worst, WrongSign: 0.5, WronglySafe: 0.5, Points: 2, Undefined: 1}},
	} {
		tally := Tally{Kind: c.kind}
		for _, p := range c.points {
			tally.Add(p[0], p[1], true)
		}
		if got, err := tally.Score(); got != c.want {
			t.Errorf("%s: got %+v, want %+v; error %v", name, got, c.want, err)
		}
	}
}

func TestNoFiniteReferenceIsNoScore(t *testing.T) {
	tally := Tally{Kind: system.Avoid}
	tally.Add(-1, math.Inf(-1), true)
	if got, err := tally.Score(); err == nil {
		t.Errorf("got %+v, want an error", got)
	}
}
