package reach

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// Verdict compares a model's claims at the horizon with fresh rollouts from uniform starts.
type Verdict struct {
	Samples    int
	CalledSafe float64 // the share of starts called safe, or able to reach the target
	Failed     float64 // the share of those whose rollout fails
	Missed     float64 // the share of all starts that succeed although they were not called safe
	Undefined  float64 // the share of all starts whose rollout met a NaN, which is a failure
	// The root-mean-square and largest difference between the value and the rollout's cost.
	RMSError, WorstError float64
	// Faults say why the model is poor. There are none if it is not.
	Faults []string
}

// Streams of random numbers on the host. Training's samples are drawn on the device.
const (
	weightStream = iota
	verdictStream
	tuningStream
)

const (
	verdictRefinement = 2
	verdictPass       = 512 // starts at a time
	verdictStarts     = 4096
)

// examiner rolls a model out from fresh starts.
type examiner struct {
	*Simulator
	scales Scales
}

func newExaminer(device kernels.Device, file *modelfile.File, scales Scales) (*examiner, error) {
	// Wide networks and long paths get smaller passes, as one pass is the least that is run.
	steps := verdictRefinement * scales.Steps
	s, err := newSimulator(device, file, min(verdictPass, max(128, 2e9/(file.Network.Len()*steps)/128*128)), steps)
	return &examiner{s, scales}, err
}

// examine returns the outcomes of some passes. The same seed and stream give the same starts.
func (e *examiner) examine(weights []float32, passes int, seed, stream uint64) ([]Outcome, error) {
	if err := e.machine.Write(e.weights, weights); err != nil {
		return nil, err
	}
	n, count := len(e.system.States), passes*e.paths.count
	random, states := rand.New(rand.NewPCG(seed, stream)), make([]float64, count*n)
	for x := range slices.Chunk(states, n) {
		e.system.Sample(x, random.Float64)
	}
	return e.Run(slices.Repeat([]float64{e.system.Horizon}, count), states, nil)
}

// A model is poor beyond these.
const (
	tolerableFailures = 0.02 // of the starts called safe
	tolerableMisses   = 0.02 // of all starts
	tolerableError    = 0.05 // mean error, against the range of V₀ or the value if that is larger
)

func (e *examiner) verdict(outcomes []Outcome) Verdict {
	v, kind, share := Verdict{Samples: len(outcomes)}, e.system.Kind, 1/float64(len(outcomes))
	var misfit float64
	for _, o := range outcomes {
		switch claimed, achieved := kind.Good(o.Value), kind.Good(o.Cost); {
		case claimed && !achieved:
			v.Failed += share
			fallthrough
		case claimed:
			v.CalledSafe += share
		case achieved:
			v.Missed += share
		}
		gap := math.Abs(o.Value - o.Cost)
		if math.IsNaN(gap - gap) {
			v.Undefined += share
			continue
		}
		v.RMSError += gap * gap * share
		v.WorstError = max(v.WorstError, gap)
		// Where a path blows up, only the sign can be right.
		if blownUp := math.Abs(o.Cost-e.scales.Mean) > 100*e.scales.Value; !blownUp {
			misfit += share * gap / max(e.scales.Value, math.Abs(o.Value), math.Abs(o.Cost))
		}
	}
	v.RMSError = math.Sqrt(v.RMSError)
	if v.CalledSafe > 0 {
		v.Failed /= v.CalledSafe
	}
	fault := func(applies bool, format string, share float64) {
		if applies {
			v.Faults = append(v.Faults, fmt.Sprintf(format, 100*share))
		}
	}
	fault(v.Failed > tolerableFailures, "%.1f %% of the starts that it calls "+Success(kind)+" fail under its own controller", v.Failed)
	fault(v.Missed > tolerableMisses, "%.1f %% of the starts succeed although it says that they cannot", v.Missed)
	fault(v.Undefined > tolerableMisses, "%.1f %% of the rollouts come to states where the dynamics or sets are not a number", v.Undefined)
	fault(misfit > tolerableError, "its values differ from what rollouts achieve by %.0f %% of their range on average", misfit)
	return v
}

// Success names the states that a problem of this kind counts as good.
func Success(kind system.Kind) string {
	if kind == system.Avoid {
		return "safe"
	}
	return "able to reach the target"
}
