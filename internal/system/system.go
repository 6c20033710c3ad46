// Package system holds a traced control system as plain data. It is stored in model files,
// so its JSON names are part of that format.
package system

import (
	"math"
	"math/rand/v2"

	"github.com/hjlearn/hjlearn/internal/program"
)

// Kind is the question that a problem asks.
type Kind string

// The kinds of problem. Reach covers reach-avoid: see System.Obstacle. Forward is Reach in reversed
// time: its Dynamics are the negated rates, its Target is the start, and no input opposes the others.
const (
	Avoid    Kind = "avoid"
	Reach    Kind = "reach"
	Forward  Kind = "forward"
	Minimize Kind = "minimize"
)

// Sign is +1 if the control raises the value and -1 if it lowers it.
func (k Kind) Sign() float64 {
	if k == Avoid {
		return 1
	}
	return -1
}

// Good reports whether a value or a path's cost means success: safe, arriving in time, or reachable. NaN never does.
func (k Kind) Good(value float64) bool {
	if k == Avoid {
		return value > 0
	}
	return value <= 0
}

// Interval is the numbers from Lo to Hi.
type Interval struct {
	Lo float64 `json:"lo"`
	Hi float64 `json:"hi"`
}

// State is one coordinate and its range of interest, which for Minimize is the range of starts.
type State struct {
	Name     string  `json:"name"`
	Lo       float64 `json:"lo"`
	Hi       float64 `json:"hi"`
	Periodic bool    `json:"periodic,omitempty"` // an angle on [-π, π)

	// Default marks a parameter of which the model covers a range, and is its usual value.
	// Such states never move, and come after the others.
	Default *float64 `json:"default,omitempty"`

	// Limits is the wider range that a Minimize model covers. It is nil for an angle, and until
	// the problem file or training gives it.
	Limits *Interval `json:"limits,omitempty"`
}

// Domain returns the limits if there are any, and otherwise the range.
func (s State) Domain() Interval {
	if s.Limits != nil {
		return *s.Limits
	}
	return Interval{s.Lo, s.Hi}
}

// Centre returns the middle of the range.
func (s State) Centre() float64 { return s.Lo/2 + s.Hi/2 }

// Radius returns half the length of the range.
func (s State) Radius() float64 { return s.Hi/2 - s.Lo/2 }

// Param is a parameter with the value that it had when the problem was traced.
type Param struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// Equilibrium is the steady state of least running cost.
type Equilibrium struct {
	State   []float64 `json:"state"`
	Control []float64 `json:"control"`
	Costate []float64 `json:"costate"` // the p at which cost + p·f is stationary in x and u
	Cost    float64   `json:"cost"`
}

// System is a problem after tracing. Below, x is the state, u the controls, d the disturbances
// and p the value's gradient in x, each in the order of declaration.
type System struct {
	Name   string  `json:"name"`
	Doc    string  `json:"doc,omitempty"`
	Source string  `json:"source"`
	Params []Param `json:"params,omitempty"`

	Kind         Kind     `json:"kind"`
	Horizon      float64  `json:"horizon"`
	States       []State  `json:"states"`
	Controls     []string `json:"controls,omitempty"`
	Disturbances []string `json:"disturbances,omitempty"`
	Spheres      [][]int  `json:"spheres,omitempty"` // groups of states that have unit length

	// Timed says that Dynamics, Target, Obstacle, Bounds and Policy take the Clock as one more, last input.
	Timed bool `json:"timed,omitempty"`
	// AtHorizon says that the Target counts only when no time is left. Otherwise it counts all the way, as a tube.
	AtHorizon bool `json:"at_horizon,omitempty"`
	// Endless says that the problem has horizon = inf. Horizon is then how far a model got, or before that the first one to try.
	Endless bool `json:"endless,omitempty"`

	Dynamics *program.Program `json:"dynamics"`           // (x, u, d) → x'
	Target   *program.Program `json:"target,omitempty"`   // x → ℓ, which is ≤ 0 in the failure set or target; nil for Minimize
	Obstacle *program.Program `json:"obstacle,omitempty"` // x → a number ≤ 0 in the obstacle; nil if there is none
	Bounds   *program.Program `json:"bounds"`             // x → the least and greatest value of each input in turn, ±Inf for no bound
	Policy   *program.Program `json:"policy"`             // (x, p) → the (u, d) that attain the Hamiltonian

	// Nominal is the user's own controller, x → admissible u, for a filter to guard. It may be nil,
	// and it may take the clock after x, whether the system is Timed or not.
	Nominal *program.Program `json:"nominal,omitempty"`

	// Maps are the files that the problem read. With any, Extent is (x, clock) → 1 where all have data, and 0 elsewhere.
	Maps   []Map            `json:"maps,omitempty"`
	Extent *program.Program `json:"extent,omitempty"`

	// Only Minimize has these. Its Policy gives the admissible u of least cost + p·f.
	Cost        *program.Program `json:"cost,omitempty"`   // (x, u) → the running cost
	Admit       *program.Program `json:"admit,omitempty"`  // (x, u) → the nearest admissible u
	Starts      *program.Program `json:"starts,omitempty"` // numbers uniform in [0, 1) → x; nil if starts fill the ranges
	Equilibrium *Equilibrium     `json:"equilibrium,omitempty"`
}

