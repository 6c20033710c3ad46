package cli

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/riccati"
	"github.com/hjlearn/hjlearn/internal/system"
)

// checkSamples is how many states measure a set.
const checkSamples = 50000

type checkReport struct {
	problemSummary
	Horizon      *float64       `json:"horizon"` // nil for inf
	Ranges       []system.State `json:"ranges"`
	Controls     []string       `json:"controls"`
	Disturbances []string       `json:"disturbances"`
	Params       []system.Param `json:"params"`

	*setsReport // for avoid and reach
	*costReport // for minimize
	*mapsReport // with distance_map or field
}

type setsReport struct {
	Tube          bool    `json:"tube"`
	Timed         bool    `json:"timed"`
	SetShare      float64 `json:"set_share"` // of the failure set or target
	Obstacle      bool    `json:"obstacle"`
	ObstacleShare float64 `json:"obstacle_share"`
}

type costReport struct {
	Equilibrium *system.Equilibrium `json:"equilibrium"`
	Bounds      []controlBounds     `json:"bounds"`
	OwnStarts   bool                `json:"own_starts"` // the file calls starts
	Dropped     int                 `json:"riccati_dropped"`
	Note        string              `json:"riccati_note"`
	Slowest     float64             `json:"slowest_rate"` // of the linear closed loop
	Fastest     float64             `json:"fastest_rate"`
}

// controlBounds are a control's least and greatest values at the equilibrium; nil is no bound.
type controlBounds struct {
	Name string   `json:"name"`
	Lo   *float64 `json:"lo"`
	Hi   *float64 `json:"hi"`
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check PROBLEM",
		Short:   "Trace a problem and show what was understood",
		Example: "  hjlearn check robot.star --set mass=2",
		Args:    takes("PROBLEM"),
	}
	set, show := setFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		s, err := traceProblem(args[0], set)
		if err != nil {
			return err
		}
		report, err := newCheckReport(s)
		if err != nil {
			return err
		}
		return show(report)
	}
	return cmd
}

func newCheckReport(s *system.System) (_ checkReport, err error) {
	r := checkReport{
		problemSummary: summarize(s), Ranges: s.States, mapsReport: newMapsReport(s),
		// An empty list is [] in JSON, where a nil one is null.
		Controls: append([]string{}, s.Controls...), Disturbances: append([]string{}, s.Disturbances...), Params: append([]system.Param{}, s.Params...),
	}
	if !s.Endless {
		r.Horizon = &s.Horizon
	}
	if s.Kind == system.Minimize {
		r.costReport, err = newCostReport(s)
		return r, err
	}
	r.setsReport = &setsReport{Tube: !s.AtHorizon, Timed: s.Timed, SetShare: shareInside(s, s.Target), Obstacle: s.Obstacle != nil}
	if r.Obstacle {
		r.ObstacleShare = shareInside(s, s.Obstacle)
	}
	return r, nil
}

func newCostReport(s *system.System) (*costReport, error) {
	linear, err := riccati.Solve(s)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	r := &costReport{
		Equilibrium: s.Equilibrium, OwnStarts: s.Starts != nil,
		Dropped: linear.Dropped, Note: linear.Note, Slowest: linear.Slowest, Fastest: linear.Fastest,
	}
	ifFinite := func(bound float64) *float64 {
		if math.IsInf(bound, 0) {
			return nil
		}
		return &bound
	}
	bounds := s.Bounds.Eval(s.Equilibrium.State...)
	for i, name := range s.Controls {
		r.Bounds = append(r.Bounds, controlBounds{name, ifFinite(bounds[2*i]), ifFinite(bounds[2*i+1])})
	}
	return r, nil
}

// shareInside estimates the share of the domain in which a set's expression is ≤ 0, on average over time.
func shareInside(s *system.System, set *program.Program) float64 {
	random := rand.New(rand.NewPCG(1, 0))
	registers, level, inside := make([]float64, set.Registers()), make([]float64, 1), 0
	for i := range checkSamples {
		if s.Sample(registers, random.Float64); s.Timed {
			registers[len(s.States)] = s.Horizon * float64(i) / checkSamples
		}
		if set.Run(level, registers); level[0] <= 0 {
			inside++
		}
	}
	return float64(inside) / checkSamples
}

// field formats a label with its lines.
func field(label string, lines ...string) string {
	return fmt.Sprintf("%-13s %s\n", label, cmp.Or(strings.Join(lines, fmt.Sprintf("\n%14s", "")), "none"))
}

