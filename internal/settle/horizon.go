package settle

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/hjlearn/hjlearn/internal/system"
)

// ErrEnough is how a trial says that no longer horizon can be afforded.
var ErrEnough = errors.New("the horizon cannot be longer")

// Each trial is longer than the last by this factor, so the last is about 25 times the first.
const (
	growth = 1.5
	trials = 9
)

// Lengthen returns the system with the first horizon at which a trial's Change has a Size
// of at most 1. It starts from the system's own. If none settles, it takes the one that came nearest.
func Lengthen(s *system.System, trial func(*system.System) (size float64, err error)) (*system.System, error) {
	best, least := s, math.Inf(1)
	for k, longer := 0, s; k < trials && least > 1; k, longer = k+1, Longer(longer) {
		size, err := trial(longer)
		if errors.Is(err, ErrEnough) {
			break
		} else if err != nil {
			return nil, err
		}
		if size < least {
			best, least = longer, size
		}
	}
	return best, nil
}

// Longer returns a copy of the system with the next horizon.
func Longer(s *system.System) *system.System { return s.WithHorizon(twoDigits(growth * s.Horizon)) }

// FirstHorizon returns a time in which every state that moves can cross its range.
// With a shorter one, a slow state's effect could pass for none.
func FirstHorizon(s *system.System) float64 {
	const probes, widestRatio = 256, 50
	n, random := len(s.States), rand.New(rand.NewPCG(1, 1))
	x, speeds := make([]float64, n), make([]float64, n)
	for range probes {
		s.Sample(x, random.Float64)
		for i, rate := range s.EvalAt(s.Dynamics, 0, x, s.EvalAt(s.Policy, 0, x, s.RandomGradient(random))) {
			speeds[i] += math.Abs(rate) / (2 * s.States[i].Radius()) / probes
		}
	}
	if speeds = slices.DeleteFunc(speeds, func(speed float64) bool { return !(speed > 1e-30) }); len(speeds) == 0 {
		return 1
	}
	return twoDigits(1 / max(slices.Min(speeds), slices.Max(speeds)/widestRatio))
}

// twoDigits rounds a horizon to one that people can type.
func twoDigits(time float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(time, 'e', 1, 64), 64)
	return rounded
}
