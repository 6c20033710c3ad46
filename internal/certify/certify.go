// Package certify is the statistics of a certificate, after Lin and Bansal (arXiv:2209.12336 and
// 2312.08604): it chooses a level on one sample, and bounds the failure rate above it on another.
package certify

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
)

// Target is the claim that is wanted: with confidence 1 - Beta, at most the share Epsilon of the set fails.
type Target struct{ Epsilon, Beta float64 }

// The default Target.
const (
	DefaultEpsilon = 1e-3
	DefaultBeta    = 1e-16
)

// Check reports a target that is out of range.
func (t Target) Check() error {
	if inRange := 1e-5 <= t.Epsilon && t.Epsilon <= 0.5; !inRange {
		return fmt.Errorf("epsilon must be from 1e-5 to 0.5, not %g; the rollouts needed grow as 1/epsilon", t.Epsilon)
	}
	if inRange := 1e-30 <= t.Beta && t.Beta <= 0.5; !inRange {
		return fmt.Errorf("beta must be from 1e-30 to 0.5, not %g; it is the chance of a false certificate", t.Beta)
	}
	return nil
}

// Stream names a sequence of random states that is independent of all others.
type Stream int

// Attempt a, counted from 1, has the stream selectionStream + a.
const (
	volumeStream Stream = iota
	selectionStream
)

// Trial is a rollout from one state.
type Trial struct {
	Score    float64 // the model's claim, which is above 0 for success
	Achieved float64 // the rollout's cost, with the same sign
	Failed   bool
}

// Subject is a frozen closed loop with a law for its starts.
type Subject interface {
	// Scores returns those of a stream's first states.
	Scores(stream Stream, count int) ([]float64, error)
	// Trials rolls out from a stream's first states that score above the level.
	Trials(stream Stream, level float64, count int) ([]Trial, error)
}

// All of these are fixed before any sample is seen, which is what makes the bound valid.
const (
	maxAttempts     = 3   // each has this share of beta
	allowedFailures = 100 // in the largest attempt; with fewer, choosing the level would be noise
	selectionShare  = 0.3 // of that attempt's samples
	headroom        = 0.7 // the share of the allowed failure rate that a level aims at
	// rim is the least share of its trials that a level leaves out, unless no failure remains. A good
	// model's failures nearly all score lowest, and a filter keeps the state at just those scores.
	rim           = 0.005
	volumeSamples = 1 << 18
)

// LeastVolume is the smallest share of the domain that is certified, since starts are drawn by rejection.
const LeastVolume = 1e-3

// ErrNothing reports that no set meets the target.
var ErrNothing = errors.New("nothing can be certified")

// Samples returns how many rollouts choose the level, and the most that an attempt takes.
func (t Target) Samples() (selection, attempt int) {
	attempt = leastSamples(allowedFailures, t.Epsilon, t.Beta/maxAttempts)
	return int(selectionShare * float64(attempt)), attempt
}

// samplesFor returns how many rollouts should test a level, given earlier trials above it. Where
// those all but never fail, an attempt that allows fewer failures is as likely to pass.
func (t Target) samplesFor(earlier []Trial, most int) int {
	rate := Bound(failures(earlier), len(earlier), 0.05)
	for _, allowed := range []int{allowedFailures / 10, allowedFailures / 3} {
		if samples := leastSamples(allowed, t.Epsilon, t.Beta/maxAttempts); rate*float64(samples) <= headroom*float64(allowed) {
			return samples
		}
	}
	return most
}