func (r checkReport) text() string {
	var states, params []string
	for _, state := range r.Ranges {
		if state.Default != nil {
			params = append(params, fmt.Sprintf("%s, and %.10g by default", describeState(state), *state.Default))
		} else {
			states = append(states, describeState(state))
		}
	}
	for _, p := range r.Params {
		params = append(params, fmt.Sprintf("%s = %.10g", p.Name, p.Value))
	}
	text := field("problem", strings.TrimSuffix(r.Name+": "+r.Summary, ": ")) +
		field("kind", string(r.Kind)) + field("horizon", r.describeHorizon()) + field("states", states...)
	if r.Kind == system.Minimize {
		return text + r.costText(params) + r.mapsText()
	}
	set, obstacle := "target", ""
	switch r.Kind {
	case system.Avoid:
		set = "failure set"
	case system.Forward:
		set = "start"
	}
	if r.Obstacle {
		obstacle = describeShare(r.ObstacleShare)
	}
	return text + field("controls", strings.Join(r.Controls, ", ")) + field("disturbances", strings.Join(r.Disturbances, ", ")) +
		field("parameters", params...) + field(set, describeShare(r.SetShare)) + field("obstacle", obstacle) + r.mapsText()
}

func (r checkReport) describeHorizon() string {
	text := "inf: as long as the value takes to settle"
	if r.Horizon != nil {
		text = fmt.Sprint(*r.Horizon)
	}
	if r.setsReport == nil {
		return text
	}
	if !r.Tube {
		text += ", for the set at exactly that time"
	}
	if r.Timed {
		text += "; the problem changes as time() runs from 0 to there"
	}
	return text
}

func (r checkReport) costText(params []string) string {
	var controls []string
	for _, b := range r.Bounds {
		controls = append(controls, b.String())
	}
	starts := "anywhere in the states' ranges"
	if r.OwnStarts {
		starts = "as the file draws them"
	}
	e := r.Equilibrium
	return field("controls", controls...) + field("parameters", params...) + field("starts", starts) +
		field("equilibrium", describePoint("state", r.States, e.State), describePoint("control", r.Controls, e.Control), fmt.Sprintf("cost = %.10g", e.Cost)) +
		field("linear law", r.describeLinearLaw()...)
}

func (r checkReport) describeLinearLaw() (lines []string) {
	if r.Slowest > 0 {
		lines = append(lines, fmt.Sprintf("its slowest mode decays at the rate %.4g, to %.2g of its size by the horizon; its fastest rate is %.4g",
			r.Slowest, math.Exp(-r.Slowest**r.Horizon), r.Fastest))
	}
	if r.Note != "" {
		lines = append(lines, r.Note)
	}
	return lines
}

func describeState(state system.State) string {
	if state.Periodic {
		return state.Name + ", an angle"
	}
	text := fmt.Sprintf("%s from %.10g to %.10g", state.Name, state.Lo, state.Hi)
	if state.Limits != nil {
		text += fmt.Sprintf(", with limits %.10g and %.10g", state.Limits.Lo, state.Limits.Hi)
	}
	return text
}

func (b controlBounds) String() string {
	switch {
	case b.Lo != nil && b.Hi != nil:
		return fmt.Sprintf("%s from %.10g to %.10g at the equilibrium", b.Name, *b.Lo, *b.Hi)
	case b.Lo != nil:
		return fmt.Sprintf("%s at least %.10g at the equilibrium", b.Name, *b.Lo)
	case b.Hi != nil:
		return fmt.Sprintf("%s at most %.10g at the equilibrium", b.Name, *b.Hi)
	}
	return b.Name + ", unbounded"
}

// describePoint lists the coordinates that are not 0.
func describePoint(kind string, names []string, values []float64) string {
	var parts []string
	for i, value := range values {
		if value != 0 {
			parts = append(parts, fmt.Sprintf("%s = %.10g", names[i], value))
		}
	}
	switch {
	case parts == nil:
		return "every " + kind + " 0"
	case len(parts) < len(values):
		parts = append(parts, "every other "+kind+" 0")
	}
	return strings.Join(parts, ", ")
}

func describeShare(share float64) string {
	const remedy = "a set is where its expression is ≤ 0, so check the sign and the states' ranges"
	switch share {
	case 0:
		return fmt.Sprintf("seems empty, or is too small for %d random states to find; %s", checkSamples, remedy)
	case 1:
		return "seems to cover the whole domain; " + remedy
	}
	return fmt.Sprintf("%.3g %% of the domain", 100*share)
}
