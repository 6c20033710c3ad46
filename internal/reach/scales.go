package reach

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hjlearn/hjlearn/internal/system"
)

// Scales are a problem's own units, which make one recipe fit metres and seconds as well as a unit box.
type Scales struct {
	// Mean and Value are the mean of V₀ over the domain, and three standard deviations.
	Mean  float64 `json:"mean"`
	Value float64 `json:"value"`
	// Fine is the typical size of V₀ on the side of zero where it is smaller. It is far below
	// Value if a set is small or mixes units.
	Fine float64 `json:"fine"`
	// Linear is the size of value up to which errors count absolutely; beyond it they count relatively.
	Linear float64 `json:"linear"`
	// Time is how long the fastest state takes to move by half its range, under extreme inputs.
	Time float64 `json:"time"`
	// Steps is how many integration steps resolve a path over the horizon.
	Steps int `json:"steps"`
	// needed is Steps without its floor.
	needed int
	// coarse is as many as labels need: of long paths, more teach better than finer ones.
	coarse int
}

const (
	valueProbes  = 1 << 15
	rateProbes   = 256
	stepsPerTime = 12
	minSteps     = 100
	ampleSteps   = 250 // the most that a small target asks for, and beyond which labels are coarser
	maxSteps     = 4000
)

func initialValue(s *system.System, t float64, x []float64) float64 {
	value := s.EvalAt(s.Target, t, x)[0]
	if s.Obstacle != nil {
		value = max(value, -s.EvalAt(s.Obstacle, t, x)[0])
	}
	return value
}

// extremeInputs returns the best inputs for a random gradient.
func extremeInputs(s *system.System, t float64, x []float64, random *rand.Rand) []float64 {
	return s.EvalAt(s.Policy, t, x, s.RandomGradient(random))
}

func measure(s *system.System) (Scales, error) {
	random, n := rand.New(rand.NewPCG(1, 1)), len(s.States)
	var values, stiffness []float64
	speeds := make([][]float64, n)
	x := make([]float64, n)
	for probe := range valueProbes {
		s.Sample(x, random.Float64)
		t := someTime(s, probe)
		values = append(values, initialValue(s, t, x))
		if probe >= rateProbes {
			continue
		}
		inputs := extremeInputs(s, t, x, random)
		for i, rate := range s.EvalAt(s.Dynamics, t, x, inputs) {
			speeds[i] = append(speeds[i], math.Abs(rate)/s.States[i].Radius())
		}
		stiffness = append(stiffness, spectralRadius(s, t, x, inputs, random))
	}
	speed, fastest := 1e-3/s.Horizon, 0
	for i, samples := range speeds {
		if usual := quantile(samples, 0.7); usual > speed {
			speed, fastest = usual, i
		}
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	scales := Scales{Mean: mean, Value: max(3*deviation, (slices.Max(values)-slices.Min(values))/2), Time: 1 / speed}
	if scales.Value <= 1e-9*math.Abs(mean) { // the set hides between the probes
		scales.Value = max(math.Abs(mean), 1e-9)
	}
	scales.Fine = min(scales.Value, typical(values, 1), typical(values, -1))
	if floor := s.Target.Least(); floor < 0 { // the probes may all miss a small set
		scales.Fine = min(scales.Fine, -floor)
	}
	scales.Linear = min(3*scales.Value, 10*scales.Fine)
	stable := 2 * s.Horizon * quantile(stiffness, 0.99)
	steps := max(stepsPerTime*s.Horizon*max(speed, Tempo(s)), stable)
	if tracks(s) { // each late switch adds to the error that the controller must put up with
		steps = max(steps, min(3*steps, 2*ampleSteps))
	}
	if s.Kind != system.Avoid { // an input that is held for too long misses a small target
		steps = max(steps, min(s.Horizon*speed*scales.Value/scales.Fine, ampleSteps))
	}
	scales.Steps, scales.needed = int(min(max(math.Ceil(steps), minSteps), maxSteps)), int(math.Ceil(steps))
	scales.coarse = min(scales.Steps, int(max(ampleSteps, steps/4, stable)))
	if steps > 4*maxSteps { // the midpoint rule would be unstable, or leap across the domain
		return scales, fmt.Errorf("the dynamics are too fast for the horizon: a rollout would need %.0f steps, and the limit is %d; "+
			"shorten the horizon, or replace a fast state (%s moves fastest) by the value that it settles at", steps, 4*maxSteps, s.States[fastest].Name)
	}
	return scales, nil
}

// typical returns the size of the larger values of one sign, or +Inf if there are too few to tell.
func typical(values []float64, sign float64) float64 {
	var sizes []float64
	for _, value := range values {
		if sign*value > 0 {
			sizes = append(sizes, sign*value)
		}
	}
	if len(sizes) < 8 {
		return math.Inf(1)
	}
	return quantile(sizes, 0.9)
}

// spectralRadius estimates that of the dynamics' Jacobian, by power iteration on differences.
func spectralRadius(s *system.System, t float64, x, inputs []float64, random *rand.Rand) float64 {
	const iterations, step = 8, 1e-6
	rate := s.EvalAt(s.Dynamics, t, x, inputs)
	direction, moved := make([]float64, len(x)), slices.Concat(x, inputs)
	for i := range direction {
		direction[i] = random.NormFloat64()
	}
	length, growth := 1.0, 1.0
	for range iterations {
		for i, state := range s.States {
			moved[i] = x[i] + step*state.Radius()*direction[i]/length
		}
		length = 0
		for i, other := range s.EvalAt(s.Dynamics, t, moved) {
			direction[i] = (other - rate[i]) / (step * s.States[i].Radius())
			length = math.Hypot(length, direction[i])
		}
		if growth *= length; !(growth > 0) {
			return 0
		}
	}
	return math.Pow(growth, 1.0/iterations)
}

// quantile sorts the samples in place.
func quantile(samples []float64, share float64) float64 {
	slices.Sort(samples)
	return stat.Quantile(share, stat.Empirical, samples, nil)
}
