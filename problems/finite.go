package problems

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
)

// samples is the number of points of each kind that checkFinite tries.
const samples = 400

// checkFinite looks for a point of the domain at which the problem gives NaN or infinity, or an
// input has no admissible value.
func (t *tracer) checkFinite() error {
	goals := []result{{t.target, "the set", t.goalLine}, {t.obstacle, "the obstacle", t.goalLine}, {t.cost, "the cost", t.goalLine}}
	goals = slices.DeleteFunc(goals, func(r result) bool { return r.expr == nil })
	rates := collect(t.states, func(v *variable) result { return result{v.rate, "the rate of " + v.name, t.dynamicsLine} })
	p, random := t.newProbe(slices.Concat(rates, goals, t.nominals())), rand.New(rand.NewPCG(1, 1))
	anywhere := atRandom(random)
	poles := newPoleFinder(p)
	for _, pick := range slices.Concat(landmarks(len(p.variables), random, anywhere), poles.centres(anywhere)) {
		if err := p.check(pick); err != nil {
			return err
		}
		poles.noteSigns()
	}
	for range samples {
		if err := p.check(anywhere); err != nil {
			return err
		}
		poles.noteSigns()
		poles.noteSizes()
	}
	if err := poles.check(); err != nil {
		return err
	}

	// Training needs the slopes of the sets and the cost too, but single points without one do no harm.
	var slopes []result
	for _, goal := range goals {
		for _, slope := range graph.Grad(goal.expr, exprsOf(t.states)...) {
			slopes = append(slopes, result{slope, "the slope of " + goal.label, goal.line})
		}
	}
	p = t.newProbe(slopes)
	for range samples {
		if err := p.check(anywhere); err != nil {
			return err
		}
	}
	return nil
}

// between is exact at both ends.
func between(lo, hi, share float64) float64 { return lo*(1-share) + hi*share }

func at(value float64) picker {
	return func(_ int, lo, hi float64) float64 { return max(lo, min(value, hi)) }
}

func atRandom(random *rand.Rand) picker {
	return func(_ int, lo, hi float64) float64 { return between(lo, hi, random.Float64()) }
}

func partWay(share float64) picker {
	return func(_ int, lo, hi float64) float64 { return between(lo, hi, share) }
}

// landmarks returns the points that random ones never hit: zeros, the centre, corners, faces and
// mixtures of those. The plainest come first, since they make the best reports.
func landmarks(variables int, random *rand.Rand, anywhere picker) []picker {
	special := []picker{at(0), partWay(0.5), partWay(0), partWay(1), partWay(0.25), partWay(0.75)}
	points := slices.Clone(special)
	for only := range variables {
		for _, pick := range special[:4] {
			points = append(points, override(anywhere, map[int]picker{only: pick}))
		}
	}
	for _, choices := range [][]picker{special[2:4], append(special, anywhere, anywhere)} {
		mixture := func(i int, lo, hi float64) float64 { return choices[random.IntN(len(choices))](i, lo, hi) }
		points = append(points, slices.Repeat([]picker{mixture}, samples)...)
	}
	return points
}

func override(others picker, chosen map[int]picker) picker {
	return func(i int, lo, hi float64) float64 {
		if pick := chosen[i]; pick != nil {
			return pick(i, lo, hi)
		}
		return others(i, lo, hi)
	}
}

// check evaluates everything at one point and reports what is wrong there.
func (p *probe) check(pick picker) error {
	if !p.moveTo(pick, len(p.values)) {
		clear(p.live)
		return nil
	}
	for _, input := range p.variables[p.firstInput:] {
		switch set := input.set; {
		case set.Radius != nil && p.value(set.Radius) < 0:
			return p.source.errorf(input.setLine, "the ball has the radius %g at %s; keep it at 0 or above, as in max(radius, 0)",
				p.value(set.Radius), p.describe(set.Radius))
		case set.Radius == nil && p.value(set.Lo) > p.value(set.Hi):
			return p.source.errorf(input.setLine, "the lower bound of %s, %g, is above its upper bound, %g, at %s; put the lower one first, and keep it so over the states' ranges",
				input.name, p.value(set.Lo), p.value(set.Hi), p.describe(set.Lo, set.Hi))
		}
	}
	register, spoilt := p.fault()
	if spoilt == nil {
		return nil
	}
	in := p.instruction(register)
	switch {
	case math.IsNaN(p.values[register]):
		return p.blame(register, spoilt, "is NaN", "narrow the ranges, or guard it as in sqrt(max(x, 0)) or where(x != 0, sin(x) / x, 1)")
	case in.Op == program.Const && math.IsInf(in.Value, 0), in.Op != program.Const && slices.ContainsFunc(in.Operands(), p.isZero):
		return p.blame(register, spoilt, "is infinite", poleRemedy)
	}
	return p.blame(register, spoilt, "is too large for float32", "choose units that make the numbers smaller, narrow the ranges, or clamp its argument")
}

func (p *probe) isZero(register int) bool { return p.values[register] == 0 }

// blame reports a register's fault by the source text that built it or, lacking that, by the result.
func (p *probe) blame(register int, spoilt *result, fault, remedy string) error {
	e, line, subject := p.exprs[register], spoilt.line, spoilt.label
	if origin, ok := p.origins[e]; ok {
		line, subject = int(origin.Line), fmt.Sprintf("%.200s, in %s,", p.source.quote(origin), spoilt.label)
	}
	return p.source.errorf(line, "%s %s at %s; %s", subject, fault, p.describe(e), remedy)
}

// describe writes out the point: the variables that the expressions use, then the other states.
func (p *probe) describe(exprs ...*graph.Expr) string {
	order := graph.Order(exprs...)
	var used, others []string
	for i, v := range p.variables {
		text := fmt.Sprintf("%s=%.8g", v.name, p.values[i])
		if slices.Contains(order, v.expr) {
			used = append(used, text)
		} else if i < len(p.states) {
			others = append(others, text)
		}
	}
	return list(append(used, others...))
}
