package grid

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

const (
	huge     = 1e30
	maxSteps = 1_000_000
	// stepsPerTempo resolves a problem that changes with time faster than its states move.
	stepsPerTempo = 16
	surveyedTimes = 129
)

// The most cells that a step may cross. Beyond the first number kinks wear down faster, and from 1.74 steps are unstable.
const (
	domainCourant = 1.2
	marginCourant = 1.6
)

// errUnsolvable reports a problem that cannot be solved on the nodes given.
var errUnsolvable = errors.New("the grid cannot be solved")

// march is a grid that is ready to be solved.
type march struct {
	device cpu.Device
	system *system.System
	lattice.Function
	fixed           []column // the offsets, and the survey's results
	least, greatest []float32
	steps           []int // to each time from the one before
}

// newMarch surveys the nodes, and picks the time steps.
func newMarch(ctx context.Context, device cpu.Device, s *system.System, f lattice.Function) (m *march, err error) {
	m = &march{device: device, system: s, Function: f}
	n, nodes := len(f.Axes), f.Axes.Len()
	for i, a := range f.Axes {
		stride := f.Axes.Stride(i)
		m.fixed = append(m.fixed, repeating(a.Nodes*stride, func(node int) float32 { return float32(a.At(node/stride) - s.States[i].Centre()) }))
	}
	survey := make([][]float32, 2+n)
	for i := range survey {
		survey[i] = make([]float32, nodes)
		m.fixed = append(m.fixed, stored(survey[i]))
	}
	if err := m.survey(ctx, survey); err != nil {
		return nil, err
	}
	m.least, m.greatest = survey[0], survey[1]

	pace, fastest, x := 0.0, 0, make([]float64, n) // in steps for each unit of time
	for node := range nodes {
		here := 0 * float64(m.least[node]+m.greatest[node])
		for i, a := range f.Axes {
			here += float64(survey[2+i][node]) / a.Step
		}
		if !(here < huge) {
			return nil, fmt.Errorf("%w: the dynamics or the sets are not finite at %s", errUnsolvable, m.describe(node))
		}
		if here/domainCourant <= pace {
			continue
		}
		courant := marginCourant
		if f.Axes.Place(x, node); s.Contains(x) {
			courant = domainCourant
		}
		if here/courant > pace {
			pace, fastest = here/courant, node
		}
	}
	pace = max(pace, stepsPerTempo*reach.Tempo(s))
	if steps := s.Horizon * pace; steps > maxSteps {
		return nil, fmt.Errorf("%w: it would take %.3g time steps, and the limit is %d; use fewer nodes or a shorter horizon. The dynamics are fastest at %s",
			errUnsolvable, steps, maxSteps, m.describe(fastest))
	}
	for k, t := range f.Times[1:] {
		m.steps = append(m.steps, max(1, int(math.Ceil((t-f.Times[k])*pace))))
	}
	return m, nil
}

// survey runs surveyProgram with no time to go. If the system changes with time, each speed is then raised to its greatest.
func (m *march) survey(ctx context.Context, results [][]float32) (err error) {
	sweeper, err := newSweeper(m.device, surveyProgram(m.system), 1)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sweeper.Close()) }()
	offsets := m.fixed[:len(m.Axes)]
	if err := sweeper.sweep(ctx, []float32{0}, offsets, results...); err != nil || !m.system.Timed {
		return err
	}
	other := make([][]float32, len(results))
	for i := range other {
		other[i] = make([]float32, m.Axes.Len())
	}
	for _, t := range times(m.system.Horizon, surveyedTimes)[1:] {
		if err := sweeper.sweep(ctx, []float32{float32(t)}, offsets, other...); err != nil {
			return err
		}
		for i := 2; i < len(results); i++ {
			for node, speed := range other[i] {
				results[i][node] = max(results[i][node], speed+0*(other[0][node]+other[1][node])) // NaN unless the sets are finite
			}
		}
	}
	return nil
}

func (m *march) describe(node int) string {
	x := make([]float64, len(m.Axes))
	m.Axes.Place(x, node)
	var parts []string
	for i, state := range m.system.States {
		parts = append(parts, fmt.Sprintf("%s = %.4g", state.Name, x[i]))
	}
	if !m.system.Contains(x) {
		return strings.Join(parts, ", ") + ", which a smaller --margin would leave out"
	}
	return strings.Join(parts, ", ")
}

func (m *march) totalSteps() (total int) {
	for _, steps := range m.steps {
		total += steps
	}
	return total
}

func (m *march) work() float64 { return float64(m.totalSteps()) * float64(m.Axes.Len()) }

// run fills in the values, and tells advance of each step's work. It uses the third-order TVD Runge-Kutta method of
// four stages, which are Euler steps of half the length: for a third more work, it steps up to twice as far as that of three.
func (m *march) run(ctx context.Context, advance func(work float64)) (_ *lattice.Function, err error) {
	sweeper, err := newSweeper(m.device, stageProgram(m.system, m.Axes), 4)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, sweeper.Close()) }()
	f, nodes := m.Function, m.Axes.Len()
	value, first, second := make([]float32, nodes), make([]float32, nodes), make([]float32, nodes)
	for node := range value {
		value[node] = max(m.least[node], m.greatest[node])
	}
	stages := []struct {
		share    float32
		from, to float32 // the times of the value and of the result, in steps
		in       []column
		out      []float32
	}{
		{1, 0, 0.5, m.columns(value, value), first}, {1, 0.5, 1, m.columns(first, first), second},
		{1.0 / 3, 1, 0.5, m.columns(value, second), first}, {1, 0.5, 1, m.columns(first, first), value},
	}

	f.Values = append(make([]float32, 0, len(f.Times)*nodes), value...)
	for k, steps := range m.steps {
		step := float32((f.Times[k+1] - f.Times[k]) / float64(steps))
		for i := range steps {
			t := float32(f.Times[k]) + float32(i)*step
			for _, stage := range stages {
				if err := sweeper.sweep(ctx, []float32{step / 2, stage.share, t + stage.from*step, t + stage.to*step}, stage.in, stage.out); err != nil {
					return nil, err
				}
			}
			advance(float64(nodes))
		}
		if f.Values = append(f.Values, value...); !system.Finite(value) {
			return nil, fmt.Errorf("%w: the value blows up before t = %.3g; shorten the horizon, or bound the set's expression", errUnsolvable, f.Times[k+1])
		}
	}
	return &f, nil
}

// columns returns the inputs of stageProgram.
func (m *march) columns(start, value []float32) []column {
	in := append(slices.Clone(m.fixed), stored(start), stored(value))
	for axis := range m.Axes {
		for distance := -halo; distance <= halo; distance++ {
			if distance != 0 {
				in = append(in, neighbours(value, m.Axes, axis, distance))
			}
		}
	}
	return in
}
