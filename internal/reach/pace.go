package reach

import (
	"math"
	"time"

	"github.com/hjlearn/hjlearn/kernels"
)

// pacer spreads the schedule over the steps or the time that is left.
type pacer struct {
	steps    int       // the last step, or 0
	deadline time.Time // or zero

	step  int
	share float64 // of the schedule that is done
	// trained is the share at which the latest step began. If time runs out, share leaps ahead of it.
	trained float64

	// Recent steps and their time, both fading, so that the estimate follows a machine's load.
	recentSteps, recentSeconds float64
	// The latest cost of the work that falls due now and then, in seconds for each step between.
	rebasing, relabelling float64
}

// stepTime returns the seconds that a step takes.
func (p *pacer) stepTime() float64 {
	return p.recentSeconds/max(p.recentSteps, 1e-9) + p.rebasing + p.relabelling
}

// left returns the number of steps to go.
func (p *pacer) left() int {
	left := float64(kernels.MaxCount - p.step)
	if p.steps > 0 {
		left = float64(p.steps - p.step)
	}
	if !p.deadline.IsZero() && p.recentSteps > 0 {
		left = min(left, time.Until(p.deadline).Seconds()/p.stepTime())
	}
	if p.share >= 1 {
		return 0
	}
	return int(max(left, 0))
}

// line returns the schedule's share as origin + pace·step. Without a deadline it is the same
// whenever it is asked for, which makes such runs repeatable.
func (p *pacer) line() (origin, pace float64) {
	if p.deadline.IsZero() {
		return 0, 1 / float64(p.steps)
	}
	pace = (1 - p.share) / float64(max(p.left(), 1))
	return p.share - pace*float64(p.step), pace
}

// burst returns how many steps to make before the host looks up again.
func (p *pacer) burst() int {
	const seconds = 0.1
	if p.recentSteps == 0 {
		return 1
	}
	return int(max(1, min(seconds/p.stepTime(), float64(p.left()))))
}

// advance notes steps that were made along a line.
func (p *pacer) advance(steps int, origin, pace float64, took time.Duration) {
	const memory = 1.0 // seconds
	fade := math.Exp(-took.Seconds() / memory)
	p.recentSteps, p.recentSeconds = fade*p.recentSteps+float64(steps), fade*p.recentSeconds+took.Seconds()
	p.step += steps
	p.share, p.trained = origin+pace*float64(p.step), origin+pace*float64(p.step-1)
	if p.left() == 0 {
		p.share = 1
	}
}
