package feedback

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/riccati"
	"github.com/hjlearn/hjlearn/internal/system"
)

// solveRiccati gives a cost that is flat in a state at the equilibrium but not beyond, as x⁴ is,
// the curvature that it has a little way off. The LQR law would otherwise let that state drift.
func solveRiccati(s *system.System) (*riccati.Solution, error) {
	solution, err := riccati.Solve(s)
	if err != nil || solution.Dropped == 0 {
		return solution, err
	}
	g, rest := graph.New(), slices.Concat(s.Equilibrium.State, s.Equilibrium.Control)
	vars := g.Vars(len(rest))
	cost := g.Call(s.Cost, vars)[0]
	var flat []string
	for i, state := range s.States {
		curvature := func(distance float64) (sum float64) {
			for _, side := range []float64{-distance, distance} {
				moved := slices.Clone(rest)
				moved[i] += side
				sum += (s.Cost.Eval(moved...)[0] - s.Equilibrium.Cost) / (2 * distance * distance)
			}
			return sum
		}
		if far := curvature(state.Radius() / 4); far > 0 && curvature(state.Radius()/4000) < far/1000 {
			z := vars[i].Shift(-rest[i])
			cost, flat = cost.Add(z.Mul(z).Scale(far)), append(flat, state.Name)
		}
	}
	if flat == nil {
		return solution, nil
	}
	curved := *s
	curved.Cost = graph.Lower(vars, []expr{cost})
	if other, err := riccati.Solve(&curved); err == nil && other.Dropped < solution.Dropped {
		other.Note = strings.TrimSpace(fmt.Sprintf("The cost is flat in %s at the equilibrium, so the Riccati term takes its curvature from farther off. %s", strings.Join(flat, ", "), other.Note))
		return other, nil
	}
	return solution, nil
}

// firmCostate is the Riccati value's gradient, multiplied so that it meets the Hamilton-Jacobi-Bellman
// equation where that takes a stronger control (Sontag's formula). It holds systems that run away from the LQR law.
func (p *plant) firmCostate(z []expr) []expr {
	const most, tiny = 100, 1e-6
	g, costate := z[0].Graph(), p.baseline(z).costate
	velocity, cost := p.rates(z, constants(g, p.Equilibrium.Control))
	controls, _ := p.residuals(z, g.Const(0), costate)
	drift, authority := g.Dot(costate, velocity), g.Dot(controls, controls)
	root := drift.Mul(drift).Add(cost.Abs().Mul(authority).Scale(2)).Sqrt()
	factor := drift.Add(root).Div(authority.Shift(tiny/p.Time)).Clamp(1, most)
	return multiplied(costate, factor)
}

func (p *plant) firmLaw() *modelfile.Law {
	return p.lawOf(Riccati, p.weights(), func(z []expr) (expr, []expr) { return p.riccatiForm(z), p.firmCostate(z) })
}

// baseline is the Riccati value at one state: linear + quadratic, with a gradient near costate.
type baseline struct {
	linear, quadratic expr
	costate           []expr
}

// inlineStates is how many states make a product with P cheaper as a link of its own.
const inlineStates = 8

// baseline takes sin z for an angle's z, and adds what makes the value greatest half a turn away.
func (p *plant) baseline(z []expr) baseline {
	g, near := z[0].Graph(), slices.Clone(z)
	far := g.Const(0)
	for i, state := range p.States {
		if state.Periodic {
			drop := z[i].Cos().Shift(-1)
			near[i], far = z[i].Sin(), far.Add(drop.Mul(drop).Scale(p.riccati.P[i*p.n+i]/p.Value))
		}
	}
	var pz []expr
	if p.n > inlineStates {
		pz = scaled(g.Product(near, graph.Matrix{Rows: p.n, Columns: p.n}), 1/p.Value)
	} else {
		for row := range slices.Chunk(p.riccati.P, p.n) {
			pz = append(pz, g.Dot(near, scaled(constants(g, row), 1/p.Value)))
		}
	}
	steady := scaled(constants(g, p.Equilibrium.Costate), 1/p.Value)
	b := baseline{linear: g.Dot(steady, near), quadratic: g.Dot(near, pz).Add(far).Scale(0.5)}
	for i := range pz {
		b.costate = append(b.costate, pz[i].Add(steady[i]))
	}
	return b
}
