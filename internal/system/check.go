package system

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/internal/program"
)

// MaxUniforms bounds the random numbers from which a start is computed.
const MaxUniforms = 4096

// Check reports whether a system read from a file is consistent and safe to run.
func (s *System) Check() error {
	n, clock := len(s.States), s.Clocks()
	if s.Kind != Avoid && s.Kind != Reach && s.Kind != Forward && s.Kind != Minimize {
		return fmt.Errorf("unknown kind of problem %.40q", s.Kind)
	}
	if n == 0 || s.Horizon <= 0 {
		return errors.New("the problem has no states or no horizon")
	}
	firstParam := n - len(s.Defaults())
	for i, state := range s.States {
		switch domain := state.Domain(); {
		case state.Lo >= state.Hi:
			return fmt.Errorf("state %.40q has an empty range", state.Name)
		case (state.Default != nil) != (i >= firstParam) || firstParam == 0:
			return fmt.Errorf("parameters must come after the states, and %.40q is out of place", state.Name)
		case state.Limits != nil && (s.Kind != Minimize || state.Periodic):
			return fmt.Errorf("state %.40q cannot have limits", state.Name)
		case !Finite([]float64{domain.Lo, domain.Hi}) || domain.Lo > state.Lo || domain.Hi < state.Hi:
			return fmt.Errorf("the limits of state %.40q are not finite or do not contain its range", state.Name)
		}
	}
	for _, sphere := range s.Spheres {
		for _, i := range sphere {
			if i < 0 || i >= n {
				return fmt.Errorf("a unit sphere names state %d of %d", i, n)
			}
		}
	}
	nominal := n
	if s.Nominal != nil && s.Nominal.Inputs > n {
		nominal++
	}
	if err := checkPrograms(
		signature{"dynamics", s.Dynamics, n + s.Inputs() + clock, n, required},
		signature{"bounds", s.Bounds, n + clock, 2 * s.Inputs(), required},
		signature{"policy", s.Policy, 2*n + clock, s.Inputs(), required},
		signature{"nominal", s.Nominal, nominal, len(s.Controls), optional},
		signature{"extent", s.Extent, n + 1, 1, optional},
	); err != nil {
		return err
	}
	if s.Kind == Minimize {
		return s.checkMinimize()
	}
	if s.Cost != nil || s.Admit != nil || s.Starts != nil || s.Equilibrium != nil {
		return fmt.Errorf("a problem of kind %s has parts that belong to minimize", s.Kind)
	}
	return checkPrograms(signature{"target", s.Target, n + clock, 1, required}, signature{"obstacle", s.Obstacle, n + clock, 1, optional})
}

func (s *System) checkMinimize() error {
	n, m, e := len(s.States), len(s.Controls), s.Equilibrium
	switch {
	case s.Target != nil || s.Obstacle != nil || len(s.Disturbances) > 0 || s.Timed:
		return errors.New("a problem of kind minimize has a target, an obstacle, a disturbance or a clock")
	case m == 0:
		return errors.New("a problem of kind minimize has no controls")
	case s.Uniforms() < 0 || s.Uniforms() > MaxUniforms:
		return fmt.Errorf("starts: it draws %d numbers", s.Uniforms())
	case e == nil || len(e.State) != n || len(e.Control) != m || len(e.Costate) != n:
		return errors.New("the equilibrium is missing or has the wrong size")
	case !Finite(slices.Concat(e.State, e.Control, e.Costate, []float64{e.Cost})):
		return errors.New("the equilibrium is not finite")
	}
	return checkPrograms(
		signature{"cost", s.Cost, n + m, 1, required},
		signature{"admit", s.Admit, n + m, m, required},
		signature{"starts", s.Starts, s.Uniforms(), n, optional},
	)
}

// signature is what one of a system's programs must look like.
type signature struct {
	name            string
	program         *program.Program
	inputs, outputs int
	required        bool
}

const required, optional = true, false

func checkPrograms(signatures ...signature) error {
	for _, s := range signatures {
		if err := s.program.Check(s.inputs, s.outputs); err != nil && (s.required || s.program != nil) {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// Finite reports whether no number is NaN or infinite.
func Finite[T ~float32 | ~float64](numbers []T) bool {
	return !slices.ContainsFunc(numbers, func(x T) bool { return math.IsNaN(float64(0 * x)) })
}
