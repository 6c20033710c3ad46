package reach

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels"
)

// Paths is a network's Simulator or a GridSimulator.
type Paths interface {
	Run(times, states []float64, keep func(i int, path Path) error) ([]Outcome, error)
	Close() error
}

// OpenPaths returns the simulator that suits a model, sized for about the given number of starts at a time.
func OpenPaths(device kernels.Device, file *modelfile.File, starts int) (Paths, error) {
	if file.Settled() {
		return &endlessPaths{device: device, file: file, starts: starts}, nil
	}
	if file.Grid != nil {
		return NewGridSimulator(file)
	}
	return NewSimulator(device, file, starts)
}

// endlessPaths is for a model that answers for any time. It takes more steps for paths beyond the horizon.
type endlessPaths struct {
	Paths    // nil until the first run
	device   kernels.Device
	file     *modelfile.File
	starts   int
	duration float64 // that the steps resolve
}

func (p *endlessPaths) Run(times, states []float64, keep func(i int, path Path) error) ([]Outcome, error) {
	if longest := slices.Max(append([]float64{p.file.System.Horizon}, times...)); longest > p.duration {
		if err := errors.Join(p.Close(), p.open(longest)); err != nil {
			return nil, err
		}
	}
	return p.Paths.Run(times, states, keep)
}

func (p *endlessPaths) open(duration float64) error {
	scales, err := measure(p.file.System.WithHorizon(duration))
	if err != nil {
		return fmt.Errorf("a path of t = %g is too long to simulate: %w", duration, err)
	}
	steps := simulationRefinement * scales.Steps
	if p.file.Grid == nil {
		s, err := newSimulator(p.device, p.file, p.starts, steps, opponent{})
		if err == nil {
			p.Paths, p.duration = s, duration
		}
		return err
	}
	s, err := NewGridSimulator(p.file)
	if err == nil {
		s.steps, p.Paths, p.duration = steps, s, duration
	}
	return err
}

func (p *endlessPaths) Close() (err error) {
	if p.Paths != nil {
		err = p.Paths.Close()
	}
	p.Paths, p.duration = nil, 0
	return err
}
