package feedback

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/optimize"
)

// The paper's set-up: explicit Euler, a grid of starts, unscaled costs, and proximal
// Barzilai-Borwein steps for each of these penalties, of which the training cost picks one.
var paperPenalties = []float64{1e-1, 1e-3, 1e-5, 1e-7, 1e-9}

// PaperSteps is the most steps of closed-loop training for each penalty. The paper gives only a tolerance.
const PaperSteps = 1000

// stepsFor gives the regressions more steps than closed-loop training, as theirs are cheap.
func stepsFor(method Method, closedLoop int) int {
	if method == ClosedLoop {
		return closedLoop
	}
	return 10 * closedLoop
}

// paperScheme is explicit Euler with 400 steps over the horizon.
func (p *plant) paperScheme() scheme {
	const steps = 400
	return scheme{method: euler, steps: slices.Repeat([]float64{p.Horizon / steps}, steps)}
}

// paperPlan returns how to solve for the paper's optimal paths.
func (t *trainer) paperPlan(starts int) dataPlan {
	list := t.gridStarts(starts)
	return dataPlan{scheme: t.paperScheme(), effort: t.recipe.Survey.effort, tolerance: 1e-12, paths: len(list), starts: listed(list), perPath: everyStep, double: true}
}

// paperData returns every step of the optimal paths from the training starts, in the problem's own units.
func (t *trainer) paperData() (dataset, error) {
	if t.dataset == nil {
		data, err := t.generate(t.paperPlan(t.recipe.Batch), all)
		if err != nil {
			return data, err
		}
		for i := range data.samples {
			data.samples[i].value *= t.Value
			floats.Scale(t.Value, data.samples[i].gradient)
		}
		t.dataset = &data
	}
	return *t.dataset, nil
}

// paperFit is a basis with one method's loss.
type paperFit struct {
	*loopCost // from the training starts
	objective optimize.Loss
	quadratic optimize.Quadratic // of a regression
}

func (t *trainer) paperBasis(degree, sobolev int) *polynomial {
	unscaled := *t.plant
	unscaled.Value = 1
	return unscaled.newPolynomial(t.recipe.Basis, degree, sobolev)
}

func (t *trainer) newPaperFit(q *polynomial, method Method) (fit paperFit, err error) {
	if method != ClosedLoop {
		data, err := t.paperData()
		if err != nil {
			return fit, err
		}
		if method == Points {
			data = data.atStarts()
		}
		if fit.quadratic, err = q.regression(t.device, data, false, t.pause); err != nil {
			return fit, err
		}
		fit.objective = fit.quadratic.Loss
	}
	if fit.loopCost, err = q.newLoopCost(t.device, t.paperScheme(), t.gridStarts(t.recipe.Batch)); err == nil && method == ClosedLoop {
		fit.objective = fit.loss
	}
	return fit, err
}

// minimiser improves θ for one penalty, and calls goOn after each step.
type minimiser func(penalty float64, theta []float64, goOn func(objective float64) bool) error

func (t *trainer) proximal(fit paperFit, steps int) minimiser {
	return func(penalty float64, theta []float64, goOn func(float64) bool) error {
		return optimize.Proximal(t.pausing(fit.objective), penalty, theta, steps, goOn)
	}
}

// minimise improves θ, and returns its training cost and the steps that it made of at most so many.
func (t *trainer) minimise(fit paperFit, by minimiser, penalty float64, theta []float64, most int) (cost float64, steps int, err error) {
	err = by(penalty, theta, func(objective float64) bool {
		steps++
		t.place.Share = float64(steps) / float64(most+1)
		t.note("objective", objective)
		return !t.late()
	})
	if err == nil {
		cost, _, err = fit.loss(theta)
	}
	return min(cost, math.MaxFloat64), steps, err
}

// paperPhases has a phase for each penalty. A resumed run repeats the one that it was in.
func (t *trainer) paperPhases() (plan []phase) {
	r := t.recipe
	var fit paperFit
	for i, penalty := range paperPenalties {
		most := cmp.Or((r.Steps+i)/len(paperPenalties), min(r.Steps, 1), stepsFor(r.Method, PaperSteps))
		plan = append(plan, phase{name: fmt.Sprintf("polynomial, %s, penalty %g", r.Method, penalty), weight: 1, run: func() (err error) {
			if fit.loopCost == nil {
				if fit, err = t.newPaperFit(t.paperBasis(r.Degree, r.Sobolev), r.Method); err != nil {
					return err
				}
				t.release = fit.machine.Close
			}
			theta := make([]float64, len(fit.terms))
			cost, steps, err := t.minimise(fit, t.proximal(fit, most), penalty, theta, most)
			if err == nil {
				t.consider(fit.lawFor(theta, r.Method), cost)
				t.advance(steps)
			}
			return err
		}})
	}
	return plan
}
