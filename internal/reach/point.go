// Package reach learns Hamilton-Jacobi reachability value functions: it holds the losses as
// graphs, the sampling and schedules around them, and closed-loop rollouts.
//
// With τ the time-to-go, ℓ the target or failure set and g > 0 in the obstacle, the value V starts
// from V₀ = max(ℓ, g) and solves min(max(V_τ - H, V - ℓ), V - g) = 0. The set at exactly the
// horizon has no V - ℓ in that. The sets and H may depend on τ.
package reach

import (
	"errors"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

type expr = *graph.Expr

// sets are a system's sets at one time and state.
type sets struct {
	target   expr // ℓ
	obstacle expr // g, or nil
	tube     bool // whether ℓ counts before the end of a path
}

func setsAt(s *system.System, t expr, x []expr) sets {
	at := sets{target: graph.CallAt(s, s.Target, t, x)[0], tube: !s.AtHorizon}
	if s.Obstacle != nil {
		at.obstacle = graph.CallAt(s, s.Obstacle, t, x)[0].Neg()
	}
	return at
}

// initial returns V₀.
func (s sets) initial() expr { return s.clamp(s.target) }

// clamp holds a value within what the sets allow. It is also one step back along a path: from the
// cost of the rest of the path to the cost from here. A set that is NaN is passed over.
func (s sets) clamp(value expr) expr {
	if s.tube {
		value = s.target.Min(value)
	}
	if s.obstacle != nil {
		value = s.obstacle.Max(value)
	}
	return value
}

// Clamp holds a value within what a system's sets allow at a time and state.
func Clamp(s *system.System, t *graph.Expr, x []*graph.Expr, value *graph.Expr) *graph.Expr {
	return setsAt(s, t, x).clamp(value)
}

// point is a model at one time and state, given what its network says there.
type point struct {
	system *system.System
	sets
	t expr
	x []expr
	// answer is what users see of the value: it is clamped.
	value, answer expr

	output          expr
	features, slope []expr
}

func newPoint(s *system.System, net *modelfile.Network, t expr, x []expr, output expr, slope []expr) *point {
	g := t.Graph()
	p := &point{
		system: s, sets: setsAt(s, t, x), t: t, x: x, output: output, slope: slope,
		features: g.Call(net.Features, []expr{t}, x),
		value:    g.Call(net.Value, []expr{t}, x, []expr{output})[0],
	}
	if net.Readout != nil { // it is not while it is being built
		p.answer = g.Call(net.Readout.Only(0), []expr{t}, x, []expr{output}, slices.Repeat([]expr{g.Const(0)}, net.Inputs))[0]
	}
	return p
}

// clamped returns the value within what the sets allow, here and anywhere.
func (p *point) clamped() expr {
	value := p.clamp(p.value)
	if floor := p.system.Target.Least(); floor > -huge {
		value = value.Max(value.Graph().Const(floor))
	}
	return value
}

// held returns the point with its answer for its value.
func (p *point) held() *point {
	held := *p
	held.value = p.answer
	return &held
}

// derivatives returns the total derivatives in t and x of a function of the point.
func (p *point) derivatives(f expr) (inTime expr, inState []expr) {
	g, wrt := f.Graph(), append([]expr{p.t}, p.x...)
	direct := graph.Grad(f, append(wrt, p.output)...)
	total := graph.Grad(g.Dot(p.slope, p.features), wrt...)
	for i := range total {
		total[i] = direct[i].Add(direct[len(wrt)].Mul(total[i]))
	}
	return total[0], total[1:]
}

// growth returns V_τ - H. The best inputs are detached: by Danskin's theorem, ∂H/∂p is the rate under them.
func (p *point) growth() expr {
	g := p.t.Graph()
	inTime, gradient := p.derivatives(p.value)
	inputs := graph.CallAt(p.system, p.system.Policy, p.t, p.x, gradient)
	for i := range inputs {
		inputs[i] = inputs[i].Detach()
	}
	return inTime.Sub(g.Dot(gradient, graph.CallAt(p.system, p.system.Dynamics, p.t, p.x, inputs)))
}

// residual returns the variational inequality's residual, with weights on its two kinds of term.
// They change how it is learned, but not its solution.
func (p *point) residual(growthWeight, gapWeight float64) expr {
	r := p.growth().Scale(growthWeight)
	if p.tube {
		r = r.Max(p.value.Sub(p.target).Scale(gapWeight))
	}
	if p.obstacle != nil {
		r = r.Min(p.value.Sub(p.obstacle).Scale(gapWeight))
	}
	return r
}

// Devices hold each state as its offset from the centre of its range, where float32 is finest.

func fromOffsets(s *system.System, offsets []expr) []expr {
	x := make([]expr, len(offsets))
	for i, offset := range offsets {
		x[i] = offset.Shift(s.States[i].Centre())
	}
	return x
}

func toOffsets(s *system.System, x []expr) []expr {
	offsets := make([]expr, len(x))
	for i := range x {
		offsets[i] = x[i].Shift(-s.States[i].Centre())
	}
	return offsets
}

// difference returns a - b, with angles taken the short way round.
func difference(s *system.System, a, b []expr) []expr {
	d := make([]expr, len(a))
	for i, state := range s.States {
		if d[i] = a[i].Sub(b[i]); state.Periodic {
			d[i] = d[i].Wrap()
		}
	}
	return d
}

// finite returns 1 if all the expressions are well within float32's range, and otherwise 0.
func finite(exprs ...expr) expr {
	g := exprs[0].Graph()
	size := g.Const(0)
	for _, e := range exprs {
		size = size.Add(e.Abs())
	}
	return size.Less(g.Const(huge))
}

const huge = 1e30

// learner is a model's place in a module.
type learner struct {
	*kernels.Module
	system  *system.System
	net     *modelfile.Network
	weights kernels.Addr
	guests  []*learner
}

func newLearner(file *modelfile.File, seed uint64) *learner {
	l := &learner{Module: &kernels.Module{Seed: seed}, system: file.System, net: &file.Network}
	l.weights = l.Alloc(l.net.Len())
	return l
}

// load puts the module and the model's weights on a device.
func (l *learner) load(device kernels.Device) (kernels.Machine, error) {
	machine, err := device.Load(l.Module)
	if err != nil {
		return nil, err
	}
	for _, model := range append(l.guests, l) {
		if err := machine.Write(model.weights, model.net.Weights); err != nil {
			return nil, errors.Join(err, machine.Close())
		}
	}
	return machine, nil
}

// forward reserves the tables of a pass through the network.
func (l *learner) forward(rows int, slope bool) kernels.Forward {
	f := kernels.Forward{Network: l.net.Network, Weights: l.weights, Features: l.Table(rows, l.net.Inputs), Output: l.Alloc(rows)}
	if slope {
		f.Slope = l.Table(rows, l.net.Inputs)
	}
	return f
}

// place writes a time and state to their columns, and their features to the network's input.
func (l *learner) place(s *graph.Stage, columns []kernels.Operand, f kernels.Forward, t expr, x []expr) {
	s.WriteAll(columns, append([]expr{t}, toOffsets(l.system, x)...)...)
	s.WriteAll(f.Features.Operands(), s.Call(l.net.Features, []expr{t}, x)...)
}

// recall reads what place wrote.
func (l *learner) recall(s *graph.Stage, columns []kernels.Operand) (t expr, x []expr) {
	return s.Read(columns[0]), fromOffsets(l.system, s.ReadAll(columns[1:]))
}
