package reach

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hjlearn/hjlearn/internal/certify"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// Certification is a model with what is to be shown of it.
type Certification struct {
	File *modelfile.File
	certify.Target
	Seed uint64
	// Steps is how many each rollout takes, or 0 for the fewest that resolve the dynamics.
	Steps int
}

const (
	leastCertifiedSteps = 50
	certifiedPass       = 8192 // starts at a time
)

// Check reports why the model cannot be certified so, as far as that shows without rollouts.
func (c Certification) Check() error {
	_, _, err := c.resolution()
	return err
}

func (c Certification) resolution() (scales Scales, steps int, err error) {
	switch {
	case c.File.System.Kind == system.Minimize:
		return scales, 0, errors.New("certify is for avoid and reach models; a feedback law of a minimize problem claims no set")
	case c.File.Network.Weights == nil:
		return scales, 0, errors.New("certify is for networks, and this model is of another kind; make one with `hjlearn train`")
	}
	if scales, err = measure(c.File.System); err != nil {
		return scales, 0, err
	}
	// With longer steps, the integrator's errors would be certified too.
	least, err := stepsForWalls(c.File.System, max(leastCertifiedSteps, scales.needed))
	if err != nil {
		return scales, 0, err
	}
	const most = simulationRefinement * maxSteps
	if steps = cmp.Or(c.Steps, least); steps < least || steps > most {
		return scales, 0, fmt.Errorf("steps must be from %d, which resolve this problem, to %d, not %d", least, most, steps)
	}
	return scales, steps, c.Target.Check()
}

// Run returns the claim that was tested last. Unless the error says why not, the claim meets the target
// and is now the File's certificate. After each pass of rollouts, progress is told their number,
// and how many are left of the selection or the attempt.
func (c Certification) Run(ctx context.Context, device kernels.Device, progress func(rollouts, left int)) (_ modelfile.Certificate, err error) {
	var tested modelfile.Certificate
	scales, steps, err := c.resolution()
	if err != nil {
		return tested, err
	}
	l := closedLoop{ctx: ctx, progress: progress}
	if l.drawer, err = newDrawer(device, c.File, c.Seed); err != nil {
		return tested, err
	}
	defer func() { err = errors.Join(err, l.drawer.machine.Close()) }()
	selection, _ := c.Samples()
	if l.examiner, err = sizedExaminer(device, c.File, scales, c.Seed, min(certifiedPass, selection), steps); err != nil {
		return tested, err
	}
	defer func() { err = errors.Join(err, l.examiner.Close()) }()

	horizon := c.File.System.Horizon
	tested.Conditions = modelfile.Conditions{
		Horizon: horizon, Step: horizon / float64(steps), Integrator: "midpoint", Seed: c.Seed,
		Policy: "the model's control, with the time-to-go counting down", Starts: "uniform on the states' ranges",
	}
	if s := c.File.System; s.Endless && s.Timeless() {
		tested.Policy = "the model's control at the horizon"
	}
	if l.examiner.deepest != nil {
		tested.Opponents = []string{"the model's own worst disturbance", "one that pushes straight towards failure"}
	}
	if tested.Claim, err = certify.Run(l, c.Target); err != nil {
		return tested, err
	}
	return tested, c.File.Certify(tested.Claim, tested.Conditions)
}

// closedLoop is a model on a device as a certify.Subject.
type closedLoop struct {
	ctx      context.Context
	drawer   *drawer
	examiner *examiner
	progress func(rollouts, left int)
}

// visit calls use with the drawer's row for each of a stream's states in turn, while it wants more.
func (l closedLoop) visit(stream certify.Stream, use func(row int) (more bool, err error)) error {
	for block := 0; ; block++ {
		if err := cmp.Or(l.ctx.Err(), l.drawer.draw(stream, block)); err != nil {
			return err
		}
		for row := range drawnRows {
			if more, err := use(row); err != nil || !more {
				return err
			}
		}
	}
}

func (l closedLoop) Scores(stream certify.Stream, count int) (scores []float64, err error) {
	err = l.visit(stream, func(row int) (bool, error) {
		scores = append(scores, l.drawer.score(row))
		return len(scores) < count, nil
	})
	return scores, err
}

func (l closedLoop) Trials(stream certify.Stream, level float64, count int) ([]certify.Trial, error) {
	trials, kind := make([]certify.Trial, 0, count), l.examiner.system.Kind
	var starts []float64 // of the trials after those played
	played := 0
	err := l.visit(stream, func(row int) (bool, error) {
		if score := l.drawer.score(row); score > level {
			trials, starts = append(trials, certify.Trial{Score: score}), l.drawer.appendState(starts, row)
		}
		if len(trials) < min(count, played+l.examiner.paths.count) {
			return true, nil
		}
		outcomes, err := l.examiner.play(starts)
		for i, outcome := range outcomes {
			trials[played+i].Achieved, trials[played+i].Failed = kind.Sign()*outcome.Cost, !kind.Good(outcome.Cost)
		}
		played, starts = len(trials), starts[:0]
		l.progress(len(outcomes), count-played)
		return played < count, cmp.Or(err, l.ctx.Err())
	})
	return trials, err
}
