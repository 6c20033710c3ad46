package feedback

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// Observer follows a run.
type Observer struct {
	Progress func(Progress)
	// Checkpoint stores the best law so far, with what the run needs to go on.
	Checkpoint func(*modelfile.File) error
}

// Progress is the state of a run.
type Progress struct {
	training.Progress
	Phase string
}

// trainer is a run on a device.
type trainer struct {
	*plant
	ctx      context.Context
	device   kernels.Device
	observer Observer
	recipe   *Recipe

	best  *modelfile.Law
	place place
	state map[string][]float32 // of a network and its optimiser
	// capture, unless nil, brings the state up to date.
	capture func() error

	began     time.Time
	reserve   time.Duration // for the last validation and the verdict
	plan      []phase
	pace      pace
	cadence   training.Cadence
	losses    []training.NamedLoss
	reported  time.Time
	stepsThen int

	dataset *dataset
	basis   *polynomial
	release func() error // frees what phases share on the device
}

// The streams of random numbers.
const (
	verdictStream = iota
	validationStream
	startStream
	guessStream
	shuffleStream
	weightStream
	thinningStream
)

func (t *trainer) random(stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(t.recipe.Seed, stream))
}

// surveyPart is how much of a budget the survey may take.
const surveyPart = 0.2

func (run *Run) newTrainer(ctx context.Context, device kernels.Device, began time.Time, observer Observer) (*trainer, error) {
	p, err := newPlant(run.File.System)
	if err != nil {
		return nil, err
	}
	t := &trainer{
		plant: p, ctx: ctx, device: device, observer: observer, recipe: &run.Recipe, began: began, reported: time.Now(), pace: pace{began: began, part: surveyPart},
		best: run.File.Law, place: run.place, stepsThen: run.place.Steps, state: run.File.State,
		release: func() error { return nil },
	}
	if t.best == nil {
		t.best = p.riccatiLaw()
	}
	if run.Recipe.Survey != nil {
		t.Scales = run.Recipe.Survey.Scales
	}
	return t, nil
}

// Train takes the run to its end, within any budget counted from began, and examines the law.
// If ctx is done first, it stores a checkpoint and returns ctx's error.
func (run *Run) Train(ctx context.Context, device kernels.Device, began time.Time, observer Observer) (*modelfile.File, Verdict, error) {
	finished := run.File.Finished()
	if finished {
		observer.Checkpoint = func(*modelfile.File) error { return nil }
	}
	t, err := run.newTrainer(ctx, device, began.Add(-run.File.LastRun().Elapsed), observer)
	if err == nil && !finished {
		err = t.learn()
		err = errors.Join(err, t.release())
	}
	if err != nil {
		return nil, Verdict{}, err
	}
	verdict, err := t.verdict()
	if err != nil {
		return nil, verdict, err
	}
	file, err := t.snapshot(true)
	file.Faults = verdict.Faults
	return file, verdict, err
}

func (t *trainer) learn() (err error) {
	r := t.recipe
	if err := t.pause(); err != nil {
		return err
	}
	if r.Survey == nil {
		if r.Survey, err = t.survey(); err != nil {
			return err
		}
	}
	t.plan = t.phases()
	if len(t.plan) > 0 && t.place.Score == nil && r.chooses() {
		if _, err := t.validate(t.best); err != nil {
			return err
		}
	}
	for p := &t.place; p.Phase < len(t.plan); {
		// With no time left, a law that exists will do.
		if t.begin(t.plan[p.Phase:]); t.allowance() > 0 || p.Score == nil {
			if err := t.plan[p.Phase].run(); err != nil {
				return err
			}
		}
		if t.plan[p.Phase].warmStart {
			p.Score = nil
		}
		p.Phase, p.Step, p.Share, p.Checks = p.Phase+1, 0, 0, 0
	}
	t.report()
	return nil
}

// pause lets the run report, store a checkpoint or stop. Whatever takes long calls it often, at
// moments when the place and the state fit together.
func (t *trainer) pause() error {
	checkpoint := func() error {
		file, err := t.snapshot(false)
		if err != nil {
			return err
		}
		return t.observer.Checkpoint(file)
	}
	if err := t.ctx.Err(); err != nil {
		return cmp.Or(checkpoint(), err)
	}
	if time.Since(t.reported) >= training.ProgressInterval {
		t.report()
	}
	return t.cadence.Keep(t.share(), checkpoint)
}

