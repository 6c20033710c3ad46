package feedback

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Survey is what a run finds out about its problem before it learns.
type Survey struct {
	Scales
	// Linear says that the Riccati value solves the problem wherever it was tried.
	Linear bool `json:"linear,omitempty"`
	// Steps are the time grid of training.
	Steps []float64 `json:"steps,omitempty"`
	effort
	// Operations is the work of solving from one start.
	Operations float64 `json:"operations,omitempty"`
	// Attempts is how many steps an adaptive integrator takes for a long path.
	Attempts int `json:"attempts"`
	// Unlimited lists the states whose limits come from paths, as the problem gives none.
	Unlimited []int `json:"unlimited,omitempty"`
	// Probed is how many of the verdict's starts were solved from, and Optimal the least costs found, by their index.
	Probed  int             `json:"probed,omitempty"`
	Optimal map[int]float64 `json:"optimal,omitempty"`
}

const surveyStarts = 128

// exploration is a law's paths from the first of the verdict's starts.
type exploration struct {
	starts int
	paths  []Path // but for those that blew up
	tamed  []Path // those that were well on their way to rest
}

func (t *trainer) explore(law *modelfile.Law) (e exploration, err error) {
	const tolerance, points, mostPoints = 1e-5, 500_000, maxAttempts / 2
	forced := t.riccati.Fastest * t.Horizon / 3 // the steps that the fastest mode forces on any path
	if forced > mostPoints {
		return e, t.errStiff(t.Horizon)
	}
	e.starts = int(min(points/(forced+1), surveyStarts))
	open := *t.System // whose limits stop no path
	open.States = slices.Clone(open.States)
	for i, side := range t.farBox() {
		if centre := t.Equilibrium.State[i]; !open.States[i].Periodic {
			open.States[i].Limits = &system.Interval{Lo: centre + side.Lo, Hi: centre + side.Hi}
		}
	}
	run, err := t.simulate(&open, law, t.freshStarts(e.starts, t.random(verdictStream)),
		Simulation{Tolerance: tolerance, KeepPaths: true, patience: 2 * (mostSteps + int(forced))})
	if err != nil {
		return e, err
	}
	for i, path := range run.Paths {
		if run.Outcomes[i].Escaped {
			continue
		}
		// A fair share of the cost in the last third would mean that it goes on for ever.
		late := slices.IndexFunc(path, func(point Point) bool { return point.Left <= t.Horizon/3 })
		if e.paths = append(e.paths, path); t.costLeft(path, path[late]) <= 0.1*t.costLeft(path, path[0]) {
			e.tamed = append(e.tamed, path)
		}
	}
	return e, nil
}

func (p *plant) errStiff(duration float64) error {
	return fmt.Errorf("the system is too stiff: it has a mode as fast as %.3g, and must be followed for %.3g; "+
		"take what is that fast for instantaneous, or shorten the horizon", 1/p.riccati.Fastest, duration)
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
	e, err := t.explore(t.best)
	if err != nil {
		return nil, err
	}
	s := &Survey{Linear: len(e.paths) == e.starts && t.solves(t.best, e.paths), Operations: 1}
	if len(e.paths) < e.starts {
		firm, err := t.explore(t.firmLaw())
		if err != nil {
			return nil, err
		} else if len(firm.tamed) > len(e.tamed) {
			e, s.Firm = firm, true
		}
	}
	s.Tries, s.Gradual, s.Attempts = 1, len(e.tamed) < e.starts, t.measure(e)
	var visited [][]float64
	room := spareRoom
	// No data will widen the limits for a linear problem, or for what drifts on after the solver's paths end.
	if s.Linear || t.riccati.Dropped > 0 {
		room *= 4
		for _, point := range slices.Concat(e.paths...) {
			visited = append(visited, t.offset(point.State))
		}
	}
	if !s.Linear || !t.recipe.chooses() {
		optimal, err := t.probe(s, e.paths)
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
	t.cover(s.Unlimited, visited, room)
	t.widenRadii(visited)
	s.Scales = t.Scales
	return s, nil
}

// measure takes first scales from a law's paths, and returns the most steps that one took.
func (p *plant) measure(e exploration) (attempts int) {
	paths := e.tamed
	if len(paths) == 0 {
		paths = e.paths
	}
	var values, times []float64
	for _, path := range paths {
		value := p.costLeft(path, path[0])
		fallen := slices.IndexFunc(path, func(point Point) bool { return p.costLeft(path, point) <= value/math.E })
		values, times, attempts = append(values, value), append(times, p.Horizon-path[max(fallen, 1)].Left), max(attempts, len(path))
	}
	if len(paths) > 0 && quantile(values, 0.5) > 0 {
		p.Value, p.Time = quantile(values, 0.5), quantile(times, 0.5)
	}
	return max(attempts, fewestSteps)
}

func (p *plant) offset(x []float64) []float64 {
	return floats.SubTo(make([]float64, p.n), x, p.Equilibrium.State)
}

// solves reports whether a law meets the Hamilton-Jacobi-Bellman equation, but for rounding, along the paths and at many starts.
func (t *trainer) solves(law *modelfile.Law, paths []Path) bool {
	const pointsOnPath, coordinates = 32, 100_000
	states, scale := slices.Collect(slices.Chunk(t.freshStarts(coordinates/t.n, t.random(startStream)), t.n)), 0.0
	for _, path := range paths {
		scale += t.costLeft(path, path[0]) / t.Horizon / float64(len(paths))
		for i := 0; i < len(path); i += 1 + len(path)/pointsOnPath {
			states = append(states, slices.Clone(path[i].State))
		}
	}
	evaluator := law.Chain.Bind(&law.Weights).NewEvaluator()
	return !slices.ContainsFunc(states, func(x []float64) bool {
		t.Wrap(x)
		answer := evaluator.Evaluate(x)
		x = slices.Concat(x, answer[1+t.n:])
		cost := t.Cost.Eval(x...)[0] - t.Equilibrium.Cost
		defect := cost + floats.Dot(answer[1:1+t.n], t.Dynamics.Eval(x...))
		return !(math.Abs(defect) <= 1e-9*(math.Abs(cost)+scale))
	})
}
