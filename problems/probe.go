package problems

import (
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

// result is an expression that training will compute, and how to name it to the user.
type result struct {
	expr  *graph.Expr
	label string
	line  int
}

// probe evaluates results at single points, and keeps every intermediate value. It has float64's
// precision but float32's range.
type probe struct {
	*tracer
	results []result

	variables  []*variable // the states, any clock and then the inputs, as in the first registers
	firstInput int
	code       []program.Instruction
	exprs      []*graph.Expr // by register
	register   map[*graph.Expr]int
	afterSets  int // the first register that the inputs' limits do not need

	values []float64
	live   []bool // false for what only the unused branches of where need
}

// picker chooses the value of the variable in a register, from its range.
type picker func(register int, lo, hi float64) float64

func (t *tracer) newProbe(results []result) *probe {
	var limits []result
	for _, set := range t.sets() {
		input := t.variables[set.Inputs[0]]
		for _, limit := range set.Limits() {
			if t.system.Kind != system.Minimize || !set.Open(limit) {
				limits = append(limits, result{limit, "a limit of " + input.name, input.setLine})
			}
		}
	}
	p := &probe{tracer: t, results: slices.Concat(limits, results), variables: slices.Clone(t.states), register: map[*graph.Expr]int{}}
	if t.clock != nil {
		p.variables = append(p.variables, t.clock)
	}
	p.firstInput, p.variables = len(p.variables), append(p.variables, t.inputs()...)
	all := slices.Concat(exprsOf(p.variables), graph.Order(collect(p.results, func(r result) *graph.Expr { return r.expr })...))
	lowered := graph.Lower(all[:len(p.variables)], all)
	n := lowered.Registers()
	p.code, p.exprs, p.values, p.live = lowered.Code, make([]*graph.Expr, n), make([]float64, n), make([]bool, n)
	for i, r := range lowered.Outputs {
		p.exprs[r], p.register[all[i]] = all[i], r
	}
	p.afterSets = len(p.variables)
	for _, limit := range limits {
		p.afterSets = max(p.afterSets, p.register[limit.expr]+1)
	}
	return p
}

func (p *probe) value(e *graph.Expr) float64 {
	if value, constant := e.Constant(); constant { // it may have no register, as an infinite bound has none
		return value
	}
	return p.values[p.register[e]]
}

func (p *probe) instruction(register int) *program.Instruction {
	return &p.code[register-len(p.variables)]
}

// point returns the values of the variables.
func (p *probe) point() []float64 { return slices.Clone(p.values[:len(p.variables)]) }

// moveTo picks a point and computes the registers before end. It reports false if the pick is
// no state at all, which the centre of a unit sphere is.
func (p *probe) moveTo(pick picker, end int) bool {
	x := p.values[:len(p.states)]
	for i, state := range p.system.States {
		domain := state.Domain()
		x[i] = pick(i, domain.Lo, domain.Hi)
	}
	if p.system.Project(x); slices.ContainsFunc(x, math.IsNaN) {
		return false
	}
	if p.clock != nil {
		p.values[len(x)] = pick(len(x), 0, p.system.Horizon)
	}
	p.compute(len(p.variables), p.afterSets)
	for i := p.firstInput; i < len(p.variables); i++ {
		switch set := p.variables[i].set; {
		case set.Radius == nil:
			lo, hi := finitePart(p.value(set.Lo), p.value(set.Hi))
			p.values[i] = pick(i, lo, hi)
		case set.Inputs[0] == p.exprs[i]:
			p.pickInBall(pick, set.Inputs, p.value(set.Radius))
		}
	}
	p.compute(p.afterSets, end)
	return true
}

// finitePart cuts an unbounded interval short. Any part serves, as such a control enters as a polynomial.
func finitePart(lo, hi float64) (float64, float64) {
	if math.IsInf(lo, -1) {
		lo = min(hi, 0) - 1
	}
	if math.IsInf(hi, 1) {
		hi = max(lo, 0) + 1
	}
	return lo, hi
}

func (p *probe) pickInBall(pick picker, inputs []*graph.Expr, radius float64) {
	var length float64
	for _, input := range inputs {
		r := p.register[input]
		p.values[r] = pick(r, -radius, radius)
		length = math.Hypot(length, p.values[r])
	}
	if length > radius {
		for _, input := range inputs {
			p.values[p.register[input]] *= radius / length
		}
	}
}

func (p *probe) compute(from, to int) {
	for r := from; r < to; r++ {
		in := p.instruction(r)
		a := p.values[in.Args[0]]
		x := in.Apply(a, p.values[in.Args[1]], p.values[in.Args[2]])
		switch size := math.Abs(x); {
		case size > math.MaxFloat32:
			x *= math.Inf(1)
		case size < math.SmallestNonzeroFloat32:
			x = 0
		case (in.Op == program.Sin || in.Op == program.Cos) && size < 1e-15*min(math.Abs(a), 100):
			x = 0 // only the rounding of π keeps tan(pi / 2) finite
		}
		p.values[r] = x
	}
}

// reads returns the registers that decide a register's value at this point.
func (p *probe) reads(register int) []int {
	if register < len(p.variables) {
		return nil
	}
	switch in := p.instruction(register); {
	case in.Op != program.Where:
		return in.Operands()
	case p.values[in.Args[0]] != 0:
		return in.Args[:2]
	default:
		return []int{in.Args[0], in.Args[2]}
	}
}

// fault marks the live registers. It returns one that spoils a result, and that result, or nil.
// An infinity may pass, as in atan(1 / x). A NaN may not, even where min, max or a comparison
// would drop it.
func (p *probe) fault() (int, *result) {
	clear(p.live)
	var spoil func(register int) int
	spoil = func(register int) int {
		if p.live[register] {
			return -1
		}
		p.live[register] = true
		for _, operand := range p.reads(register) {
			if bad := spoil(operand); bad >= 0 {
				return bad
			}
		}
		if math.IsNaN(p.values[register]) {
			return register
		}
		return -1
	}
	for i, result := range p.results {
		r := p.register[result.expr]
		if bad := spoil(r); bad >= 0 {
			return p.cause(bad), &p.results[i]
		}
		if !fitsFloat32(p.values[r]) {
			return p.cause(r), &p.results[i]
		}
	}
	return 0, nil
}

// cause follows a value that is not finite back to the operation that made it from finite ones.
func (p *probe) cause(register int) int {
	for _, operand := range p.reads(register) {
		if !fitsFloat32(p.values[operand]) {
			return p.cause(operand)
		}
	}
	return register
}
