package reach

import (
	"errors"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// Simulator runs a model's closed loop from given starts.
type Simulator struct {
	*learner
	machine kernels.Machine
	paths   *rollouts
	starts  kernels.Table
	aims    kernels.Table // for each start: 1 if the disturbance homes in on a state, and that state
	run     kernels.Routine
}

// Outcome is what came of one start.
type Outcome struct {
	Value float64 // the model's claim
	// Cost is what the path achieved. It is NaN if the path came to where the dynamics or the
	// sets are not a number before its success or failure was settled.
	Cost float64
}

// Path is a closed-loop trajectory. Each point is the time-to-go, the state, and the controls and
// disturbances that are held until the next point (at the last point, those held until it).
type Path = [][]float64

// A simulation takes this many steps for each one of a training rollout.
const simulationRefinement = 4

// NewSimulator returns a Simulator that is sized for about the given number of starts at a time.
func NewSimulator(device kernels.Device, file *modelfile.File, starts int) (*Simulator, error) {
	scales, err := measure(file.System)
	if err != nil {
		return nil, err
	}
	return newSimulator(device, file, starts, simulationRefinement*scales.Steps, opponent{})
}

// opponent says what may replace a model's own disturbance.
type opponent struct {
	homing bool            // gives the Simulator aims, which cost a second policy in every step
	rival  *modelfile.File // another model's
}

func newSimulator(device kernels.Device, file *modelfile.File, starts, steps int, o opponent) (*Simulator, error) {
	const maxNumbers = 1 << 24
	n := len(file.System.States)
	count := max(1, min(starts, max(128, maxNumbers/((steps+1)*(n+file.System.Inputs()+3))/128*128)))
	s := &Simulator{learner: newLearner(steadied(file), 0)}
	s.starts = s.Table(count, 1+n)
	paths := rolloutPlan{count: count, steps: steps, keepAnswers: true, start: func(stage *graph.Stage) (expr, []expr) {
		t, x := s.recall(stage, s.starts.Operands())
		return t, graph.Project(s.system, x)
	}}
	if o.rival != nil {
		paths.rival = s.beside(steadied(o.rival))
	}
	if o.homing {
		s.aims, paths.steer = s.Table(count, 1+n), s.home
	}
	s.paths = s.rollouts(paths)
	s.run = s.Record(s.paths.run)
	var err error
	if s.machine, err = s.load(device); err != nil {
		return nil, err
	}
	return s, nil
}

// home gives the disturbance of the starts that have an aim a mind of its own. It acts as if the
// value were the distance to that state: towards a failure set, or away from a target.
func (s *Simulator) home(stage *graph.Stage, t expr, x, inputs []expr) []expr {
	homes, aim := s.recall(stage, s.aims.Operands())
	gradient := difference(s.system, x, aim)
	for i, state := range s.system.States {
		gradient[i] = gradient[i].Scale(1 / state.Radius()).Scale(1 / state.Radius())
	}
	inputs, other := slices.Clone(inputs), graph.CallAt(s.system, s.system.Policy, t, x, gradient)
	for i := len(s.system.Controls); i < len(inputs); i++ {
		inputs[i] = graph.Where(homes, other[i], inputs[i])
	}
	return inputs
}

// write stores rows of a number and a state in a table.
func (s *Simulator) write(table kernels.Table, numbers, states []float64) error {
	n := len(s.system.States)
	columns, x := make([]float32, table.Len()), make([]float64, n)
	for row, number := range numbers {
		copy(x, states[row*n:])
		s.system.Wrap(x)
		columns[row] = float32(number)
		for i, state := range s.system.States {
			columns[(1+i)*table.Rows+row] = float32(x[i] - state.Centre())
		}
	}
	return s.machine.Write(table.At, columns)
}

// canStart reports whether a rollout from the time and state means anything.
func canStart(s *system.System, t float64, x []float64) bool {
	for i, state := range s.States {
		if math.IsNaN(x[i]-x[i]) || !state.Periodic && math.Abs(x[i]-state.Centre()) > farRadii*state.Radius() {
			return false
		}
	}
	return 0 <= t && t < huge
}

// settledCost returns an Outcome's cost. In a tube, a lost path keeps one of 0 or less, as a cost only falls while its path goes on.
// That would not do for a set that moves: it may come to where the path was lost.
func settledCost(s *system.System, cost float64, started, lost bool) float64 {
	if !started || lost && (s.HasDeadline() || !(cost <= 0)) {
		return math.NaN()
	}
	return cost
}

// Close frees the device's memory.
func (s *Simulator) Close() error { return s.machine.Close() }

// Run simulates from each time-to-go and state; the states lie one after the other. Unless
// keep is nil, it is called with each start's index and path, which is valid during that call.
func (s *Simulator) Run(times, states []float64, keep func(i int, path Path) error) ([]Outcome, error) {
	n, outcomes := len(s.system.States), make([]Outcome, 0, len(times))
	for first := 0; first < len(times); first += s.paths.count {
		end := min(first+s.paths.count, len(times))
		part, err := s.pass(times[first:end], states[first*n:end*n])
		if err == nil && keep != nil {
			err = s.readPaths(end-first, func(i int, path Path) error { return keep(first+i, path) })
		}
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, part...)
	}
	return outcomes, nil
}

func (s *Simulator) pass(times, states []float64) ([]Outcome, error) {
	n, count := len(s.system.States), s.paths.count
	values, costs, lost := make([]float32, count), make([]float32, count), make([]float32, count)
	if err := errors.Join(s.write(s.starts, times, states), s.machine.Run(s.run, 1),
		s.machine.Read(values, s.paths.answers.At), s.machine.Read(costs, s.paths.costs.At), s.machine.Read(lost, s.paths.lost),
	); err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(times))
	for i := range outcomes {
		outcomes[i] = Outcome{float64(values[i]), settledCost(s.system, float64(costs[i]), canStart(s.system, times[i], states[i*n:]), lost[i] != 0)}
	}
	return outcomes, nil
}

func (s *Simulator) readPaths(rows int, keep func(i int, path Path) error) error {
	r := s.paths
	points, answers := make([]float32, r.points.Len()), make([]float32, r.answers.Len())
	if err := errors.Join(s.machine.Read(points, r.points.At), s.machine.Read(answers, r.answers.At)); err != nil {
		return err
	}
	path := make(Path, r.steps+1)
	for row := range rows {
		for k := range path {
			at := k*r.count + row
			path[k] = append(path[k][:0], float64(points[at]))
			for i, state := range s.system.States {
				path[k] = append(path[k], state.Centre()+float64(points[(1+i)*r.points.Rows+at]))
			}
			for i := range s.system.Inputs() {
				path[k] = append(path[k], float64(answers[(1+i)*r.answers.Rows+min(k, r.steps-1)*r.count+row]))
			}
		}
		if err := keep(row, path); err != nil {
			return err
		}
	}
	return nil
}
