// Package chain describes functions that are programs with matrix products and a network between
// them. A feedback law is one, and is stored as one, so the JSON names are part of the model format.
package chain

import (
	"errors"
	"fmt"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// Chain works on a list of columns, which starts with its inputs. Each link appends its program's
// outputs and then its core's results. The last link has no core, and gives the chain's outputs.
// In a file, all others have one.
type Chain struct {
	Inputs int    `json:"inputs"`
	Links  []Link `json:"links"`
}

// Link runs a program on some columns, and a core on that program's outputs.
type Link struct {
	Reads   []int            `json:"reads"`
	Program *program.Program `json:"program"`
	Core    Core             `json:"core,omitempty"`
	Matrix  int              `json:"matrix,omitempty"`
	Results int              `json:"results,omitempty"`
}

// Core is what a link does with the row a of its program's outputs. M is the link's matrix.
type Core string

// The cores. The last two serve training, and are never stored.
const (
	Product    Core = "product"    // a·M
	Transposed Core = "transposed" // a·Mᵀ
	Network    Core = "network"    // the network's output for the features a, then its slope
	Backward   Core = "backward"   // kernels.Backward for a = (Alpha, Q); its results are the Pull
	Outer      Core = "outer"      // adds bᵀc to M's gradient, for a = (b, c)
)

// Weights are the numbers in the cores.
type Weights struct {
	Matrices []Matrix        `json:"matrices"`
	Network  kernels.Network `json:"network,omitzero"`
	Layers   []float32       `json:"-"` // the network's
}

// Matrix is row-major.
type Matrix struct {
	Rows    int       `json:"rows"`
	Columns int       `json:"columns"`
	Data    []float64 `json:"-"`
}

// Factor returns the matrix by which a Product or Transposed core multiplies.
func (l Link) Factor(w *Weights) Matrix {
	m := w.Matrices[l.Matrix]
	if l.Core == Product {
		return m
	}
	data := make([]float64, len(m.Data))
	for j, entry := range m.Data {
		data[j%m.Columns*m.Rows+j/m.Columns] = entry
	}
	return Matrix{m.Columns, m.Rows, data}
}

// Outputs returns how many numbers the chain gives.
func (c *Chain) Outputs() int { return len(c.Links[len(c.Links)-1].Program.Outputs) }

// Len returns about how many operations a row takes, a network's aside.
func (c *Chain) Len() (operations int) {
	for _, link := range c.Links {
		operations += link.Program.Registers() + len(link.Program.Outputs)*(1+link.Results/4)
	}
	return operations
}

// Limits on a chain in a file, far above what training writes.
const (
	maxLinks   = 64
	maxColumns = 1 << 18
)

// Check reports whether a chain read from a file has the given signature and is safe to run.
func (c *Chain) Check(w *Weights, inputs, outputs int) error {
	if c.Inputs != inputs || len(c.Links) == 0 || len(c.Links) > maxLinks {
		return errors.New("it has the wrong number of inputs or links")
	}
	columns := inputs
	for i, link := range c.Links {
		arguments, results, ok := outputs, 0, link.Core == ""
		if i < len(c.Links)-1 {
			arguments, results, ok = link.signature(w)
		}
		if !ok || results != link.Results {
			return fmt.Errorf("link %d has a core that does not fit", i)
		}
		if err := link.Program.Check(len(link.Reads), arguments); err != nil {
			return fmt.Errorf("the program of link %d: %w", i, err)
		}
		for _, column := range link.Reads {
			if column < 0 || column >= columns {
				return fmt.Errorf("link %d reads column %d before it is written", i, column)
			}
		}
		if columns += arguments + results; columns > maxColumns {
			return fmt.Errorf("it has more than %d columns", maxColumns)
		}
	}
	return nil
}

func (l Link) signature(w *Weights) (arguments, results int, ok bool) {
	if l.Core == Network {
		return w.Network.Inputs, 1 + w.Network.Inputs, w.Network.Inputs > 0
	}
	if l.Matrix < 0 || l.Matrix >= len(w.Matrices) {
		return 0, 0, false
	}
	m := w.Matrices[l.Matrix]
	if l.Core == Transposed {
		return m.Columns, m.Rows, true
	}
	return m.Rows, m.Columns, l.Core == Product
}
