package feedback

import (
	"fmt"
	"math"

	"github.com/hjlearn/hjlearn/internal/modelfile"
)

// Verdict compares a law with the LQR law and with open-loop control, from fresh starts.
type Verdict struct {
	Samples      int
	Learned, LQR Record
	// Gap is the share by which the law costs more than the best open-loop controls found, over GapSamples of the starts.
	Gap        float64
	GapSamples int
	// Unsolved counts other starts, from which no open-loop control was found.
	Unsolved int
	// ValueError is the mean difference between the value and a settled path's cost, as a share of that cost.
	ValueError float64
	// Note says what the Riccati term leaves out, if anything.
	Note   string
	Faults []string
}

// Record is how a law did.
type Record struct {
	Cost               float64 // the mean over all paths, so +Inf if any has no finite cost
	Escaped, Unsettled int
}

// Count notes whether a path escaped or else failed to settle.
func (r *Record) Count(outcome Outcome) {
	if outcome.Escaped {
		r.Escaped++
	} else if !outcome.Settled {
		r.Unsettled++
	}
}

const verdictTolerance = 1e-6

// verdictStarts is fewer for paths of many steps.
func (t *trainer) verdictStarts() int {
	const attempts, most = 30_000, 1024
	return min(max(attempts/t.recipe.Survey.Attempts, surveyStarts), most)
}

func (t *trainer) verdict() (Verdict, error) {
	survey := t.recipe.Survey
	v := Verdict{Note: t.riccati.Note}
	v.Samples = t.verdictStarts()
	starts := t.freshStarts(v.Samples, t.random(verdictStream))
	examine := func(law *modelfile.Law, r *Record) ([]Outcome, error) {
		run, err := t.simulate(t.System, law, starts, Simulation{Tolerance: verdictTolerance})
		if err != nil {
			return nil, err
		}
		*r = Record{}
		for _, outcome := range run.Outcomes {
			r.Count(outcome)
			r.Cost += outcome.Cost / float64(v.Samples)
		}
		return run.Outcomes, nil
	}
	outcomes, err := examine(t.best, &v.Learned)
	if v.LQR = v.Learned; err == nil && Model(t.best.Model) != Riccati {
		_, err = examine(t.riccatiLaw(), &v.LQR)
	}
	if err != nil {
		return v, err
	}
	var optimal float64
	for i, outcome := range outcomes {
		if least, ok := survey.Optimal[i]; ok {
			v.Gap, optimal, v.GapSamples = v.Gap+outcome.Cost-t.restingCost()-least, optimal+math.Abs(least), v.GapSamples+1
		}
	}
	v.ValueError, v.Gap, v.Unsolved = t.valueError(t.best, starts, outcomes), v.Gap/max(optimal, 1e-300), survey.Probed-v.GapSamples
	v.Faults = v.faults(t.Value)
	return v, nil
}

// valueError compares a law's value with the costs of the paths that stayed and settled, which alone are all that it promised.
func (p *plant) valueError(law *modelfile.Law, starts []float64, outcomes []Outcome) float64 {
	evaluator := law.Chain.Bind(&law.Weights).NewEvaluator()
	var gap, total float64
	for i, outcome := range outcomes {
		if cost := outcome.Cost - p.restingCost(); outcome.Settled && !outcome.Escaped {
			gap, total = gap+math.Abs(evaluator.Evaluate(starts[i*p.n:][:p.n])[0]-cost), total+math.Abs(cost)
		}
	}
	return gap / max(total, 1e-6*p.Value)
}

func (v Verdict) faults(typical float64) (faults []string) {
	fault := func(holds bool, format string, args ...any) {
		if holds {
			faults = append(faults, fmt.Sprintf(format, args...))
		}
	}
	fault(v.Learned.Escaped > 0, "%d of %d paths left the states that it covers", v.Learned.Escaped, v.Samples)
	fault(v.Learned.Unsettled > 0, "%d of %d paths had not settled by the horizon, which may be too short", v.Learned.Unsettled, v.Samples)
	fault(v.Gap > 0.05 && !math.IsInf(v.Gap, 0), "it costs %.3g %% more than open-loop control", 100*v.Gap)
	fault(v.Learned.Cost > v.LQR.Cost+0.01*typical, "it costs more than the LQR law")
	fault(v.ValueError > 0.25, "its value is %.3g %% off the cost of its paths", 100*v.ValueError)
	return faults
}
