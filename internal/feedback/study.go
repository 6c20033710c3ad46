package feedback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// Study compares the methods in the paper's set-up on a ladder of problems, each harder than the
// last and with the same states. Each model starts from its weights on the rung below.
type Study struct {
	Device            kernels.Device
	Methods           []Method
	Degrees, Sobolevs []int
	// Steps is the most steps of closed-loop training for each penalty. The regressions make ten times as many.
	Steps int
	// Fast replaces the paper's solver by ADMM for the regressions, and by L-BFGS from the LQR law for the closed loop.
	Fast bool

	weights map[Cell][]float64
}

// Cell is one way to train. The zero Cell is the LQR law.
type Cell struct {
	Method          Method
	Degree, Sobolev int
}

// Finding is how a Cell did on a grid of starts twice as fine as the one it trained on, with the
// paper's Euler steps for both its paths and the optimal ones.
type Finding struct {
	Cell
	Penalty float64
	Steps   int
	Took    time.Duration // for that penalty, with the equations but without the data
	// CostError is Σ|V - J| / ΣV, and ControlError is Σ‖u* - u‖ / Σ‖u*‖ in the L² norm over time.
	// Both are +Inf if any path escaped.
	CostError, ControlError float64
	Escaped                 int
	Starts                  [][]float64
	Optimal, Costs          []float64
}

// Check refuses a study that does not suit a problem.
func (s *Study) Check(problem *system.System) error {
	cells := s.cells()
	if s.Steps < 1 || len(cells) == 0 {
		return errors.New("a study needs a method, a degree, an order and at least one step")
	}
	for i, c := range cells {
		switch {
		case !slices.Contains([]Method{ClosedLoop, Trajectories, Points}, c.Method):
			return fmt.Errorf("method %q is unknown; choose from %s, %s, %s", c.Method, ClosedLoop, Trajectories, Points)
		case c.Sobolev < 1 || c.Sobolev > MaxSobolev || c.Degree > MaxDegree:
			return fmt.Errorf("sobolev must be from 1 to %d, and a degree at most %d", MaxSobolev, MaxDegree)
		case slices.Contains(cells[:i], c):
			return errors.New("a method, a degree or an order is listed twice")
		}
		if err := Tensor.check(len(problem.States), c.Degree); err != nil {
			return err
		}
	}
	return nil
}

