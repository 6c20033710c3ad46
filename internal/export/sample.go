package export

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/model"
)

const (
	defaultNodes  = 140_000 // in all
	defaultSlices = 11
	maxSamples    = 1 << 27 // as float64 they fit a MAT-file's 2 GiB
)

// sampler gives a model's values on a grid.
type sampler struct {
	file  *modelfile.File
	model *model.Model
	axes  lattice.Axes
	times []float64 // nil for a feedback law
	own   bool      // whether the axes are a solved model's, with its margin
}

// newSampler spreads nodes evenly over the domain, unless the model has its own and no others are asked for.
func newSampler(file *modelfile.File, m *model.Model, o Options) (*sampler, error) {
	states, counts := file.System.States, o.Nodes
	n := len(states)
	if counts == nil {
		counts = []int{min(int(math.Pow(defaultNodes, 1/float64(n))), 201)}
	}
	if len(counts) == 1 {
		counts = slices.Repeat(counts, n)
	}
	slicing := cmp.Or(o.Slices, defaultSlices)
	switch {
	case n > maxAxes:
		return nil, fmt.Errorf("a grid is exported for at most %d states, and this model has %d; export .onnx or .c", maxAxes, n)
	case len(file.System.Spheres) > 0:
		return nil, errors.New("a grid fills a box, and this problem keeps states on a unit sphere; export .onnx or .c")
	case len(counts) != n:
		return nil, fmt.Errorf("--nodes has %d counts; give one for all states, or one for each of %s", len(counts), strings.Join(file.System.StateNames(), ", "))
	case slices.Min(counts) < 2:
		return nil, errors.New("--nodes must be at least 2 for each state")
	case file.Law != nil && o.Slices != 0:
		return nil, errors.New("a feedback law does not depend on time; leave out --slices")
	case slicing < 1 || slicing > maxSamples>>10:
		return nil, fmt.Errorf("--slices must be from 1 to %d", maxSamples>>10)
	}
	s := &sampler{file: file, model: m}
	for i, state := range states {
		domain := state.Domain()
		s.axes = append(s.axes, lattice.Spread(domain.Lo, domain.Hi-domain.Lo, counts[i], state.Periodic))
	}
	if file.Law == nil {
		for k := range slicing - 1 {
			s.times = append(s.times, file.Covered*float64(k)/float64(slicing-1))
		}
		s.times = append(s.times, file.Covered)
	}
	if file.Grid != nil && o.Nodes == nil {
		s.axes, s.own = file.Grid.Axes, true
	}
	if file.Grid != nil && o.Slices == 0 {
		s.times = file.Grid.Times
	}
	count := float64(max(len(s.times), 1))
	for _, a := range s.axes {
		count *= float64(a.Nodes)
	}
	if count > maxSamples {
		return nil, fmt.Errorf("the grid would have %.3g values, and the limit is %d; ask for fewer --nodes or --slices", count, maxSamples)
	}
	return s, nil
}

func (s *sampler) summary() string {
	summary := "values on " + strings.Trim(strings.ReplaceAll(fmt.Sprint(s.axes.Counts()), " ", "×"), "[]") + " nodes"
	if s.times != nil {
		summary += fmt.Sprintf(" at %d time(s)", len(s.times))
	}
	return summary
}

// box returns the corners of the grid. The far end of a periodic axis is not a node.
func (s *sampler) box() (lo, hi []float64, periodic []int) {
	for i, a := range s.axes {
		end := a.Nodes - 1
		if a.Periodic {
			end, periodic = a.Nodes, append(periodic, i)
		}
		lo, hi = append(lo, a.Lo), append(hi, a.At(end))
	}
	return lo, hi, periodic
}

// writeValues writes one time after the other, with the last state running fastest unless columnMajor is set.
func writeValues[T kernels.Number](ctx context.Context, w io.Writer, s *sampler, columnMajor bool) error {
	const block = 4800
	axes, n, evaluator := slices.Clone(s.axes), len(s.axes), s.model.NewEvaluator()
	if columnMajor {
		slices.Reverse(axes)
	}
	times := s.times
	if times == nil {
		times = []float64{0}
	}
	states, values := make([]float64, block*n), make([]T, block)
	for _, t := range times {
		for first := 0; first < axes.Len(); first += block {
			rows := min(block, axes.Len()-first)
			for row := range rows {
				x := states[row*n:][:n]
				if axes.Place(x, first+row); columnMajor {
					slices.Reverse(x)
				}
				for i := 0; i < n && !s.own; i++ {
					x[i] = min(x[i], s.file.System.States[i].Domain().Hi) // which the last node can pass by rounding
				}
			}
			evaluator.EvaluateAll(slices.Repeat([]float64{t}, rows), states[:rows*n], func(row int, a *model.Answer) {
				if values[row] = T(a.Value); !a.InDomain && !s.own { // beyond a map
					values[row] = T(math.NaN())
				}
			})
			if err := errors.Join(ctx.Err(), binary.Write(w, binary.LittleEndian, values[:rows])); err != nil {
				return err
			}
		}
	}
	return nil
}

func convert[To, From int | int32 | int64 | float64](from []From) (to []To) {
	for _, x := range from {
		to = append(to, To(x))
	}
	return to
}
