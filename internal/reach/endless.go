package reach

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/settle"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// pilotSize is that of the runs which try out horizons.
var pilotSize = training.Options{Width: 32, Depth: 4, Batch: 256, Steps: 1500}

// tracks reports whether a controller must hold out against an opponent for ever, as a tracker does.
func tracks(s *system.System) bool { return s.Endless && s.Timeless() && s.Game() }

// FindHorizon gives an Endless problem its horizon, by short runs that together take at most about a third of any budget.
func FindHorizon(ctx context.Context, device kernels.Device, s *system.System, o Options) (*system.System, error) {
	began, pilot := time.Now(), Options{Options: pilotSize}
	pilot.Seed = o.Seed
	var took time.Duration
	s, err := settle.Lengthen(s, func(longer *system.System) (float64, error) {
		start := time.Now()
		run, err := NewTraining(device, longer, pilot)
		if err != nil || o.Budget > 0 && start.Sub(began)+took > o.Budget/3 { // the run itself will say what is wrong
			return 0, settle.ErrEnough
		}
		var deadline time.Time
		if o.Budget > 0 {
			deadline = start.Add(o.Budget / 6)
		}
		file, err := run.rehearse(ctx, device, deadline)
		if errors.Is(err, training.ErrDiverged) {
			return 0, settle.ErrEnough
		} else if err != nil {
			return 0, err
		}
		change, err := changeOf(device, file)
		took = time.Since(start)
		return change.Size(), err
	})
	if err == nil && tracks(s) { // its controller at the horizon has to serve for all time, so that should be well past any change
		s = settle.Longer(s)
	}
	return s, err
}

// rehearse trains without checkpoints or a verdict.
func (run *Run) rehearse(ctx context.Context, device kernels.Device, deadline time.Time) (_ *modelfile.File, err error) {
	t, err := run.load(device)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.machine.Close()) }()
	t.deadline = deadline
	if err := t.train(ctx, func() error { return nil }, func(Progress) error { return nil }); err != nil {
		return nil, err
	}
	return t.snapshot(true, 0)
}

