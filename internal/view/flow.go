package view

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/hjlearn/hjlearn/internal/plot"
	"github.com/hjlearn/hjlearn/model"
)

// flow returns arrows that point where a feedback law's closed loop moves. Faster ones are longer.
func (p Plane) flow() (arrows []plot.Line) {
	const side, longest = 15, 0.8 / 15
	type arrow struct{ at, rate complex128 }
	var points Points
	var field []arrow
	for i := range side * side {
		x, y := (float64(i%side)+0.5)/side, (float64(i/side)+0.5)/side
		p.Add(&points, x, y)
		field = append(field, arrow{at: complex(x, y)})
	}
	across, up, fastest := p.Coordinates[p.X], p.Coordinates[p.Y], 0.0
	p.model.NewEvaluator().EvaluateAll(points.Times, points.States, func(i int, answer *model.Answer) {
		inputs := slices.Concat(points.States[i*p.states():][:p.states()], answer.Control)
		p.file.System.Wrap(inputs)
		rates := p.file.System.Dynamics.Eval(inputs...)
		if rate := complex(rates[p.X]/(across.Hi-across.Lo), rates[p.Y]/(up.Hi-up.Lo)); cmplx.Abs(rate) < math.Inf(1) {
			field[i].rate, fastest = rate, max(fastest, cmplx.Abs(rate))
		}
	})
	for _, a := range field {
		if speed := cmplx.Abs(a.rate); speed > 0 {
			half := cmplx.Rect(longest/2*math.Cbrt(speed/fastest), cmplx.Phase(a.rate))
			tip := a.at + half
			arrows = append(arrows, line(a.at-half, tip, tip-half*(0.6+0.3i), tip, tip-half*(0.6-0.3i)))
		}
	}
	return arrows
}

func line(points ...complex128) (line plot.Line) {
	for _, z := range points {
		line = append(line, plot.Point{float32(real(z)), float32(imag(z))})
	}
	return line
}
