package reach

import (
	"context"
	"errors"
	"time"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/kernels"
)

// imitationShare is the part of a run's steps, or of its time, that goes to imitating before it begins.
const imitationShare = 0.1

// newRefit returns a run that tunes a foreign model by moving it into the recipe's own form. Trained as it
// stands, it would learn from rollouts that go astray wherever they leave the domain, which it has never seen.
func newRefit(device kernels.Device, start *modelfile.File, o Options) (*Run, error) {
	run, err := NewTraining(device, start.System, o)
	if err != nil {
		return nil, err
	}
	r := &run.Recipe
	run.untuned, r.Tune, r.Imitates, r.Curriculum = start, true, fingerprint(start.Network.Weights), 0
	return run, nil
}

// imitate gives a run that is about to begin the weights that best fit the values of the model
// that it tunes. It keeps no checkpoint, so a run that is stopped before its first step imitates again.
func (run *Run) imitate(ctx context.Context, device kernels.Device, pupil *trainer, report func(Progress)) (err error) {
	file := *run.File
	file.Network.Weights = initialWeights(file.Network.Network, run.Recipe)
	l := newLearner(&file, run.Recipe.deviceSeed(0))
	t := &trainer{plan: newImitation(l, l.beside(run.untuned), run.Recipe), file: &file}
	if steps := run.Recipe.Steps; steps > 0 {
		t.steps = max(1, int(imitationShare*float64(steps)))
	}
	if !pupil.deadline.IsZero() {
		t.deadline = time.Now().Add(time.Duration(imitationShare * float64(time.Until(pupil.deadline))))
	}
	if t.machine, err = l.load(device); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.machine.Close()) }()
	if err := t.optimizer.Start(t.machine); err != nil {
		return err
	}
	began := time.Now()
	err = t.train(ctx, func() error { return nil }, func(p Progress) error {
		p.Step, p.Share, p.Left = 0, 0, time.Duration(float64(time.Since(began)+p.Left)/imitationShare) // the run itself is yet to begin
		report(p)
		return nil
	})
	if err != nil {
		return err
	}
	weights, err := kernels.Fetch(t.machine, t.weights, t.net.Len())
	if err != nil {
		return err
	}
	return pupil.machine.Write(pupil.weights, weights)
}

// newImitation fits a model to a teacher's values, within the domain and the horizon: beyond them a teacher may say anything.
func newImitation(l, teacher *learner, recipe Recipe) *plan {
	recipe.WarmUp /= 4
	p := &plan{learner: l, recipe: recipe, clock: newClock(l.Module)}
	p.optimizer = optimize.New(l.Module, l.net.Network, l.weights, recipe.Optimizer)

	rows := recipe.Batch
	points, values := l.Table(rows, 1+len(l.system.States)), l.Alloc(rows)
	draw, ask := graph.NewStage(), graph.NewStage()
	draw.WriteAll(points.Operands(), append([]expr{p.uniform(draw).Scale(l.system.Horizon)}, toOffsets(l.system, p.drawState(draw, 1))...)...)
	stages, answer := teacher.consult(ask, rows, points.Operands(), false)
	ask.Write(values, answer[0])
	lesson := kernels.Batch{Rows: rows, Stages: append(append([]kernels.Stage{draw.Map()}, stages...), ask.Map())}

	fit := l.record(term{
		rows: rows,
		draw: func(s *graph.Stage) sample {
			t, x := l.recall(s, points.Operands())
			return sample{t, x, s.Column(values)}
		},
		losses: []loss{{name: "imitation", mean: 1, penalty: func(at *point, taught expr) expr {
			return at.value.Sub(at.clamp(taught)).Abs().Mul(p.importance(at))
		}}},
	}, p.optimizer.Gradient)
	p.terms = []recordedTerm{fit}
	p.step = l.Record(append(append([]kernels.Op{p.tick(), lesson}, fit.ops...), p.optimizer.Update)...)
	return p
}
