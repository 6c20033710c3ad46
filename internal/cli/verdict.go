package cli

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// runReport says where a job ran, and for how long.
type runReport struct {
	Seconds  float64 `json:"seconds"`
	Device   string  `json:"device"`
	Hardware string  `json:"hardware"`
}

func newRunReport(started *pb.Started, took time.Duration) runReport {
	device, _, _ := strings.Cut(started.GetDevice(), " ")
	return runReport{Seconds: float64(took.Milliseconds()) / 1000, Device: device, Hardware: started.GetDevice()}
}

// jobReport is the result of train or tune.
type jobReport struct {
	Model string `json:"model"`
	Steps int32  `json:"steps"`
	runReport
	Verdict verdictReport `json:"verdict"`
	Tuning  *tuningReport `json:"tuning,omitempty"`
	*SettlingReport
}

// SettlingReport is what train, tune and solve add for horizon = inf.
type SettlingReport struct {
	Settled bool    `json:"settled"`
	Horizon float64 `json:"horizon"`
	Largest float64 `json:"largest_value"`
}

func (r *SettlingReport) settlingText() string {
	switch {
	case r == nil:
		return ""
	case !r.Settled:
		return fmt.Sprintf("The value had NOT settled by t = %g, so the model holds for that long only. Its largest value there is %.4g.\n", r.Horizon, r.Largest)
	}
	return fmt.Sprintf("The value settled by t = %g. Its largest value is %.4g.\n", r.Horizon, r.Largest)
}

type verdictReport struct {
	Samples int32 `json:"samples"`
	*ReachVerdict
	*FeedbackVerdict
	Poor   bool     `json:"poor"`
	Faults []string `json:"faults,omitempty"`
}

// ReachVerdict is the part of a verdict that avoid and reach have.
type ReachVerdict struct {
	CalledSafe float64 `json:"called_safe"`
	Failed     float64 `json:"failed"`
	Missed     float64 `json:"missed"`
	Undefined  float64 `json:"undefined"`
	RMSError   float64 `json:"rms_error"`
	WorstError float64 `json:"worst_error"`

	success string
	game    bool
}

type tuningReport struct {
	Changed          bool    `json:"changed"`
	WorstErrorBefore float64 `json:"worst_error_before"`
	WorstErrorAfter  float64 `json:"worst_error_after"`
	MSEBefore        float64 `json:"mse_before"`
	MSEAfter         float64 `json:"mse_after"`
}

func newJobReport(started *pb.Started, result *pb.Result, output string) jobReport {
	v := result.GetVerdict()
	r := jobReport{
		Model: output, Steps: result.GetSteps(), runReport: newRunReport(started, result.GetElapsed().AsDuration()),
		Verdict: verdictReport{Samples: v.GetSamples(), Poor: len(v.GetFaults()) > 0, Faults: v.GetFaults()},
	}
	if v.GetFeedback() != nil {
		r.Verdict.FeedbackVerdict = newFeedbackVerdict(v.GetFeedback())
	} else {
		r.Verdict.ReachVerdict = &ReachVerdict{
			CalledSafe: v.GetCalledSafe(), Failed: v.GetFailed(), Missed: v.GetMissed(), Undefined: v.GetUndefined(),
			RMSError: v.GetRmsError(), WorstError: v.GetWorstError(), success: reach.Success(system.Kind(v.GetKind())), game: v.GetGame(),
		}
	}
	if s := result.GetSettling(); s != nil {
		r.SettlingReport = &SettlingReport{s.GetSettled(), s.GetHorizon(), s.GetLargestValue()}
	}
	if t := result.GetTuning(); t != nil {
		r.Tuning = &tuningReport{t.GetChanged(), t.GetWorstErrorBefore(), t.GetWorstErrorAfter(), t.GetMseBefore(), t.GetMseAfter()}
	}
	return r
}

func (r jobReport) text() string {
	text := fmt.Sprintf("Wrote %s after %d steps in %.1f s on %s.\n", r.Model, r.Steps, r.Seconds, r.Hardware)
	if t := r.Tuning; t != nil {
		outcome := "Tuning changed the model"
		switch {
		case !t.Changed:
			outcome = "Tuning found nothing better, so the model is unchanged. Its attempt"
		case t.WorstErrorAfter > t.WorstErrorBefore || t.MSEAfter > t.MSEBefore:
			outcome = "Tuning made the model WORSE, and --preset paper keeps it all the same"
		}
		text += fmt.Sprintf("%s: worst error %.3g -> %.3g, mean squared error %.3g -> %.3g against fresh rollouts.\n",
			outcome, t.WorstErrorBefore, t.WorstErrorAfter, t.MSEBefore, t.MSEAfter)
	}
	return text + r.settlingText() + r.Verdict.text()
}

func (v verdictReport) text() (text string) {
	advice := "Do not rely on it without a certificate. A longer --budget may help."
	if v.FeedbackVerdict != nil {
		text, advice = v.feedbackText(), "Do not rely on it. A longer --budget may help, unless the horizon is too short or some starts are beyond saving."
	} else {
		text = v.reachText()
	}
	if v.Poor {
		text += "The model is POOR: " + strings.Join(v.Faults, "; ") + ".\n" + advice + "\n"
	}
	return text
}

func (v verdictReport) reachText() string {
	opponent := ""
	if v.game {
		opponent = ", each against the worse of two disturbances"
	}
	called := math.Round(v.CalledSafe * float64(v.Samples))
	text := fmt.Sprintf("Verdict from %d fresh rollouts%s:\n", v.Samples, opponent) +
		fmt.Sprintf("  %6.2f %% of the starts are called %s\n", 100*v.CalledSafe, v.success) +
		fmt.Sprintf("  %6.2f %% of those fail (%.0f of %.0f)\n", 100*v.Failed, v.Failed*called, called) +
		fmt.Sprintf("  %6.2f %% of the starts succeed without being called so\n", 100*v.Missed) +
		fmt.Sprintf("  value against rollout cost: %.2g RMS, %.2g at worst\n", v.RMSError, v.WorstError)
	if v.Undefined > 0 {
		text += fmt.Sprintf("%.2f %% of the rollouts failed by leaving the states where the dynamics and sets are numbers. "+
			"Guard the expression at fault, as in sqrt(max(h, 0)).\n", 100*v.Undefined)
	}
	const fewestToJudge = 50
	if !v.Poor && called < fewestToJudge {
		text += "The verdict is INCONCLUSIVE: too few starts are called " + v.success + " to judge by.\n"
	}
	return text
}
