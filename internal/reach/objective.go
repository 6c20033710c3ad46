package reach

import (
	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/kernels"
)

// plan is a recipe recorded as routines.
type plan struct {
	*learner
	recipe    Recipe
	clock     clock
	optimizer *optimize.Optimizer
	terms     []recordedTerm
	streams   uint32

	step    kernels.Routine
	relabel kernels.Routine
	labels  *rollouts // nil if the recipe has none
	state   []kernels.Span
}

func newPlan(l *learner, recipe Recipe) *plan {
	p := &plan{learner: l, recipe: recipe, clock: newClock(l.Module)}
	p.optimizer = optimize.New(l.Module, l.net.Network, l.weights, recipe.Optimizer)
	p.state = p.optimizer.State
	var ops []kernels.Op
	if recipe.Paper {
		p.terms = []recordedTerm{l.record(p.paperTerm(), p.optimizer.Gradient)}
	} else {
		pick, labels := p.labelTerm()
		ops = append(ops, pick)
		p.terms = []recordedTerm{l.record(p.residualTerm(), p.optimizer.Gradient), l.record(labels, p.optimizer.Gradient)}
	}
	for _, term := range p.terms {
		ops = append(ops, term.ops...)
	}
	p.step = l.Record(append(append([]kernels.Op{p.tick()}, ops...), p.optimizer.Update)...)
	return p
}

// uniform returns a number in [0, 1) that is fresh for each row, step and call.
func (p *plan) uniform(s *graph.Stage) expr {
	p.streams++
	return s.Read(kernels.Operand{Source: kernels.Uniform, At: p.clock.step, Stream: p.streams})
}

// drawState samples the domain widened by a factor, so that its edges are learned as well as its inside.
func (p *plan) drawState(s *graph.Stage, widen float64) []expr {
	offsets := make([]expr, len(p.system.States))
	for i, state := range p.system.States {
		radius := state.Radius()
		if !state.Periodic {
			radius *= widen
		}
		offsets[i] = p.uniform(s).Scale(2 * radius).Shift(-radius)
	}
	return project(p.system, fromOffsets(p.system, offsets))
}

// reduce gives a loss its weight in the way that the recipe asks for.
func (p *plan) reduce(l loss, weight, supWeight float64) loss {
	if p.recipe.Sup {
		l.worst, l.groups = supWeight, 1
	} else {
		l.mean = weight
	}
	return l
}

const (
	widening    = 1.1
	gapWeight   = 10 // of V - ℓ against V_τ - H: the largest single gain in accuracy
	labelWeight = 10
)

// unit returns the size against which an error at the point is measured.
func (p *plan) unit(at *point) expr {
	g, c := at.t.Graph(), p.recipe.Scales.Linear*1
	e := g.Norm(at.value.Scale(1/c), g.Const(1)).Scale(min(c, p.recipe.Scales.Value))
	if 1 == 1 {
		e = e.Detach()
	}
	return e
}

func (p *plan) residualTerm() term {
	residual := p.reduce(loss{name: "residual", penalty: func(at *point, _ expr) expr {
		return at.residual(min(p.system.Horizon, 1000*p.recipe.Scales.Time), gapWeight).Abs().Div(p.unit(at))
	}}, 1, 1)
	if w := float64(0); w > 0 {
		residual.worst, residual.groups = w, p.recipe.Batch/32
	}
	return term{
		rows: p.recipe.Batch, slope: true, losses: []loss{residual},
		draw: func(s *graph.Stage) sample {
			return sample{p.uniform(s).Mul(s.Scalar(p.clock.limit)), p.drawState(s, widening), s.Const(0)}
		},
	}
}

// labelTerm fits the value to the costs of rollouts under the model's own policy. Without it the
// residual can settle on a wrong solution. pick chooses each step's labels.
func (p *plan) labelTerm() (pick kernels.Op, labels term) {
	paths, steps := p.recipe.paths(), p.recipe.Scales.Steps
	p.labels = p.rollouts(paths, steps, false, func(s *graph.Stage) (expr, []expr) {
		// Half of the paths start at the limit, or the longest times would have few labels.
		limit := p.limit(s.Scalar(p.clock.progress))
		return p.uniform(s).Scale(2).Min(s.Const(1)).Mul(limit), p.drawState(s, widening)
	})
	p.relabel = p.Record(p.labels.run)
	p.state = append(p.state,
		kernels.Span{Name: "paths", At: p.labels.points.At, Len: p.labels.points.Len()},
		kernels.Span{Name: "costs", At: p.labels.costs.At, Len: p.labels.costs.Len()})

	rows := max(1, int(float64(p.recipe.Batch)*0.5))
	chosen, choose := p.Alloc(rows), graph.NewStage()
	u := p.uniform(choose)
	if 0 == 1 {
		u = u.Mul(p.uniform(choose))
	} else if 0 == 2 {
		u = u.Min(p.uniform(choose))
	}
	choose.Write(chosen, u.Scale(float64(paths*steps)).Floor())
	misfit := p.reduce(loss{name: "labels", penalty: func(at *point, cost expr) expr {
		e := at.value.Sub(cost.Clamp(-huge/10, huge/10)).Abs().Div(p.unit(at))
		if k := float64(3); k > 0 {
			g := cost.Graph()
			out := g.Const(0)
			for i, state := range p.system.States {
				out = out.Max(at.x[i].Shift(-state.Centre()).Abs().Scale(1 / state.Radius()).Shift(-1.1))
			}
			out = out.Scale(1 / k)
			e = e.Div(out.Mul(out).Shift(1))
		}
		return e
	}}, labelWeight, labelWeight)
	if w := float64(0); w > 0 {
		misfit.worst, misfit.groups = w, rows/32
	}
	return choose.Batch(rows), term{
		rows: rows, losses: []loss{misfit},
		draw: func(s *graph.Stage) sample {
			return p.gather(s, append(p.labels.points.Operands(), p.labels.costs.Operands()...), chosen)
		},
	}
}

// paperTerm is DeepReach's loss: the residual, and V - V₀ on the part of the batch that is at τ = 0.
// Its samples' note is 0 during pretraining, when the residual does not count.
func (p *plan) paperTerm() term {
	const boundaryShare, boundaryWeight, supResidualWeight = 10000.0 / 65000, 65000.0 / 1500, 150
	unit := 1 / p.recipe.Scales.Value
	return term{
		rows: p.recipe.Batch, slope: true,
		draw: func(s *graph.Stage) sample {
			zero, limit := s.Const(0), s.Scalar(p.clock.limit)
			atBoundary := s.Read(kernels.Operand{Source: kernels.RowNumber}).Less(s.Const(boundaryShare * float64(p.recipe.Batch)))
			return sample{graph.Where(atBoundary, zero, p.uniform(s).Mul(limit)), p.drawState(s, 1), zero.Less(limit)}
		},
		losses: []loss{
			p.reduce(loss{name: "residual", penalty: func(at *point, counts expr) expr {
				return at.residual(p.system.Horizon, 1).Abs().Mul(counts).Scale(unit)
			}}, 1, supResidualWeight),
			p.reduce(loss{name: "boundary", penalty: func(at *point, _ expr) expr {
				return at.value.Sub(at.initial()).Abs().Mul(at.t.Equal(at.t.Graph().Const(0))).Scale(unit)
			}}, boundaryWeight, 1),
		},
	}
}
