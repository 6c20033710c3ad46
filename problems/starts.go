package problems

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"go.starlark.net/starlark"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

func (t *tracer) uniform(c call) (starlark.Value, error) {
	var lo, hi number
	if err := c.unpack("lo", &lo, "hi", &hi); err != nil {
		return nil, err
	}
	switch {
	case !fitsFloat32(float64(lo)) || !fitsFloat32(float64(hi)) || lo > hi:
		return nil, fmt.Errorf("uniform ranges from %g to %g; give finite numbers, the lower one first", lo, hi)
	case len(t.uniforms) == system.MaxUniforms-maxStates:
		return nil, fmt.Errorf("the problem has more than %d uniform numbers; use fewer", len(t.uniforms))
	}
	return symbol{tracer: t, expr: t.draw(float64(lo), float64(hi), t.line())}, nil
}

// draw returns a new random number from lo to hi.
func (t *tracer) draw(lo, hi float64, line int) *graph.Expr {
	share := t.graph.Var()
	t.uniforms = append(t.uniforms, &variable{line: line, expr: share})
	return share.Scale(hi - lo).Shift(lo)
}

func (t *tracer) starts(c call) error {
	return t.assign(c, t.states, "state", "start", &t.startsLine, func(state *variable, e *graph.Expr) { state.start = e })
}

// checkUniforms reports a random number outside starts.
func (t *tracer) checkUniforms() error {
	exprs := append(t.rates(), t.target, t.obstacle, t.cost)
	for _, input := range t.inputs() {
		exprs = append(exprs, input.nominal)
		if input.set != nil {
			exprs = append(exprs, input.set.Limits()...)
		}
	}
	used := graph.Order(slices.DeleteFunc(exprs, func(e *graph.Expr) bool { return e == nil })...)
	for _, v := range t.uniforms {
		if t.startsLine == 0 || slices.Contains(used, v.expr) {
			return t.source.errorf(v.line, "%v", notSupported("uniform() outside starts", "use it only there; a state whose rate is 0 can stand for an uncertain number"))
		}
	}
	return nil
}

// lowerStarts fills in the program that draws starts, if the script gave any.
func (t *tracer) lowerStarts() error {
	if t.startsLine == 0 {
		return nil
	}
	for i, v := range t.states {
		if state := t.system.States[i]; v.start == nil {
			v.start = t.draw(state.Lo, state.Hi, v.line)
		} else if err := t.checkStart(v.start, state); err != nil {
			return t.source.errorf(t.startsLine, "the start of %s %v", v.name, err)
		}
	}
	t.system.Starts = graph.Lower(exprsOf(t.uniforms), collect(t.states, func(v *variable) *graph.Expr { return v.start }))
	return nil
}

// checkStart searches for random numbers that put a start outside its state's range.
func (t *tracer) checkStart(start *graph.Expr, state system.State) error {
	parts := graph.Order(start)
	if i := slices.IndexFunc(parts, func(e *graph.Expr) bool { return t.variables[e] != nil }); i >= 0 {
		return fmt.Errorf("depends on %s; write it in uniform(lo, hi) numbers, and keep one in a variable to use it twice", t.variables[parts[i]].name)
	}
	drawn := slices.DeleteFunc(exprsOf(t.uniforms), func(e *graph.Expr) bool { return !slices.Contains(parts, e) })
	lowered := graph.Lower(drawn, []*graph.Expr{start})
	for _, sign := range []float64{1, -1} {
		switch x := extreme(lowered, sign); {
		case !fitsFloat32(x):
			return fmt.Errorf("can be %g; keep it finite for all its uniform numbers, the ends of their ranges included", x)
		case !state.Periodic && sign*(x-state.Centre()) > state.Radius()+1e-12*max(-state.Lo, state.Hi):
			return fmt.Errorf("can be %.8g, outside its range from %g to %g; widen the range or narrow the starts", x, state.Lo, state.Hi)
		}
	}
	return nil
}

// extreme returns about the greatest (sign 1) or least (-1) output over the unit cube, or NaN if it
// meets one. From the best of some random points it moves along each axis in turn, which is exact
// for a program that is monotonic in each input.
func extreme(p *program.Program, sign float64) float64 {
	const sweeps, ticks = 2, 16
	random := rand.New(rand.NewPCG(1, 1))
	registers, output := make([]float64, p.Registers()), make([]float64, 1)
	point, bestPoint, best := registers[:p.Inputs], make([]float64, p.Inputs), math.Inf(-1)
	try := func() {
		if p.Run(output, registers); sign*output[0] > best {
			copy(bestPoint, point)
		}
		best = max(best, sign*output[0])
	}
	for range samples {
		for i := range point {
			point[i] = random.Float64()
		}
		try()
	}
	for turn := range sweeps * len(point) {
		copy(point, bestPoint)
		for tick := range ticks + 1 {
			point[turn%len(point)] = float64(tick) / ticks
			try()
		}
	}
	return sign * best
}
