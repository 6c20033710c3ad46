package reach

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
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
	if recipe.Preset != training.Paper {
		recipe.Senses = calibrate(s, recipe.Scales)
	}
	return &Run{File: &modelfile.File{System: s, Network: newNetwork(s, recipe), Runs: []modelfile.Run{{}}}, Recipe: recipe}, nil
}

// NewTuning returns a run from a trained model.
func NewTuning(device kernels.Device, start *modelfile.File, o Options) (*Run, error) {
	if start.Origin != "" && o.Preset != training.Paper {
		return newRefit(device, start, o)
	}
	recipe, err := tuningRecipe(device, start, o)
	if err != nil {
		return nil, err
	}
	file := uncapped(start) // or training would learn the cap
	file.Runs, file.State, file.Certificate = append(slices.Clone(start.Runs), modelfile.Run{}), nil, nil
	return &Run{File: file, Recipe: recipe, untuned: start}, nil
}

// Resume returns the rest of the run that a checkpoint holds. start is the model that it tunes,
// or a File without weights. The options may move the end of the run, and must agree on the rest.
func Resume(checkpoint, start *modelfile.File, o Options) (*Run, error) {
	run := &Run{File: checkpoint, untuned: start}
	r := &run.Recipe
	if err := json.Unmarshal(checkpoint.LastRun().Recipe, r); err != nil {
		return nil, fmt.Errorf("its recipe cannot be read: %w", err)
	}
	if weights := start.Network.Weights; r.Tune != (weights != nil) || r.Tune && cmp.Or(r.Start, r.Imitates) != fingerprint(weights) {
		return nil, errors.New("it comes from another command or another model")
	}
	stored := training.Options{Preset: r.Preset, Seed: &r.Seed, Steps: r.Steps, Width: r.Width, Depth: r.Depth, Batch: r.Batch, Budget: r.Budget}
	moved, err := o.Resumes(checkpoint, stored, training.Setting{Name: "loss", Differs: o.Loss != "" && (o.Loss == Sup) != r.Sup})
	if moved {
		r.Steps, r.Budget = o.Steps, o.Budget
	}
	return run, err
}
