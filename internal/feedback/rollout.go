package feedback

import (
	"errors"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// flow is a controlled system as chains. Besides the state it may depend on inputs that are held over each step.
type flow struct {
	held     int
	forward  *chain.Chain // (z, held) → (z′, running cost, u)
	backward *chain.Chain // (z, held, the adjoints of z′ and the cost) → those of z and held
	tail     *chain.Chain // z → the Riccati value and its gradient
}

// steering returns the control, and a term that adds to the running cost's derivatives.
type steering func(z, held []expr) (u []expr, pull expr)

func (p *plant) newFlow(held int, steer steering) *flow {
	g := graph.New()
	z, w, seeds := g.Vars(p.n), g.Vars(held), g.Vars(p.n+1)
	inputs := slices.Concat(z, w)
	u, pull := steer(z, w)
	velocity, cost := p.rates(z, u)
	tail := p.riccatiForm(z)
	f := &flow{
		held:    held,
		forward: g.Chain(inputs, slices.Concat(velocity, []expr{cost}, u)),
		tail:    g.Chain(z, append([]expr{tail}, graph.Grad(tail, z...)...)),
	}
	f.backward = g.Chain(slices.Concat(inputs, seeds), g.Learn(append(velocity, cost.Add(pull)), seeds, inputs...))
	return f
}

// closedLoop is the flow under a model's law.
func (p *plant) closedLoop(value form) *flow {
	return p.newFlow(0, func(z, _ []expr) ([]expr, expr) {
		return p.policy(z, graph.Grad(value(z), z...)), z[0].Graph().Const(0)
	})
}

// rollouts are paths on a fixed grid, with the exact adjoint of their integrator.
type rollouts struct {
	*plant
	scheme
	count  int
	memory *chain.Memory
	grid   kernels.Addr

	starts history // of one step
	held   history
	// forward gives these. A path that leaves the box stays at its last state inside.
	points      []history // of each stage; the first are the states, and all are 0 once a path has left
	controls    history
	cost, alive kernels.Addr // of the whole path
	forward     []kernels.Stage
	// backward then gives these, and adds the gradient of the costs' sum to that of the weights.
	labels   history // the cost from each state on, and its gradient there
	heldPull history
	backward []kernels.Stage

	lived history       // whether each step stayed in the box, and its cost
	state kernels.Table // the latest z
}

// escapeCost is what leaving the box adds to a path's cost.
const escapeCost = 100

// rolloutPlan says what rollouts to record.
type rolloutPlan struct {
	*flow
	scheme
	count  int
	memory *chain.Memory
	box    []system.Interval // of z
	// maxPull, unless 0, bounds the cost's gradient in the state, so that one path which skirts
	// an unstable point cannot drown the others. The adjoint is exact for all that stay below it.
	maxPull float64
}

func (p *plant) newRollouts(m *kernels.Module, plan rolloutPlan) *rollouts {
	steps, count := len(plan.steps), plan.count
	r := &rollouts{
		plant: p, scheme: plan.scheme, count: count, memory: plan.memory, grid: m.Alloc(steps),
		starts: newHistory(m, count, p.n, 1), controls: newHistory(m, count, p.m, steps), cost: m.Alloc(count), alive: m.Alloc(count),
		held: newHistory(m, count, plan.held, steps), heldPull: newHistory(m, count, plan.held, steps),
		labels: newHistory(m, count, 1+p.n, steps+1), lived: newHistory(m, count, 2, steps), state: m.Table(count, p.n),
	}
	for range plan.method {
		r.points = append(r.points, newHistory(m, count, p.n, steps+1))
	}
	r.recordForward(m, plan)
	r.recordBackward(m, plan)
	return r
}

// prepare puts the grid and the weights on a machine.
func (r *rollouts) prepare(m kernels.Machine, weights *chain.Weights) error {
	return errors.Join(m.Write64(r.grid, r.steps), r.memory.Write(m, weights))
}

// setStarts repeats the starts to fill all the rows.
func (r *rollouts) setStarts(m kernels.Machine, starts [][]float64) error {
	table := r.starts.blank()
	for row := range r.count {
		table.setRow(row, starts[row%len(starts)])
	}
	return table.store(m)
}

func (r *rollouts) stepLength(s *graph.Stage, c cursor) expr {
	return s.Read(kernels.Operand{Source: kernels.Scalar, At: r.grid.Plus(c.step), Stride: c.direction})
}

func readTables(s *graph.Stage, tables []kernels.Table) (vectors [][]expr) {
	for _, table := range tables {
		vectors = append(vectors, s.ReadAll(table.Operands()))
	}
	return vectors
}

func (r *rollouts) recordForward(m *kernels.Module, plan rolloutPlan) {
	begin := graph.NewStage()
	start := begin.ReadAll(r.starts.Operands())
	begin.WriteAll(r.state.Operands(), start...)
	begin.WriteAll(r.points[0].Operands(), start...)
	begin.Write(r.cost, begin.Const(0))
	begin.Write(r.alive, begin.Const(1))

	now, rateAt := cursor{0, 1}, plan.forward.Place(m, r.count, r.memory)
	unusedControls := m.Table(r.count, r.m).Operands()
	var step []kernels.Stage
	var rates []kernels.Table
	for i, weights := range r.method {
		controls := unusedControls
		if i == 0 {
			controls = r.controls.at(now)
		}
		rates = append(rates, m.Table(r.count, r.n+1))
		step = append(step, rateAt(slices.Concat(r.points[i].at(now), r.held.at(now)), slices.Concat(rates[i].Operands(), controls))...)
		s := graph.NewStage()
		z, h, known := s.ReadAll(r.state.Operands()), r.stepLength(s, now), readTables(s, rates)
		change := combine(s.Graph, h, weights, known, r.n+1)
		if i+1 < len(r.method) {
			s.WriteAll(r.points[i+1].at(now), added(z, change)...)
		} else {
			r.endStep(s, plan.box, z, change, r.resolved(h, known))
		}
		step = append(step, s.Map())
	}
	r.forward = []kernels.Stage{begin.Map(), kernels.Loop{Times: len(r.steps), Stages: step}}

	last, end := r.labels.at(cursor{len(r.steps), 0}), graph.NewStage()
	if r.tail {
		r.forward = append(r.forward, plan.flow.tail.Place(m, r.count, r.memory)(r.state.Operands(), last)...)
	}
	end.Write(r.cost, end.Sum(end.Column(r.cost), end.Read(last[0]), end.Column(r.alive).Shift(-1).Scale(-escapeCost)))
	r.forward = append(r.forward, end.Map())
}

// resolved is 0 if a step of RK4 is far from one of lower order. An optimiser would seek out such
// steps, whose errors can hide any cost.
func (r *rollouts) resolved(h expr, rates [][]expr) expr {
	const most = 0.05 // radii
	g := h.Graph()
	if len(rates) != len(rk4) {
		return g.Const(1)
	}
	gaps := combine(g, h, []float64{1.0 / 6, -1.0 / 6, -1.0 / 6, 1.0 / 6}, rates, r.n)
	for i := range gaps {
		gaps[i] = gaps[i].Scale(1 / r.Radii[i])
	}
	return g.Dot(gaps, gaps).Less(g.Const(most * most))
}

// endStep takes the step unless it leaves the box or is not resolved. It then moves the step's points to the
// equilibrium, so that the adjoint meets nothing that is not finite.
func (r *rollouts) endStep(s *graph.Stage, box []system.Interval, z, change []expr, resolved expr) {
	now, next, origin := cursor{0, 1}, added(z, change), constants(s.Graph, make([]float64, r.n))
	alive := s.Column(r.alive).Mul(resolved).Mul(change[r.n].Abs().Less(s.Const(1e20)))
	for i, side := range box {
		if !r.States[i].Periodic {
			alive = alive.Mul(next[i].Shift(-side.Lo/2 - side.Hi/2).Abs().LessEqual(s.Const(side.Hi/2 - side.Lo/2)))
		}
	}
	cost := graph.Where(alive, change[r.n], s.Const(0))
	s.Write(r.alive, alive)
	s.Write(r.cost, s.Column(r.cost).Add(cost))
	s.WriteAll(r.lived.at(now), alive, cost)
	s.WriteAll(r.state.Operands(), chosen(alive, next, z)...)
	s.WriteAll(r.points[0].at(cursor{1, 1}), chosen(alive, next, origin)...)
	for _, points := range r.points {
		s.WriteAll(points.at(now), chosen(alive, s.ReadAll(points.at(now)), origin)...)
	}
}

func (r *rollouts) recordBackward(m *kernels.Module, plan rolloutPlan) {
	now, later := cursor{len(r.steps) - 1, -1}, cursor{len(r.steps), -1}
	pullAt, seeds := plan.backward.Place(m, r.count, r.memory), m.Table(r.count, r.n+1).Operands()
	var step []kernels.Stage
	var pulls []kernels.Table // of the stages so far, from the last one back
	for i := range slices.Backward(r.method) {
		// A stage's rate counts towards the next state, and towards the point of each later stage.
		s := graph.NewStage()
		var weights []float64
		for _, row := range slices.Backward(r.method[i:]) {
			weights = append(weights, row[i])
		}
		h := r.stepLength(s, now).Mul(s.Read(r.lived.at(now)[0]))
		adjoints := append([][]expr{s.ReadAll(r.labels.at(later)[1:])}, readTables(s, pulls)...)
		s.WriteAll(seeds, append(combine(s.Graph, h, weights, adjoints, r.n), h.Scale(weights[0]))...)
		pulls = append(pulls, m.Table(r.count, r.n+plan.held))
		step = append(append(step, s.Map()), pullAt(slices.Concat(r.points[i].at(now), r.held.at(now), seeds), pulls[len(pulls)-1].Operands())...)
	}
	s := graph.NewStage()
	sum := combine(s.Graph, s.Const(1), slices.Repeat([]float64{1}, len(pulls)), readTables(s, pulls), r.n+plan.held)
	label := s.ReadAll(r.labels.at(later))
	gradient := added(label[1:], sum)
	if plan.maxPull > 0 {
		length := s.Norm(r.inRadii(gradient)...)
		for i := range gradient {
			gradient[i] = graph.Where(length.Less(s.Const(math.MaxFloat32)), gradient[i].Div(length.Scale(1/plan.maxPull).Max(s.Const(1))), s.Const(0))
		}
	}
	s.WriteAll(r.labels.at(now), append([]expr{label[0].Add(s.Read(r.lived.at(now)[1]))}, gradient...)...)
	s.WriteAll(r.heldPull.at(now), sum[r.n:]...)
	r.backward = []kernels.Stage{kernels.Loop{Times: len(r.steps), Stages: append(step, s.Map())}}
}

// inRadii returns a gradient as the change over each state's radius.
func (p *plant) inRadii(gradient []expr) []expr {
	changes := make([]expr, p.n)
	for i := range changes {
		changes[i] = gradient[i].Scale(p.Radii[i])
	}
	return changes
}
