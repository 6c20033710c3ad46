package feedback

import (
	"errors"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/kernels"
)

// openLoop is the flow whose control is the LQR law's plus a held offset. That keeps unstable
// paths in hand, and makes the cost of a linear problem a plain sum of the offsets' squares.
// The last held number is the share by which a first guess has let go of the LQR law.
func (p *plant) openLoop(firm bool) *flow {
	return p.newFlow(p.m+1, func(z, offsets []expr) (u []expr, pull expr) {
		costate := p.baseline(z).costate
		if firm {
			costate = p.firmCostate(z)
		}
		g, wanted := z[0].Graph(), p.policy(z, costate)
		for i := range wanted {
			wanted[i] = wanted[i].Sub(offsets[p.m].Detach().Mul(wanted[i].Shift(-p.Equilibrium.Control[i]))).Add(offsets[i].Detach())
		}
		u, pull = g.Call(p.Admit, p.state(z), wanted), g.Const(0)
		// An offset's derivative ignores the bounds, and the excess over them pulls it back. The two
		// balance where a bound is rightly active, and a control never sticks at one wrongly.
		for i := range u {
			zero := offsets[i].Sub(offsets[i].Detach())
			pull = pull.Add(zero.Mul(wanted[i].Sub(u[i]).Detach()).Scale(p.controlWeight(i)))
			u[i] = u[i].Add(zero)
		}
		return u, pull
	})
}

func (p *plant) controlWeight(i int) float64 { return p.riccati.Weight[i*p.m+i] / p.Value }

// solver finds optimal open-loop controls for many starts at once, with L-BFGS on a device.
// Its unknowns are the offsets, scaled so that a linear problem's Hessian is the identity.
// Rows cannot wait for a line search: a step that fails is dropped, but still teaches curvature.
type solver struct {
	*rollouts
	machine    kernels.Machine
	iterations [solverMemory]kernels.Routine // for each place of the newest pair

	made                          int          // iterations
	wholeGrid                     kernels.Addr // the rollouts' own is cut short while the paths grow
	unknowns, gradient, direction history
	pairs                         [solverMemory]pair
	// Numbers of each row, in one span of memory so that the host can reset them.
	scalars                                  kernels.Table
	least, trust, curvature, slope, accepted kernels.Addr
	sums                                     [2]kernels.Addr
}

const solverMemory = 5

// pair is a step with the change of gradient that it made.
type pair struct {
	step, change   history
	inverse, share kernels.Addr // 1/(step·change), or 0 for a useless pair; the first loop's coefficient
}

func (p *plant) newSolver(device kernels.Device, f *flow, s scheme, count int, double bool) (*solver, error) {
	m := &kernels.Module{Double: double}
	weights := p.weights()
	o := &solver{rollouts: p.newRollouts(m, rolloutPlan{flow: f, scheme: s, count: count, memory: weights.Reserve(m), box: p.farBox()})}
	vector := func() history { return newHistory(m, count, p.m, len(s.steps)) }
	o.wholeGrid, o.unknowns, o.gradient, o.direction = m.Alloc(len(s.steps)), vector(), vector(), vector()
	columns := []*kernels.Addr{&o.least, &o.trust, &o.curvature, &o.slope, &o.accepted, &o.sums[0], &o.sums[1]}
	for i := range o.pairs {
		o.pairs[i] = pair{step: vector(), change: vector()}
		columns = append(columns, &o.pairs[i].inverse, &o.pairs[i].share)
	}
	o.scalars = m.Table(count, len(columns))
	for i, column := range columns {
		*column = o.scalars.At.Plus(i * count)
	}
	for newest := range o.iterations {
		stages := slices.Concat(o.propose(), o.forward, o.backward, o.judge(o.pairs[newest]), o.aim(newest))
		o.iterations[newest] = m.Record(kernels.Batch{Rows: count, Stages: stages})
	}
	var err error
	if o.machine, err = device.Load(m); err != nil {
		return nil, err
	}
	if err := errors.Join(o.prepare(o.machine, weights), o.machine.Write64(o.wholeGrid, s.steps)); err != nil {
		return nil, errors.Join(err, o.machine.Close())
	}
	return o, nil
}

// stepSize returns about how many operations a row's step takes in each iteration.
func (p *plant) stepSize(f *flow, s scheme) float64 {
	return float64(len(s.method)*(f.forward.Len()+f.backward.Len()+20*p.n) + 30*solverMemory*p.m)
}

// sweep goes through the steps, and then lets conclude use the two sums that body adds to.
func (o *solver) sweep(body func(s *graph.Stage) [2]expr, conclude func(s *graph.Stage, sums [2]expr)) []kernels.Stage {
	each, end := graph.NewStage(), graph.NewStage()
	var sums [2]expr
	for i, term := range body(each) {
		each.Write(o.sums[i], each.Column(o.sums[i]).Add(term))
		sums[i] = end.Column(o.sums[i])
		end.Write(o.sums[i], end.Const(0))
	}
	conclude(end, sums)
	return []kernels.Stage{kernels.Loop{Times: len(o.steps), Stages: []kernels.Stage{each.Map()}}, end.Map()}
}

var eachStep = cursor{0, 1}

func read(s *graph.Stage, h history) []expr { return s.ReadAll(h.at(eachStep)) }

// stepped returns a + factor·b.
func stepped(a []expr, factor expr, b []expr) []expr { return added(a, multiplied(b, factor)) }

