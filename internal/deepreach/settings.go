package deepreach

import (
	"fmt"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Form says how the network's output y gives the value.
type Form string

// The forms, with S the value scale.
const (
	Plain Form = "plain" // S·y + mean
	Diff  Form = "diff"  // S·y + V₀
	Exact Form = "exact" // S·t·y + V₀
)

// Settings are what a checkpoint does not record.
type Settings struct {
	Form       Form    `json:"form"`
	ValueScale float64 `json:"value_scale"`
	ValueMean  float64 `json:"value_mean"`
	// AngleScale divides each angle. If it is 0, an angle enters as its sine and cosine.
	AngleScale float64 `json:"angle_scale"`
}

// Choices fix some of the settings. Zero values leave them open.
type Choices struct {
	Form                              Form
	ValueScale, ValueMean, AngleScale *float64
}

func (c Choices) check() error {
	switch {
	case !slices.Contains([]Form{"", Plain, Diff, Exact}, c.Form):
		return fmt.Errorf("form %q is unknown; choose from plain, diff, exact", c.Form)
	case c.ValueMean != nil && (c.Form == Diff || c.Form == Exact):
		return fmt.Errorf("the %s form has no value mean", c.Form)
	case c.ValueMean != nil && math.IsNaN(*c.ValueMean-*c.ValueMean):
		return fmt.Errorf("the value mean must be finite, not %g", *c.ValueMean)
	}
	for _, scale := range []*float64{c.ValueScale, c.AngleScale} {
		if scale != nil && (!(*scale > 0) || math.IsInf(*scale, 0)) {
			return fmt.Errorf("a scale must be finite and above 0, not %g", *scale)
		}
	}
	return nil
}

func chosenOr(choice *float64, usual ...float64) []float64 {
	if choice != nil {
		return []float64{*choice}
	}
	return usual
}

// candidates returns those of upstream's usual settings that agree with the choices and with the network's inputs.
func (c Choices) candidates(s *system.System, inputs int) (all []Settings, err error) {
	plain, angles := 1+len(s.States), 0
	for _, state := range s.States {
		if state.Periodic {
			angles++
		}
	}
	var angleScales []float64
	if inputs == plain || inputs == plain+1 { // upstream's rocket has a last input that is always 0
		angleScales = chosenOr(c.AngleScale, 1.2*math.Pi, math.Pi)
		if angles == 0 {
			angleScales = angleScales[:1]
		}
	}
	if angles > 0 && inputs == plain+angles && c.AngleScale == nil {
		angleScales = append(angleScales, 0)
	}
	if angleScales == nil {
		return nil, fmt.Errorf("it does not fit %s: the network has %d inputs, and the time and the problem's states are %d", s.Name, inputs, plain)
	}
	for _, form := range []Form{Plain, Diff, Exact} {
		if c.Form != "" && c.Form != form || c.ValueMean != nil && form != Plain {
			continue
		}
		mean := 0.0
		if form == Plain {
			mean = chosenOr(c.ValueMean, 0.25)[0]
		}
		for _, valueScale := range chosenOr(c.ValueScale, 25, 50) {
			for _, angleScale := range angleScales {
				all = append(all, Settings{form, valueScale, mean, angleScale})
			}
		}
	}
	return all, nil
}

// form returns the settings as expressions. The time is not scaled, and other states are by their ranges.
func (settings Settings) form(s *system.System, inputs int) reach.ForeignForm {
	return func(t *graph.Expr, x []*graph.Expr, initial, output *graph.Expr) ([]*graph.Expr, *graph.Expr) {
		features := []*graph.Expr{t}
		for i, state := range s.States {
			switch {
			case !state.Periodic:
				features = append(features, x[i].Shift(-state.Centre()).Scale(1/state.Radius()))
			case settings.AngleScale == 0:
				features = append(features, x[i].Sin(), x[i].Cos())
			default:
				features = append(features, x[i].Scale(1/settings.AngleScale))
			}
		}
		if len(features) < inputs {
			features = append(features, t.Graph().Const(0))
		}
		scaled := output.Scale(settings.ValueScale)
		switch settings.Form {
		case Diff:
			return features, scaled.Add(initial)
		case Exact:
			return features, scaled.Mul(t).Add(initial)
		}
		return features, scaled.Shift(settings.ValueMean)
	}
}
