package feedback

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// Method names a loss.
type Method string

// The methods.
const (
	ClosedLoop   Method = "closed-loop"  // the mean cost of the law's own paths
	Trajectories Method = "trajectories" // the error of the control along optimal paths
	Points       Method = "points"       // the error of the control at their starts
)

// Choices are what a user may choose of a feedback model. Whatever is zero is left to the run.
type Choices struct {
	Method  Method `json:"method,omitempty"`
	Model   Model  `json:"model,omitempty"`
	Basis   Basis  `json:"basis,omitempty"`
	Degree  int    `json:"degree,omitempty"`
	Sobolev int    `json:"sobolev,omitempty"`
}

// Options are a user's choices.
type Options struct {
	training.Options
	Choices
}

// Recipe is everything that decides a run, and is stored with the model. A Method or Model that
// is empty means that validation picks one.
type Recipe struct {
	Seed   uint64          `json:"seed"`
	Preset training.Preset `json:"preset"`
	Choices

	Width int `json:"width,omitempty"`
	Depth int `json:"depth,omitempty"`
	// Batch is the samples in a step of a network's regression, and a polynomial's training starts.
	Batch int `json:"batch"`
	// The run ends after Steps or within Budget, whichever comes first. With neither, each phase
	// makes the preset's steps.
	Steps  int           `json:"steps,omitempty"`
	Budget time.Duration `json:"budget_ns,omitempty"`

	Survey *Survey `json:"survey,omitempty"`
}

// Run is training that has yet to begin, or to go on.
type Run struct {
	File   *modelfile.File // with the best law so far, if there is one
	Recipe Recipe
	place  place
}

// fewStates is the most states for which polynomials are worth trying unasked.
const fewStates = 3

// NewTraining returns a new run. With a budget, it times the device to pick sizes.
func NewTraining(device kernels.Device, s *system.System, o Options) (*Run, error) {
	r := Recipe{Seed: o.SeedOrDefault(), Preset: cmp.Or(o.Preset, training.Fast), Choices: o.Choices, Steps: o.Steps, Budget: o.Budget}
	polynomial := o.Model == Polynomial || o.Basis != "" || o.Degree != 0 || o.Sobolev != 0 || o.Preset == training.Paper
	network := o.Model == Network || o.Width != 0 || o.Depth != 0
	switch {
	case polynomial && network:
		return nil, errors.New("degree, sobolev, basis and the paper preset are for the polynomial model, and width and depth for the network; choose one model")
	case polynomial:
		r.Model, r.Batch = Polynomial, cmp.Or(o.Batch, 256)
	case network:
		r.Model = Network
	}
	if r.Preset == training.Paper {
		r.Method = cmp.Or(r.Method, ClosedLoop)
	}
	if r.Model != Polynomial {
		preset := training.Size{Width: 64, Depth: 4, Batch: 512}
		if r.Preset == training.Accurate {
			preset = training.Size{Width: 64, Depth: 5, Batch: 1024}
		}
		size, err := o.Size(device, preset, training.Affordable)
		if err != nil {
			return nil, err
		}
		r.Width, r.Depth, r.Batch = size.Width, size.Depth, size.Batch
	}
	run := &Run{File: &modelfile.File{System: s, Runs: []modelfile.Run{{}}}, Recipe: r}
	if n := len(s.States); r.Model == Polynomial || r.Model == "" && n <= fewStates {
		return run, run.Recipe.sizePolynomial(n)
	}
	return run, nil
}

func (r *Recipe) sizePolynomial(states int) error {
	basis, terms := Tensor, 450.0
	if states > fewStates {
		basis, terms = Cross, 800
	} else if r.Model == Polynomial && r.Preset != training.Paper {
		terms = 1700
	}
	r.Basis, r.Sobolev = cmp.Or(r.Basis, basis), cmp.Or(r.Sobolev, 1)
	r.Degree = cmp.Or(r.Degree, min(r.Basis.largest(states, terms), 40), r.Basis.lowest())
	return r.Basis.check(states, r.Degree)
}

// Resume returns the rest of the run that a checkpoint holds. The options may move the end of the
// run, and must agree on the rest.
func Resume(checkpoint *modelfile.File, o Options) (*Run, error) {
	run, last := &Run{File: checkpoint}, checkpoint.LastRun()
	r := &run.Recipe
	err := json.Unmarshal(last.Recipe, r)
	if err == nil && !checkpoint.Finished() {
		err = json.Unmarshal(last.Place, &run.place)
	}
	if err != nil {
		return nil, fmt.Errorf("its recipe cannot be read: %w", err)
	}
	run.place.Steps = last.Steps
	stored := training.Options{Preset: r.Preset, Seed: &r.Seed, Steps: r.Steps, Width: r.Width, Depth: r.Depth, Batch: r.Batch, Budget: r.Budget}
	moved, err := o.Resumes(checkpoint, stored,
		training.Keeps("method", o.Method, r.Method), training.Keeps("model", o.Model, r.Model), training.Keeps("basis", o.Basis, r.Basis),
		training.Keeps("degree", o.Degree, r.Degree), training.Keeps("sobolev", o.Sobolev, r.Sobolev))
	if moved {
		r.Steps, r.Budget = o.Steps, o.Budget
	}
	return run, err
}
