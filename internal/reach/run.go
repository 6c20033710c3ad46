package reach

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// Run is training or tuning that has yet to begin, or to go on.
type Run struct {
	File    *modelfile.File // its last run is this one
	Recipe  Recipe
	untuned *modelfile.File // the model that tuning started from
}

// NewTraining returns a run from random weights. With a budget, it times the device to pick sizes.
func NewTraining(device kernels.Device, s *system.System, o Options) (*Run, error) {
	recipe, err := trainingRecipe(device, s, o)
	if err != nil {
		return nil, err
	}
	return &Run{File: &modelfile.File{System: s, Network: newNetwork(s, recipe), Runs: []modelfile.Run{{}}}, Recipe: recipe}, nil
}

// NewTuning returns a run from a trained model.
func NewTuning(device kernels.Device, start *modelfile.File, o Options) (*Run, error) {
	recipe, err := tuningRecipe(device, start, o)
	if err != nil {
		return nil, err
	}
	file := *start
	file.Runs, file.State = append(slices.Clone(start.Runs), modelfile.Run{}), nil
	return &Run{File: &file, Recipe: recipe, untuned: start}, nil
}

// Resume returns the rest of the run that a checkpoint holds. start is the model that it tunes,
// or a File without weights. The options may move the end of the run, and must agree on the rest.
func Resume(checkpoint, start *modelfile.File, o Options) (*Run, error) {
	run := &Run{File: checkpoint, untuned: start}
	r := &run.Recipe
	if err := json.Unmarshal(checkpoint.LastRun().Recipe, r); err != nil {
		return nil, fmt.Errorf("its recipe cannot be read: %w", err)
	}
	if weights := start.Network.Weights; r.Tune != (weights != nil) || r.Tune && r.Start != fingerprint(weights) {
		return nil, errors.New("it comes from another command or another model")
	}
	for _, setting := range []struct {
		name    string
		differs bool
	}{
		{"preset", cmp.Or(o.Preset, r.Preset) != r.Preset},
		{"loss", o.Loss != "" && (o.Loss == Sup) != r.Sup},
		{"seed", o.Seed != nil && *o.Seed != r.Seed},
		{"width", cmp.Or(o.Width, r.Width) != r.Width},
		{"depth", cmp.Or(o.Depth, r.Depth) != r.Depth},
		{"batch", cmp.Or(o.Batch, r.Batch) != r.Batch},
	} {
		if setting.differs {
			return nil, fmt.Errorf("it has another %s", setting.name)
		}
	}
	if o.Steps != 0 && o.Steps != r.Steps || o.Budget != 0 && o.Budget != r.Budget {
		switch last := checkpoint.LastRun(); {
		case checkpoint.Finished():
			return nil, errors.New("it has finished, and a finished run cannot be lengthened (`hjlearn tune` trains it further)")
		case o.Steps != 0 && o.Steps <= last.Steps || o.Budget != 0 && o.Budget <= last.Elapsed:
			return nil, fmt.Errorf("it has used %d steps and %v already, and the steps and the budget count them", last.Steps, last.Elapsed.Round(time.Millisecond))
		}
		r.Steps, r.Budget = o.Steps, o.Budget
	}
	return run, nil
}
