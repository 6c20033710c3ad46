package feedback

import (
	"errors"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// Outcome is what came of one start.
type Outcome struct {
	// Cost is over the whole time. It is +Inf if the path blew up, met dynamics that are not a
	// number, or could not be integrated, and NaN if the start or its time makes no sense.
	Cost float64
	// Escaped says that the path left the box that the model covers, or has no finite cost.
	Escaped bool
	// Settled says that running on for as long again, as it ended, would add at most 1 % to its cost.
	Settled bool
}

// Point is a place on a path.
type Point struct {
	Left, Cost     float64 // the time to go, and the cost so far
	State, Control []float64
}

// Path is a closed-loop trajectory, with a point for each step of the integrator.
type Path []Point

// Simulator integrates a law's closed loop in float64, by the Dormand-Prince method.
type Simulator struct {
	system  *system.System
	machine kernels.Machine
	memory  *chain.Memory
	floor   float64
	reach   float64 // of the limits, in radii
	crews   []*crew // by rising size, so that a few slow paths do not keep a large batch busy
}

// crew takes some paths a few steps further.
type crew struct {
	travellers history // the columns below, before the first attempt and after each
	round      kernels.Routine
}

// The columns of a path in progress. The state follows, and then the rates there: x′, the cost, u.
const (
	leftColumn = iota
	stepColumn
	toleranceColumn
	sizeColumn // of the start, in radii
	escapedColumn
	costColumn
	stateColumn
)

const attemptsInRound = 6

// NewSimulator returns a Simulator that is sized for about the given number of starts at a time.
func NewSimulator(device kernels.Device, s *system.System, law *modelfile.Law, starts int) (*Simulator, error) {
	const fewest, most, ratio = 16, 4096, 4
	m := &kernels.Module{Double: true}
	sim := &Simulator{system: s, memory: law.Reserve(m), floor: costFloor(s)}
	for i, state := range s.States {
		domain, centre := state.Domain(), s.Equilibrium.State[i]
		sim.reach = max(sim.reach, (domain.Hi-centre)/state.Radius(), (centre-domain.Lo)/state.Radius())
	}
	g := graph.New()
	x, u := g.Vars(len(s.States)), g.Vars(len(s.Controls))
	inside := graph.Wrap(s, x)
	rates := graph.Lower(slices.Concat(x, u), slices.Concat(g.Call(s.Dynamics, inside, u), g.Call(s.Cost, inside, u), u))
	maps := sim.attemptPrograms()
	for rows := max(fewest, min(starts, most)); ; rows = max(fewest, rows/ratio) {
		answer, lawAt := m.Table(rows, law.Chain.Outputs()).Operands(), law.Chain.Place(m, rows, sim.memory)
		sim.crews = slices.Insert(sim.crews, 0, sim.newCrew(m, rows, maps, func(x, out []kernels.Operand) []kernels.Stage {
			return append(lawAt(x, answer), kernels.Map{Program: rates, In: slices.Concat(x, answer[1+len(x):]), Out: out})
		}))
		if rows == fewest {
			break
		}
	}
	var err error
	if sim.machine, err = device.Load(m); err != nil {
		return nil, err
	}
	if err := sim.setWeights(&law.Weights); err != nil {
		return nil, errors.Join(err, sim.Close())
	}
	return sim, nil
}

func (sim *Simulator) setWeights(w *chain.Weights) error { return sim.memory.Write(sim.machine, w) }

// Close frees the device's memory.
func (sim *Simulator) Close() error { return sim.machine.Close() }

func (sim *Simulator) rateColumn() int { return stateColumn + len(sim.system.States) }
func (sim *Simulator) rateCount() int  { return len(sim.system.States) + 1 + len(sim.system.Controls) }

func (sim *Simulator) newCrew(m *kernels.Module, rows int, programs []*program.Program, rateAt chain.Call) *crew {
	c := &crew{travellers: newHistory(m, rows, sim.rateColumn()+sim.rateCount(), attemptsInRound+1)}
	first, point := c.travellers.Operands(), m.Table(rows, len(sim.system.States)).Operands()
	known := c.travellers.at(eachStep)
	var attempt []kernels.Stage
	for _, p := range programs[:len(dormandPrince)] {
		rates := m.Table(rows, sim.rateCount()).Operands()
		attempt = append(append(attempt, kernels.Map{Program: p, In: known, Out: point}), rateAt(point, rates)...)
		known = slices.Concat(known, rates)
	}
	attempt = append(attempt, kernels.Map{Program: programs[len(dormandPrince)], In: known, Out: c.travellers.at(cursor{1, 1})})
	begin := rateAt(first[stateColumn:sim.rateColumn()], first[sim.rateColumn():])
	c.round = m.Record(kernels.Batch{Rows: rows, Stages: append(begin, kernels.Loop{Times: attemptsInRound, Stages: attempt})})
	return c
}

// attemptPrograms returns a program for each stage's point, and then one that gives the path after
// the attempt. Each takes the path and the rates of the stages so far.
func (sim *Simulator) attemptPrograms() (programs []*program.Program) {
	g, s, n := graph.New(), sim.system, len(sim.system.States)
	path := g.Vars(sim.rateColumn())
	left, x, rates := path[leftColumn], path[stateColumn:], [][]expr{g.Vars(sim.rateCount())}
	h := path[stepColumn].Min(left)
	var change []expr
	for _, weights := range dormandPrince {
		change = combine(g, h, weights, rates, n+1)
		programs = append(programs, graph.Lower(slices.Concat(path, slices.Concat(rates...)), added(x, change)))
		rates = append(rates, g.Vars(sim.rateCount()))
	}
	next, cost, errs := added(x, change), path[costColumn].Add(change[n]), combine(g, h, dormandPrinceError, rates, n+1)
	size, escaped := path[sizeColumn], path[escapedColumn]
	for i, state := range s.States {
		errs[i] = errs[i].Scale(1 / state.Radius())
		if limits := state.Limits; !state.Periodic {
			size = size.Max(x[i].Shift(-s.Equilibrium.State[i]).Abs().Scale(1 / state.Radius()))
			if limits != nil {
				escaped = escaped.Max(next[i].Less(g.Const(limits.Lo))).Max(g.Const(limits.Hi).Less(next[i]))
			}
		}
	}
	// The state's error is measured against the path's size, and the cost's against what it may come to.
	likely := cost.Abs().Add(rates[0][n].Abs().Mul(h)).Add(path[sizeColumn].Mul(path[sizeColumn]).Scale(sim.floor))
	excess := g.Norm(g.Norm(errs[:n]...).Div(size), errs[n].Div(likely)).Div(path[toleranceColumn])
	accepted := excess.LessEqual(g.Const(1))
	longer := excess.Shift(1e-10).Log().Scale(-0.2).Exp().Scale(0.9).Clamp(0.2, 5) // the least for NaN

	before, after := slices.Concat(path, rates[0]), slices.Concat(path[:stateColumn], next, rates[len(rates)-1])
	after[leftColumn], after[escapedColumn], after[costColumn] = left.Sub(h), escaped, cost
	after = chosen(accepted, after, before)
	after[stepColumn] = h.Mul(longer).Min(g.Const(s.Horizon / fewestSteps))
	return append(programs, graph.Lower(slices.Concat(path, slices.Concat(rates...)), after))
}

// costFloor is a cost that is negligible for a path which starts one radius from the equilibrium.
// Without it, a cost that is zero but for rounding could never be integrated to a relative tolerance.
func costFloor(s *system.System) (floor float64) {
	for i, state := range s.States {
		x := slices.Concat(s.Equilibrium.State, s.Equilibrium.Control)
		if x[i] += state.Radius() / 2; !math.IsNaN(s.Cost.Eval(x...)[0]) {
			floor = max(floor, math.Abs(s.Cost.Eval(x...)[0]-s.Equilibrium.Cost))
		}
	}
	return max(1e-6*floor*s.Horizon, 1e-100)
}

// Simulation is some starts and how to integrate from them.
type Simulation struct {
	Times, States []float64
	// Tolerance bounds each step's error, as a share of the path's size and cost.
	Tolerance float64
	KeepPaths bool
	// Pause, unless nil, is called often, and ends the simulation with its error.
	Pause func() error

	// patience, unless 0, replaces maxAttempts, and makes a path that escapes end at once.
	patience int
}

// Simulated is the result of a Simulation.
type Simulated struct {
	Outcomes []Outcome
	Paths    []Path
	attempts int // of all the paths together
}

// A path that needs very many steps is stiff, or slides along a discontinuity. Each time it has
// had loosenAfter attempts its tolerance is loosened, up to loosest.
const (
	loosenAfter = 3000
	loosest     = 1e-4
	maxAttempts = 200_000
	blownUp     = 20 // times as far as the start or the limits
)

// traveller is a path in progress.
type traveller struct {
	row, attempts int
	columns       []float64
}

// Run simulates from every start.
func (sim *Simulator) Run(run Simulation) (*Simulated, error) {
	s, n := sim.system, len(sim.system.States)
	result := &Simulated{Outcomes: make([]Outcome, len(run.Times))}
	if run.KeepPaths {
		result.Paths = make([]Path, len(run.Times))
	}
	var waiting []*traveller
	for row, time := range run.Times {
		t := &traveller{row: row, columns: slices.Concat(make([]float64, stateColumn), run.States[row*n:][:n])}
		t.columns[leftColumn], t.columns[stepColumn], t.columns[toleranceColumn] = time, s.Horizon/1000, run.Tolerance
		if !s.Contains(t.columns[stateColumn:]) {
			t.columns[escapedColumn] = 1
		}
		t.columns[sizeColumn] = max(sim.distance(t.columns[stateColumn:]), 1e-6)
		if sum := time + t.columns[sizeColumn]; time < 0 || math.IsNaN(sum-sum) {
			result.Outcomes[row] = Outcome{Cost: math.NaN(), Escaped: true}
		} else {
			waiting = append(waiting, t)
		}
	}
	for len(waiting) > 0 {
		c := sim.crews[len(sim.crews)-1]
		if i := slices.IndexFunc(sim.crews, func(c *crew) bool { return c.travellers.Rows >= len(waiting) }); i >= 0 {
			c = sim.crews[i]
		}
		busy := min(len(waiting), c.travellers.Rows)
		if err := sim.advance(c, waiting[:busy], result.Paths); err != nil {
			return nil, err
		}
		result.attempts += busy * attemptsInRound
		going := slices.DeleteFunc(slices.Clone(waiting[:busy]), func(t *traveller) (ended bool) {
			result.Outcomes[t.row], ended = sim.review(t, run)
			return ended
		})
		waiting = waiting[busy-len(going):]
		copy(waiting, going)
		if run.Pause != nil {
			if err := run.Pause(); err != nil {
				return nil, err
			}
		}
	}
	return result, nil
}

// distance returns how far a state is from the equilibrium, in radii.
func (sim *Simulator) distance(x []float64) (farthest float64) {
	for i, state := range sim.system.States {
		offset := x[i] - sim.system.Equilibrium.State[i]
		if state.Periodic {
			offset = math.Remainder(offset, 2*math.Pi)
		}
		farthest = max(farthest, math.Abs(offset)/state.Radius())
	}
	return farthest
}

// advance makes one round of attempts.
func (sim *Simulator) advance(c *crew, travellers []*traveller, paths []Path) error {
	first := history{c.travellers.Slice(0, sim.rateColumn()), 1}.blank()
	for row := range first.Rows {
		first.setRow(row, travellers[row%len(travellers)].columns[:sim.rateColumn()])
	}
	wanted := c.travellers
	if paths == nil {
		wanted.At, wanted.steps = wanted.At.Plus(attemptsInRound*wanted.Len()), 1
	}
	if err := errors.Join(first.store(sim.machine), sim.machine.Run(c.round, 1)); err != nil {
		return err
	}
	after, err := wanted.fetch(sim.machine)
	for row, t := range travellers {
		for step := range after.steps {
			t.columns = after.row(step, row)
			if paths != nil && (paths[t.row] == nil || t.columns[leftColumn] < paths[t.row][len(paths[t.row])-1].Left) {
				paths[t.row] = append(paths[t.row], Point{
					Left: t.columns[leftColumn], Cost: t.columns[costColumn],
					State: t.columns[stateColumn:sim.rateColumn()], Control: t.columns[len(t.columns)-len(sim.system.Controls):],
				})
			}
		}
	}
	return err
}

// review returns a path's outcome if it has ended.
func (sim *Simulator) review(t *traveller, run Simulation) (_ Outcome, ended bool) {
	s, c := sim.system, t.columns
	if t.attempts += attemptsInRound; t.attempts%loosenAfter == 0 {
		c[toleranceColumn] = max(c[toleranceColumn], min(10*c[toleranceColumn], loosest))
	}
	escaped := c[escapedColumn] != 0
	if c[leftColumn] == 0 {
		time, rate := run.Times[t.row], c[sim.rateColumn()+len(s.States)]-s.Equilibrium.Cost
		// The second term admits a start at the equilibrium, where a law's slightest offset is all the cost.
		slack := 0.01*math.Abs(c[costColumn]-s.Equilibrium.Cost*time) + sim.floor
		return Outcome{Cost: c[costColumn], Escaped: escaped, Settled: math.Abs(rate)*time <= slack}, true
	}
	lost := c[stepColumn] < 1e-14*s.Horizon || sim.distance(c[stateColumn:]) > blownUp*max(sim.reach, c[sizeColumn]) || t.attempts >= maxAttempts
	return Outcome{Cost: math.Inf(1), Escaped: true}, lost || run.patience > 0 && (escaped || t.attempts >= run.patience)
}
