// Package modelfile reads and writes model files and checkpoints. docs/model.md describes
// the format; the JSON names here are part of it.
package modelfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// File is a learned value function with the problem that it solves.
type File struct {
	System *system.System `json:"system"`
	// A reachability problem has a Network or a Grid, and a minimize problem a Law.
	Network Network `json:"network,omitzero"`
	Grid    *Grid   `json:"grid,omitempty"`
	Law     *Law    `json:"law,omitempty"`
	// Covered is the time-to-go up to which the value was trained. It is less than the horizon
	// only if training was stopped early.
	Covered float64 `json:"covered"`
	// Faults say why the verdict at the end of training found the model poor, if it did.
	Faults []string `json:"faults,omitempty"`
	// Settling is nil unless the problem is Endless and the model is finished.
	Settling *Settling `json:"settling,omitempty"`
	// Origin names the program that trained an imported network.
	Origin string `json:"origin,omitempty"`
	// Certificate is nil unless this very model was certified: reading drops that of any other.
	Certificate *Certificate `json:"certificate,omitempty"`
	// Runs are the training run and any tuning after it, in order.
	Runs []Run `json:"runs"`
	// State is what a checkpoint holds, beyond the weights, to go on with its last run.
	State map[string][]float32 `json:"-"`
}

// Settling is what came of lengthening the horizon.
type Settling struct {
	// Settled says that the value stopped changing, so that the one at the horizon stands for all later times.
	Settled bool `json:"settled"`
	// Largest is the largest value at the horizon, with any parameters at their defaults.
	Largest float64 `json:"largest_value"`
}

// Settled reports whether the model answers for times beyond its horizon.
func (f *File) Settled() bool { return f.Settling != nil && f.Settling.Settled }

// Network is a sine network with the programs around it. Since the file holds these programs,
// a change in how models are parameterised needs no change of format.
type Network struct {
	kernels.Network
	Weights []float32 `json:"-"`

	Features *program.Program `json:"features"` // (t, x) → the network's inputs
	Value    *program.Program `json:"value"`    // (t, x, output) → the value as training sees it
	Readout  *program.Program `json:"readout"`  // (t, x, output, slope) → (value, gradient, u, d)
}

// Run records one run of training or tuning.
type Run struct {
	Recipe   json.RawMessage `json:"recipe"` // the trainer's settings, seed included
	Steps    int             `json:"steps"`
	Progress float64         `json:"progress"` // of the schedule; 1 when it has ended
	// Elapsed is the computing time so far. A finished run omits it, so that a seed gives the same file.
	Elapsed time.Duration `json:"elapsed_ns,omitempty"`
	// Place is how far an unfinished run of several phases has come.
	Place json.RawMessage `json:"place,omitempty"`
}

// LastRun returns the latest run. A model that was not trained here has a finished one with no recipe.
func (f *File) LastRun() Run {
	if len(f.Runs) == 0 {
		return Run{Progress: 1}
	}
	return f.Runs[len(f.Runs)-1]
}

// Finished reports whether the last run reached the end of its schedule.
func (f *File) Finished() bool { return f.LastRun().Progress >= 1 }

// Limits on a network's shape.
const (
	MaxWidth  = 1 << 16
	MaxDepth  = 64
	maxInputs = 1 << 16
)

func checkShape(n kernels.Network) error {
	if min(n.Inputs, n.Width, n.Depth) < 1 || n.Inputs > maxInputs || n.Width > MaxWidth || n.Depth > MaxDepth {
		return errors.New("the network has an impossible shape")
	}
	return nil
}

// check reports whether a file that was read is consistent and safe to run.
func (f *File) check() error {
	if f.System == nil {
		return errors.New("it holds no problem")
	}
	if err := f.System.Check(); err != nil {
		return err
	}
	f.dropStaleCertificate()
	switch {
	case (f.Law != nil) != (f.System.Kind == system.Minimize) || f.Law != nil && f.Grid != nil:
		return errors.New("its model is not of its problem's kind")
	case f.Law != nil:
		return f.Law.check(f.System)
	case f.Grid != nil:
		return f.Grid.check(f.System)
	}
	n, net := len(f.System.States), &f.Network
	if err := errors.Join(
		net.Features.Check(1+n, net.Inputs),
		net.Value.Check(2+n, 1),
		net.Readout.Check(2+n+net.Inputs, 1+n+f.System.Inputs()),
	); err != nil {
		return fmt.Errorf("a program of the network: %w", err)
	}
	return nil
}
