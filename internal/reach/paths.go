package reach

import (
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
	if file.Grid != nil {
		return NewGridSimulator(file)
	}
	return NewSimulator(device, file, starts)
}
