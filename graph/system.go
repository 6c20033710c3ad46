package graph

import (
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Wrap returns an angle moved into [-π, π).
func (e *Expr) Wrap() *Expr {
	return e.Sub(e.Scale(1 / (2 * math.Pi)).Shift(0.5).Floor().Scale(2 * math.Pi))
}

// Wrap returns a system's state with its angles in [-π, π).
func Wrap(s *system.System, x []*Expr) []*Expr {
	x = slices.Clone(x)
	for i, state := range s.States {
		if state.Periodic {
			x[i] = x[i].Wrap()
		}
	}
	return x
}

// Project wraps a state's angles and restores its unit spheres.
func Project(s *system.System, x []*Expr) []*Expr {
	x = Wrap(s, x)
	for _, sphere := range s.Spheres {
		length := x[0].graph.Norm(pick(x, sphere)...).Shift(1e-30)
		for _, i := range sphere {
			x[i] = x[i].Div(length)
		}
	}
	return x
}

// CallAt is System.EvalAt: it calls one of a system's programs with the time t to go.
func CallAt(s *system.System, p *program.Program, t *Expr, inputs ...[]*Expr) []*Expr {
	switch {
	case !s.Timed:
		return t.graph.Call(p, inputs...)
	case s.Kind != system.Forward:
		t = t.graph.Const(0).Max(t.Neg().Shift(s.Horizon)) // in this order, it has its slope at the horizon too
	}
	return t.graph.Call(p, slices.Concat(inputs...), []*Expr{t})
}
