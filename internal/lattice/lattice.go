// Package lattice holds a function of time and state as its values on a regular grid, and
// interpolates it. It is stored in model files, so its JSON names are part of that format.
package lattice

import (
	"errors"
	"math"
)

// MaxAxes bounds the work of interpolation, which doubles with each axis.
const MaxAxes = 12

// Axis has its nodes at Lo + i·Step. On a periodic one, the first follows the last.
type Axis struct {
	Lo       float64 `json:"lo"`
	Step     float64 `json:"step"`
	Nodes    int     `json:"nodes"`
	Periodic bool    `json:"periodic,omitempty"`
}

// Spread returns the axis that covers a range with so many nodes.
func Spread(lo, length float64, nodes int, periodic bool) Axis {
	if periodic {
		return Axis{Lo: lo, Step: length / float64(nodes), Nodes: nodes, Periodic: true}
	}
	return Axis{Lo: lo, Step: length / float64(nodes-1), Nodes: nodes}
}

// At returns the place of a node.
func (a Axis) At(i int) float64 { return a.Lo + float64(i)*a.Step }

// Axes number their nodes with the last axis running fastest.
type Axes []Axis

// Len returns the number of nodes.
func (axes Axes) Len() int { return axes.Stride(-1) }

// Stride returns the difference in number between neighbours along an axis.
func (axes Axes) Stride(axis int) int {
	stride := 1
	for _, a := range axes[axis+1:] {
		stride *= a.Nodes
	}
	return stride
}

// Counts returns the number of nodes on each axis.
func (axes Axes) Counts() (counts []int) {
	for _, a := range axes {
		counts = append(counts, a.Nodes)
	}
	return counts
}

// Place stores the place of a node in x.
func (axes Axes) Place(x []float64, node int) {
	for i := len(axes) - 1; i >= 0; i-- {
		x[i], node = axes[i].At(node%axes[i].Nodes), node/axes[i].Nodes
	}
}

// Function is a slice of values for each of some rising times.
type Function struct {
	Axes   Axes      `json:"axes"`
	Times  []float64 `json:"times"`
	Values []float32 `json:"-"` // by time, and then by node
}

// Shape returns that of the values.
func (f *Function) Shape() []int { return append([]int{len(f.Times)}, f.Axes.Counts()...) }

// Slice returns the values at one of the times.
func (f *Function) Slice(k int) []float32 { return f.Values[k*f.Axes.Len():][:f.Axes.Len()] }

// Check reports whether a function read from a file is consistent and safe to interpolate.
func (f *Function) Check() error {
	if len(f.Axes) > MaxAxes || len(f.Times) < 2 {
		return errors.New("it has too many axes or too few times")
	}
	for k, t := range f.Times[1:] {
		if t <= f.Times[k] {
			return errors.New("its times do not rise")
		}
	}
	count := float64(len(f.Times))
	for _, a := range f.Axes {
		if count *= float64(a.Nodes); a.Nodes < 2 || a.Step <= 0 || math.IsInf(a.At(a.Nodes), 0) {
			return errors.New("an axis is empty or endless")
		}
	}
	if count != float64(len(f.Values)) {
		return errors.New("it has the wrong number of values")
	}
	return nil
}
