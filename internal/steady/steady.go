// Package steady finds the steady state of least running cost.
//
// From each of several starts it moves onto the steady states by the Gauss-Newton method, and
// then downhill along them by Newton's. This is a search and no proof that the least was found.
package steady

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Reason says why a system has no usable equilibrium.
type Reason string

// The reasons.
const (
	Restless      Reason = "no steady state was found"
	Unbounded     Reason = "the cost has no least value"
	Unfinished    Reason = "the search did not converge"
	OffLimits     Reason = "the best steady state is beyond the limits"
	Inadmissible  Reason = "the best steady state needs an inadmissible control"
	Aperiodic     Reason = "the problem is not periodic in an angle"
	RoughCost     Reason = "the cost is not twice differentiable at the best steady state"
	RoughDynamics Reason = "the dynamics are not differentiable at the best steady state"
)

// Failure is the error of Find.
type Failure struct {
	Reason  Reason
	Point   []float64 // the states and then the controls, where the search ended
	Culprit int       // the index in Point of the variable at fault, for the reasons that have one
}

func (f *Failure) Error() string { return string(f.Reason) }

// Find returns the point of least s.Cost among those at which the conditions, a program of (x, u),
// are 0. Their first outputs are the rates. Of equally good points it takes the nearest to the
// centre of the ranges. The only error is a *Failure.
func Find(s *system.System, conditions *program.Program) (*system.Equilibrium, error) {
	p := newProblem(s, conditions)
	best, failure := p.search()
	if failure == nil {
		best = p.snap(p.descend(best)) // afresh, as earlier failures may have left the steps short
		failure = p.diagnose(best)
	}
	if failure != nil {
		return nil, failure
	}
	n, z := len(s.States), best.z
	e := &system.Equilibrium{State: z[:n:n], Control: s.Admit.Eval(z...), Costate: make([]float64, n), Cost: s.Cost.Eval(z...)[0]}
	sloped := p.gradient(z).Norm(2) > 100*p.noise(z) // else the multipliers are rounding, however amplified
	for i := range e.Costate {
		if sloped && math.Abs(best.multipliers[i]) > p.noise(z) {
			e.Costate[i] = best.multipliers[i] * p.costUnit / p.conditionUnits[i]
		}
	}
	if math.Abs(best.cost) < epsilon {
		e.Cost = 0
	}
	if failure := p.findChasm(e); failure != nil {
		return nil, failure
	}
	return e, nil
}

// search returns the best point that any start leads to.
func (p *problem) search() (*point, *Failure) {
	var best *point
	var failure *Failure
	for i, start := range p.starts() {
		if i%4 == 1 {
			start = p.cheapest(start)
		}
		z, steady := p.settle(start)
		if culprit := p.beyondLimits(z, limitSlack); steady && culprit >= 0 {
			failure = &Failure{OffLimits, z, culprit}
			continue
		}
		if !steady {
			if residuals := p.residuals(z)[:len(p.States)]; failure == nil {
				failure = &Failure{Restless, z, largest(residuals)}
			}
			continue
		}
		found := p.descend(p.examine(z))
		if best == nil || found.cost <= best.cost+tie(best.cost) {
			found = p.slide(found)
		}
		if best == nil || p.mirrors(found, best) || p.better(found, best) && !p.mirrors(best, found) {
			best = found
		}
		if i == 0 && best.cost == 0 && p.distance(best.z) == 0 && p.inadmissible(best.z) < 0 && neverNegative(p.Cost) {
			break // the usual case, and nothing can beat it
		}
	}
	if best == nil {
		return nil, failure
	}
	return best, nil
}

// cheapest returns the least of the cost near z, steady or not. A cost is usually written to be
// least at the steady state that is wanted, which may be hard to reach along the others.
func (p *problem) cheapest(z []float64) []float64 {
	free := *p
	free.conditions = &program.Program{Inputs: len(z), Code: []program.Instruction{{Op: program.Const}}, Outputs: []int{len(z)}}
	free.conditionUnits = []float64{1}
	if least := free.descend(free.examine(z)); p.distance(least.z) < farAway {
		return least.z
	}
	return z
}

// starts returns the centre and then random states, alternately of the ranges and of the limits.
func (p *problem) starts() [][]float64 {
	size := len(p.units)
	count := min(max(100_000/(size*size), 6), 64) // each costs about size³
	random, starts := rand.New(rand.NewPCG(1, 1)), [][]float64{slices.Clone(p.centre)}
	for k := range count {
		z := make([]float64, size)
		for i, state := range p.States {
			if k%2 == 1 {
				domain := state.Domain()
				state.Lo, state.Hi = domain.Lo, domain.Hi
			}
			z[i] = state.Centre() + state.Radius()*(2*random.Float64()-1)
		}
		p.Project(z)
		starts = append(starts, z)
	}
	return starts
}

// tie is the difference within which two costs count as equal.
func tie(cost float64) float64 { return 1e-12 * (1 + math.Abs(cost)) }

// better prefers the lower cost, then a usable point, then the nearer to the centre.
func (p *problem) better(a, b *point) bool {
	switch {
	case math.Abs(a.cost-b.cost) > tie(b.cost):
		return a.cost < b.cost
	case p.usable(a) != p.usable(b):
		return p.usable(a)
	}
	return p.distance(a.z) < p.distance(b.z)*(1-8*epsilon)
}

// mirrors reports whether a is as good as b and as near, but on the positive side, as the
// quaternion 1 is of -1.
func (p *problem) mirrors(a, b *point) bool {
	const margin = 1e-6
	return math.Abs(a.cost-b.cost) <= tie(b.cost) && p.usable(a) == p.usable(b) &&
		math.Abs(p.distance(a.z)-p.distance(b.z)) < 1e-12 && floats.Sum(p.offsets(a.z)) > floats.Sum(p.offsets(b.z))+margin
}

func (p *problem) usable(at *point) bool { return p.stationary(at) && p.inadmissible(at.z) < 0 }

// neverNegative reports whether a program's structure, such as a sum of squares, keeps its output ≥ 0.
func neverNegative(p *program.Program) bool {
	known := make([]bool, p.Registers())
	for i, in := range p.Code {
		a, b, c := known[in.Args[0]], known[in.Args[1]], known[in.Args[2]]
		switch result := &known[p.Inputs+i]; in.Op {
		case program.Const:
			*result = in.Value >= 0
		case program.Add, program.Div:
			*result = a && b
		case program.Mul:
			*result = a && b || in.Args[0] == in.Args[1]
		case program.Exp:
			*result = true
		case program.Where:
			*result = b && c
		}
	}
	return known[p.Outputs[0]]
}

// largest returns the index of the entry of greatest magnitude.
func largest(v []float64) int {
	if high, low := floats.MaxIdx(v), floats.MinIdx(v); -v[low] > v[high] {
		return low
	}
	return floats.MaxIdx(v)
}
