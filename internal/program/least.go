package program

import "math"

type interval struct{ lo, hi float64 }

var anything = interval{math.Inf(-1), math.Inf(1)}

// Least returns a number that the first output never falls below, for any inputs at which
// all of the program is finite. It may be -Inf.
func (p *Program) Least() float64 {
	ranges := make([]interval, p.Inputs, p.Registers())
	for i := range ranges {
		ranges[i] = anything
	}
	for _, in := range p.Code {
		r := in.over(ranges[in.Args[0]], ranges[in.Args[1]], ranges[in.Args[2]])
		if !(r.lo <= r.hi) {
			r = anything
		}
		ranges = append(ranges, r)
	}
	return ranges[p.Outputs[0]].lo
}

// over returns an interval that holds the instruction's result, for operands within theirs.
func (in *Instruction) over(a, b, c interval) interval {
	corners := func(a, b interval) interval {
		p, q, r, s := in.Op.Apply(a.lo, b.lo, 0), in.Op.Apply(a.lo, b.hi, 0), in.Op.Apply(a.hi, b.lo, 0), in.Op.Apply(a.hi, b.hi, 0)
		return interval{min(p, q, r, s), max(p, q, r, s)}
	}
	size, positive := interval{max(a.lo, -a.hi, 0), max(a.hi, -a.lo)}, interval{max(a.lo, 0), a.hi}
	switch in.Op {
	case Const:
		return interval{in.Value, in.Value}
	case Add:
		return interval{a.lo + b.lo, a.hi + b.hi}
	case Sub:
		return interval{a.lo - b.hi, a.hi - b.lo}
	case Mul:
		if in.Args[0] == in.Args[1] {
			return interval{size.lo * size.lo, size.hi * size.hi}
		}
		return corners(a, b)
	case Div:
		if b.lo > 0 || b.hi < 0 {
			return corners(a, b)
		}
	case Neg, Floor, Exp, Tanh, Min, Max:
		return corners(a, b)
	case Abs:
		return size
	case Sqrt, Log:
		return corners(positive, b)
	case Pow:
		if b.lo == b.hi && math.Mod(b.lo, 2) == 0 {
			return corners(size, b)
		} else if a.lo >= 0 {
			return corners(positive, b) // which has no -0, whose odd powers have the other sign
		}
	case Sin, Cos:
		return interval{-1, 1}
	case Atan2:
		return interval{-math.Pi, math.Pi}
	case Less, LessEqual, Equal:
		return interval{0, 1}
	case Where:
		return interval{min(b.lo, c.lo), max(b.hi, c.hi)}
	}
	return anything
}
