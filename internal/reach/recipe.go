package reach

import (
	"time"

	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// Recipe is everything that decides a run. It is stored with the model, so that a resumed run
// is the same run even if the defaults have changed since.
type Recipe struct {
	Seed uint64 `json:"seed"`
	// Preset Paper selects DeepReach's model and loss instead of the exact boundary and rollout labels.
	Preset training.Preset `json:"preset"`
	// Sup trains on each loss's largest value in a batch instead of its mean.
	Sup bool `json:"sup,omitempty"`
	// Tune marks a run that starts from a trained model. But for Paper, it adds the worst
	// errors to the mean ones, and its result must prove better than its start.
	Tune bool `json:"tune,omitempty"`
	// Start identifies the weights that tuning or a warm start began with.
	Start string `json:"start,omitempty"`
	// Imitates does so instead if the run has a new network, which it first fits to that model's values.
	Imitates string `json:"imitates,omitempty"`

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

	// Every LabelInterval steps, this many Paths are rolled out for labels.
	Paths         int `json:"paths"`
	LabelInterval int `json:"label_interval"`
	// Cautious gives up part of the set for claims that hold, where paths are too long and states too many to learn it all.
	Cautious bool `json:"cautious,omitempty"`
	// PathSteps is how many steps each takes, or 0 for the Scales' Steps.
	PathSteps int `json:"path_steps,omitempty"`

	Scales Scales `json:"scales"`
	Senses Senses `json:"senses,omitzero"`
}

// sizeLabels rolls out a path for about every hundred samples trained on, or fewer if paths are long.
func (r *Recipe) sizeLabels() {
	const interval, fewest = 25, 128
	r.PathSteps = r.Scales.coarse
	wanted := min(interval*r.Batch*min(r.PathSteps, ampleSteps)/minSteps, kernels.MaxCount/2)
	r.Paths = max(fewest, wanted/r.PathSteps/fewest*fewest)
	r.LabelInterval = interval * min(max(1, (r.Paths*r.PathSteps+wanted/2)/wanted), 8)
}

// deviceSeed gives each of a model's runs other random numbers, even under one seed.
func (r Recipe) deviceSeed(run int) uint64 { return kernels.RandomKey(r.Seed, uint32(run), 0) }
