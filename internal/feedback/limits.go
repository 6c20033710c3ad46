package feedback

import (
	"math"

	"github.com/hjlearn/hjlearn/internal/system"
)

// spareRoom is the share of their width that limits found from paths have to spare on each side.
const spareRoom = 0.2

// widenRadii makes room for the states that paths take far beyond the starts.
func (p *plant) widenRadii(visited [][]float64) {
	for i := range p.Radii {
		square := 0.0
		for _, z := range visited {
			square += z[i] * z[i] / float64(len(visited))
		}
		if !p.States[i].Periodic {
			p.Radii[i] = max(p.Radii[i], math.Sqrt(3*square))
		}
	}
}

// cover makes some states' limits hold the starts and the visited offsets, with a share of that width to spare on each side.
func (p *plant) cover(states []int, visited [][]float64, room float64) {
	for _, i := range states {
		state, centre := &p.States[i], p.Equilibrium.State[i]
		lo, hi, old := min(state.Lo, centre), max(state.Hi, centre), state.Domain()
		for _, z := range visited {
			lo, hi = min(lo, centre+z[i]), max(hi, centre+z[i])
		}
		state.Limits = &system.Interval{Lo: min(old.Lo, lo-room*(hi-lo)), Hi: max(old.Hi, hi+room*(hi-lo))}
	}
}

// farBox holds every path that has any hope.
func (p *plant) farBox() (box []system.Interval) {
	const radii = 100
	for _, radius := range p.Radii {
		box = append(box, system.Interval{Lo: -radii * radius, Hi: radii * radius})
	}
	return box
}

// limitBox is the box that a model covers.
func (p *plant) limitBox() (box []system.Interval) {
	for i, state := range p.States {
		side := system.Interval{Lo: -math.Pi, Hi: math.Pi}
		if state.Limits != nil {
			side = system.Interval{Lo: state.Limits.Lo - p.Equilibrium.State[i], Hi: state.Limits.Hi - p.Equilibrium.State[i]}
		}
		box = append(box, side)
	}
	return box
}

func (p *plant) inside(box []system.Interval, z []float64) bool {
	for i, side := range box {
		if !p.States[i].Periodic && !(side.Lo <= z[i] && z[i] <= side.Hi) {
			return false
		}
	}
	return true
}
