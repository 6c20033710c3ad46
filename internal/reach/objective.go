package reach

import (
	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/internal/training"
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
	if recipe.Preset == training.Paper {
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
		if !state.Periodic && state.Default == nil { // a parameter may have no meaning beyond its range
			radius *= widen
		}
		offsets[i] = p.uniform(s).Scale(2 * radius).Shift(-radius)
	}
	return graph.Project(p.system, fromOffsets(p.system, offsets))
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
	labelWeight = 6
	signWeight  = 3 // added where the value is near zero, since its sign is what users act on
	maxPull     = 10
)

// bell falls from 1 at 0 to a half at the given distance.
func bell(e expr, distance float64) expr {
	e = e.Scale(1 / distance)
	return e.Graph().Const(1).Div(e.Mul(e).Shift(1))
}

// importance turns an error in the value at a point into a penalty. It falls for large values, and rises near zero.
func (p *plan) importance(at *point) expr {
	g, scales := at.t.Graph(), p.recipe.Scales
	unit := g.Norm(at.value.Scale(1/scales.Linear), g.Const(1)).Scale(min(scales.Linear, scales.Value))
	return bell(at.value, 0.3*scales.Fine).Scale(signWeight).Shift(1).Div(unit).Detach()
}

func (p *plan) residualTerm() term {
	return term{
		rows: p.recipe.Batch, slope: true, maxPull: maxPull,
		draw: func(s *graph.Stage) sample {
			return sample{p.uniform(s).Mul(s.Scalar(p.clock.limit)), p.drawState(s, widening), s.Const(0)}
		},
		losses: []loss{p.reduce(loss{name: "residual", penalty: func(at *point, _ expr) expr {
			return at.residual(p.system.Horizon, gapWeight).Abs().Mul(p.importance(at))
		}}, 1, 1)},
	}
}

// labelTerm fits the value to the costs of rollouts under the model's own policy. Without it the
// residual can settle on a wrong solution. pick chooses each step's labels.
func (p *plan) labelTerm() (pick kernels.Op, labels term) {
	paths, steps := p.recipe.Paths, p.recipe.Scales.Steps
	p.labels = p.rollouts(rolloutPlan{count: paths, steps: steps, start: func(s *graph.Stage) (expr, []expr) {
		// Half of the paths start at the limit, or the longest times would have few labels.
		limit := p.limit(s.Scalar(p.clock.progress))
		return p.uniform(s).Scale(2).Min(s.Const(1)).Mul(limit), p.drawState(s, widening)
	}})
	p.relabel = p.Record(p.labels.run)
	p.state = append(p.state,
		kernels.Span{Name: "paths", At: p.labels.points.At, Len: p.labels.points.Len()},
		kernels.Span{Name: "costs", At: p.labels.costs.At, Len: p.labels.costs.Len()})

	rows := (p.recipe.Batch + 1) / 2
	chosen, choose := p.Alloc(rows), graph.NewStage()
	along := p.uniform(choose)
	if p.recipe.Tune { // the worst errors lie on ridges, which paths leave at once
		along = along.Mul(along)
	}
	choose.Write(chosen, along.Scale(float64(paths*steps)).Floor())
	labels = term{
		rows: rows,
		draw: func(s *graph.Stage) sample {
			return p.gather(s, append(p.labels.points.Operands(), p.labels.costs.Operands()...), chosen)
		},
		losses: []loss{p.reduce(loss{name: "labels", penalty: func(at *point, cost expr) expr {
			return at.value.Sub(cost).Abs().Mul(p.importance(at)).Mul(p.nearness(at))
		}}, labelWeight, labelWeight)},
	}
	if p.recipe.Tune {
		labels.losses = append(labels.losses, p.worstLoss(rows))
	}
	return choose.Batch(rows), labels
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
