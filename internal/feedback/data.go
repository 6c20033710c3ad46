package feedback

import (
	"errors"
	"slices"
	"time"
)

// dataset is samples of optimal paths.
type dataset struct {
	samples []sample
	paths   int
}

// atStarts keeps the paths' starts, with equal weights.
func (d dataset) atStarts() dataset {
	starts := dataset{paths: d.paths}
	for _, s := range d.samples {
		if s.weight = 1; s.start {
			starts.samples = append(starts.samples, s)
		}
	}
	return starts
}

// first keeps the first paths, with about so many samples.
func (d dataset) first(samples int) dataset {
	if len(d.samples) <= samples {
		return d
	}
	return dataset{d.samples[:samples], max(1, d.paths*samples/len(d.samples))}
}

// dataPlan says what paths to solve for.
type dataPlan struct {
	scheme
	effort
	tolerance float64
	double    bool
	paths     int
	starts    func(first, count int) [][]float64
	perPath   int // as for thin
}

func listed(starts [][]float64) func(first, count int) [][]float64 {
	return func(first, count int) [][]float64 { return starts[first:][:count] }
}

// rows returns how many rows to solve at once: enough for many cores, within bounded memory.
func (plan dataPlan) rows(p *plant) int {
	const fewest, numbers = 512, 1 << 26
	perRow := len(plan.steps) * ((len(plan.method)+1)*p.n + (2*solverMemory+6)*p.m + 5)
	return min(plan.paths, max(1, min(max(fewest, plan.paths*plan.Tries/64), numbers/perRow)/plan.Tries)) * plan.Tries
}

// solveAll solves a batch at a time, for as long as more allows, and calls use with each start's best path.
func (t *trainer) solveAll(plan dataPlan, use func(paths trace, row int), more func(done int) bool) (err error) {
	o, err := t.newSolver(t.device, t.openLoop(plan.Firm), plan.scheme, plan.rows(t.plant), plan.double)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, o.machine.Close()) }()
	random := t.random(guessStream)
	for done := 0; done < plan.paths && (done == 0 || more(done)); {
		starts := plan.starts(done, min(o.count/plan.Tries, plan.paths-done))
		paths, err := o.solve(starts, plan.effort, plan.tolerance, random, t.inTime)
		if err != nil {
			return err
		}
		for _, row := range best(paths.costs[:len(starts)*plan.Tries], plan.Tries) {
			use(paths, row)
		}
		done += len(starts)
	}
	return nil
}

func all(int) bool { return true }

// best returns the row of least cost among each start's tries.
func best(costs []float64, tries int) (rows []int) {
	for first := 0; first < len(costs); first += tries {
		group := costs[first:][:tries]
		rows = append(rows, first+max(0, slices.Index(group, slices.Min(group))))
	}
	return rows
}

var errNoPaths = errors.New("no control was found that keeps any path from blowing up; narrow the range of starts, or widen the controls' bounds")

// generate returns samples of the paths that solveAll finds.
func (t *trainer) generate(plan dataPlan, more func(done int) bool) (data dataset, err error) {
	random := t.random(thinningStream)
	err = t.solveAll(plan, func(paths trace, row int) {
		data.samples, data.paths = append(data.samples, paths.thin(row, plan.perPath, random)...), data.paths+1
	}, more)
	if err == nil && len(data.samples) == 0 {
		err = errNoPaths
	}
	return data, err
}

// dataPlan sizes the run's data. Many states want many paths, and few samples of each.
func (t *trainer) dataPlan() dataPlan {
	const operations, numbers, fewest = 4e10, 1 << 24, 128 // the fast preset's work; the memory of the samples
	r, random := t.recipe, t.random(startStream)
	plan := dataPlan{
		scheme: scheme{rk4, r.Survey.Steps, true}, effort: r.Survey.effort, tolerance: 1e-6, perPath: max(4, 48/t.n), paths: 8 * r.Batch * t.n,
		starts: func(_, count int) [][]float64 { return t.trainingStarts(count, random) },
	}
	if r.Model == Polynomial {
		plan.double, plan.tolerance, plan.paths, plan.perPath = true, 1e-8, max(r.Batch, int(r.Basis.count(t.n, r.Degree))/3), 2*plan.perPath
	} else if r.Budget == 0 {
		plan.paths = min(plan.paths, int(r.length()*operations/r.Survey.Operations))
	}
	if r.Method == Points {
		plan.perPath, plan.paths = startOnly, 4*plan.paths
	}
	plan.paths = max(fewest, min(plan.paths, numbers/(2*t.n+2)/(plan.perPath+1)))
	if r.Model == Polynomial {
		grid := t.gridStarts(plan.paths)
		plan.paths, plan.starts = len(grid), listed(grid)
	}
	return plan
}

// data returns the run's samples, and solves for them if it has none.
func (t *trainer) data() (dataset, error) {
	if t.dataset != nil {
		return *t.dataset, nil
	}
	plan, known, last := t.dataPlan(), t.place.Paths, time.Now()
	data, err := t.generate(plan, func(done int) bool {
		if known > 0 {
			return done < known
		}
		batch := time.Since(last)
		t.place.Share, last = float64(done)/float64(plan.paths), time.Now()
		return time.Since(t.pace.began)+batch/2 < t.allowance()
	})
	if err == nil {
		t.dataset, t.place.Paths = &data, data.paths
		visited := make([][]float64, len(data.samples))
		for i, s := range data.samples {
			visited[i] = s.z
		}
		t.cover(t.recipe.Survey.Unlimited, visited, spareRoom)
	}
	return data, err
}