// Climb trains every cell on the next rung, and hands over each finding as it comes.
func (s *Study) Climb(ctx context.Context, problem *system.System, found func(Finding)) error {
	run, err := NewTraining(nil, problem, Options{training.Options{Preset: training.Paper}, Choices{Basis: Tensor, Degree: slices.Max(s.Degrees)}})
	if err != nil {
		return err
	}
	t, err := run.newTrainer(ctx, s.Device, time.Now(), Observer{func(Progress) {}, func(*modelfile.File) error { return nil }})
	if err != nil {
		return err
	}
	if t.recipe.Survey, err = t.survey(); err != nil {
		return err
	}
	exam := exam{plan: t.paperPlan(4 * t.recipe.Batch)}
	err = t.solveAll(exam.plan, func(paths trace, row int) {
		exam.costs, exam.controls = append(exam.costs, paths.costs[row]*t.Value), append(exam.controls, paths.scaledControls(row))
	}, all)
	if _, dataErr := t.paperData(); err != nil || dataErr != nil {
		return cmp.Or(err, dataErr)
	}
	report := func(f Finding, q *polynomial, theta []float64) error {
		err := exam.mark(t.device, &f, q, theta)
		if err == nil {
			found(f)
		}
		return err
	}
	quadratics := t.paperBasis(Tensor.lowest(), 1)
	if err := report(Finding{}, quadratics, quadratics.riccatiTheta()); err != nil {
		return err
	}
	for _, cell := range s.cells() {
		q := t.paperBasis(cell.Degree, cell.Sobolev)
		f, err := s.train(t, cell, q)
		if err == nil {
			err = report(f, q, s.weights[cell])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Study) cells() (cells []Cell) {
	for _, degree := range s.Degrees {
		for _, sobolev := range s.Sobolevs {
			for _, method := range s.Methods {
				cells = append(cells, Cell{method, degree, sobolev})
			}
		}
	}
	return cells
}

// train tries every penalty from the cell's last weights, and keeps those of least training cost.
func (s *Study) train(t *trainer, cell Cell, q *polynomial) (f Finding, err error) {
	began := time.Now()
	fit, err := t.newPaperFit(q, cell.Method)
	if err != nil {
		return f, err
	}
	defer func() { err = errors.Join(err, fit.machine.Close()) }()
	if s.weights == nil {
		s.weights = map[Cell][]float64{}
	}
	start, most := s.weights[cell], stepsFor(cell.Method, s.Steps)
	by := t.proximal(fit, most)
	if s.Fast {
		if start == nil {
			start = q.riccatiTheta()
		}
		if by, err = t.quicker(fit, cell.Method, start, most); err != nil {
			return f, err
		}
	}
	setUp, least := time.Since(began), math.Inf(1)
	for _, penalty := range paperPenalties {
		theta, began := make([]float64, len(q.terms)), time.Now()
		copy(theta, start)
		cost, steps, err := t.minimise(fit, by, penalty, theta, most)
		if err != nil {
			return f, err
		}
		if cost < least {
			least, s.weights[cell], f = cost, theta, Finding{Cell: cell, Penalty: penalty, Steps: steps, Took: setUp + time.Since(began)}
		}
	}
	return f, nil
}

func (t *trainer) quicker(fit paperFit, method Method, start []float64, steps int) (minimiser, error) {
	if method != ClosedLoop {
		return func(penalty float64, theta []float64, goOn func(float64) bool) error {
			solved, err := fit.quadratic.ADMM(penalty, admmSteps, t.pause)
			copy(theta, solved)
			goOn(0)
			return err
		}, nil
	}
	metric, err := t.metric(fit.loopCost, start)
	return func(penalty float64, theta []float64, goOn func(float64) bool) error {
		return optimize.LBFGS(t.pausing(fit.loss), penalty, theta, metric, steps, goOn)
	}, err
}

// exam is the optimal paths from the test starts.
type exam struct {
	plan     dataPlan
	costs    []float64
	controls [][]float64
}

// mark completes a finding.
func (e exam) mark(device kernels.Device, f *Finding, q *polynomial, theta []float64) (err error) {
	starts := e.plan.starts(0, e.plan.paths)
	test, err := q.newLoopCost(device, e.plan.scheme, starts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, test.machine.Close()) }()
	paths, err := test.follow(theta)
	if err != nil {
		return err
	}
	f.Optimal, f.Costs = e.costs, paths.costs
	var effort float64
	for row, z := range starts {
		f.Starts = append(f.Starts, floats.AddTo(make([]float64, q.n), z, q.Equilibrium.State))
		f.ControlError, effort = f.ControlError+floats.Distance(paths.scaledControls(row), e.controls[row], 2), effort+floats.Norm(e.controls[row], 2)
		if paths.stayed[row] == 0 {
			f.Escaped, f.Costs[row], f.ControlError = f.Escaped+1, math.Inf(1), math.Inf(1)
		}
	}
	f.CostError, f.ControlError = floats.Distance(f.Costs, f.Optimal, 1)/floats.Norm(f.Optimal, 1), f.ControlError/effort
	return nil
}

// scaledControls returns a path's controls as a vector whose length is their L² norm over time.
func (t trace) scaledControls(row int) (all []float64) {
	for k, h := range t.steps {
		u := t.inputs.row(k, row)
		floats.Scale(math.Sqrt(h), u)
		all = append(all, u...)
	}
	return all
}
