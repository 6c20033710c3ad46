package reach

import (
	"slices"

	"github.com/hjlearn/hjlearn/graph"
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

func (l *learner) rollouts(count, steps int, keepAnswers bool, start func(*graph.Stage) (t expr, x []expr)) *rollouts {
	n, rows := len(l.system.States), count*(steps+1)
	r := &rollouts{count: count, steps: steps, points: l.Table(rows, 1+n), costs: l.Table(rows, 1), lost: l.Alloc(count)}
	if keepAnswers {
		r.answers = l.Table(rows, 1+l.system.Inputs())
	}
	forward, stepLength := l.forward(count, true), l.Alloc(count)

	begin := graph.NewStage()
	t, x := start(begin)
	l.place(begin, r.at(r.points, 0, 0), forward, t, x)
	begin.Write(stepLength, t.Scale(1/float64(steps)))
	begin.Write(r.lost, begin.Const(0))

	advance := graph.NewStage()
	t, x = l.recall(advance, r.at(r.points, 0, 1))
	h := advance.Column(stepLength)
	answer := advance.Call(l.net.Readout, []expr{t}, x, []expr{advance.Column(forward.Output)}, advance.ReadAll(forward.Slope.Operands()))
	inputs := answer[1+n:]
	next, lost := l.integrate(x, inputs, h)
	lost = lost.Max(advance.Column(r.lost))
	for i := range next {
		next[i] = graph.Where(lost, toOffsets(l.system, x)[i], toOffsets(l.system, next)[i]).Shift(l.system.States[i].Centre())
	}
	l.place(advance, r.at(r.points, 1, 1), forward, t.Sub(h).Max(advance.Const(0)), next)
	advance.Write(r.lost, lost)
	if keepAnswers {
		advance.WriteAll(r.at(r.answers, 0, 1), append([]expr{answer[0]}, inputs...)...)
	}

	end := graph.NewStage()
	_, x = l.recall(end, r.at(r.points, steps, 0))
	end.WriteAll(r.at(r.costs, steps, 0), setsAt(l.system, x).initial().Clamp(-huge, huge))

	back := graph.NewStage()
	_, x = l.recall(back, r.at(r.points, steps-1, -1))
	back.WriteAll(r.at(r.costs, steps-1, -1), setsAt(l.system, x).clamp(back.Read(r.at(r.costs, steps, -1)[0])).Clamp(-huge, huge))

	r.run = kernels.Batch{Rows: count, Stages: []kernels.Stage{
		begin.Map(), kernels.Loop{Times: steps, Stages: []kernels.Stage{forward, advance.Map()}},
		end.Map(), kernels.Loop{Times: steps, Stages: []kernels.Stage{back.Map()}},
	}}
	return r
}

// integrate takes one step of the midpoint rule. lost is 1 if it meets a NaN in the dynamics or the sets.
func (l *learner) integrate(x, inputs []expr, h expr) (next []expr, lost expr) {
	g := h.Graph()
	probe := g.Const(0) // a sum of magnitudes is NaN only if one of them is
	move := func(from []expr, by expr) []expr {
		offsets := toOffsets(l.system, x)
		for i, rate := range g.Call(l.system.Dynamics, from, l.carry(inputs, x, from)) {
			far := farRadii * l.system.States[i].Radius()
			offsets[i] = offsets[i].Add(rate.Mul(by)).Clamp(-far, far)
			probe = probe.Add(rate.Abs())
		}
		return project(l.system, fromOffsets(l.system, offsets))
	}
	next = move(move(x, h.Scale(0.5)), h)
	there := setsAt(l.system, next)
	probe = probe.Add(there.target.Abs())
	if there.obstacle != nil {
		probe = probe.Add(there.obstacle.Abs())
	}
	return next, graph.Where(g.Const(0).LessEqual(probe), g.Const(0), g.Const(1))
}

// carry moves inputs to another state, keeping each one's place between its bounds. An input that
// stayed put while its bounds moved would leave its set, and make the rollout look too good.
func (l *learner) carry(inputs, from, to []expr) []expr {
	g := from[0].Graph()
	before, after, carried := g.Call(l.system.Bounds, from), g.Call(l.system.Bounds, to), slices.Clone(inputs)
	for i, input := range inputs {
		lo, hi, newLo, newHi := before[2*i], before[2*i+1], after[2*i], after[2*i+1]
		if lo != newLo || hi != newHi {
			place := input.Sub(lo).Div(hi.Sub(lo)).Clamp(0, 1) // 0 for equal bounds
			carried[i] = newLo.Add(place.Mul(newHi.Sub(newLo)))
		}
	}
	return carried
}
