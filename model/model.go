// Package model loads a learned value function and answers with its value, gradient and control.
//
// It is what a robot links: pure Go, with none of the training machinery, and a model file runs
// no script. Time is always time-to-go, from 0 to the horizon. A feedback law does not depend on it.
package model

import (
	"io"
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Kind is the question that a model answers. But for Minimize, its method Good reports whether a value means success.
type Kind = system.Kind

const (
	// Avoid means that the control can keep out of the failure set from states with value > 0.
	Avoid = system.Avoid
	// Reach means that the control can reach the target, past any obstacle, from states with value ≤ 0.
	Reach = system.Reach
	// Forward means that some inputs lead from the start set to the states with value ≤ 0. Its time
	// counts from the start, and its inputs are those with which such a path arrives.
	Forward = system.Forward
	// Minimize means that the control is a feedback law, and the value estimates its cost from here on.
	Minimize = system.Minimize
)

// State is one coordinate: its Name, its range from Lo to Hi, and whether it is Periodic.
// Its method Domain gives the range that the model covers, which for Minimize is wider.
// The last ones may be parameters of which the model covers a range; those have a Default.
type State = system.State

// Model is a value function and its controller. It is safe for concurrent use.
type Model struct {
	file      *modelfile.File
	newEngine func() engine
}

// Load reads the model file at a path.
func Load(path string) (*Model, error) { return wrap(modelfile.Load(path)) }

// Read reads a model file.
func Read(r io.Reader) (*Model, error) { return wrap(modelfile.Read(r)) }

func wrap(file *modelfile.File, err error) (*Model, error) {
	if err != nil {
		return nil, err
	}
	return Of(file), nil
}

// Of is for hjlearn's own commands, which need the file too. Other programs use Load or Read.
func Of(file *modelfile.File) *Model {
	file.State = nil
	return &Model{file, engines(file)}
}

// Name returns the name of the problem.
func (m *Model) Name() string { return m.file.System.Name }

// Source returns the text of the problem file.
func (m *Model) Source() string { return m.file.System.Source }

// Kind returns the question that the model answers.
func (m *Model) Kind() Kind { return m.file.System.Kind }

// Horizon returns the problem's horizon. For horizon = inf, it is how far the value was followed.
func (m *Model) Horizon() float64 { return m.file.System.Horizon }

// Settled reports whether the problem has horizon = inf and its value stopped changing by the Horizon.
// The model then answers for any later time, +Inf included. largest is its largest value: for a tracker that
// avoids minus its error, -largest bounds that error.
func (m *Model) Settled() (largest float64, settled bool) {
	if !m.file.Settled() {
		return 0, false
	}
	return m.file.Settling.Largest, true
}

// Finished reports whether training ran to its end. A model that was stopped early is less
// accurate, and its domain may end before the horizon.
func (m *Model) Finished() bool { return m.file.Finished() }

// Faults says why fresh rollouts at the end of training found the model poor. A finished model
// without faults passed that test, which is a measurement and not a proof.
func (m *Model) Faults() []string { return slices.Clone(m.file.Faults) }

// States returns the coordinates of a state, in order.
func (m *Model) States() []State { return slices.Clone(m.file.System.States) }

// Controls returns the names of the controls, in order.
func (m *Model) Controls() []string { return slices.Clone(m.file.System.Controls) }

// Disturbances returns the names of the disturbances, in order.
func (m *Model) Disturbances() []string { return slices.Clone(m.file.System.Disturbances) }
