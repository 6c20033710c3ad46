package reach

import (
	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// clock is the schedule's place in a device's memory. The host sets the first four numbers before
// a run of steps, and each step derives the rest, so the steps need nothing more from the host.
type clock struct {
	step     kernels.Addr // steps begun
	progress kernels.Addr // of the schedule, from 0 to 1, when the host set the clock
	origin   kernels.Addr // a step's progress is origin + pace·step
	pace     kernels.Addr
	limit    kernels.Addr // the largest time-to-go being trained
}

func newClock(m *kernels.Module) clock {
	at := m.Alloc(5)
	return clock{at, at.Plus(1), at.Plus(2), at.Plus(3), at.Plus(4)}
}

func (c clock) set(m kernels.Machine, step int, origin, pace float64) error {
	return m.Write(c.step, []float32{float32(step), float32(origin + pace*float64(step)), float32(origin), float32(pace)})
}

// tick begins a step.
func (p *plan) tick() kernels.Op {
	s, r := graph.NewStage(), p.recipe
	done := s.Scalar(p.clock.step)
	step, progress := done.Shift(1), s.Scalar(p.clock.origin).Add(done.Mul(s.Scalar(p.clock.pace)))
	rate := s.Const(r.Rate)
	if r.WarmUp > 0 {
		rate = rate.Mul(step.Scale(1/float64(r.WarmUp)).Clamp(0, 1))
	}
	if r.Decay > 0 {
		rate = rate.Mul(progress.Neg().Shift(1).Scale(1/r.Decay).Clamp(1e-3, 1))
	}
	s.Write(p.clock.step, step)
	s.Write(p.clock.limit, p.limit(progress))
	p.optimizer.SetRate(s, step, rate)
	return s.Batch(1)
}

// overshoot trains a little beyond the horizon, so that the horizon is not at the edge of the data.
const overshoot = 1.05

// limit is the curriculum: the largest time-to-go to train on.
func (p *plan) limit(progress expr) expr {
	r, share := p.recipe, progress.Graph().Const(1)
	if r.Curriculum > r.Pretraining {
		least := 0.02 // the exact form has nothing to learn at τ = 0
		if r.Preset == training.Paper {
			least = 0
		}
		share = progress.Shift(-r.Pretraining).Scale(1/(r.Curriculum-r.Pretraining)).Clamp(least, 1)
	}
	return share.Scale(overshoot * p.system.Horizon)
}

// covered returns the time-to-go up to which the model has been trained.
func (p *plan) covered(progress float64) float64 {
	limit, _ := p.limit(graph.New().Const(progress)).Constant()
	return min(limit, p.system.Horizon)
}
