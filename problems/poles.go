package problems

import (
	"math"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
)

const poleRemedy = "narrow the ranges, or keep it from its pole as in 1 / max(d, 1e-3) or where(abs(d) > 1e-3, 1 / d, 0)"

// poleFinder looks for infinities that lie between the samples.
type poleFinder struct {
	*probe
	divisors []*graph.Expr
	factors  []factor
	typical  []float64 // the largest size of each result at random points
}

// factor is a part of a divisor that makes it 0. The argument of a logarithm counts as a divisor.
type factor struct {
	register  int
	division  int          // the register that it may make infinite
	last      [2][]float64 // the latest live points at which it was negative and positive
	crossings [][2][]float64
}

// maxCrossings is the number of sign changes of each factor that are followed up.
const maxCrossings = 3

func newPoleFinder(p *probe) *poleFinder {
	f := &poleFinder{probe: p, typical: make([]float64, len(p.results))}
	for r, e := range p.exprs {
		if divisor := divisorOf(e); divisor != nil {
			f.divisors = append(f.divisors, divisor)
			f.addFactors(divisor, r, map[*graph.Expr]bool{})
		}
	}
	return f
}

func divisorOf(e *graph.Expr) *graph.Expr {
	switch op, operands := e.Operation(); op {
	case program.Div:
		return operands[1]
	case program.Log, program.Pow:
		return operands[0]
	}
	return nil
}

// addFactors takes products apart, because a square touches 0 without changing its sign.
func (f *poleFinder) addFactors(e *graph.Expr, division int, seen map[*graph.Expr]bool) {
	if _, constant := e.Constant(); constant || seen[e] {
		return
	}
	seen[e] = true
	switch op, operands := e.Operation(); op {
	case program.Mul:
		f.addFactors(operands[0], division, seen)
		f.addFactors(operands[1], division, seen)
	case program.Neg, program.Abs, program.Sqrt, program.Tanh, program.Div, program.Pow:
		f.addFactors(operands[0], division, seen)
	default:
		f.factors = append(f.factors, factor{register: f.register[e], division: division})
	}
}

// centres returns, for each divisor, the point at which its variables cancel the constants added
// to them. That is where a distance such as hypot(x - 0.3, y + 1) is 0.
func (f *poleFinder) centres(others picker) []picker {
	var points []picker
	for _, divisor := range f.divisors {
		chosen := map[int]picker{}
		for _, e := range graph.Order(divisor) {
			if r := f.register[e]; r < len(f.variables) {
				chosen[r] = at(0)
			} else if register, root, ok := f.rootOf(e); ok {
				chosen[register] = at(root)
			}
		}
		if len(chosen) > 0 {
			points = append(points, override(others, chosen))
		}
	}
	return points
}

// rootOf recognises x + c and c - x, which the graph writes as -x + c.
func (f *poleFinder) rootOf(e *graph.Expr) (register int, root float64, ok bool) {
	op, operands := e.Operation()
	if op != program.Add {
		return 0, 0, false
	}
	offset, constant := operands[1].Constant()
	register, root = f.register[operands[0]], -offset
	if op, inner := operands[0].Operation(); op == program.Neg {
		register, root = f.register[inner[0]], offset
	}
	return register, root, constant && register < len(f.variables)
}

// noteSigns records the factors that have changed sign since an earlier point.
func (f *poleFinder) noteSigns() {
	point := f.point()
	for i := range f.factors {
		factor := &f.factors[i]
		value := f.values[factor.register]
		if !f.live[factor.division] || value == 0 || len(factor.crossings) == maxCrossings {
			continue
		}
		if value < 0 {
			factor.last[0] = point
		} else {
			factor.last[1] = point
		}
		if factor.last[0] != nil && factor.last[1] != nil {
			factor.crossings, factor.last = append(factor.crossings, factor.last), [2][]float64{}
		}
	}
}

func (f *poleFinder) noteSizes() {
	for i, size := range f.sizes() {
		f.typical[i] = max(f.typical[i], size)
	}
}

func (f *poleFinder) sizes() []float64 {
	return collect(f.results, func(r result) float64 { return math.Abs(f.value(r.expr)) })
}

func (f *poleFinder) check() error {
	for _, factor := range f.factors {
		for _, ends := range factor.crossings {
			if err := f.checkCrossing(factor, ends[0], ends[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkCrossing closes in on the factor's change of sign. That is a pole only if a result keeps
// growing on the way, which spares what is guarded, clamped or cancelled.
func (f *poleFinder) checkCrossing(factor factor, negative, positive []float64) error {
	along := func(share float64) picker {
		return func(i int, lo, hi float64) float64 { return at(between(negative[i], positive[i], share))(i, lo, hi) }
	}
	zero := 0.5
	for step := 0.25; step > 1e-14; step /= 2 {
		f.moveTo(along(zero), factor.register+1)
		zero -= math.Copysign(step, f.values[factor.register])
	}
	for _, side := range []float64{-1, 1} {
		var sizes [2][]float64
		for i, distance := range []float64{1e-8, 1e-12} {
			if err := f.probe.check(along(zero + side*distance)); err != nil {
				return err
			}
			sizes[i] = f.sizes()
		}
		for i, closest := range sizes[1] {
			// A logarithm, the mildest of poles, grows by half between the two distances.
			if f.live[factor.division] && closest > 1.2*sizes[0][i] && closest > 2*f.typical[i] {
				return f.blame(factor.division, &f.results[i], "is infinite", poleRemedy)
			}
		}
	}
	return nil
}
