package cli

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/problems"
)

// checkSamples is how many states measure a set.
const checkSamples = 50000

type checkReport struct {
	problemSummary
	Horizon       float64        `json:"horizon"`
	Ranges        []system.State `json:"ranges"`
	Controls      []string       `json:"controls"`
	Disturbances  []string       `json:"disturbances"`
	Params        []system.Param `json:"params"`
	SetShare      float64        `json:"set_share"` // of the failure set or target
	Obstacle      bool           `json:"obstacle"`
	ObstacleShare float64        `json:"obstacle_share"`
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
		source, err := problems.Find(args[0])
		if err != nil {
			return err
		}
		s, err := problems.Trace(source, set)
		if err != nil {
			return err
		}
		return show(newCheckReport(s))
	}
	return cmd
}

func newCheckReport(s *system.System) checkReport {
	r := checkReport{
		problemSummary: summarize(s), Horizon: s.Horizon, Ranges: s.States,
		// An empty list is [] in JSON, where a nil one is null.
		Controls: append([]string{}, s.Controls...), Disturbances: append([]string{}, s.Disturbances...), Params: append([]system.Param{}, s.Params...),
		SetShare: shareInside(s, s.Target), Obstacle: s.Obstacle != nil,
	}
	if r.Obstacle {
		r.ObstacleShare = shareInside(s, s.Obstacle)
	}
	return r
}

// shareInside estimates the share of the domain in which a set's expression is ≤ 0.
func shareInside(s *system.System, set *program.Program) float64 {
	random := rand.New(rand.NewPCG(1, 0))
	registers, level, inside := make([]float64, set.Registers()), make([]float64, 1), 0
	for range checkSamples {
		s.Sample(registers, random.Float64)
		if set.Run(level, registers); level[0] <= 0 {
			inside++
		}
	}
	return float64(inside) / checkSamples
}

func (r checkReport) text() string {
	var text strings.Builder
	field := func(label string, lines ...string) {
		fmt.Fprintf(&text, "%-13s %s\n", label, cmp.Or(strings.Join(lines, fmt.Sprintf("\n%14s", "")), "none"))
	}
	field("problem", strings.TrimSuffix(r.Name+": "+r.Summary, ": "))
	field("kind", string(r.Kind))
	field("horizon", fmt.Sprint(r.Horizon))
	var states, params []string
	for _, state := range r.Ranges {
		if state.Periodic {
			states = append(states, state.Name+", an angle")
		} else {
			states = append(states, fmt.Sprintf("%s from %.10g to %.10g", state.Name, state.Lo, state.Hi))
		}
	}
	for _, p := range r.Params {
		params = append(params, fmt.Sprintf("%s = %.10g", p.Name, p.Value))
	}
	field("states", states...)
	field("controls", strings.Join(r.Controls, ", "))
	field("disturbances", strings.Join(r.Disturbances, ", "))
	field("parameters", params...)
	if r.Kind == system.Avoid {
		field("failure set", describeShare(r.SetShare))
	} else {
		field("target", describeShare(r.SetShare))
	}
	if r.Obstacle {
		field("obstacle", describeShare(r.ObstacleShare))
	} else {
		field("obstacle")
	}
	return text.String()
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
