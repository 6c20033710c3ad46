package feedback

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const surveyTries = 8

// probing is the paths from the first of the verdict's starts, with several tries each.
type probing struct {
	trace
	leaders    []int   // the best row of each start that has a usable one
	operations float64 // of a row's step, over all the iterations
}

// probe solves for some optimal paths, on a grid that suits the given ones. It completes the survey
// and the scales, and returns the states on the best paths.
func (t *trainer) probe(s *Survey, known []Path) (visited [][]float64, err error) {
	var p probing
	// A grid that suits nearly all paths is much the cheaper, but the others may be the ones that matter.
	for _, suited := range []float64{0.95, 1} {
		steps, err := t.gridFor(known, suited)
		if err != nil {
			return nil, err
		}
		if p, err = t.solveProbes(s, steps); err != nil {
			return nil, err
		} else if len(p.leaders) >= s.Probed*len(known)/surveyStarts || t.late() {
			break
		}
	}
	if len(p.leaders) == 0 {
		return nil, errNoPaths
	}
	var values, times, ends []float64
	s.Optimal, s.Tries = map[int]float64{}, enoughTries(p.costs)
	for _, row := range p.leaders {
		s.Optimal[row/surveyTries], values = p.costs[row]*t.Value, append(values, math.Abs(p.costs[row]))
		times, ends = append(times, p.fallTime(row, 1/math.E)), append(ends, p.fallTime(row, settledShare))
		for step := range p.states.steps {
			visited = append(visited, p.states.row(step, row))
		}
	}
	excess, parts, mean := 2e-4, 1, stat.Mean(values, nil)
	if t.recipe.Model == Polynomial { // it can be more exact than a network, and can wiggle between the steps
		excess, parts = 2e-5, 1+80/len(p.steps)
	}
	steps := p.refined(excess*max(mean, 1e-9), parts)
	for elapsed, end := 0.0, 1.3*quantile(ends, 0.97); len(s.Steps) < len(steps) && (elapsed < end || len(s.Steps) < fewestSteps); {
		elapsed, s.Steps = elapsed+steps[len(s.Steps)], steps[:len(s.Steps)+1]
	}
	if s.Operations = p.operations * float64(len(s.Steps)*s.Tries); mean > 0 {
		t.Value, t.Time = mean*t.Value, quantile(times, 0.5)
	}
	return visited, nil
}

func (t *trainer) solveProbes(s *Survey, steps []float64) (p probing, err error) {
	const operations, fewest = 1e9, 16 // of an iteration
	f, plan := t.openLoop(s.Firm), scheme{rk4, steps, true}
	size := t.stepSize(f, plan)
	s.Probed = min(max(int(operations/(size*float64(len(steps)*surveyTries))), fewest), surveyStarts)
	o, err := t.newSolver(t.device, f, plan, surveyTries*s.Probed, false)
	if err != nil {
		return p, err
	}
	defer func() { err = errors.Join(err, o.machine.Close()) }()
	var starts [][]float64
	for x := range slices.Chunk(t.freshStarts(s.Probed, t.random(verdictStream)), t.n) {
		starts = append(starts, t.offset(x))
	}
	if p.trace, err = o.solve(starts, effort{Tries: surveyTries, Gradual: s.Gradual}, 1e-4, t.random(guessStream), t.inTime); err != nil {
		return p, err
	}
	keep := func(test func(int) bool) []int {
		return slices.DeleteFunc(best(p.costs, surveyTries), func(row int) bool { return !test(row) })
	}
	// If few paths arrive, it is the horizon that is short, and not the solver that failed.
	s.MustArrive = s.Gradual && len(keep(p.arrived)) > s.Probed/2
	p.mustArrive = s.MustArrive
	p.leaders, p.operations = keep(p.usable), size*float64(o.made)
	return p, nil
}

// enoughTries returns how many of each start's tries find its best path, but for a rare miss.
func enoughTries(costs []float64) int {
	for tries := 1; ; tries *= 2 {
		misses := 0
		for group := range slices.Chunk(costs, surveyTries) {
			if least := slices.Min(group); slices.Min(group[:tries])-least > 0.01*math.Abs(least) {
				misses++
			}
		}
		if misses < min(tries, 2) {
			return tries
		}
	}
}

// refined returns the grid with each step split into at least so many parts, and into more where
// that keeps what holding the offsets over a step adds to the mean cost near the given amount.
func (p probing) refined(amount float64, fewestParts int) (steps []float64) {
	const mostParts = 4
	roots, total := make([]float64, len(p.steps)), 0.0
	for k, h := range p.steps {
		before, after := max(k-1, 0), min(k+1, len(p.steps)-1)
		for _, row := range p.leaders {
			for i := range p.m {
				rise := (*p.offsets.entry(after, row, i) - *p.offsets.entry(before, row, i)) / 2
				roots[k] += h * p.controlWeight(i) * rise * rise / 24 / float64(len(p.leaders))
			}
		}
		roots[k] = math.Cbrt(roots[k]) // the excess falls as the square of the parts
		total += roots[k]
	}
	for k, h := range p.steps {
		parts := fewestParts * min(max(int(math.Round(roots[k]*math.Sqrt(total/amount)/float64(fewestParts))), 1), mostParts)
		steps = append(steps, slices.Repeat([]float64{h / float64(parts)}, parts)...)
	}
	return steps
}
