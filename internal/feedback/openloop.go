package feedback

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/kernels"
)

// openLoop is the flow whose control is the LQR law's plus a held offset. That keeps unstable
// paths in hand, and makes the cost of a linear problem a plain sum of the offsets' squares.
// The last held number is the share by which a first guess has let go of the LQR law.
func (p *plant) openLoop() *flow {
	return p.newFlow(p.m+1, func(z, offsets []expr) (u []expr, pull expr) {
		g, wanted := z[0].Graph(), p.policy(z, p.baseline(z).costate)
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
	stepSize                      int          // the operations of a row's step in each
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

func (p *plant) newSolver(device kernels.Device, s scheme, count int, double bool) (*solver, error) {
	m := &kernels.Module{Double: double}
	weights, f := p.weights(), p.openLoop()
	o := &solver{rollouts: p.newRollouts(m, rolloutPlan{flow: f, scheme: s, count: count, memory: weights.Reserve(m), box: p.farBox()})}
	o.stepSize = len(s.method)*(f.forward.Len()+f.backward.Len()+20*p.n) + 30*solverMemory*p.m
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

// sweep goes through the steps, and then lets conclude use the two sums that body adds to.
func (o *solver) sweep(body func(s *graph.Stage) [2]expr, conclude func(s *graph.Stage, sums [2]expr)) []kernels.Stage {
	each, end := graph.NewStage(), graph.NewStage()
	var sums [2]expr
	for i, term := range body(each) {
		if sums[i] = end.Column(o.sums[i]); term != nil {
			each.Write(o.sums[i], each.Column(o.sums[i]).Add(term))
			end.Write(o.sums[i], end.Const(0))
		}
	}
	conclude(end, sums)
	return []kernels.Stage{kernels.Loop{Times: len(o.steps), Stages: []kernels.Stage{each.Map()}}, end.Map()}
}

var eachStep = cursor{0, 1}

func read(s *graph.Stage, h history) []expr { return s.ReadAll(h.at(eachStep)) }

// stepped returns a + factor·b.
func stepped(a []expr, factor expr, b []expr) []expr {
	sums := make([]expr, len(a))
	for i := range a {
		sums[i] = a[i].Add(factor.Mul(b[i]))
	}
	return sums
}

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
		return stepped(constants(s.Graph, make([]float64, o.m)), s.Const(1).Div(s.Column(o.curvature)), first(s))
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

// guess returns the first guesses. Each start's first try is the LQR law. The others add smooth
// random offsets, and every other one lets the system coast for a while before that law takes over.
func (o *solver) guess(tries int, random *rand.Rand) (unknowns, held record) {
	const waves = 3
	unknowns, held = o.unknowns.blank(), o.held.blank()
	logUniform := func(lo, hi float64) float64 { return lo * math.Pow(hi/lo, random.Float64()) }
	for row := range o.count {
		try := row % tries
		if try == 0 {
			continue
		}
		span := min(o.Time*logUniform(0.3, 3), o.duration()/2)
		size := math.Sqrt(logUniform(0.1, 4) / (span * float64(waves*o.m)))
		amplitudes := make([]float64, waves*o.m)
		for i := range amplitudes {
			amplitudes[i] = 2 * size * random.NormFloat64()
		}
		t := 0.0
		for k, h := range o.steps {
			*held.entry(k, row, o.m) = float64(try%2) * math.Exp(-t*t)
			for wave := range waves {
				shape := math.Sqrt(h) * math.Cos(float64(wave)*math.Pi*t) * math.Exp(-t)
				for control := range o.m {
					*unknowns.entry(k, row, control) += amplitudes[wave*o.m+control] * shape
				}
			}
			t += h / span
		}
	}
	return unknowns, held
}

// effort says how hard a solver works.
type effort struct {
	Tries int `json:"tries"` // first guesses for each start
	// Gradual lengthens the paths bit by bit. Where the LQR law cannot hold the system, as in a
	// swing-up, the end of a long path is too sensitive to its start for any step to succeed.
	Gradual bool `json:"gradual,omitempty"`
}

// solve returns the paths of the best controls that it finds, to within a share of their cost. Each
// start takes as many rows as it has tries. It calls pause after each iteration, which may end it early.
func (o *solver) solve(starts [][]float64, e effort, tolerance float64, random *rand.Rand, pause func() (goOn bool, err error)) (trace, error) {
	var rows [][]float64
	for _, start := range starts {
		rows = append(rows, slices.Repeat([][]float64{start}, e.Tries)...)
	}
	unknowns, held := o.guess(e.Tries, random)
	err := errors.Join(o.setStarts(o.machine, rows), unknowns.store(o.machine), held.store(o.machine), o.direction.blank().store(o.machine))
	for share := max(0.04, o.Time/o.duration()); e.Gradual && share < 1 && err == nil; share *= 1.25 {
		err = o.descend(share, 2, e.Tries, len(rows), tolerance, pause)
	}
	if err == nil {
		err = o.descend(1, int(-5*math.Log10(tolerance)), e.Tries, len(rows), tolerance, pause)
	}
	if err := errors.Join(err, o.fill(o.trust, 0), o.machine.Run(o.iterations[0], 1)); err != nil {
		return trace{}, err
	}
	paths, err := o.trace(o.machine)
	paths.mustArrive = e.Gradual
	return paths, err
}

func (o *solver) fill(column kernels.Addr, value float64) error {
	return o.machine.Write64(column, slices.Repeat([]float64{value}, o.count))
}

// descend starts afresh from the present unknowns, over a share of the grid's time, and makes up to
// so many rounds of iterations.
func (o *solver) descend(share float64, rounds, tries, rows int, tolerance float64, pause func() (bool, error)) error {
	steps, left := slices.Clone(o.steps), share*o.duration()
	for k, h := range o.steps {
		if left <= 0 && share < 1 {
			steps[k] = 0
		}
		left -= h
	}
	err := errors.Join(o.machine.Write64(o.grid, steps), history{o.scalars, 1}.blank().store(o.machine), o.fill(o.least, 1e30), o.fill(o.curvature, 1))
	before, goOn := slices.Repeat([]float64{math.Inf(1)}, rows), true
	for i := 0; goOn && err == nil && i < rounds*solverMemory; i++ {
		o.made++
		if err = o.machine.Run(o.iterations[i%solverMemory], 1); err == nil {
			goOn, err = pause()
		}
		if err == nil && goOn && (i+1)%solverMemory == 0 {
			goOn, err = o.unfinished(before, tries, tolerance)
		}
	}
	return err
}

// unfinished reports whether more than a few starts still gain, and updates the rows' costs.
func (o *solver) unfinished(before []float64, tries int, tolerance float64) (bool, error) {
	const few = 0.03
	costs, err1 := kernels.Fetch64(o.machine, o.least, len(before))
	slopes, err2 := kernels.Fetch64(o.machine, o.slope, len(before))
	gaining := 0
	for start, leader := range best(costs, tries) {
		gains := min(slopes[leader]/2, before[leader]-costs[leader]) > tolerance*math.Abs(costs[leader])
		for row := start * tries; row < (start+1)*tries; row++ { // or another try is catching up
			behind := costs[row] - costs[leader]
			gains = gains || behind > 0.01*math.Abs(costs[leader]) && min(slopes[row]/2, before[row]-costs[row]) > behind/2
		}
		if gains {
			gaining++
		}
	}
	copy(before, costs)
	return float64(gaining) > few*float64(len(costs)/tries), errors.Join(err1, err2)
}

// refined returns the solver's grid with its steps split, so that holding the offsets of the given
// rows over each step would add about the given amount to their mean cost.
func (o *solver) refined(rows []int, amount float64, fewestParts int) (steps []float64, err error) {
	const mostParts = 4
	held, err := o.held.fetch(o.machine)
	roots, total := make([]float64, len(o.steps)), 0.0
	for k, h := range o.steps {
		before, after := max(k-1, 0), min(k+1, len(o.steps)-1)
		for _, row := range rows {
			for i := range o.m {
				rise := (*held.entry(after, row, i) - *held.entry(before, row, i)) / 2
				roots[k] += h * o.controlWeight(i) * rise * rise / 24 / float64(len(rows))
			}
		}
		roots[k] = math.Cbrt(roots[k]) // the excess falls as the square of the parts
		total += roots[k]
	}
	for k, h := range o.steps {
		parts := min(max(math.Round(roots[k]*math.Sqrt(total/amount)), float64(fewestParts)), float64(mostParts*fewestParts))
		steps = append(steps, slices.Repeat([]float64{h / parts}, int(parts))...)
	}
	return steps, err
}
