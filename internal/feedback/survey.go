package feedback

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Survey is what a run finds out about its problem before it learns.
type Survey struct {
	Scales
	// Linear says that the Riccati value solves the problem wherever its paths go.
	Linear bool `json:"linear,omitempty"`
	// Steps are the time grid of the open-loop solver.
	Steps []float64 `json:"steps,omitempty"`
	// It has one try for each start, unless more found better paths.
	effort
	// Operations is the work of solving from one start.
	Operations float64 `json:"operations,omitempty"`
	// Attempts is how many steps an adaptive integrator takes for a typical path.
	Attempts int `json:"attempts"`
	// Unlimited lists the states whose limits come from paths, as the problem gives none.
	Unlimited []int `json:"unlimited,omitempty"`
	// Optimal holds the least costs found from the first of the verdict's starts, or -1.
	Optimal []float64 `json:"optimal,omitempty"`
}

const (
	surveyStarts  = 128
	surveyTries   = 8
	gridTolerance = 1e-5
	spareRoom     = 0.2
)

// explore returns the LQR law's paths from the first of the verdict's starts, but for those that
// blow up, and how many settled.
func (t *trainer) explore() (paths, settled []Path, err error) {
	open := *t.System // whose limits stop no path
	open.States = slices.Clone(open.States)
	for i, side := range t.farBox() {
		if centre := t.Equilibrium.State[i]; !open.States[i].Periodic {
			open.States[i].Limits = &system.Interval{Lo: centre + side.Lo, Hi: centre + side.Hi}
		}
	}
	run, err := t.simulate(&open, t.best, t.freshStarts(surveyStarts, t.random(verdictStream)),
		Simulation{Tolerance: gridTolerance, KeepPaths: true, patience: 10 * mostSteps})
	if err != nil {
		return nil, nil, err
	}
	for i, outcome := range run.Outcomes {
		if !outcome.Escaped {
			paths = append(paths, run.Paths[i])
		}
		if outcome.Settled {
			settled = append(settled, run.Paths[i])
		}
	}
	return paths, settled, nil
}

// simulate runs a law over the horizon from each of the starts.
func (t *trainer) simulate(s *system.System, law *modelfile.Law, starts []float64, run Simulation) (_ *Simulated, err error) {
	run.States, run.Times, run.Pause = starts, slices.Repeat([]float64{t.Horizon}, len(starts)/t.n), t.pause
	sim, err := NewSimulator(t.device, s, law, len(run.Times))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, sim.Close()) }()
	return sim.Run(run)
}

// survey follows the LQR law, and then solves for optimal paths. It also finds the limits that the problem left out.
func (t *trainer) survey() (*Survey, error) {
	paths, settled, err := t.explore()
	if err != nil {
		return nil, err
	}
	s := &Survey{
		Linear: len(paths) == surveyStarts && t.solves(t.best, paths), Steps: t.gridFor(paths),
		effort: effort{Tries: 1, Gradual: len(settled) < surveyStarts}, Attempts: fewestSteps, Operations: 1,
	}
	var values, times []float64
	if len(settled) == 0 {
		settled = paths
	}
	for _, path := range settled {
		value := t.costLeft(path, path[0])
		fallen := slices.IndexFunc(path, func(point Point) bool { return t.costLeft(path, point) <= value/math.E })
		values, times = append(values, value), append(times, t.Horizon-path[max(fallen, 1)].Left)
		s.Attempts = max(s.Attempts, len(path))
	}
	if len(paths) > 0 && quantile(values, 0.5) > 0 {
		t.Value, t.Time = quantile(values, 0.5), quantile(times, 0.5)
	}
	var visited [][]float64
	if s.Linear || t.riccati.Dropped > 0 { // what drifts goes on drifting after the solver's paths end
		for _, point := range slices.Concat(paths...) {
			visited = append(visited, t.offset(point.State))
		}
	}
	if !s.Linear {
		optimal, err := t.probe(s)
		if err != nil {
			return nil, err
		}
		visited = append(visited, optimal...)
	}
	for i, state := range t.States {
		if !state.Periodic && state.Limits == nil {
			s.Unlimited = append(s.Unlimited, i)
		}
	}
	room := spareRoom
	if s.Linear { // there will be no data to widen the limits by
		room *= 3
	}
	t.cover(s.Unlimited, visited, room)
	t.widenRadii(visited)
	s.Scales = t.Scales
	return s, nil
}

