package cli

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/hjlearn/hjlearn/internal/system"
)

type mapsReport struct {
	Maps         []system.Map `json:"maps"`
	OffMapsShare float64      `json:"off_maps_share"` // of the domain, over the horizon
}

func newMapsReport(s *system.System) *mapsReport {
	if s.Maps == nil {
		return nil
	}
	random, beyond := rand.New(rand.NewPCG(1, 0)), 0
	x, registers := make([]float64, len(s.States)), make([]float64, s.ExtentRegisters())
	for range checkSamples {
		if s.Sample(x, random.Float64); !s.OnMaps(registers, s.Horizon*random.Float64(), x) {
			beyond++
		}
	}
	return &mapsReport{s.Maps, float64(beyond) / checkSamples}
}

func (r *mapsReport) mapsText() (text string) {
	if r == nil {
		return ""
	}
	for _, m := range r.Maps {
		if m.Occupancy != nil {
			text += field("map", describeMap(m)...)
		} else {
			text += field("field", describeField(m)...)
		}
	}
	if r.OffMapsShare > 0 {
		text += field("no data", fmt.Sprintf("%.3g %% of the domain is beyond an extent; the edge's values go on there, and in_domain is false", 100*r.OffMapsShare))
	}
	return text
}

func describeMap(m system.Map) []string {
	o, unknownAs := m.Occupancy, "occupied"
	if o.UnknownFree {
		unknownAs = "free"
	}
	size := func(a system.MapAxis, cells int) float64 { return math.Abs(a.To-a.From) / float64(cells) }
	cells := fmt.Sprintf("%.3g %% occupied (#; + is partly)", 100*o.Occupied)
	if o.Unknown > 0 {
		cells += fmt.Sprintf("; %.3g %% unknown, which counts as %s", 100*o.Unknown, unknownAs)
	}
	return append([]string{
		fmt.Sprintf("%s: %d × %d cells, each %.4g × %.4g", m.File, m.Columns, m.Rows, size(m.Axes[0], m.Columns), size(m.Axes[1], m.Rows)),
		describeAxis(m.Axes[0], "at the left edge", "at the right edge"), describeAxis(m.Axes[1], "at the bottom edge", "at the top edge, which is the first row"), cells,
	}, o.Sketch...)
}

func describeField(m system.Map) []string {
	heading := fmt.Sprintf("%s: %d × %d values, from %.7g to %.7g", m.File, m.Columns, m.Rows, m.Values.Lo, m.Values.Hi)
	if len(m.Axes) == 1 {
		return []string{heading, describeAxis(m.Axes[0], "at the first value", "at the last")}
	}
	return []string{heading, describeAxis(m.Axes[0], "in the first column", "in the last"), describeAxis(m.Axes[1], "in the last row", "in the first")}
}

func describeAxis(a system.MapAxis, start, end string) string {
	return fmt.Sprintf("%s is %.10g %s and %.10g %s", a.Name, a.From, start, a.To, end)
}
