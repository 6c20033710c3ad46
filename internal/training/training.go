// Package training holds what runs of every kind share: the user's options, and how a run reports.
package training

import (
	"errors"
	"fmt"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
)

// ErrDiverged reports training that no longer gives numbers.
var ErrDiverged = errors.New("training diverged")

// Preset names a recipe.
type Preset string

// The presets. Fast is the default.
const (
	Fast     Preset = "fast"
	Accurate Preset = "accurate"
	Paper    Preset = "paper"
)

// Options are a user's choices. Whatever is zero is left to the preset and the budget.
type Options struct {
	Preset                     Preset
	Seed                       *uint64
	Steps, Width, Depth, Batch int
	Budget                     time.Duration
}

// SeedOrDefault returns the seed to use.
func (o Options) SeedOrDefault() uint64 {
	if o.Seed == nil {
		return 1
	}
	return *o.Seed
}

// Setting is something that a resumed run cannot change.
type Setting struct {
	Name    string
	Differs bool
}

// Keeps returns a Setting that differs if a value is given, and is not the one stored.
func Keeps[T comparable](name string, given, stored T) Setting {
	var none T
	return Setting{name, given != none && given != stored}
}

// Resumes checks that the options suit a checkpoint that was made with the stored ones.
// It reports whether they move the end of the run.
func (o Options) Resumes(checkpoint *modelfile.File, stored Options, more ...Setting) (moved bool, err error) {
	for _, setting := range append(more,
		Keeps("preset", o.Preset, stored.Preset), Setting{"seed", o.Seed != nil && *o.Seed != *stored.Seed},
		Keeps("width", o.Width, stored.Width), Keeps("depth", o.Depth, stored.Depth), Keeps("batch", o.Batch, stored.Batch),
	) {
		if setting.Differs {
			return false, fmt.Errorf("it has another %s", setting.Name)
		}
	}
	switch last := checkpoint.LastRun(); {
	case !Keeps("", o.Steps, stored.Steps).Differs && !Keeps("", o.Budget, stored.Budget).Differs:
		return false, nil
	case checkpoint.Finished() && checkpoint.Law != nil:
		return false, errors.New("it has finished, and a finished run cannot be lengthened")
	case checkpoint.Finished():
		return false, errors.New("it has finished, and a finished run cannot be lengthened (`hjlearn tune` trains it further)")
	case o.Steps != 0 && o.Steps <= last.Steps || o.Budget != 0 && o.Budget <= last.Elapsed:
		return false, fmt.Errorf("it has used %d steps and %v already, and the steps and the budget count them", last.Steps, last.Elapsed.Round(time.Millisecond))
	}
	return true, nil
}

// ProgressInterval is the time between a run's reports.
const ProgressInterval = 200 * time.Millisecond

// Progress is the state of a run.
type Progress struct {
	Step           int
	Share          float64 // of the schedule
	Losses         []NamedLoss
	StepsPerSecond float64
	Left           time.Duration
}

// NamedLoss is the mean of one loss over a batch.
type NamedLoss struct {
	Name  string
	Value float64
}

// Cadence says when to store a checkpoint: at the start, and then every tenth of the run, but at
// least every minute and at most every other second.
type Cadence struct {
	stored time.Time
	share  float64
}

// Keep calls store if a checkpoint is due at this share of the run.
func (c *Cadence) Keep(share float64, store func() error) error {
	if age := time.Since(c.stored); age <= time.Minute && (age <= 2*time.Second || share <= c.share+0.1) {
		return nil
	}
	err := store()
	c.stored, c.share = time.Now(), share
	return err
}
