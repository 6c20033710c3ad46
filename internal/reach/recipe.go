package reach

import (
	"time"

	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/kernels"
)

// Recipe is everything that decides a run. It is stored with the model, so that a resumed run
// is the same run even if the defaults have changed since.
type Recipe struct {
	Seed uint64 `json:"seed"`
	// Paper selects DeepReach's model and loss instead of the exact boundary and rollout labels.
	Paper bool `json:"paper,omitempty"`
	// Sup trains on each loss's largest value in a batch instead of its mean.
	Sup bool `json:"sup,omitempty"`
	// Tune marks a run that starts from a trained model. Unless Paper is set, it adds the worst
	// errors to the mean ones, and its result must prove better than its start.
	Tune bool `json:"tune,omitempty"`
	// Start identifies the weights that tuning started from.
	Start string `json:"start,omitempty"`

	Width int `json:"width"`
	Depth int `json:"depth"`
	Batch int `json:"batch"`
	// The schedule ends after Steps or within Budget, whichever comes first. One of them may be 0.
	Steps  int           `json:"steps,omitempty"`
	Budget time.Duration `json:"budget_ns,omitempty"`

	Optimizer optimize.Method `json:"optimizer"`
	Rate      float64         `json:"rate"`
	WarmUp    int             `json:"warm_up"` // steps
	Decay     float64         `json:"decay"`   // the final share of the run, over which the rate falls to 0
	// The time-to-go being trained grows from 0 to the horizon between these shares of the run.
	Pretraining float64 `json:"pretraining"`
	Curriculum  float64 `json:"curriculum"`

	Scales Scales `json:"scales"`
}

// paths returns the number of rollouts in a set of labels.
func (r Recipe) paths() int {
	return max(128, int(float64(r.Batch)*0.25*minSteps/float64(r.Scales.Steps))/128*128)
}

// labelInterval returns the number of steps between sets of labels.
func (r Recipe) labelInterval() int {
	base := 25
	return base * min(8, max(1, int(0.5+float64(r.paths()*r.Scales.Steps)/(float64(r.Batch)*0.25*minSteps))))
}

func (r Recipe) basisInterval(step int) int { return 25 }

// deviceSeed gives each of a model's runs other random numbers, even under one seed.
func (r Recipe) deviceSeed(run int) uint64 { return kernels.RandomKey(r.Seed, uint32(run), 0) }