// StateNames returns the states' names in order.
func (s *System) StateNames() []string {
	names := make([]string, len(s.States))
	for i, state := range s.States {
		names[i] = state.Name
	}
	return names
}

// Defaults returns those of the last states, which are the parameters with ranges.
func (s *System) Defaults() (defaults []float64) {
	for _, state := range s.States {
		if state.Default != nil {
			defaults = append(defaults, *state.Default)
		}
	}
	return defaults
}

// Inputs returns the number of controls and disturbances together.
func (s *System) Inputs() int { return len(s.Controls) + len(s.Disturbances) }

// Game reports whether the controls have an opponent.
func (s *System) Game() bool { return len(s.Disturbances) > 0 && s.Kind != Forward }

// Project moves x onto the system's unit spheres, in place.
func (s *System) Project(x []float64) {
	for _, sphere := range s.Spheres {
		length := sphereLength(sphere, x)
		for _, i := range sphere {
			x[i] /= length
		}
	}
}

// Wrap moves the angles of x into [-π, π), in place.
func (s *System) Wrap(x []float64) {
	for i := range s.States {
		if s.States[i].Periodic {
			x[i] -= 2 * math.Pi * math.Floor(x[i]/(2*math.Pi)+0.5)
		}
	}
}

// Uniforms returns how many numbers Sample draws.
func (s *System) Uniforms() int {
	if s.Starts != nil {
		return s.Starts.Inputs
	}
	return len(s.States)
}

// Sample stores in x a state within the ranges, given a source of uniform numbers in [0, 1).
func (s *System) Sample(x []float64, uniform func() float64) {
	if s.Starts == nil {
		for i, state := range s.States {
			x[i] = state.Centre() + state.Radius()*(2*uniform()-1)
		}
	} else {
		registers := make([]float64, s.Starts.Registers())
		for i := range s.Starts.Inputs {
			registers[i] = uniform()
		}
		s.Starts.Run(x, registers)
		s.Wrap(x)
	}
	s.Project(x)
}

// RandomGradient returns one that favours no state, whatever its units. The Policy makes extreme inputs of it.
func (s *System) RandomGradient(random *rand.Rand) []float64 {
	gradient := make([]float64, len(s.States))
	for i, state := range s.States {
		gradient[i] = random.NormFloat64() / state.Radius()
	}
	return gradient
}

// SphereTolerance admits a quaternion that was written with three decimals.
const SphereTolerance = 2e-3

// Contains reports whether x lies in the domain. Any finite angle does.
func (s *System) Contains(x []float64) bool {
	for i, state := range s.States {
		domain := state.Domain()
		inside := domain.Lo <= x[i] && x[i] <= domain.Hi
		if !inside && (!state.Periodic || math.IsNaN(x[i]) || math.IsInf(x[i], 0)) {
			return false
		}
	}
	for _, sphere := range s.Spheres {
		if math.Abs(sphereLength(sphere, x)-1) > SphereTolerance {
			return false
		}
	}
	return true
}

func sphereLength(sphere []int, x []float64) float64 {
	var sum float64
	for _, i := range sphere {
		sum += x[i] * x[i]
	}
	return math.Sqrt(sum)
}
