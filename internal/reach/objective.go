package reach

import (
	"math"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/internal/system"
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
		pick, visit := p.recordPaths()
		ops = append(ops, pick)
		p.terms = []recordedTerm{l.record(p.residualTerm(visit), p.optimizer.Gradient), l.record(p.labelTerm(visit), p.optimizer.Gradient)}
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

// widens reports whether a state is sampled beyond its range. A parameter may have no meaning there.
func widens(state system.State) bool { return !state.Periodic && state.Default == nil }

// drawState samples the domain widened by a factor, so that its edges are learned as well as its inside.
func (p *plan) drawState(s *graph.Stage, widen float64) []expr {
	offsets := make([]expr, len(p.system.States))
	for i, state := range p.system.States {
		radius := state.Radius()
		if widens(state) {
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
	widening   = 1.1
	gapWeight  = 10 // of V - ℓ against V_τ - H: the largest single gain in accuracy
	signWeight = 3  // added where the value is near zero, since its sign is what users act on
	maxPull    = 10
	slack      = 0.1 // the weight of going beyond a clamp that is right to hold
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

// residualTerm holds the value to the equation. Most of its samples are uniform. The rest are drawn
// towards points on paths, to every distance, since a path's fate may be settled where uniform samples are rare.
func (p *plan) residualTerm(visit func(*graph.Stage) sample) term {
	const drawnShare, closest = 0.35, 0.0025
	return term{
		rows: p.recipe.Batch, slope: true, maxPull: maxPull,
		draw: func(s *graph.Stage) sample {
			drawn := sample{p.uniform(s).Mul(s.Scalar(p.clock.limit)), p.drawState(s, widening), s.Const(0)}
			visited := visit(s)
			pull := p.uniform(s).Scale(-1 / drawnShare).Shift(1).Max(s.Const(0)).Scale(math.Log(closest)).Exp().Neg().Shift(1)
			towards := func(from, to expr) expr { return from.Add(to.Sub(from).Mul(pull)) }
			offsets := toOffsets(p.system, drawn.x)
			for i, to := range toOffsets(p.system, visited.x) {
				offsets[i] = towards(offsets[i], to)
			}
			return sample{towards(drawn.t, visited.t), graph.Project(p.system, fromOffsets(p.system, offsets)), s.Const(0)}
		},
		losses: []loss{p.reduce(loss{name: "residual", penalty: func(at *point, _ expr) expr {
			return p.violation(at).Mul(p.importance(at)).Mul(p.nearness(at))
		}}, 1, 1)},
	}
}

// violation is the size of the residual. Where a clamp holds the value, the equation is the
// clamp's: if that fits, the network may lie anywhere beyond it, which leaves the kink there exact.
func (p *plan) violation(at *point) expr {
	g, held, excess := at.t.Graph(), at.held(), at.value.Sub(at.answer)
	fits := held.growth().Mul(excess).LessEqual(g.Const(0))
	beyond := excess.Abs().Mul(graph.Where(fits, g.Const(slack*gapWeight), g.Const(gapWeight)))
	return graph.Where(excess, beyond, held.residual(p.system.Horizon, gapWeight).Abs())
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
