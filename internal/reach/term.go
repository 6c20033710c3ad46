package reach

import (
	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/kernels"
)

// sample is a time and state to train on. What its note means is up to the term.
type sample struct {
	t    expr
	x    []expr
	note expr
}

// term is a batch of samples and the losses on them.
type term struct {
	rows   int
	slope  bool // whether a loss needs the network's slope
	draw   func(*graph.Stage) sample
	losses []loss
	// maxPull, unless 0, bounds the length of a sample's derivative of the mean losses in the
	// network's output and slope, so that a few samples on a cliff cannot wreck the network.
	maxPull float64
}

// loss is a penalty on one sample, and how it counts in the objective.
type loss struct {
	name    string
	penalty func(p *point, note expr) expr
	// mean weighs the mean penalty, and worst the mean of the largest penalty in each of some groups.
	mean, worst float64
	groups      int
}

// recordedTerm is a term as operations that add its gradient.
type recordedTerm struct {
	term
	ops       []kernels.Op
	samples   kernels.Table // time-to-go, state, note
	penalties kernels.Table // a column for each loss
}

// seedScale keeps a sample's share of the gradient near 1. The optimisers ignore scale.
const seedScale = 1024

func (l *learner) record(tm term, gradient kernels.Addr) recordedTerm {
	n := len(l.system.States)
	r := recordedTerm{term: tm, samples: l.Table(tm.rows, n+2), penalties: l.Table(tm.rows, len(tm.losses))}
	columns, forward := r.samples.Operands(), l.forward(tm.rows, tm.slope)

	draw := graph.NewStage()
	drawn := tm.draw(draw)
	l.place(draw, columns[:n+1], forward, drawn.t, drawn.x)
	draw.WriteAll(columns[n+1:], drawn.note)

	judge := graph.NewStage()
	t, x := l.recall(judge, columns[:n+1])
	p := newPoint(l.system, l.net, t, x, judge.Column(forward.Output), judge.ReadAll(forward.Slope.Operands()))
	note, total := judge.Read(columns[n+1]), judge.Const(0)
	for i, loss := range tm.losses {
		penalty := loss.penalty(p, note)
		judge.WriteAll(r.penalties.Operands()[i:i+1], penalty)
		total = total.Add(penalty.Scale(loss.mean))
	}
	var backward []kernels.Stage
	if !total.Is(0) {
		backward = append(backward, l.seed(judge, tm, p, total, gradient))
	}
	r.ops = []kernels.Op{kernels.Batch{Rows: tm.rows, Stages: append([]kernels.Stage{draw.Map(), forward, judge.Map()}, backward...)}}

	for i, loss := range tm.losses {
		if loss.worst != 0 {
			r.ops = append(r.ops, l.recordWorst(r, i, gradient)...)
		}
	}
	return r
}

// pull returns the derivatives of a sample's loss in the network's output and slope, and the
// sample's weight.
func (tm term) pull(p *point, total expr) (seeds []expr, weight expr) {
	g := total.Graph()
	seeds, weight = graph.Grad(total, append([]expr{p.output}, p.slope...)...), g.Const(seedScale/float64(tm.rows))
	if tm.maxPull > 0 {
		weight = weight.Div(g.Norm(seeds...).Scale(1 / tm.maxPull).Max(g.Const(1)))
	}
	return seeds, weight
}

// seed writes what the last two sweeps start from. A sample outside the domain can make that
// infinite or NaN; it then counts for nothing.
func (l *learner) seed(s *graph.Stage, tm term, p *point, total expr, gradient kernels.Addr) kernels.Backward {
	table := l.Table(tm.rows, 1+len(p.slope))
	seeds, weight := tm.pull(p, total)
	usable := finite(append(seeds, total)...)
	for i := range seeds {
		seeds[i] = graph.Where(usable, seeds[i].Mul(weight), s.Const(0))
	}
	s.WriteAll(table.Operands(), seeds...)
	backward := kernels.Backward{Gradient: gradient, Alpha: table.At}
	if len(p.slope) > 0 {
		backward.Q = table.Slice(1, table.Columns)
	}
	return backward
}

// recordWorst trains on the worst sample of each group, which alone needs the last two sweeps.
func (l *learner) recordWorst(r recordedTerm, i int, gradient kernels.Addr) []kernels.Op {
	worst := r.losses[i]
	groups := min(worst.groups, r.rows)
	find := kernels.ArgMax{Out: l.Alloc(groups), In: r.penalties.Slice(i, i+1).At, Groups: groups, Size: r.rows / groups}
	again := term{
		rows: groups, slope: r.slope,
		draw:   func(s *graph.Stage) sample { return l.gather(s, r.samples.Operands(), find.Out) },
		losses: []loss{{penalty: worst.penalty, mean: worst.worst}},
	}
	return append([]kernels.Op{find}, l.record(again, gradient).ops...)
}

// gather reads samples from the given rows of columns for time-to-go, state and note.
func (l *learner) gather(s *graph.Stage, columns []kernels.Operand, rows kernels.Addr) sample {
	for i := range columns {
		columns[i].Source, columns[i].Index = kernels.Gather, rows
	}
	last := len(columns) - 1
	t, x := l.recall(s, columns[:last])
	return sample{t, x, s.Read(columns[last])}
}
