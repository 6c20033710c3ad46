package modelfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Grid is the value function of a reachability problem, as solved on a grid.
type Grid struct {
	lattice.Function
	Readout *program.Program `json:"readout"` // (x, interpolated value, gradient, t if the system is Timed) → (value, gradient, u, d)
}

const gridTensor = "values"

// Registers returns the length of the scratch space that Answer needs.
func (g *Grid) Registers() int { return g.Readout.Registers() + 1 }

// Answer stores the value, gradient and inputs at a time and state in results. It does not allocate.
func (g *Grid) Answer(results, registers []float64, t float64, x []float64) {
	n := copy(registers, x)
	registers[n], registers[2*n+1] = g.At(registers[n+1:][:n], t, x), t
	g.Readout.Run(results, registers)
}

func (g *Grid) takeTensors(tensors map[string]tensor) error {
	t := tensors[gridTensor]
	if g.Values = t.data; !slices.Equal(t.shape, g.Shape()) {
		return errMisshapen(gridTensor)
	}
	if !system.Finite(g.Values) {
		return errors.New("a value is not finite")
	}
	return nil
}

func (g *Grid) check(s *system.System) error {
	n := len(s.States)
	if len(g.Axes) != n {
		return fmt.Errorf("the grid has %d axes for %d states", len(g.Axes), n)
	}
	if err := errors.Join(g.Check(), g.Readout.Check(1+2*n+s.Clocks(), 1+n+s.Inputs())); err != nil {
		return fmt.Errorf("the grid: %w", err)
	}
	return nil
}
