package feedback

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// lawFor returns the law of some weights, with a value of 0 at the equilibrium. No law sees that constant.
func (q *polynomial) lawFor(theta []float64, method Method) *modelfile.Law {
	if q.shell == nil {
		q.shell = q.law(Polynomial, q.form, q.weightsFor(theta))
	}
	law := *q.shell
	law.Method, law.Weights = string(method), *q.weightsFor(theta)
	law.Matrices[1].Data[0] -= law.Chain.Bind(&law.Weights).NewEvaluator().Evaluate(q.Equilibrium.State)[0] / q.Value
	return &law
}

// equations returns what a sample adds to the regression: rows of z, a level, a direction and a
// target, each saying that level·v + direction·∇v should equal the target at z.
func (q *polynomial) equations(withValue bool) func(s sample, weight float64) [][]float64 {
	g := graph.New()
	z, label := g.Vars(q.n), g.Vars(1+q.n)
	residuals, level := q.residuals(z, label[0], label[1:])
	if withValue {
		residuals = append(residuals, level)
	}
	var outputs []expr
	for _, residual := range residuals { // each is linear in the label
		outputs = append(append(outputs, graph.Grad(residual, label...)...), residual)
	}
	coefficients := graph.Lower(slices.Concat(z, label), outputs)
	return func(s sample, weight float64) (rows [][]float64) {
		numbers := coefficients.Eval(slices.Concat(s.z, []float64{s.value}, s.gradient)...)
		floats.Scale(math.Sqrt(weight), numbers)
		for row := range slices.Chunk(numbers, q.n+2) {
			rows = append(rows, slices.Concat(s.z, row))
		}
		return rows
	}
}

// regression returns the loss of the data as a quadratic in θ. The device sums its Gram matrix.
func (q *polynomial) regression(device kernels.Device, data dataset, withValue bool, pause func() error) (_ optimize.Quadratic, err error) {
	var equations [][]float64
	equationsOf, box := q.equations(withValue), q.limitBox()
	for _, s := range data.samples {
		if q.inside(box, s.z) {
			equations = append(equations, equationsOf(s, s.weight/float64(data.paths))...)
		}
	}
	const rows = 1024
	terms, m := len(q.terms), &kernels.Module{Double: true}
	in, design, gram := newHistory(m, rows, 2*q.n+2, 1), m.Table(rows, terms+1), m.Matrix(terms+1, terms+1)
	if q.designing == nil {
		g := graph.New()
		row := g.Vars(in.Columns)
		q.designing = graph.Lower(row, append(q.design(row[:q.n], row[q.n], row[q.n+1:2*q.n+1]), row[2*q.n+1]))
	}
	transposed := kernels.Matrix{At: design.At, Rows: design.Columns, Columns: rows}
	add := m.Record(
		kernels.Batch{Rows: rows, Stages: []kernels.Stage{kernels.Map{Program: q.designing, In: in.Operands(), Out: design.Operands()}}},
		kernels.Product{C: gram, A: transposed, B: transposed.T(), Accumulate: true},
	)
	var loss optimize.Quadratic
	machine, err := device.Load(m)
	if err != nil {
		return loss, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	for some := range slices.Chunk(equations, rows) {
		table := in.blank()
		for row, equation := range some {
			table.setRow(0, row, equation)
		}
		if err := errors.Join(table.store(machine), machine.Run(add, 1), pause()); err != nil {
			return loss, err
		}
	}
	sums, err := kernels.Fetch64(machine, gram.At, terms*(terms+1))
	loss.G = sums[:0]
	for row := range slices.Chunk(sums, terms+1) {
		loss.B = append(loss.B, row[terms])
		loss.G = append(loss.G, row[:terms]...)
	}
	return loss, err
}

func (p *plant) inside(box []system.Interval, z []float64) bool {
	for i, side := range box {
		if !p.States[i].Periodic && !(side.Lo <= z[i] && z[i] <= side.Hi) {
			return false
		}
	}
	return true
}

// loopCost is a polynomial's mean closed-loop cost from fixed starts.
type loopCost struct {
	*polynomial
	paths   *rollouts
	machine kernels.Machine
	run     kernels.Routine
}

func (q *polynomial) newLoopCost(device kernels.Device, s scheme, starts [][]float64) (*loopCost, error) {
	m, weights := &kernels.Module{Double: true}, q.weightsFor(make([]float64, len(q.terms)))
	c := &loopCost{polynomial: q}
	c.paths = q.newRollouts(m, rolloutPlan{flow: q.closedLoop(q.form), scheme: s, count: len(starts), memory: weights.Reserve(m), box: q.limitBox()})
	c.run = m.Record(kernels.Batch{Rows: len(starts), Stages: slices.Concat(c.paths.forward, c.paths.backward)})
	var err error
	if c.machine, err = device.Load(m); err != nil {
		return nil, err
	}
	if err := errors.Join(c.paths.prepare(c.machine, weights), c.paths.setStarts(c.machine, starts)); err != nil {
		return nil, errors.Join(err, c.machine.Close())
	}
	return c, nil
}

// loss implements optimize.Loss.
func (c *loopCost) loss(theta []float64) (float64, []float64, error) {
	sum := c.paths.memory.MatrixGradients[1]
	inC, costs := make([]float64, sum.Len()), make([]float64, c.paths.count)
	err := errors.Join(
		c.paths.memory.Write(c.machine, c.weightsFor(theta)), c.machine.Write64(sum.At, inC), c.machine.Run(c.run, 1),
		c.machine.Read64(inC, sum.At), c.machine.Read64(costs, c.paths.cost),
	)
	floats.Scale(1/float64(len(costs)), inC)
	if !modelfile.Finite(inC) {
		return math.Inf(1), make([]float64, len(theta)), err
	}
	return stat.Mean(costs, nil), c.gradientFrom(inC), err
}

// follow returns the paths under some weights.
func (c *loopCost) follow(theta []float64) (trace, error) {
	if _, _, err := c.loss(theta); err != nil {
		return trace{}, err
	}
	return c.paths.trace(c.machine)
}

// pausing returns a loss that lets the run pause.
func (t *trainer) pausing(loss optimize.Loss) optimize.Loss {
	return func(theta []float64) (float64, []float64, error) {
		value, gradient, err := loss(theta)
		return value, gradient, cmp.Or(err, t.pause())
	}
}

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
