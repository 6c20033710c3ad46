package problems

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/hamiltonian"
)

// completeControls checks that a minimize problem has only controls, and gives infinite bounds to those without any.
func (t *tracer) completeControls() error {
	switch {
	case len(t.disturbances) > 0:
		d := t.disturbances[0]
		return t.source.errorf(d.line, "minimize takes no disturbance, but %s is one; remove it, or make it a param", d.name)
	case len(t.controls) == 0:
		return t.source.errorf(t.goalLine, `minimize has nothing to choose; declare a control as in u = control("u")`)
	}
	for _, u := range t.controls {
		if u.set == nil {
			u.set = &hamiltonian.Set{Inputs: []*graph.Expr{u.expr}, Lo: t.graph.Const(math.Inf(-1)), Hi: t.graph.Const(math.Inf(1))}
		}
	}
	controls := exprsOf(t.controls)
	if part := hamiltonian.Excess(1, controls, t.rates()...); part != nil {
		return t.blameControls(part, t.dynamicsLine, "the dynamics are not affine",
			"make that term the control, or make the control a state with its rate as the new control")
	}
	if part := hamiltonian.Excess(2, controls, t.cost); part != nil {
		return t.blameControls(part, t.goalLine, "the cost is not quadratic",
			"use only sums and products of at most two controls, as in u * u, and give a control bounds to limit it")
	}
	return nil
}

// blameControls reports a part of an expression in which controls enter as they must not.
func (t *tracer) blameControls(part *graph.Expr, line int, fault, remedy string) error {
	fault += " in " + t.listInputs(graph.Order(part))
	if origin, ok := t.origins[part]; ok {
		return t.source.errorf(int(origin.Line), "%s, because of %.200s; %s", fault, t.source.quote(origin), remedy)
	}
	return t.source.errorf(line, "%s; %s", fault, remedy)
}

func (t *tracer) regulator() *hamiltonian.Regulator {
	return &hamiltonian.Regulator{States: exprsOf(t.states), Controls: exprsOf(t.controls), Rates: t.rates(), Cost: t.cost, Sets: t.sets()}
}

// lowerRegulator fills in the cost and the policy of minimize.
func (t *tracer) lowerRegulator() error {
	s, r := &t.system, t.regulator()
	condition, err := t.checkConvex(nil)
	if err != nil {
		return err
	}
	s.Cost, s.Admit = t.program(t.cost), r.Admit()
	s.Policy, err = r.Policy(condition)
	if tooLarge, ok := errors.AsType[*hamiltonian.TooLargeError](err); ok {
		return t.source.errorf(t.goalLine, "the cost ties the controls %s together, and their best values can be found for at most %d bounded ones "+
			"with one ball among them, in %d operations; remove some products of different controls, or some bounds",
			t.listInputs(tooLarge.Inputs), hamiltonian.MaxCoupledBounds, hamiltonian.MaxSearchNodes)
	}
	return err
}

// checkConvex looks for a state at which the controls' weight matrix is not positive definite: the
// given one or, if that is nil, any in the domain. It returns the largest condition number that it met.
func (t *tracer) checkConvex(state []float64) (condition float64, err error) {
	m, weight := len(t.controls), slices.Concat(t.regulator().Weight()...)
	var results []result
	for i, w := range weight {
		if _, constant := w.Constant(); constant {
			continue
		}
		if results = append(results, result{expr: w}); i%(m+1) == 0 {
			results = append(results, result{expr: t.graph.Const(1).Div(w)}) // for its poles
		}
	}
	p, random := t.newProbe(results), rand.New(rand.NewPCG(1, 1))
	anywhere, varies := atRandom(random), results != nil
	points := []picker{anywhere}
	switch {
	case state != nil:
		points[0] = func(i int, lo, _ float64) float64 {
			if i < len(state) {
				return state[i]
			}
			return lo
		}
	case varies:
		points = slices.Concat(landmarks(len(t.states), random, anywhere), newPoleFinder(p).centres(anywhere), slices.Repeat(points, samples))
	}
	for _, pick := range points {
		if !p.moveTo(pick, len(p.values)) {
			continue
		}
		matrix := mat.NewSymDense(m, collect(weight, p.value))
		if flat := firstFlat(matrix); flat >= 0 {
			place := ""
			if varies {
				place = " at " + p.describe(weight[flat*m:][:m]...)
			}
			return 0, t.source.errorf(t.goalLine, "the cost is not strictly convex in %s%s; give every control a positive weight, "+
				"as in 0.1 * %[1]s * %[1]s, that outweighs its products with other controls", t.controls[flat].name, place)
		}
		condition = max(condition, mat.Cond(matrix, 1))
	}
	return condition, nil
}

// firstFlat returns the first row at which elimination finds a matrix not positive definite, or -1.
func firstFlat(matrix *mat.SymDense) int {
	rest := mat.DenseCopyOf(matrix)
	for i := range matrix.SymmetricDim() {
		pivots := rest.RawRowView(i)
		if !(pivots[i] > 1e-12*math.Abs(matrix.At(i, i))) {
			return i
		}
		for j := i + 1; j < len(pivots); j++ {
			floats.AddScaled(rest.RawRowView(j), -pivots[j]/pivots[i], pivots)
		}
	}
	return -1
}
