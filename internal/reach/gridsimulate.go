package reach

import (
	"runtime"
	"slices"
	"sync"

	"github.com/hjlearn/hjlearn/internal/modelfile"
)

// GridSimulator is a Simulator for a grid. It takes the same steps, but on the host, where the grid is.
type GridSimulator struct {
	hostStep
	grid *modelfile.Grid
}

// NewGridSimulator returns a GridSimulator for a file that holds a grid.
func NewGridSimulator(file *modelfile.File) (*GridSimulator, error) {
	step, err := newHostStep(file.System)
	return &GridSimulator{step, file.Grid}, err
}

// Close does nothing, as there is no device.
func (s *GridSimulator) Close() error { return nil }

// Run is Simulator.Run.
func (s *GridSimulator) Run(times, states []float64, keep func(i int, path Path) error) ([]Outcome, error) {
	n, outcomes := len(s.system.States), make([]Outcome, len(times))
	paths := make([]Path, min(len(times), 8*runtime.GOMAXPROCS(0)))
	for i := range paths {
		width := 1 + n + s.system.Inputs()
		paths[i] = slices.Collect(slices.Chunk(make([]float64, (s.steps+1)*width), width))
	}
	for first := 0; first < len(times); first += len(paths) {
		part := paths[:min(len(paths), len(times)-first)]
		var group sync.WaitGroup
		for i, path := range part {
			group.Go(func() { outcomes[first+i] = s.follow(path, times[first+i], states[(first+i)*n:][:n]) })
		}
		group.Wait()
		for i := 0; i < len(part) && keep != nil; i++ {
			if err := keep(first+i, part[i]); err != nil {
				return nil, err
			}
		}
	}
	return outcomes, nil
}

// follow fills in the path from one start.
func (s *GridSimulator) follow(path Path, t float64, start []float64) (outcome Outcome) {
	n, h := len(start), t/float64(s.steps)
	registers := make([]float64, max(s.grid.Registers(), s.advance.Registers(), s.back.Registers()))
	answer, moved := make([]float64, 1+n+s.system.Inputs()), make([]float64, n+1)
	x, lost := slices.Clone(start), false
	s.system.Wrap(x)
	for k, point := range path {
		point[0] = h * float64(s.steps-k)
		if k < s.steps {
			s.grid.Answer(answer, registers, s.system.LookAhead(point[0]), x)
		}
		if k == 0 {
			outcome.Value = answer[0]
		}
		copy(point[1+copy(point[1:], x):], answer[1+n:])
		registers[copy(registers, point)] = h
		s.advance.Run(moved, registers)
		if lost = lost || k < s.steps && moved[n] != 0; !lost {
			copy(x, moved)
		}
	}
	outcome.Cost = settledCost(s.system, s.cost(path, registers), canStart(s.system, t, start), lost)
	return outcome
}
