package feedback

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
)

// guess returns the first guesses. Each start's first try is the LQR law. The others add smooth
// random offsets, and every other one lets the system coast for a while before that law takes over.
func (o *solver) guess(tries int, random *rand.Rand) (unknowns, held record) {
	const waves = 3
	unknowns, held = o.unknowns.blank(), o.held.blank()
	logUniform := func(lo, hi float64) float64 { return lo * math.Pow(hi/lo, random.Float64()) }
	for row := range o.count {
		try := row % tries
		if try == 0 {
			continue
		}
		span := min(o.Time*logUniform(0.3, 3), o.duration()/2)
		size := math.Sqrt(logUniform(0.1, 4) / (span * float64(waves*o.m)))
		amplitudes := make([]float64, waves*o.m)
		for i := range amplitudes {
			amplitudes[i] = 2 * size * random.NormFloat64()
		}
		t := 0.0
		for k, h := range o.steps {
			*held.entry(k, row, o.m) = float64(try%2) * math.Exp(-t*t)
			for wave := range waves {
				shape := math.Sqrt(h) * math.Cos(float64(wave)*math.Pi*t) * math.Exp(-t)
				for control := range o.m {
					*unknowns.entry(k, row, control) += amplitudes[wave*o.m+control] * shape
				}
			}
			t += h / span
		}
	}
	return unknowns, held
}

// effort says how hard a solver works.
type effort struct {
	Tries int `json:"tries"` // first guesses for each start
	// Firm adds the offsets to a law that is stronger than the LQR law where that lets paths blow up.
	Firm bool `json:"firm,omitempty"`
	// Gradual lengthens the paths bit by bit. Where the LQR law cannot hold the system, as in a
	// swing-up, the end of a long path is too sensitive to its start for any step to succeed.
	Gradual bool `json:"gradual,omitempty"`
	// MustArrive takes a path that ends far from the equilibrium for a failure of the solver.
	MustArrive bool `json:"must_arrive,omitempty"`
}

// solve returns the paths of the best controls that it finds, to within a share of their cost. Each
// start takes as many rows as it has tries. It calls pause after each iteration, which may end it early.
func (o *solver) solve(starts [][]float64, e effort, tolerance float64, random *rand.Rand, pause func() (goOn bool, err error)) (trace, error) {
	var rows [][]float64
	for _, start := range starts {
		rows = append(rows, slices.Repeat([][]float64{start}, e.Tries)...)
	}
	unknowns, held := o.guess(e.Tries, random)
	err := errors.Join(o.setStarts(o.machine, rows), unknowns.store(o.machine), held.store(o.machine), o.direction.blank().store(o.machine))
	for share, goOn := max(0.04, o.Time/o.duration()), e.Gradual; goOn && share < 1 && err == nil; share *= 1.25 {
		if err = o.descend(share, 2, e.Tries, len(rows), tolerance, pause); err == nil {
			goOn, err = pause()
		}
	}
	if err == nil {
		err = o.descend(1, int(-5*math.Log10(tolerance)), e.Tries, len(rows), tolerance, pause)
	}
	if err := errors.Join(err, o.fill(o.trust, 0), o.machine.Run(o.iterations[0], 1)); err != nil {
		return trace{}, err
	}
	paths, err := o.trace(o.machine)
	paths.mustArrive = e.MustArrive
	return paths, err
}

func (o *solver) fill(column kernels.Addr, value float64) error {
	return o.machine.Write64(column, slices.Repeat([]float64{value}, o.count))
}

// descend starts afresh from the present unknowns, over a share of the grid's time, and makes up to
// so many rounds of iterations.
func (o *solver) descend(share float64, rounds, tries, rows int, tolerance float64, pause func() (bool, error)) error {
	steps, left := slices.Clone(o.steps), share*o.duration()
	for k, h := range o.steps {
		if left <= 0 && share < 1 {
			steps[k] = 0
		}
		left -= h
	}
	err := errors.Join(o.machine.Write64(o.grid, steps), history{o.scalars, 1}.blank().store(o.machine), o.fill(o.least, 1e30), o.fill(o.curvature, 1))
	before, goOn := slices.Repeat([]float64{math.Inf(1)}, rows), true
	for i := 0; goOn && err == nil && i < rounds*solverMemory; i++ {
		o.made++
		if err = o.machine.Run(o.iterations[i%solverMemory], 1); err == nil {
			goOn, err = pause()
		}
		if err == nil && goOn && (i+1)%solverMemory == 0 {
			goOn, err = o.unfinished(before, tries, tolerance)
		}
	}
	return err
}

// unfinished reports whether more than a few starts still gain, and updates the rows' costs.
func (o *solver) unfinished(before []float64, tries int, tolerance float64) (bool, error) {
	const few = 0.03
	costs, err1 := kernels.Fetch64(o.machine, o.least, len(before))
	slopes, err2 := kernels.Fetch64(o.machine, o.slope, len(before))
	gaining := 0
	for start, leader := range best(costs, tries) {
		gains := min(slopes[leader]/2, before[leader]-costs[leader]) > tolerance*math.Abs(costs[leader])
		for row := start * tries; row < (start+1)*tries; row++ { // or another try is catching up
			behind := costs[row] - costs[leader]
			gains = gains || behind > 0.01*math.Abs(costs[leader]) && min(slopes[row]/2, before[row]-costs[row]) > behind/2
		}
		if gains {
			gaining++
		}
	}
	copy(before, costs)
	return float64(gaining) > few*float64(len(costs)/tries), errors.Join(err1, err2)
}
