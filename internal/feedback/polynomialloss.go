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
			table.setRow(row, equation)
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
	if !system.Finite(inC) {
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
