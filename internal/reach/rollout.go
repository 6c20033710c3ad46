package reach

import (
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// rollouts are closed-loop paths under a model's best inputs, which are held over each step.
type rollouts struct {
	count, steps int
	// In these tables, row k·count + r is path r after k steps.
	points  kernels.Table // time-to-go, then the state
	costs   kernels.Table // the cost of the rest of the path
	answers kernels.Table // the model's value, then the inputs held from here; none unless asked for
	// lost is 1 for a path that came to where the dynamics are not a number. It stays there.
	lost kernels.Addr
	run  kernels.Batch
}

// farRadii bounds a state, in half-lengths of its range, so that a path which blows up stays finite.
const farRadii = 1e4

// at returns a table's columns after some steps, moving by the given number in each iteration of a Loop.
func (r *rollouts) at(t kernels.Table, step, direction int) []kernels.Operand {
	columns := t.Operands()
	for i := range columns {
		columns[i].At, columns[i].Stride = columns[i].At.Plus(step*r.count), direction*r.count
	}
	return columns
}

// rolloutPlan says what rollouts to record.
type rolloutPlan struct {
	count, steps int
	start        func(*graph.Stage) (t expr, x []expr)
	keepAnswers  bool
	// steer, unless nil, may replace the model's inputs.
	steer func(s *graph.Stage, t expr, x, inputs []expr) []expr
	// rival, unless nil, is another model, which chooses the disturbances.
	rival *learner
}

func (l *learner) rollouts(p rolloutPlan) *rollouts {
	n, count, steps := len(l.system.States), p.count, p.steps
	rows := count * (steps + 1)
	r := &rollouts{count: count, steps: steps, points: l.Table(rows, 1+n), costs: l.Table(rows, 1), lost: l.Alloc(count)}
	forward, stepLength := l.forward(count, true), l.Alloc(count)

	begin := graph.NewStage()
	t, x := p.start(begin)
	l.place(begin, r.at(r.points, 0, 0), forward, t, x)
	begin.Write(stepLength, t.Scale(1/float64(steps)))
	begin.Write(r.lost, begin.Const(0))

	advance := graph.NewStage()
	t, x = l.recall(advance, r.at(r.points, 0, 1))
	h := advance.Column(stepLength)
	answer := advance.Call(l.net.Readout, []expr{t}, x, []expr{advance.Column(forward.Output)}, advance.ReadAll(forward.Slope.Operands()))
	inputs := answer[1+n:]
	var consult []kernels.Stage
	if controls := len(l.system.Controls); p.rival != nil {
		var other []expr
		consult, other = p.rival.consult(advance, count, r.at(r.points, 0, 1), true)
		inputs = slices.Concat(inputs[:controls], other[1+n+controls:])
	}
	if p.steer != nil {
		inputs = p.steer(advance, t, x, inputs)
	}
	next, lost := l.integrate(t, x, inputs, h)
	lost = lost.Max(advance.Column(r.lost))
	for i := range next {
		next[i] = graph.Where(lost, x[i], next[i])
	}
	l.place(advance, r.at(r.points, 1, 1), forward, t.Sub(h).Max(advance.Const(0)), next)
	advance.Write(r.lost, lost)
	if p.keepAnswers {
		r.answers = l.Table(rows, 1+l.system.Inputs())
		advance.WriteAll(r.at(r.answers, 0, 1), append([]expr{answer[0]}, inputs...)...)
	}

	end := graph.NewStage()
	t, x = l.recall(end, r.at(r.points, steps, 0))
	end.WriteAll(r.at(r.costs, steps, 0), endCost(l.system, t, x))

	back := graph.NewStage()
	t, x = l.recall(back, r.at(r.points, steps-1, -1))
	later, next := l.recall(back, r.at(r.points, steps, -1))
	back.WriteAll(r.at(r.costs, steps-1, -1), l.stepBack(t, later, x, next, back.Read(r.at(r.costs, steps, -1)[0])).Clamp(-huge, huge))

	r.run = kernels.Batch{Rows: count, Stages: []kernels.Stage{
		begin.Map(), kernels.Loop{Times: steps, Stages: append(consult, forward, advance.Map())},
		end.Map(), kernels.Loop{Times: steps, Stages: []kernels.Stage{back.Map()}},
	}}
	return r
}

// endCost returns the cost of a path that ends at x.
func endCost(s *system.System, t expr, x []expr) expr {
	at := setsAt(s, t, x)
	at.tube = true
	return at.clamp(t.Graph().Const(huge)).Clamp(-huge, huge)
}

// stepBack returns the cost from x at t, given that from the next state, later. A set may be thinner than the
// step, so where ℓ or -g falls and then rises, it also looks at the bottom of the dip.
func (l *learner) stepBack(t, later expr, x, next []expr, cost expr) expr {
	g, chord, elapse := cost.Graph(), difference(l.system, next, x), later.Sub(t)
	along := func(set, t expr, x []expr) expr {
		slopes := graph.Grad(set, append([]expr{t}, x...)...)
		return g.Dot(slopes[1:], chord).Add(slopes[0].Mul(elapse))
	}
	for _, set := range []*program.Program{l.system.Target, l.system.Obstacle} {
		if set == nil {
			continue
		}
		first, last := graph.CallAt(l.system, set, t, x)[0], graph.CallAt(l.system, set, later, next)[0]
		down, up := along(first, t, x), along(last, later, next)
		dips := down.Less(g.Const(0)).Mul(g.Const(0).Less(up))
		// Where the two tangents meet is exact for a V, and where the slope would cross zero for a parabola.
		for _, distance := range []expr{last.Sub(first).Sub(up), down} {
			share, bottom := dips.Mul(distance.Div(down.Sub(up)).Clamp(0, 1)), make([]expr, len(x))
			for i := range x {
				bottom[i] = x[i].Add(share.Mul(chord[i]))
			}
			cost = setsAt(l.system, t.Add(share.Mul(elapse)), graph.Project(l.system, bottom)).clamp(cost)
		}
	}
	return setsAt(l.system, t, x).clamp(cost)
}

// integrate takes one step of the midpoint rule. lost is 1 if it meets a NaN in the dynamics or the sets.
func (l *learner) integrate(t expr, x, inputs []expr, h expr) (next []expr, lost expr) {
	g := h.Graph()
	probe := g.Const(0) // a sum of magnitudes is NaN only if one of them is
	move := func(when expr, from []expr, by expr) []expr {
		offsets := toOffsets(l.system, x)
		for i, rate := range graph.CallAt(l.system, l.system.Dynamics, when, from, l.carry(inputs, t, when, x, from)) {
			far := farRadii * l.system.States[i].Radius()
			offsets[i] = offsets[i].Add(rate.Mul(by)).Clamp(-far, far)
			probe = probe.Add(rate.Abs())
		}
		return graph.Project(l.system, fromOffsets(l.system, offsets))
	}
	next = move(t.Sub(h.Scale(0.5)), move(t, x, h.Scale(0.5)), h)
	there := setsAt(l.system, t.Sub(h).Max(g.Const(0)), next)
	probe = probe.Add(there.target.Abs())
	if there.obstacle != nil {
		probe = probe.Add(there.obstacle.Abs())
	}
	return next, graph.Where(g.Const(0).LessEqual(probe), g.Const(0), g.Const(1))
}

// carry moves inputs to another time and state, keeping each one's place between its bounds. An input that
// stayed put while its bounds moved would leave its set, and make the rollout look too good.
func (l *learner) carry(inputs []expr, t, later expr, from, to []expr) []expr {
	s := l.system
	before, after, carried := graph.CallAt(s, s.Bounds, t, from), graph.CallAt(s, s.Bounds, later, to), slices.Clone(inputs)
	for i, input := range inputs {
		lo, hi, newLo, newHi := before[2*i], before[2*i+1], after[2*i], after[2*i+1]
		if lo != newLo || hi != newHi {
			place := input.Sub(lo).Div(hi.Sub(lo)).Clamp(0, 1) // 0 for equal bounds
			carried[i] = newLo.Add(place.Mul(newHi.Sub(newLo)))
		}
	}
	return carried
}
