package reach

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// ForeignForm gives the inputs of a network that was trained elsewhere, and the value that its output stands for.
type ForeignForm func(t *graph.Expr, x []*graph.Expr, initial, output *graph.Expr) (features []*graph.Expr, value *graph.Expr)

// Adopt returns a model that answers as a foreign network does, so its value is not clamped.
func Adopt(s *system.System, shape kernels.Network, weights []float32, form ForeignForm) *modelfile.File {
	g := graph.New()
	t, x, output, slope := g.Var(), g.Vars(len(s.States)), g.Var(), g.Vars(shape.Inputs)
	features, value := form(t, x, setsAt(s, t, x).initial(), output)
	arguments := slices.Concat([]expr{t}, x, []expr{output})
	net := modelfile.Network{
		Network: shape, Weights: weights,
		Features: graph.Lower(arguments[:1+len(x)], features), Value: graph.Lower(arguments, []expr{value}),
	}
	p := newPoint(s, &net, t, x, output, slope)
	_, gradient := p.derivatives(p.value)
	net.Readout = graph.Lower(append(arguments, slope...), slices.Concat([]expr{p.value}, gradient, graph.CallAt(s, s.Policy, t, x, gradient)))
	return &modelfile.File{System: s, Network: net, Covered: s.Horizon}
}

// Misfit says how far a network is from solving its problem, on uniform samples.
type Misfit struct {
	// Boundary is the root mean square of V - V₀ at τ = 0, in standard deviations of V₀.
	Boundary float64 `json:"boundary"`
	// Residual is the mean size of the equation's residual, as a share of that of a value which stays V₀.
	Residual float64 `json:"residual"`
}

// MeasureMisfit returns a network's Misfit.
func MeasureMisfit(device kernels.Device, file *modelfile.File) (_ Misfit, err error) {
	const rows = 1024
	l := newLearner(file, 1)
	p, horizon := &plan{learner: l, clock: newClock(l.Module)}, file.System.Horizon
	upTo := func(limit float64) func(*graph.Stage) sample {
		return func(s *graph.Stage) sample { return sample{p.uniform(s).Scale(limit), p.drawState(s, 1), s.Const(0)} }
	}
	start := l.record(term{rows: rows, draw: upTo(0), losses: []loss{
		{penalty: func(at *point, _ expr) expr { return at.value }},
		{penalty: func(at *point, _ expr) expr { return at.initial() }},
	}}, 0)
	later := l.record(term{rows: rows, slope: true, draw: upTo(horizon), losses: []loss{
		{penalty: func(at *point, _ expr) expr { return at.residual(horizon, 1) }},
		{penalty: func(at *point, _ expr) expr {
			still := *at
			still.value = at.initial()
			return still.residual(horizon, 1)
		}},
	}}, 0)
	routine := l.Record(append(start.ops, later.ops...)...)
	machine, err := l.load(device)
	if err != nil {
		return Misfit{}, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	values, residuals := make([]float64, 2*rows), make([]float64, 2*rows)
	err = errors.Join(machine.Run(routine, 1),
		machine.Read64(values, start.penalties.At), machine.Read64(residuals, later.penalties.At))
	spread := max(stat.StdDev(values[rows:], nil), math.SmallestNonzeroFloat32)
	return Misfit{
		Boundary: floats.Distance(values[:rows], values[rows:], 2) / math.Sqrt(rows) / spread,
		Residual: floats.Norm(residuals[:rows], 1) / max(floats.Norm(residuals[rows:], 1), 0.01*rows*spread), // V₀ may be the solution
	}, err
}
