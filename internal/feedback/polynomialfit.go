package feedback

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/optimize"
)

// gridStarts returns the offsets z of a regular grid of about so many starts, corners included, beyond
// which a polynomial soon goes wild. Where there can be no such grid, they are spread evenly.
func (t *trainer) gridStarts(count int) [][]float64 {
	side, random := int(math.Round(math.Pow(float64(count), 1/float64(t.n)))), t.random(startStream)
	if side < 5 || t.Starts != nil || t.Spheres != nil {
		return t.trainingStarts(count, random)
	}
	starts := [][]float64{nil}
	for i, state := range t.States {
		var longer [][]float64
		for _, start := range starts {
			for _, x := range floats.Span(make([]float64, side), state.Lo, state.Hi) {
				longer = append(longer, append(slices.Clone(start), x-t.Equilibrium.State[i]))
			}
		}
		starts = longer
	}
	random.Shuffle(len(starts), func(i, j int) { starts[i], starts[j] = starts[j], starts[i] }) // a budget may leave the last ones out
	return starts
}

// withRest adds the long time that each path spends at the equilibrium after its grid ends.
// A polynomial would otherwise be free to settle beside it.
func (p *plant) withRest(data dataset) dataset {
	const horizons = 100
	rest := sample{z: make([]float64, p.n), gradient: make([]float64, p.n), weight: horizons * p.Horizon * float64(data.paths)}
	floats.ScaleTo(rest.gradient, 1/p.Value, p.Equilibrium.Costate)
	return dataset{append(slices.Clip(data.samples), rest), data.paths}
}

const admmSteps = 30

// fitPolynomial is a phase. It solves the regression for smaller and smaller penalties, while they do better.
func (t *trainer) fitPolynomial(method Method) error {
	q := t.polynomial()
	data, err := t.data()
	if err != nil {
		return err
	}
	loss, err := q.regression(t.device, t.withRest(data.first(max(24*len(q.terms), 4096))), q.m < q.n, t.pause)
	if err != nil {
		return err
	}
	theta, penalty := q.riccatiTheta(), 0.0
	for least, alpha := math.Inf(1), 1e-3; alpha > 1e-14 && (penalty == 0 || !t.late()); alpha /= 100 {
		trial, err := loss.ADMM(alpha, admmSteps, t.pause)
		if errors.Is(err, optimize.ErrSingular) && penalty > 0 {
			break
		} else if err != nil {
			return err
		}
		score, err := t.validate(q.lawFor(trial, method))
		if err != nil {
			return err
		}
		if score > least && alpha < 1e-6 {
			break
		} else if score < least {
			least, theta, penalty = score, trial, alpha
		}
	}
	t.place.Theta, t.place.Penalty = theta, penalty
	if t.place.Phase == len(t.plan)-1 { // the solve is then the run's only step
		t.advance(1)
	}
	return nil
}

// polishPolynomial is a phase of rounds of closed-loop training. It ends early if it converges or,
// unless it was given its steps, if they no longer help.
func (t *trainer) polishPolynomial() (err error) {
	const round = 50
	q, place := t.polynomial(), &t.place
	cost, err := q.newLoopCost(t.device, scheme{rk4, t.recipe.Survey.Steps, true}, t.gridStarts(t.recipe.Batch))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cost.machine.Close()) }()
	for place.Share < 1 {
		theta := slices.Clone(place.Theta)
		steps, helping, err := t.polishRound(cost, theta, t.stepsWithin(round))
		if err != nil {
			return err
		}
		place.Theta = theta
		if t.advance(steps); !helping {
			place.Share = 1
		}
	}
	return nil
}

// metric returns the Gauss-Newton Hessian of the closed loop's cost, which is the regression along the law's own paths.
func (t *trainer) metric(cost *loopCost, theta []float64) (*optimize.Cholesky, error) {
	const samplesForTerm, ridge = 6, 1e-4
	paths, err := cost.follow(theta)
	if err != nil {
		return nil, err
	}
	data, random := dataset{paths: paths.count}, t.random(thinningStream)
	for row := range paths.count {
		data.samples = append(data.samples, paths.thin(row, max(2, samplesForTerm*len(theta)/paths.count), random)...)
	}
	if paths.tail {
		data = cost.withRest(data)
	}
	hessian, err := cost.regression(t.device, data, false, t.pause)
	if err != nil {
		return nil, err
	}
	return optimize.NewCholesky(hessian.G, len(theta), ridge, t.pause)
}

// polishRound runs L-BFGS on the closed loop's cost.
func (t *trainer) polishRound(cost *loopCost, theta []float64, steps int) (made int, helping bool, err error) {
	const penalty, checkEvery, patience = 1e-7, 10, 2
	q := cost.polynomial
	metric, err := t.metric(cost, theta)
	rest, restErr := q.regression(t.device, t.withRest(dataset{paths: 1}), false, t.pause)
	if err != nil || restErr != nil {
		return 0, false, cmp.Or(err, restErr)
	}
	loss := t.pausing(func(theta []float64) (float64, []float64, error) {
		value, gradient, err := cost.loss(theta)
		more, moreGradient, _ := rest.Loss(theta)
		return value + more, floats.AddTo(gradient, gradient, moreGradient), err
	})
	// Few starts can be overfitted, so the laws on the way compete too.
	least, failures, checkErr := math.Inf(1), 0, error(nil)
	check := func() {
		var score float64
		if score, checkErr = t.validate(q.lawFor(theta, ClosedLoop)); score < least {
			least, failures = score, 0
		} else if t.recipe.Steps == 0 {
			failures++
		}
	}
	err = optimize.LBFGS(loss, min(t.place.Penalty, penalty), theta, metric, steps, func(objective float64) bool {
		t.note("cost", t.restingCost()+objective*t.Value)
		if made++; made%checkEvery == 0 {
			check()
		}
		return checkErr == nil && failures < patience && !t.late()
	})
	if err == nil && checkErr == nil && (made == 0 || made%checkEvery != 0) {
		check()
	}
	return made, made == steps && failures < patience, cmp.Or(err, checkErr)
}
