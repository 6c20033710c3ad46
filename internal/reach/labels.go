package reach

import (
	"cmp"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/kernels"
)

const (
	labelWeight = 6
	scouts      = 16 // candidates for the start of each path
)

// recordPaths records the rollouts under the model's own policy. Each step runs pick, after which
// visit gives each row of a batch a point on them, with the cost from there as its note.
func (p *plan) recordPaths() (pick kernels.Op, visit func(*graph.Stage) sample) {
	paths, steps := p.recipe.Paths, cmp.Or(p.recipe.PathSteps, p.recipe.Scales.Steps)
	scouting, start := p.scout(paths)
	p.labels = p.rollouts(rolloutPlan{count: paths, steps: steps, start: start})
	p.relabel = p.Record(append(scouting, p.labels.run)...)
	p.state = append(p.state,
		kernels.Span{Name: "paths", At: p.labels.points.At, Len: p.labels.points.Len()},
		kernels.Span{Name: "costs", At: p.labels.costs.At, Len: p.labels.costs.Len()})

	chosen, choose := p.Alloc(p.recipe.Batch), graph.NewStage()
	along := p.uniform(choose)
	if p.recipe.Tune { // the worst errors lie on ridges, which paths leave at once
		along = along.Mul(along)
	}
	if p.recipe.Cautious { // claims are made of starts, and a long path soon leaves the like of them
		along = along.Mul(along).Mul(along.Mul(along))
	}
	choose.Write(chosen, along.Scale(float64(paths*steps)).Floor())
	return choose.Batch(p.recipe.Batch), func(s *graph.Stage) sample {
		return p.gather(s, append(p.labels.points.Operands(), p.labels.costs.Operands()...), chosen)
	}
}

// labelTerm fits the value to the costs of paths. Without it the residual can settle on a wrong solution.
func (p *plan) labelTerm(visit func(*graph.Stage) sample) term {
	labels := term{
		rows: (p.recipe.Batch + 1) / 2, draw: visit,
		losses: []loss{p.reduce(loss{name: "labels", penalty: func(at *point, cost expr) expr {
			return p.mislabel(at, cost).Mul(p.importance(at)).Mul(p.nearness(at))
		}}, labelWeight, labelWeight)},
	}
	if p.recipe.Tune {
		labels.losses = append(labels.losses, p.worstLoss(labels.rows))
	}
	return labels
}

// mislabel is the error against a path's cost. Near zero a large one counts many times over, above
// all if it is hopeful: a certificate must give up every state that scores below such a one.
func (p *plan) mislabel(at *point, cost expr) expr {
	g, fine := cost.Graph(), p.recipe.Scales.Fine
	miss, excess := at.answer.Sub(cost), at.value.Sub(at.answer)
	// A path seldom gets to the very bottom of a set, so there the sign is all that its cost can tell.
	agrees := miss.Abs().Less(g.Const(1e-3 * fine)).Max(excess.Max(cost).Less(g.Const(0)))
	penalty := miss.Add(excess.Mul(graph.Where(agrees, g.Const(slack), g.Const(1)))).Abs()
	hope := miss.Scale(p.system.Kind.Sign() / fine)
	hopeful, gloomy := 10.0, 3.0
	if p.recipe.Cautious {
		hopeful, gloomy = 60, 0
	}
	gravity := hope.Scale(hopeful).Max(hope.Scale(-gloomy)).Clamp(0, 2*hopeful).Mul(bell(cost, fine)).Shift(1)
	return penalty.Mul(gravity.Detach())
}

// scout draws the starts of paths, each by a lottery among some uniform ones. A third of the lotteries are fair.
func (p *plan) scout(count int) (ops []kernels.Op, start func(*graph.Stage) (t expr, x []expr)) {
	rows, n := count*scouts, len(p.system.States)
	candidates, forward := p.Table(rows, n+2), p.forward(rows, true)
	columns, tickets := candidates.Operands(), candidates.Slice(n+1, n+2).At

	draw := graph.NewStage()
	// Half of the paths start at the limit, or the longest times would have few labels.
	t := p.uniform(draw).Scale(2).Min(draw.Const(1)).Mul(p.limit(draw.Scalar(p.clock.progress)))
	p.place(draw, columns[:n+1], forward, t, p.drawState(draw, widening))

	judge := graph.NewStage()
	t, x := p.recall(judge, columns[:n+1])
	at := newPoint(p.system, p.net, t, x, judge.Column(forward.Output), judge.ReadAll(forward.Slope.Operands()))
	fair := judge.Read(kernels.Operand{Source: kernels.RowNumber}).Less(judge.Const(float64(count / 3 * scouts)))
	chance := graph.Where(fair, judge.Const(1), p.interest(at))
	judge.Write(tickets, chance.Div(p.uniform(judge).Log().Neg())) // the largest wins in proportion to its chance

	winners := kernels.ArgMax{Out: p.Alloc(count), In: tickets, Groups: count, Size: scouts}
	ops = []kernels.Op{kernels.Batch{Rows: rows, Stages: []kernels.Stage{draw.Map(), forward, judge.Map()}}, winners}
	return ops, func(s *graph.Stage) (expr, []expr) {
		winner := p.gather(s, candidates.Operands(), winners.Out)
		return winner.t, winner.x
	}
}

// interest is how much a path from a point may teach. It is high where the dynamics have brought the value
// near zero, and where the value cannot be kept up, as happens across a narrow valley that the network has smoothed over.
func (p *plan) interest(at *point) expr {
	fine, span := p.recipe.Scales.Fine, min(p.recipe.Scales.Time, p.system.Horizon)
	moved := at.answer.Sub(at.initial()).Abs().Scale(10/fine).Clamp(0.2, 1)
	hope := at.held().growth().Scale(p.system.Kind.Sign()*span/fine).Clamp(0, 3)
	interest := bell(at.answer, fine/2).Mul(moved).Add(bell(at.answer, 2*fine).Mul(hope).Scale(5))
	if p.recipe.Cautious { // every claim is in doubt
		interest = interest.Add(at.t.Graph().Const(0).Less(at.answer.Scale(p.system.Kind.Sign())).Scale(10))
	}
	return interest.Clamp(0.003, huge)
}

// nearness fades from 1 outside the domain. Labels there teach the policy that paths need once
// they have left, but must not take over the network.
func (p *plan) nearness(at *point) expr {
	beyond := at.t.Graph().Const(0)
	for i, offset := range toOffsets(p.system, at.x) {
		beyond = beyond.Max(offset.Abs().Scale(1 / p.system.States[i].Radius()).Shift(-widening))
	}
	return bell(beyond, 1)
}
