package export

import (
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

// number is a language's name for a float64.
type number string

// language writes down computations.
type language interface {
	constant(float64) number
	// asInput returns x as a caller would pass it in, so that the end of a range lies within it.
	asInput(x float64) float64
	apply(op program.Op, operands ...number) number
	// element returns an entry of a table. The index is a whole number within it.
	element(table []float32, index number) number
	product(row []number, m chain.Matrix) []number
	// network returns the output and then its slope, computed in float32.
	network(features []number, w *chain.Weights) []number
}

// answer is a model.Answer. Its truths are 1 or 0.
type answer struct {
	value                          number
	gradient, control, disturbance []number
	inDomain, certified            number // the second is empty without a certificate
}

// translator says in a language what model.Evaluator computes.
type translator struct {
	language
	watched []number // if one is not finite, all results are NaN
}

// translate answers for a state. t is empty for a feedback law.
func translate(l language, file *modelfile.File, t number, x []number) answer {
	tr, s := &translator{l, slices.Clone(x)}, file.System
	given := t
	if file.Settled() { // the value is the same at all later times
		t = tr.apply(program.Min, tr.constant(tr.asInput(s.Horizon)), t)
	}
	var results []number
	switch {
	case file.Law != nil:
		results = tr.chain(&file.Law.Chain, &file.Law.Weights, x)
	case file.Grid != nil:
		arguments := slices.Concat(x, tr.interpolate(&file.Grid.Function, t, x), []number{t})
		results = tr.run(file.Grid.Readout, arguments[:file.Grid.Readout.Inputs])
	default:
		arguments := append([]number{t}, x...)
		for i, state := range s.States {
			if state.Periodic {
				arguments[1+i] = tr.wrap(x[i], 2*math.Pi, 0.5)
			}
		}
		c, weights := file.Network.Chain()
		results = tr.chain(c, weights, arguments)
	}

	inDomain := tr.contains(file, x)
	if t != "" {
		tr.watched, inDomain = append(tr.watched, t), tr.mul(inDomain, tr.between(t, 0, tr.asInput(file.Covered)))
	}
	if s.Extent != nil {
		inDomain = tr.mul(inDomain, tr.onMaps(s, t, x))
	}
	poison := tr.constant(0)
	for _, watched := range tr.watched {
		poison = tr.add(poison, tr.sub(watched, watched))
	}
	for i := range results {
		results[i] = tr.add(results[i], poison)
	}
	u := 1 + len(x)
	d := u + len(s.Controls)
	a := answer{value: results[0], gradient: results[1:u], control: results[u:d], disturbance: results[d:], inDomain: inDomain}
	if c := file.Certificate; c != nil {
		atHorizon := tr.apply(program.Equal, given, tr.constant(tr.asInput(s.Horizon)))
		above := tr.apply(program.Less, tr.constant(c.Level), tr.mul(a.value, tr.constant(s.Kind.Sign())))
		a.certified = tr.mul(inDomain, tr.mul(atHorizon, above))
	}
	return a
}

func (tr *translator) contains(file *modelfile.File, x []number) number {
	inside := tr.constant(1)
	for i, state := range file.System.States {
		lo, hi := tr.asInput(state.Domain().Lo), tr.asInput(state.Domain().Hi)
		if state.Periodic {
			lo, hi = -math.MaxFloat64, math.MaxFloat64
		}
		inside = tr.mul(inside, tr.between(x[i], lo, hi))
	}
	for _, sphere := range file.System.Spheres {
		sum := tr.constant(0)
		for _, i := range sphere {
			sum = tr.add(sum, tr.mul(x[i], x[i]))
		}
		inside = tr.mul(inside, tr.between(tr.apply(program.Sqrt, sum), 1-system.SphereTolerance, 1+system.SphereTolerance))
	}
	return inside
}

// onMaps first undoes a caller's rounding of the end of a range, which is often a map's edge too.
func (tr *translator) onMaps(s *system.System, t number, x []number) number {
	read := func(input int) bool { // C compilers warn of what is computed in vain
		return slices.ContainsFunc(s.Extent.Code, func(in program.Instruction) bool { return slices.Contains(in.Operands(), input) })
	}
	x, clock := slices.Clone(x), tr.constant(0)
	for i, state := range s.States {
		if !state.Periodic && read(i) {
			x[i] = tr.clamp(x[i], state.Domain().Lo, state.Domain().Hi)
		}
	}
	if t != "" && read(len(x)) {
		if clock = tr.clamp(t, 0, s.Horizon); s.Kind != system.Forward {
			clock = tr.sub(tr.constant(s.Horizon), clock)
		}
	}
	return tr.run(s.Extent, append(x, clock))[0]
}

func (tr *translator) chain(c *chain.Chain, w *chain.Weights, inputs []number) (outputs []number) {
	columns := slices.Clone(inputs)
	for _, link := range c.Links {
		outputs = tr.run(link.Program, pick(columns, link.Reads))
		columns = append(columns, outputs...)
		switch link.Core {
		case chain.Product, chain.Transposed:
			columns = append(columns, tr.product(outputs, link.Factor(w))...)
		case chain.Network:
			results := tr.network(outputs, w)
			columns, tr.watched = append(columns, results...), append(tr.watched, results[0])
		}
	}
	return outputs
}

func (tr *translator) run(p *program.Program, inputs []number) []number {
	registers := slices.Clone(inputs)
	for _, in := range p.Code {
		switch operands := pick(registers, in.Operands()); in.Op {
		case program.Const:
			registers = append(registers, tr.constant(in.Value))
		case program.Lookup:
			registers = append(registers, tr.lookUp(in.Table, operands[0], operands[1]))
		default:
			registers = append(registers, tr.apply(in.Op, operands...))
		}
	}
	return pick(registers, p.Outputs)
}

func (tr *translator) lookUp(table *program.Table, row, column number) number {
	index := func(x number, length int) number { return tr.apply(program.Floor, tr.clamp(x, 0, float64(length-1))) }
	first := tr.mul(index(row, table.Rows), tr.constant(float64(table.Columns)))
	return tr.element(table.Values, tr.add(first, index(column, table.Columns)))
}

func pick(numbers []number, places []int) (picked []number) {
	for _, i := range places {
		picked = append(picked, numbers[i])
	}
	return picked
}

func (tr *translator) add(a, b number) number { return tr.apply(program.Add, a, b) }
func (tr *translator) sub(a, b number) number { return tr.apply(program.Sub, a, b) }
func (tr *translator) mul(a, b number) number { return tr.apply(program.Mul, a, b) }
func (tr *translator) div(a, b number) number { return tr.apply(program.Div, a, b) }

// clamp turns NaN into lo.
func (tr *translator) clamp(x number, lo, hi float64) number {
	return tr.apply(program.Min, tr.apply(program.Max, x, tr.constant(lo)), tr.constant(hi))
}

// wrap moves x by whole periods into the one that starts the given share of a period below 0.
func (tr *translator) wrap(x number, period, share float64) number {
	turns := tr.apply(program.Floor, tr.add(tr.div(x, tr.constant(period)), tr.constant(share)))
	return tr.sub(x, tr.mul(tr.constant(period), turns))
}

func (tr *translator) between(x number, lo, hi float64) number {
	return tr.mul(tr.apply(program.LessEqual, tr.constant(lo), x), tr.apply(program.LessEqual, x, tr.constant(hi)))
}