// Run returns a claim that meets the target. With ErrNothing, it returns the last one that was tried.
func Run(subject Subject, target Target) (modelfile.Claim, error) {
	claim := modelfile.Claim{Epsilon: 1, Beta: target.Beta}
	scores, err := subject.Scores(volumeStream, volumeSamples)
	if err != nil {
		return claim, err
	}
	if claim.ClaimedVolume = shareAbove(scores, 0); claim.ClaimedVolume < LeastVolume {
		return claim, fmt.Errorf("%w: the model claims %.2g %% of the domain, and the least that can be sampled is %g %%; narrow the states' ranges",
			ErrNothing, 100*claim.ClaimedVolume, 100*LeastVolume)
	}
	selection, most := target.Samples()
	trials, err := subject.Trials(selectionStream, 0, selection)
	if err != nil {
		return claim, err
	}
	claim.ClaimedFailureRate = float64(failures(trials)) / float64(selection)
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		// The samples of an attempt that failed choose the next level and size, and count for nothing else.
		level := chooseLevel(trials, claim.Level, headroom*allowedFailures/float64(most))
		volume := shareAbove(scores, level)
		if volume < LeastVolume {
			break
		}
		samples := target.samplesFor(slices.DeleteFunc(trials, func(t Trial) bool { return t.Score <= level }), most)
		if trials, err = subject.Trials(selectionStream+Stream(attempt), level, samples); err != nil {
			return claim, err
		}
		claim.Level, claim.Attempts, claim.Samples, claim.Failures = level, attempt, samples, failures(trials)
		if claim.Epsilon = Bound(claim.Failures, samples, target.Beta/maxAttempts); claim.Epsilon <= target.Epsilon {
			claim.Volume, claim.Overestimate = volume, overestimate(trials)
			return claim, nil
		}
	}
	return claim, refusal(claim, target)
}

func refusal(last modelfile.Claim, target Target) error {
	tried := fmt.Sprintf("no level that keeps %g %% of the domain fails rarely enough", 100*LeastVolume)
	if last.Attempts > 0 {
		tried = fmt.Sprintf("above the last level tried, %.3g, %d of %d fail, which supports only epsilon = %.3g", last.Level, last.Failures, last.Samples, last.Epsilon)
	}
	return fmt.Errorf("%w at epsilon = %g: %.3g %% of the starts that the model claims fail, and %s; train for longer, or ask for a larger epsilon",
		ErrNothing, target.Epsilon, 100*last.ClaimedFailureRate, tried)
}

func shareAbove(scores []float64, level float64) float64 {
	above := 0
	for _, score := range scores {
		if score > level {
			above++
		}
	}
	return float64(above) / float64(len(scores))
}

func failures(trials []Trial) (count int) {
	for _, trial := range trials {
		if trial.Failed {
			count++
		}
	}
	return count
}

func sortByFallingScore(trials []Trial) {
	slices.SortFunc(trials, func(a, b Trial) int { return cmp.Compare(b.Score, a.Score) })
}

// chooseLevel returns the least level above which the trials fail at no more than the rate, or +Inf.
// They all score above the floor. If any failure is left, the level gives up at least the set's rim.
func chooseLevel(trials []Trial, floor, rate float64) float64 {
	sortByFallingScore(trials)
	separable := func(count int) bool { return count == len(trials) || trials[count].Score < trials[count-1].Score }
	kept, failed := 0, 0
	for i, trial := range trials {
		if trial.Failed {
			failed++
		}
		if float64(failed) <= rate*float64(i+1) && separable(i+1) {
			kept = i + 1
		}
	}
	if failures(trials[:kept]) > 0 {
		for kept = min(kept, len(trials)-int(rim*float64(len(trials)))); !separable(kept); {
			kept++
		}
	}
	switch kept {
	case 0:
		return math.Inf(1)
	case len(trials):
		return floor
	}
	// Midway, so that rounding does not move a plateau of the value from one side of the level to the other.
	return (trials[kept-1].Score + trials[kept].Score) / 2
}

// overestimate returns the most by which a score exceeds what was achieved, in the tenth of the
// trials that is nearest to the edge of the set. How deep a failure goes does not count.
func overestimate(trials []Trial) (worst float64) {
	sortByFallingScore(trials)
	for _, trial := range trials[len(trials)*9/10:] {
		if trial.Failed {
			trial.Achieved = 0
		}
		worst = max(worst, trial.Score-trial.Achieved)
	}
	return worst
}
