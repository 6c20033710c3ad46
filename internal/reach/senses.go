package reach

import (
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Senses say what a network sees of a state. They are measured on the problem, and take the
// place of a first-layer frequency that would have to be tuned. The zero value is the plain states.
type Senses struct {
	// Gains weigh the states.
	Gains []float64 `json:"gains,omitempty"`
	// Clock weighs the time-to-go, of which the share shows little late in a long horizon, or is 0.
	Clock float64 `json:"clock,omitempty"`
	// Ahead is the length of each of two steps along which the sets are watched, or 0.
	Ahead float64 `json:"ahead,omitempty"`
	// Steered adds those steps under each input's extremes.
	Steered bool `json:"steered,omitempty"`
	// Spreads are the usual ranges of the cues. A cue with an empty one is left out.
	Spreads []system.Interval `json:"spreads,omitempty"`
}

// features returns the network's inputs at a time and state.
func (n Senses) features(s *system.System, t expr, x []expr) (features []expr) {
	if n.Clock > 0 {
		features = append(features, t.Scale(2/s.Horizon).Shift(-1).Scale(n.Clock))
	}
	for i, state := range s.States {
		gain := 1.0
		if i < len(n.Gains) {
			gain = n.Gains[i]
		}
		if state.Periodic {
			features = append(features, x[i].Sin().Scale(0.5*gain), x[i].Cos().Scale(0.5*gain))
		} else {
			features = append(features, x[i].Shift(-state.Centre()).Scale(gain/state.Radius()))
		}
	}
	for i, cue := range n.cues(s, t, x) {
		if i < len(n.Spreads) && n.Spreads[i].Lo < n.Spreads[i].Hi {
			const most = 3.0 // far from the domain, a cue levels off there
			usual := n.Spreads[i]
			cue = cue.Shift(-(usual.Lo + usual.Hi) / 2).Scale(2 / (usual.Hi - usual.Lo))
			features = append(features, cue.Div(t.Graph().Norm(cue.Scale(1/most), t.Graph().Const(1))).Clamp(-most, most))
		}
	}
	return features
}

// cues are the parts of the sets, and how they change over two steps with the inputs at rest and
// at their extremes. They share the problem's symmetries, which a network is slow to find in the
// states: for two cars they amount to the range, the closing speed and the side to turn to.
func (n Senses) cues(s *system.System, t expr, x []expr) (cues []expr) {
	watch := func(t expr, x []expr) []expr {
		at := setsAt(s, t, x)
		return append(parts(at.target), parts(at.obstacle)...)
	}
	now, bounds := watch(t, x), graph.CallAt(s, s.Bounds, t, x)
	if len(now) > 1 {
		cues = slices.Clone(now)
	}
	// glimpse returns the parts after each step, with one input the given share of the way between its bounds.
	glimpse := func(input int, share float64) (seen [2][]expr) {
		inputs := make([]expr, s.Inputs())
		for i := range inputs {
			place := 0.5
			if i == input {
				place = share
			}
			inputs[i] = bounds[2*i].Scale(1 - place).Add(bounds[2*i+1].Scale(place))
		}
		t, x := t, slices.Clone(x)
		for step := range seen {
			for i, rate := range graph.CallAt(s, s.Dynamics, t, x, inputs) {
				x[i] = x[i].Add(rate.Scale(n.Ahead))
			}
			t = t.Shift(-n.Ahead)
			seen[step] = watch(t, x)
		}
		return seen
	}
	compare := func(from, to []expr) {
		for i := range min(len(from), len(to)) {
			cues = append(cues, to[i].Sub(from[i]))
		}
	}
	if n.Ahead > 0 {
		rest := glimpse(-1, 0)
		compare(now, rest[0])
		compare(rest[0], rest[1])
	}
	for input := 0; n.Steered && input < s.Inputs(); input++ {
		compare(glimpse(input, 0)[1], glimpse(input, 1)[1])
	}
	return cues
}

// parts returns the expressions that a set takes the least or greatest of, without constant factors and offsets.
func parts(set expr) []expr {
	if set == nil {
		return nil
	}
	op, operands := set.Operation()
	operands = slices.DeleteFunc(slices.Clone(operands), func(e expr) bool { _, constant := e.Constant(); return constant })
	switch {
	case len(operands) == 2 && (op == program.Min || op == program.Max):
		found := parts(operands[0])
		for _, part := range parts(operands[1]) {
			if !slices.Contains(found, part) {
				found = append(found, part)
			}
		}
		return found
	case len(operands) == 1 && slices.Contains([]program.Op{program.Add, program.Sub, program.Mul, program.Neg, program.Min, program.Max}, op):
		return parts(operands[0])
	}
	return []expr{set}
}