// changeOf measures how far a network's value is from having settled.
func changeOf(device kernels.Device, file *modelfile.File) (_ settle.Change, err error) {
	s := &Simulator{learner: newLearner(file, 0)}
	s.starts = s.Table(settle.Probes, 1+len(s.system.States))
	forward, results := s.forward(settle.Probes, false), s.Alloc(settle.Probes)
	ask, answer := graph.NewStage(), graph.NewStage()
	t, x := s.recall(ask, s.starts.Operands())
	ask.WriteAll(forward.Features.Operands(), ask.Call(s.net.Features, []expr{t}, x)...)
	t, x = s.recall(answer, s.starts.Operands())
	answer.Write(results, newPoint(s.system, s.net, t, x, answer.Column(forward.Output), nil).clamped())
	s.run = s.Record(kernels.Batch{Rows: settle.Probes, Stages: []kernels.Stage{ask.Map(), forward, answer.Map()}})
	if s.machine, err = s.load(device); err != nil {
		return settle.Change{}, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	return settle.Measure(s.system, func(t float64, states []float64) ([]float64, error) {
		values := make([]float64, settle.Probes)
		return values, errors.Join(s.write(s.starts, slices.Repeat([]float64{t}, settle.Probes), states), s.machine.Run(s.run, 1), s.machine.Read64(values, results))
	})
}

// The long rollouts that test a settled avoid model.
const (
	longStarts = 128 // of the best states, and as many uniform ones
	// tolerableSag is how far the best states' paths may fall short of their value, as a share of the Change's Depth.
	tolerableSag = 0.35
)

// longSteps returns the steps in each horizon of a long rollout. They are short, as holding a control adds to a tracker's error.
func (e *examiner) longSteps() int { return simulationRefinement * max(e.scales.Steps, 100) }

func (e *examiner) longHorizons() int { return min(8, 2*simulationRefinement*maxSteps/e.longSteps()) }

// settlingTime returns how long judgeSettling takes, given the time of one of the examiner's passes.
func (e *examiner) settlingTime(pass time.Duration) time.Duration {
	if !e.system.Endless {
		return 0
	}
	needed := 2*pass + e.built
	if e.system.Timeless() {
		steps := 2 * longStarts * e.longSteps() * e.longHorizons()
		needed += time.Duration(float64(pass)*float64(steps)/float64(e.paths.count*e.paths.steps)) + 2*e.built
	}
	return needed
}

// judgeSettling gives a finished model its Settling, and returns its faults as a model for all time.
func (e *examiner) judgeSettling(ctx context.Context, device kernels.Device, file *modelfile.File) (faults []string, err error) {
	s := file.System
	change, err := changeOf(device, file)
	if err != nil {
		return nil, err
	}
	ceiling := math.Inf(1)
	if change.Size() > settle.Tolerable {
		faults = append(faults, change.Fault(s.Horizon))
	} else if s.Timeless() {
		sag, failed, err := e.endure(ctx, device, file, change.Best)
		if err != nil {
			return nil, err
		}
		if failed > tolerableShare {
			faults = append(faults, fmt.Sprintf("its value did not settle: %.1f %% of the starts that it calls safe fail in rollouts of several horizons", 100*failed))
		}
		if change.Sunken && !(sag <= tolerableSag*change.Depth) {
			faults = append(faults, fmt.Sprintf("its value did not settle: in rollouts of several horizons, its best states fall %.2g short of their value", sag))
		}
		if change.Sunken && sag < huge {
			if change.Largest -= sag; s.Defaults() == nil { // other parameters may do better than the defaults
				ceiling = change.Largest
			}
		}
	}
	file.Settling = &modelfile.Settling{Settled: faults == nil, Largest: min(max(change.Largest, -huge), huge)}
	if math.IsNaN(change.Largest) {
		file.Settling.Largest = -huge
	}
	file.Network.Readout = cappedReadout(file, ceiling)
	return faults, nil
}

// endure rolls a model out for several horizons. It returns the most by which one of the best states
// falls short of its value, and the share that fail of the uniform states which it calls safe.
func (e *examiner) endure(ctx context.Context, device kernels.Device, file *modelfile.File, best [][]float64) (sag, failed float64, err error) {
	long, err := sizedExaminer(device, uncapped(file), e.scales, e.seed, longStarts, e.longHorizons()*e.longSteps())
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, long.Close()) }()
	long.horizon *= float64(e.longHorizons())
	outcomes, err := long.examine(ctx, file.Network.Weights, 1, verdictStream)
	if err != nil {
		return 0, 0, err
	}
	const noise = 2 // starts on the very edge of the set
	t := long.tally(outcomes)
	outcomes, err = long.play(slices.Concat(best[:long.paths.count]...))
	for _, o := range outcomes {
		sag = max(sag, o.Value-o.Cost)
	}
	return sag, float64(max(t.failed-noise, 0)) / float64(max(t.called, 1)), err
}

// cappedReadout returns a Readout whose value is at most the ceiling. The least of a settled value and
// a constant is settled too. The gradient and the inputs stay those of the value itself.
func cappedReadout(file *modelfile.File, ceiling float64) *program.Program {
	g, net := graph.New(), &file.Network
	t, x, output, slope := g.Var(), g.Vars(len(file.System.States)), g.Var(), g.Vars(net.Inputs)
	results := readout(newPoint(file.System, net, t, x, output, slope))
	if ceiling < huge {
		results[0] = g.Const(ceiling).Min(results[0])
	}
	return graph.Lower(slices.Concat([]expr{t}, x, []expr{output}, slope), results)
}

// uncapped returns a copy of a model without any ceiling on its value.
func uncapped(file *modelfile.File) *modelfile.File {
	bare := *file
	if file.System.Endless {
		bare.Network.Readout = cappedReadout(file, huge)
	}
	return &bare
}

// steadied returns the model as closed loops use it: one that is Endless looks ahead as System.LookAhead says.
func steadied(file *modelfile.File) *modelfile.File {
	if !file.System.Endless {
		return file
	}
	steady := *file
	for _, p := range []**program.Program{&steady.Network.Features, &steady.Network.Readout} {
		g := graph.New()
		inputs, ahead := g.Vars((*p).Inputs), g.Const(file.System.Horizon)
		if !file.System.Timeless() {
			ahead = ahead.Min(inputs[0])
		}
		*p = graph.Lower(inputs, g.Call(*p, []expr{ahead}, inputs[1:]))
	}
	return &steady
}
