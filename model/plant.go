package model

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/internal/system"
)

// plant evaluates a system's dynamics at one state after another.
type plant struct {
	system *system.System
	t      float64 // to go
	x      []float64
	limits box

	registers, rates, levers, trial []float64
}

func newPlant(s *system.System) *plant {
	n, controls := len(s.States), len(s.Controls)
	return &plant{
		system: s, x: make([]float64, n), limits: make(box, 2*s.Inputs()),
		registers: make([]float64, max(s.Dynamics.Registers(), s.Bounds.Registers())+1),
		rates:     make([]float64, n), levers: make([]float64, controls), trial: make([]float64, controls),
	}
}

func (p *plant) moveTo(t float64, x []float64) {
	p.t = t
	copy(p.x, x)
	p.system.Wrap(p.x)
	p.registers[copy(p.registers, p.x)] = p.system.Clock(t) // a program without a clock writes over it
	p.system.Bounds.Run(p.limits, p.registers)
}

// climb returns gradient·f under the inputs.
func (p *plant) climb(gradient, u, d []float64) float64 {
	n := copy(p.registers, p.x)
	n += copy(p.registers[n:], u)
	p.registers[n+copy(p.registers[n:], d)] = p.system.Clock(p.t)
	p.system.Dynamics.Run(p.rates, p.registers)
	return dot(gradient, p.rates)
}

// leversOf returns the derivative of climb in each control, for dynamics that are affine in them.
// The next call overwrites it.
func (p *plant) leversOf(gradient, u, d []float64) []float64 {
	copy(p.trial, u)
	for i := range u {
		lo, hi := p.limits.ends(i)
		if p.levers[i] = 0; lo < hi {
			p.trial[i] = hi
			high := p.climb(gradient, p.trial, d)
			p.trial[i] = lo
			p.levers[i], p.trial[i] = (high-p.climb(gradient, p.trial, d))/(hi-lo), u[i]
		}
	}
	return p.levers
}

// extremes returns the controls and the disturbances that are best for a gradient, and for its opposite.
func (p *plant) extremes(gradient []float64) (u, d [2][]float64) {
	for side, sign := range []float64{1, -1} {
		arguments := slices.Clone(p.x)
		for _, slope := range gradient {
			arguments = append(arguments, sign*slope)
		}
		inputs := p.system.EvalAt(p.system.Policy, p.t, arguments)
		u[side], d[side] = inputs[:len(p.trial)], inputs[len(p.trial):]
	}
	return u, d
}

// speed returns the largest |gradient·f| at x, which is where both sides push the same way.
func (p *plant) speed(t float64, x, gradient []float64) float64 {
	p.moveTo(t, x)
	u, d := p.extremes(gradient)
	return max(math.Abs(p.climb(gradient, u[0], d[1])), math.Abs(p.climb(gradient, u[1], d[0])))
}

// probes are the same random states each time, with the horizon to go unless the system changes with time. Each overwrites the last.
func (p *plant) probes() iter.Seq2[float64, []float64] {
	return func(yield func(float64, []float64) bool) {
		random, x := rand.New(rand.NewPCG(1, 1)), make([]float64, len(p.x))
		for range 4096 {
			t := p.system.Horizon
			if p.system.Timed {
				t *= random.Float64()
			}
			if p.system.Sample(x, random.Float64); !yield(t, x) {
				return
			}
		}
	}
}

// suitsQP tests at the probes that the best controls are a corner of their box, and that a control
// inside it acts as the levers predict, even against another disturbance.
func (p *plant) suitsQP() bool {
	random := rand.New(rand.NewPCG(2, 2))
	for t, x := range p.probes() {
		p.moveTo(t, x)
		gradient := p.system.RandomGradient(random)
		u, d := p.extremes(gradient)
		levers, inside := p.leversOf(gradient, u[0], d[0]), slices.Clone(u[0])
		from := p.climb(gradient, u[0], d[1])
		predicted, size := from, math.Abs(from)
		for i, corner := range u[0] {
			lo, hi := p.limits.ends(i)
			if min(corner-lo, hi-corner) > 1e-9*(hi-lo) {
				return false
			}
			inside[i] = lo + random.Float64()*(hi-lo)
			predicted, size = predicted+levers[i]*(inside[i]-corner), size+math.Abs(levers[i])*(hi-lo)
		}
		if math.Abs(p.climb(gradient, inside, d[1])-predicted) > 1e-6*size {
			return false
		}
	}
	return true
}
