// Package taylor differentiates a program twice at one point, in numbers. For large systems that
// is far quicker than building the derivatives as expressions.
//
// At a kink it takes the side that package graph does, and the slope of √x at 0 is likewise 0.
package taylor

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/internal/program"
)

// Expansion is a program at a point.
type Expansion struct {
	Values []float64 // of the outputs

	program *program.Program
	steps   []step
}

// step is an instruction's derivatives in the registers a and b.
type step struct {
	a, b                  int
	da, db, daa, dab, dbb float64
}

// At expands the program around the inputs.
func At(p *program.Program, inputs []float64) *Expansion {
	e := &Expansion{Values: make([]float64, len(p.Outputs)), program: p, steps: make([]step, len(p.Code))}
	registers := make([]float64, p.Registers())
	copy(registers, inputs)
	p.Run(e.Values, registers)
	for i, in := range p.Code {
		a, b := in.Args[0], in.Args[1]
		e.steps[i] = derivatives(in.Op, registers[a], registers[b], registers[p.Inputs+i])
		if in.Op == program.Where {
			a, b = in.Args[1], in.Args[2]
		}
		e.steps[i].a, e.steps[i].b = a, b
	}
	return e
}

// derivatives differentiates y = op(a, b). For Where, a is the condition and the derivatives are in the branches.
func derivatives(op program.Op, a, b, y float64) step {
	either := func(first bool) step {
		if first {
			return step{da: 1}
		}
		return step{db: 1}
	}
	switch square := a*a + b*b; {
	case op == program.Add:
		return step{da: 1, db: 1}
	case op == program.Sub:
		return step{da: 1, db: -1}
	case op == program.Mul:
		return step{da: b, db: a, dab: 1}
	case op == program.Div:
		return step{da: 1 / b, db: -y / b, dab: -1 / (b * b), dbb: 2 * y / (b * b)}
	case op == program.Neg, op == program.Abs && a < 0:
		return step{da: -1}
	case op == program.Abs:
		return step{da: 1}
	case op == program.Sqrt && y != 0:
		return step{da: 0.5 / y, daa: -0.25 / (a * y)}
	case op == program.Sin:
		return step{da: math.Cos(a), daa: -y}
	case op == program.Cos:
		return step{da: -math.Sin(a), daa: -y}
	case op == program.Exp:
		return step{da: y, daa: y}
	case op == program.Log:
		return step{da: 1 / a, daa: -1 / (a * a)}
	case op == program.Tanh:
		return step{da: 1 - y*y, daa: -2 * y * (1 - y*y)}
	case op == program.Atan2 && square != 0:
		da, db := b/square, -a/square
		return step{da: da, db: db, daa: 2 * da * db, dab: db*db - da*da, dbb: -2 * da * db}
	case op == program.Pow:
		lower, log := math.Pow(a, b-1), math.Log(a)
		return step{da: b * lower, db: times(y, log), daa: times(b*(b-1), math.Pow(a, b-2)), dab: times(lower, 1+b*log), dbb: times(y, log*log)}
	case op == program.Min:
		return either(a < b)
	case op == program.Max:
		return either(a > b)
	case op == program.Where:
		return either(a != 0)
	}
	return step{}
}

// times takes 0·NaN for 0, which keeps the unused branches of Where out of the results.
func times(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return a * b
}

// adjoints returns the derivative of weights·outputs in every register.
func (e *Expansion) adjoints(weights []float64) []float64 {
	adjoints := make([]float64, e.program.Registers())
	for i, weight := range weights {
		adjoints[e.program.Outputs[i]] += weight
	}
	for i := len(e.steps) - 1; i >= 0; i-- {
		s, adjoint := &e.steps[i], adjoints[e.program.Inputs+i]
		adjoints[s.a] += times(adjoint, s.da)
		adjoints[s.b] += times(adjoint, s.db)
	}
	return adjoints
}

// Gradient returns the first derivatives of the outputs' weighted sum.
func (e *Expansion) Gradient(weights ...float64) []float64 {
	return e.adjoints(weights)[:e.program.Inputs]
}

// Jacobian returns the first derivatives, a row for each output.
func (e *Expansion) Jacobian() *mat.Dense {
	jacobian, weights := mat.NewDense(len(e.Values), e.program.Inputs, nil), make([]float64, len(e.Values))
	for i := range weights {
		weights[i] = 1
		jacobian.SetRow(i, e.Gradient(weights...))
		weights[i] = 0
	}
	return jacobian
}

// Hessian returns the second derivatives of the outputs' weighted sum.
func (e *Expansion) Hessian(weights ...float64) *mat.Dense {
	n, adjoints := e.program.Inputs, e.adjoints(weights)
	hessian := mat.NewDense(n, n, nil)
	// For each input in turn, these hold the derivatives in it of the registers and of their adjoints.
	forward, backward := make([]float64, len(adjoints)), make([]float64, len(adjoints))
	for input := range n {
		clear(forward)
		clear(backward)
		forward[input] = 1
		for i := range e.steps {
			s := &e.steps[i]
			forward[n+i] = times(s.da, forward[s.a]) + times(s.db, forward[s.b])
		}
		for i := len(e.steps) - 1; i >= 0; i-- {
			s := &e.steps[i]
			a, b := forward[s.a], forward[s.b]
			backward[s.a] += times(backward[n+i], s.da) + times(adjoints[n+i], times(s.daa, a)+times(s.dab, b))
			backward[s.b] += times(backward[n+i], s.db) + times(adjoints[n+i], times(s.dab, a)+times(s.dbb, b))
		}
		for other, derivative := range backward[:input+1] {
			hessian.Set(input, other, derivative)
			hessian.Set(other, input, derivative)
		}
	}
	return hessian
}

// Finite reports whether a matrix, such as one of derivatives, is free of NaNs and infinities.
func Finite(m mat.Matrix) bool { return math.Abs(mat.Sum(m)) < math.Inf(1) }
