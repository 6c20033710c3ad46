package feedback

import (
	"math"
	"time"

	"github.com/hjlearn/hjlearn/internal/training"
)

// phase is a part of a run. All but the one that makes the data end with a validated law.
type phase struct {
	name   string
	weight float64 // its part of the run's time
	steps  int     // at most, or 0 if only the budget ends it
	// warmStart marks a phase of another method than the one asked for. Its law is kept only until the next has one.
	warmStart bool
	run       func() error
}

// The steps that each kind of phase makes in the fast preset.
const (
	regressionSteps = 3900
	descentSteps    = 99
	polishSteps     = 100
)

// phases returns the run's plan: data, then for each model a regression and closed-loop training from it.
func (t *trainer) phases() []phase {
	r := t.recipe
	if r.Preset == training.Paper {
		return t.paperPhases()
	} else if r.Survey.Linear && r.chooses() {
		return nil
	}
	fit, polish := r.Method, r.Method == "" || r.Method == ClosedLoop
	if polish {
		fit = Trajectories
	}
	// Where paths have rivals, data are dear, and the value has kinks that regression smooths the wrong way.
	dataWeight, polishWeight := 0.3, 0.1
	if r.Survey.Tries > 1 || r.Method == ClosedLoop {
		dataWeight, polishWeight = 0.6, 0.4
	}
	plan := []phase{{name: "optimal paths", weight: dataWeight, run: func() error { _, err := t.data(); return err }}}
	add := func(model Model, method Method, weight float64, steps int, run func() error) {
		plan = append(plan, phase{string(model) + ", " + string(method), weight, steps, r.Method != "" && r.Method != method, run})
	}
	if r.Model == Polynomial {
		if add(Polynomial, fit, 0.5, 0, func() error { return t.fitPolynomial(fit) }); polish {
			add(Polynomial, ClosedLoop, 1, polishSteps, t.polishPolynomial)
		}
		return r.spread(plan)
	}
	if r.Degree > 0 && r.Method != ClosedLoop && !r.Survey.Gradual {
		add(Polynomial, fit, 0.1, 0, func() error { return t.fitPolynomial(fit) })
	}
	if add(Network, fit, 1, regressionSteps, func() error { return t.trainNetwork(fit) }); polish {
		add(Network, ClosedLoop, polishWeight, descentSteps, func() error { return t.trainNetwork(ClosedLoop) })
	}
	return r.spread(plan)
}

// chooses reports whether the user left both the model and the method open, so that the LQR law competes too.
func (r *Recipe) chooses() bool { return r.Model == "" && r.Method == "" }

// length returns how many times longer than the fast preset a run without a budget is.
func (r *Recipe) length() float64 {
	switch {
	case r.Steps > 0 && r.Model != Polynomial:
		return float64(r.Steps) / (regressionSteps + descentSteps)
	case r.Preset == training.Accurate:
		return 4
	}
	return 1
}

// spread shares the run's steps among its phases, in the proportion of their usual steps.
func (r *Recipe) spread(plan []phase) []phase {
	usual := 0
	for _, p := range plan {
		usual += p.steps
	}
	left := r.Steps
	if left == 0 && r.Budget == 0 {
		left = int(r.length()) * usual
	}
	for i := range plan {
		if p := &plan[i]; p.steps > 0 {
			share := int(math.Floor(float64(left) * float64(p.steps) / float64(usual)))
			usual, p.steps = usual-p.steps, share
			if left -= share; r.Steps > 0 {
				p.steps = max(share, 1)
			}
		}
	}
	return plan
}

// place is how far a run has come. With the best law and the device's state, it is a checkpoint.
type place struct {
	Phase int `json:"phase"`
	Steps int `json:"-"` // of the whole run

	// These are of the phase in progress.
	Step   int     `json:"step"`
	Share  float64 `json:"share"`
	Checks int     `json:"checks"` // validations made

	// Paths is how many optimal paths the data hold. A resumed run solves for them again.
	Paths int `json:"paths"`
	// Theta and Penalty are the polynomial that the last phase or round left.
	Theta   []float64 `json:"theta,omitempty"`
	Penalty float64   `json:"penalty,omitempty"`
	// Score is the best law's validation cost, and nil if any law that is validated replaces it.
	Score *float64 `json:"score,omitempty"`
}

// pace spreads a phase over its steps or its time.
type pace struct {
	steps   int
	began   time.Time
	part    float64   // of the time that was left then
	counted time.Time // when the share was last brought up to date
}

// begin gives the first phase its part of the time that is left.
func (t *trainer) begin(plan []phase) {
	own := plan[0].weight * (1 - t.place.Share)
	all := own
	for _, later := range plan[1:] {
		all += later.weight
	}
	t.pace = pace{steps: plan[0].steps, began: time.Now(), part: own / max(all, 1e-9)}
}

// allowance returns the phase's time. It shrinks as the run learns what the verdict will take.
func (t *trainer) allowance() time.Duration {
	if t.recipe.Budget == 0 {
		return math.MaxInt64 / 4
	}
	const margin = 0.97
	end := t.began.Add(time.Duration(margin*float64(t.recipe.Budget)) - t.reserve)
	return time.Duration(t.pace.part * float64(end.Sub(t.pace.began)))
}

func (t *trainer) late() bool { return time.Since(t.pace.began) > t.allowance() }

// inTime is pause for work that is spoilt by being cut short, and so may overrun its phase somewhat.
func (t *trainer) inTime() (bool, error) {
	return time.Since(t.pace.began) < 2*t.allowance(), t.pause()
}

// stepsWithin returns how many steps to make next, such that bursts start at multiples of their length.
func (t *trainer) stepsWithin(burst int) int {
	if t.pace.counted.IsZero() { // what the phase did before its first step is no guide
		t.pace.counted = time.Now()
	}
	steps := burst - t.place.Step%burst
	if t.pace.steps > 0 {
		steps = max(1, min(steps, t.pace.steps-t.place.Step))
	}
	return steps
}

// advance notes steps that were made.
func (t *trainer) advance(steps int) {
	p, now := &t.place, time.Now()
	p.Step, p.Steps = p.Step+steps, p.Steps+steps
	if t.recipe.Budget > 0 {
		took, left := now.Sub(t.pace.counted), t.allowance()-now.Sub(t.pace.began)
		if p.Share += (1 - p.Share) * float64(took) / float64(took+left); t.pace.counted.IsZero() || left < took/2 {
			p.Share = 1
		}
	}
	if t.pace.counted = now; t.pace.steps > 0 {
		p.Share = min(1, max(p.Share, float64(p.Step)/float64(t.pace.steps)))
	}
}