// share returns how much of the run is done.
func (t *trainer) share() float64 {
	var done, all float64
	for i, p := range t.plan {
		if all += p.weight; i < t.place.Phase {
			done += p.weight
		} else if i == t.place.Phase {
			done += p.weight * t.place.Share
		}
	}
	if r := t.recipe; r.Budget > 0 && r.Steps == 0 && (done < all || t.plan == nil) {
		return min(float64(time.Since(t.began))/float64(r.Budget), 0.99)
	}
	return done / max(all, 1e-9)
}

// note sets a loss in the reports.
func (t *trainer) note(name string, value float64) {
	const kept = "validation"
	t.losses = slices.DeleteFunc(slices.Clone(t.losses), func(l training.NamedLoss) bool { return l.Name == name || name != kept && l.Name != kept })
	t.losses = append(t.losses, training.NamedLoss{Name: name, Value: value})
	slices.SortFunc(t.losses, func(a, b training.NamedLoss) int { return cmp.Compare(a.Name, b.Name) })
}

func (t *trainer) report() {
	p := Progress{Phase: "survey", Progress: training.Progress{
		Step: t.place.Steps, Share: t.share(), Losses: t.losses, StepsPerSecond: float64(t.place.Steps-t.stepsThen) / time.Since(t.reported).Seconds(),
	}}
	if t.place.Phase < len(t.plan) {
		p.Phase = t.plan[t.place.Phase].name
	} else if t.recipe.Survey != nil {
		p.Phase, p.Share = "verdict", 1
	}
	if p.Share > 0 {
		p.Left = time.Duration(float64(time.Since(t.began)) * (1 - p.Share) / p.Share)
	}
	t.observer.Progress(p)
	t.reported, t.stepsThen = time.Now(), t.place.Steps
}

// snapshot returns the best law so far, with all that is needed to go on unless it is finished.
func (t *trainer) snapshot(finished bool) (file *modelfile.File, err error) {
	run := modelfile.Run{Steps: t.place.Steps, Progress: 1}
	file = &modelfile.File{System: t.System, Law: t.best, Covered: t.Horizon}
	if !finished {
		run.Progress, run.Elapsed = min(t.share(), math.Nextafter(1, 0)), time.Since(t.began)
		if run.Place, err = json.Marshal(t.place); t.capture != nil {
			err = errors.Join(err, t.capture())
		}
		file.State = t.state
	}
	recipe, recipeErr := json.Marshal(t.recipe)
	run.Recipe = recipe
	file.Runs = []modelfile.Run{run}
	return file, errors.Join(err, recipeErr)
}

// validate returns a law's mean cost from starts that nothing trains on, and keeps the best law.
func (t *trainer) validate(law *modelfile.Law) (float64, error) {
	tolerance := 1e-6
	if t.recipe.Model == Polynomial { // they can be closer to optimal, and to each other, than that
		tolerance = 1e-8
	}
	usual := t.recipe.Survey.Attempts
	starts := t.freshStarts(t.verdictStarts()/2, t.random(validationStream))
	began := time.Now()
	run, err := t.simulate(t.System, law, starts, Simulation{Tolerance: tolerance, patience: max(1000, 20*usual)})
	if err != nil {
		return 0, err
	}
	// The verdict has twice the starts, and follows the LQR law too.
	t.reserve = 7 * time.Since(began) / 2
	score := 0.0
	if Model(law.Model) == Polynomial && t.recipe.Model == "" { // it must clearly beat a law that is stable by construction
		score = 1e-5 * t.Value
	}
	if t.recipe.chooses() { // a saturated LQR law can be optimal with a value that is far off
		score += 0.002 * t.Value * max(0, t.valueError(law, starts, run.Outcomes)-0.02)
	}
	for _, outcome := range run.Outcomes {
		if outcome.Escaped {
			outcome.Cost = t.restingCost() + escapeCost*t.Value
		}
		score += outcome.Cost / float64(len(run.Outcomes))
	}
	t.consider(law, score)
	return score, nil
}

// consider keeps a law if its score is the lowest yet.
func (t *trainer) consider(law *modelfile.Law, score float64) {
	if t.place.Score == nil || score < *t.place.Score {
		kept := *law
		t.best, t.place.Score = &kept, &score
		t.note("validation", score)
	}
}

func (t *trainer) polynomial() *polynomial {
	if t.basis == nil {
		t.basis = t.newPolynomial(t.recipe.Basis, t.recipe.Degree, t.recipe.Sobolev)
	}
	return t.basis
}
