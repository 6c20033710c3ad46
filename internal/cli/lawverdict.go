package cli

import (
	"fmt"
	"math"

	"github.com/hjlearn/hjlearn/internal/feedback"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// FeedbackVerdict is the part of a verdict that minimize has.
type FeedbackVerdict struct {
	Model  string `json:"model"`
	Method string `json:"method"`
	lawRecord
	LQR        lawRecord `json:"lqr"`
	Gap        float64   `json:"gap"`
	GapSamples int32     `json:"gap_samples"`
	Unsolved   int32     `json:"unsolved"`
	ValueError float64   `json:"value_error"`
	Note       string    `json:"note,omitempty"`
}

type lawRecord struct {
	Cost      float64 `json:"cost"`
	Escaped   int32   `json:"escaped"`
	Unsettled int32   `json:"unsettled"`
}

// JSON has no infinity, so the largest number stands for it. No threshold admits that either.
const infinite = math.MaxFloat64

// showNumber prints the stand-in for infinity as what it is.
func showNumber(format string, x float64) string {
	if x >= infinite {
		return "infinite"
	}
	return fmt.Sprintf(format, x)
}

func newFeedbackVerdict(v *pb.FeedbackVerdict) *FeedbackVerdict {
	record := func(r *pb.LawRecord) lawRecord {
		return lawRecord{min(r.GetCost(), infinite), r.GetEscaped(), r.GetUnsettled()}
	}
	return &FeedbackVerdict{
		v.GetModel(), v.GetMethod(), record(v.GetLearned()), record(v.GetLqr()),
		min(v.GetGap(), infinite), v.GetGapSamples(), v.GetUnsolved(), min(v.GetValueError(), infinite), v.GetNote(),
	}
}

func (v verdictReport) feedbackText() string {
	const format = "  %-28s %12v %8v %10v\n"
	line := func(name string, r lawRecord) string {
		return fmt.Sprintf(format, name, showNumber("%.7g", r.Cost), r.Escaped, r.Unsettled)
	}
	text := fmt.Sprintf("Verdict from %d fresh starts:\n", v.Samples) + fmt.Sprintf(format, "law", "mean cost", "escaped", "unsettled")
	switch {
	case feedback.Model(v.Model) != feedback.Riccati:
		text += line(v.Model+", by "+v.Method, v.lawRecord) + line("LQR", v.LQR)
	case v.GapSamples == 0:
		text += line("LQR", v.LQR) + "The model is the LQR law, which is optimal: it solves the Hamilton-Jacobi-Bellman equation at every state tried.\n"
	default:
		text += line("LQR", v.LQR) + "The model is the LQR law, since nothing better was learned in the time given.\n"
	}
	if v.GapSamples > 0 {
		text += fmt.Sprintf("Against the best open-loop controls found from %d of them, its cost is %s.\n", v.GapSamples, showNumber("%+.3f %%", 100*v.Gap))
	}
	if v.Gap < -0.05 {
		text += "That says little: the open-loop search fell short, or its costs go on past the horizon.\n"
	}
	if v.Unsolved > 0 {
		text += fmt.Sprintf("From %d other starts that search found no control, and there may be none.\n", v.Unsolved)
	}
	if v.Escaped+v.Unsettled < v.Samples {
		text += fmt.Sprintf("Its value is within %s of a path's cost on average.\n", showNumber("%.2f %%", 100*v.ValueError))
	}
	if v.Note != "" {
		text += "Note: " + v.Note + "\n"
	}
	return text
}
