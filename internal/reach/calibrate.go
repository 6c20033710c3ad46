package reach

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Limits on cues, beyond which they would cost more than the network.
const (
	maxCues      = 48
	maxCueLength = 1500 // of their program
)

// calibrate gives a network the richest cues that are within the limits.
func calibrate(s *system.System, scales Scales) (senses Senses) {
	ahead, oneStep := min(scales.Time, s.Horizon)/2, len(s.Dynamics.Code)+len(s.Target.Code)+len(s.States)
	for _, richer := range []Senses{{}, {Ahead: ahead}, {Ahead: ahead, Steered: true}} {
		if richer.Ahead > 0 && oneStep > maxCueLength/2 || richer.Steered && s.Inputs()*oneStep > 2*maxCueLength {
			break // too long even to build
		}
		if richer.Ahead > 0 && tracks(s) {
			break // the controller would switch at their kinks, and an opponent with time to spare can slide along those
		}
		g := graph.New()
		t, x := g.Var(), g.Vars(len(s.States))
		cues := graph.Lower(append([]expr{t}, x...), richer.cues(s, t, x))
		if len(cues.Code) > maxCueLength {
			break
		}
		if richer.Spreads = spreads(s, cues); richer.used() > maxCues {
			break
		} else if richer.used() > senses.used() {
			senses = richer
		}
	}
	senses.Gains = influence(s, scales)
	if spans := s.Horizon / (3 * scales.Time); spans > 1.5 {
		senses.Clock = min(spans, 6)
	}
	if senses.Ahead > 0 { // the states then only fill in what the cues leave open
		floats.Scale(min(max(2/float64(len(s.States)), 0.3), 1), senses.Gains)
	}
	return senses
}

// used counts the cues that are not left out.
func (n Senses) used() (count int) {
	for _, usual := range n.Spreads {
		if usual.Lo < usual.Hi {
			count++
		}
	}
	return count
}

// spreads returns the usual range of each output of a program in the time and state. It is empty
// for one that jumps or is not finite in or near the domain, as the value would do the same.
func spreads(s *system.System, cues *program.Program) []system.Interval {
	const probes, chords, margin = 512, 16, 1.25
	random, points := rand.New(rand.NewPCG(1, 2)), make([][]float64, probes)
	columns := make([][]float64, len(cues.Outputs))
	for probe := range points {
		x := make([]float64, len(s.States))
		s.Sample(x, random.Float64)
		for i, state := range s.States {
			if widens(state) {
				x[i] = state.Centre() + margin*(x[i]-state.Centre())
			}
		}
		s.Project(x)
		points[probe] = append([]float64{s.Horizon * random.Float64()}, x...)
		for i, cue := range cues.Eval(points[probe]...) {
			columns[i] = append(columns[i], cue)
		}
	}
	usual := make([]system.Interval, len(columns))
	for i, column := range columns {
		if slices.ContainsFunc(column, func(cue float64) bool { return !(math.Abs(cue) < huge) }) {
			continue
		}
		lo, hi, jump := quantile(column, 0.05), quantile(column, 0.95), 0.0
		if hi-lo <= 1e-4*max(hi, -lo) { // a constant, but for rounding
			continue
		}
		for chord := range chords {
			jump = max(jump, largestJump(cues.Only(i), points[2*chord], points[2*chord+1]))
		}
		if jump < 0.01*(hi-lo) {
			usual[i] = system.Interval{Lo: lo, Hi: hi}
		}
	}
	return usual
}

// largestJump returns what is left of a function's change between two points, once bisection has closed in on it.
func largestJump(f *program.Program, from, to []float64) float64 {
	first, last := f.Eval(from...)[0], f.Eval(to...)[0]
	for range 16 {
		middle := make([]float64, len(from))
		for i := range middle {
			middle[i] = (from[i] + to[i]) / 2
		}
		if between := f.Eval(middle...)[0]; math.Abs(between-first) > math.Abs(last-between) {
			to, last = middle, between
		} else {
			from, first = middle, between
		}
	}
	return math.Abs(last - first)
}

// influence returns the root of how much each state changes the cost of paths under held inputs, against the one that does most.
func influence(s *system.System, scales Scales) []float64 {
	const starts, steps, nudge, least = 48, 32, 0.2, 0.1
	h := s.Horizon / max(steps, float64(scales.needed)/3)
	cost := func(x, inputs []float64) float64 {
		x = slices.Clone(x)
		cost, blocked := math.Inf(1), math.Inf(-1)
		for step := range steps {
			t := s.Horizon - float64(step)*h
			s.Project(x)
			if s.Obstacle != nil {
				blocked = max(blocked, -s.EvalAt(s.Obstacle, t, x)[0])
			}
			if here := max(blocked, s.EvalAt(s.Target, t, x)[0]); here < cost || s.AtHorizon {
				cost = here
			}
			for i, rate := range s.EvalAt(s.Dynamics, t, x, inputs) {
				x[i] += h * rate
			}
		}
		return math.Atan(cost / scales.Linear)
	}
	random, n := rand.New(rand.NewPCG(1, 3)), len(s.States)
	gains, x := make([]float64, n), make([]float64, n)
	for range starts {
		s.Sample(x, random.Float64)
		inputs := extremeInputs(s, s.Horizon, x, random)
		before := cost(x, inputs)
		for i, state := range s.States {
			moved := slices.Clone(x)
			moved[i] += math.Copysign(nudge*state.Radius(), state.Centre()-x[i])
			if change := cost(moved, inputs) - before; !math.IsNaN(change) {
				gains[i] = math.Hypot(gains[i], change)
			}
		}
	}
	const noise = 1e-9 // with no influence at all, the states count alike
	most := slices.Max(gains) + noise
	for i := range gains {
		gains[i] = max(math.Sqrt((gains[i]+noise)/most), least)
	}
	return gains
}