func (p *plant) offset(x []float64) []float64 {
	return floats.SubTo(make([]float64, p.n), x, p.Equilibrium.State)
}

// solves reports whether a law meets the Hamilton-Jacobi-Bellman equation, but for rounding, along the paths.
func (p *plant) solves(law *modelfile.Law, paths []Path) bool {
	const pointsOnPath = 16
	evaluator := law.Chain.Bind(&law.Weights).NewEvaluator()
	for _, path := range paths {
		scale := p.costLeft(path, path[0]) / p.Horizon
		for i := 0; i < len(path); i += 1 + len(path)/pointsOnPath {
			x := slices.Clone(path[i].State)
			p.Wrap(x)
			answer := evaluator.Evaluate(x)
			x = append(x, answer[1+p.n:]...)
			cost := p.Cost.Eval(x...)[0] - p.Equilibrium.Cost
			if defect := cost + floats.Dot(answer[1:1+p.n], p.Dynamics.Eval(x...)); !(math.Abs(defect) <= 1e-9*(math.Abs(cost)+scale)) {
				return false
			}
		}
	}
	return true
}

// probe solves from the first of the verdict's starts, with several tries each. It completes the
// survey and the scales, and returns the states on the best paths.
func (t *trainer) probe(s *Survey) (visited [][]float64, err error) {
	plan := scheme{rk4, s.Steps, true}
	o, err := t.newSolver(t.device, plan, surveyTries*surveyStarts, false)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, o.machine.Close()) }()
	var starts [][]float64
	for x := range slices.Chunk(t.freshStarts(o.count/surveyTries, t.random(verdictStream)), t.n) {
		starts = append(starts, t.offset(x))
	}
	random := t.random(guessStream)
	paths, err := o.solve(starts, effort{surveyTries, s.Gradual}, 1e-4, random, t.inTime)
	if err != nil {
		return nil, err
	}
	costs := paths.costs
	var values, times, ends []float64
	var leaders []int
	for i, row := range best(costs, surveyTries) {
		if s.Optimal = append(s.Optimal, -1); !paths.arrived(row) {
			continue
		}
		s.Optimal[i], values = costs[row]*t.Value, append(values, math.Abs(costs[row])*t.Value)
		leaders = append(leaders, row)
		times, ends = append(times, paths.fallTime(row, 1/math.E)), append(ends, paths.fallTime(row, settledShare))
		for step := range paths.states.steps {
			visited = append(visited, paths.states.row(step, row))
		}
	}
	if len(values) == 0 {
		return nil, errNoPaths
	}
	s.Tries = enoughTries(costs)
	excess, parts := 2e-4, 1
	if t.recipe.Model == Polynomial { // it can be more exact than a network, and can wiggle between the steps
		excess, parts = 2e-5, 1+80/len(s.Steps)
	}
	steps, err := o.refined(leaders, excess*stat.Mean(values, nil)/t.Value, parts)
	if mean := stat.Mean(values, nil); mean > 0 {
		t.Value, t.Time = mean, quantile(times, 0.5)
	}
	s.Steps = nil
	for elapsed, end := 0.0, 1.3*quantile(ends, 0.97); len(s.Steps) < len(steps) && (elapsed < end || len(s.Steps) < fewestSteps); {
		elapsed, s.Steps = elapsed+steps[len(s.Steps)], steps[:len(s.Steps)+1]
	}
	s.Operations = float64(o.made) * float64(o.stepSize) * float64(len(s.Steps)*s.Tries)
	return visited, err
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

// widenRadii makes room for the states that paths take far beyond the starts.
func (p *plant) widenRadii(visited [][]float64) {
	for i := range p.Radii {
		square := 0.0
		for _, z := range visited {
			square += z[i] * z[i] / float64(len(visited))
		}
		if !p.States[i].Periodic {
			p.Radii[i] = max(p.Radii[i], math.Sqrt(3*square))
		}
	}
}

// cover makes some states' limits hold the starts and the visited offsets, with a share of that width to spare on each side.
func (p *plant) cover(states []int, visited [][]float64, room float64) {
	for _, i := range states {
		state, centre := &p.States[i], p.Equilibrium.State[i]
		lo, hi, old := min(state.Lo, centre), max(state.Hi, centre), state.Domain()
		for _, z := range visited {
			lo, hi = min(lo, centre+z[i]), max(hi, centre+z[i])
		}
		state.Limits = &system.Interval{Lo: min(old.Lo, lo-room*(hi-lo)), Hi: max(old.Hi, hi+room*(hi-lo))}
	}
}