// unscale turns unknowns into offsets, or the gradient in the offsets into that in the unknowns.
func (o *solver) unscale(s *graph.Stage, v []expr) []expr {
	root, result := s.Read(kernels.Operand{Source: kernels.Scalar, At: o.wholeGrid, Stride: 1}).Sqrt(), make([]expr, len(v))
	for i := range v {
		result[i] = v[i].Div(root).Scale(1 / math.Sqrt(o.controlWeight(i)))
	}
	return result
}

func (o *solver) trial(s *graph.Stage) []expr {
	return stepped(read(s, o.unknowns), s.Column(o.trust).Neg(), read(s, o.direction))
}

func (o *solver) propose() []kernels.Stage {
	s := graph.NewStage()
	s.WriteAll(o.held.at(eachStep)[:o.m], o.unscale(s, o.trial(s))...)
	return []kernels.Stage{kernels.Loop{Times: len(o.steps), Stages: []kernels.Stage{s.Map()}}}
}

// judge keeps the trial if it is no worse, and stores its pair.
func (o *solver) judge(newest pair) []kernels.Stage {
	const rounding, steepest = 3e-7, 1e8
	verdict := graph.NewStage()
	cost, least := verdict.Column(o.cost), verdict.Column(o.least)
	accepted := cost.LessEqual(least.Add(least.Abs().Scale(rounding)))
	verdict.Write(o.accepted, accepted)
	verdict.Write(o.least, graph.Where(accepted, cost, least))
	return append([]kernels.Stage{verdict.Map()}, o.sweep(func(s *graph.Stage) [2]expr {
		minus, accepted := s.Const(-1), s.Column(o.accepted)
		unknowns, gradient, trial, latest := read(s, o.unknowns), read(s, o.gradient), o.trial(s), o.unscale(s, read(s, o.heldPull)[:o.m])
		for i := range latest {
			latest[i] = latest[i].Clamp(-steepest, steepest)
		}
		step, change := stepped(trial, minus, unknowns), stepped(latest, minus, gradient)
		s.WriteAll(newest.step.at(eachStep), step...)
		s.WriteAll(newest.change.at(eachStep), change...)
		s.WriteAll(o.unknowns.at(eachStep), chosen(accepted, trial, unknowns)...)
		s.WriteAll(o.gradient.at(eachStep), chosen(accepted, latest, gradient)...)
		s.WriteAll(o.direction.at(eachStep), chosen(accepted, latest, gradient)...)
		return [2]expr{s.Dot(step, change), s.Dot(change, change)}
	}, func(s *graph.Stage, sums [2]expr) {
		useful, accepted := s.Const(1e-20).Less(sums[0]).Mul(s.Column(o.alive)), s.Column(o.accepted)
		curvature, trust := s.Column(o.curvature), s.Column(o.trust)
		s.Write(newest.inverse, graph.Where(useful, s.Const(1).Div(sums[0]), s.Const(0)))
		s.Write(o.curvature, graph.Where(useful, sums[1].Div(sums[0]), curvature.Div(accepted.Shift(1))).Clamp(0.1, 1e6))
		// The trust is 0 in a first iteration, which only evaluates.
		s.Write(o.trust, graph.Where(trust, graph.Where(accepted, trust.Scale(4).Min(s.Const(1)), trust.Scale(0.3)), s.Const(1)))
	})...)
}

// aim turns the gradient into the next direction by L-BFGS's two loops. Each sweep makes the
// update that the one before it found, and takes the dot product for the next.
func (o *solver) aim(newest int) (stages []kernels.Stage) {
	update := func(s *graph.Stage) []expr { return read(s, o.direction) }
	sweep := func(against history, conclude func(s *graph.Stage, dot, square expr)) {
		stages = append(stages, o.sweep(func(s *graph.Stage) [2]expr {
			direction := update(s)
			s.WriteAll(o.direction.at(eachStep), direction...)
			return [2]expr{s.Dot(direction, read(s, against)), s.Dot(direction, direction)}
		}, func(s *graph.Stage, sums [2]expr) { conclude(s, sums[0], sums[1]) })...)
	}
	var byAge []pair
	for age := range solverMemory {
		byAge = append(byAge, o.pairs[(newest+solverMemory-age)%solverMemory])
	}
	for age, p := range byAge {
		sweep(p.step, func(s *graph.Stage, dot, square expr) {
			if s.Write(p.share, dot.Mul(s.Column(p.inverse))); age == 0 {
				s.Write(o.slope, square)
			}
		})
		update = func(s *graph.Stage) []expr {
			return stepped(read(s, o.direction), s.Column(p.share).Neg(), read(s, p.change))
		}
	}
	first := update
	update = func(s *graph.Stage) []expr {
		return multiplied(first(s), s.Const(1).Div(s.Column(o.curvature)))
	}
	for _, p := range slices.Backward(byAge) {
		sweep(p.change, func(s *graph.Stage, dot, _ expr) {
			s.Write(p.share, s.Column(p.share).Sub(dot.Mul(s.Column(p.inverse))))
		})
		update = func(s *graph.Stage) []expr { return stepped(read(s, o.direction), s.Column(p.share), read(s, p.step)) }
	}
	sweep(o.gradient, func(s *graph.Stage, _, square expr) { // no step need cost more than a few typical paths
		s.Write(o.trust, s.Const(2).Div(square.Sqrt()).Min(s.Column(o.trust)))
	})
	return stages
}
