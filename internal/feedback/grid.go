package feedback

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/graph"
)

// tableau is an explicit Runge-Kutta method. Row s weighs the rates of stages 0 to s to give the
// point of stage s+1, and the last row gives the next state.
type tableau [][]float64

var (
	euler = tableau{{1}}
	rk4   = tableau{{0.5}, {0, 0.5}, {0, 0, 1}, {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}}

	dormandPrince = tableau{
		{1.0 / 5},
		{3.0 / 40, 9.0 / 40},
		{44.0 / 45, -56.0 / 15, 32.0 / 9},
		{19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
		{9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
		{35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
	}
	// dormandPrinceError weighs those six rates, and the one at the next state, to give the error.
	dormandPrinceError = []float64{71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40}
)

// combine returns h·Σ weights[s]·vectors[s], for the first width entries.
func combine(g *graph.Graph, h expr, weights []float64, vectors [][]expr, width int) []expr {
	sums := make([]expr, width)
	for i := range sums {
		sums[i] = g.Const(0)
		for s, weight := range weights {
			sums[i] = sums[i].Add(vectors[s][i].Scale(weight))
		}
		sums[i] = sums[i].Mul(h)
	}
	return sums
}

func added(a, b []expr) []expr {
	sums := make([]expr, len(a))
	for i := range a {
		sums[i] = a[i].Add(b[i])
	}
	return sums
}

// chosen returns yes where the condition is not 0, and no elsewhere.
func chosen(condition expr, yes, no []expr) []expr {
	picked := make([]expr, len(yes))
	for i := range yes {
		picked[i] = graph.Where(condition, yes[i], no[i])
	}
	return picked
}

// scheme is how training integrates.
type scheme struct {
	method tableau
	steps  []float64 // their lengths
	tail   bool      // whether the Riccati value stands in for the cost after the last step
}

func (s scheme) duration() float64 { return floats.Sum(s.steps) }

// Limits on the number of steps of a training path.
const (
	fewestSteps = 16
	mostSteps   = 4000
)

// settledShare is how much of a path's cost may be left when a training path ends.
const settledShare = 1e-3

// gridFor returns steps of RK4 that suit paths like these, which an adaptive integrator made. They
// last until a share of the paths have settled, and are as short at each time as that share needed.
func (p *plant) gridFor(paths []Path, share float64) ([]float64, error) {
	const (
		shorter = 0.75 // RK4 is stable for shorter steps than the adaptive method
		growth  = 1.5  // from a short first step, as a better law may start faster
	)
	var ends []float64
	for _, path := range paths {
		last := slices.IndexFunc(path, func(point Point) bool { return p.costLeft(path, point) <= settledShare*p.costLeft(path, path[0]) })
		ends = append(ends, p.Horizon-path[max(last, 1)].Left)
	}
	end := p.Horizon
	if len(paths) > 0 {
		end = quantile(ends, share)
	}
	longest := min(end/fewestSteps, 2.5/p.riccati.Fastest)
	if longest < end/mostSteps {
		return nil, p.errStiff(end)
	}
	needed := func(t float64) float64 {
		lengths := []float64{longest}
		for _, path := range paths {
			// The first steps are the integrator's guess, and the last is cut short.
			i := sort.Search(len(path), func(i int) bool { return p.Horizon-path[i].Left > t })
			if i = min(max(i, 3), len(path)-2); i > 0 {
				lengths = append(lengths, shorter*(path[i-1].Left-path[i].Left))
			}
		}
		return max(min(quantile(lengths, 1-share), longest), min(longest, 4*end/mostSteps))
	}
	var steps []float64
	for t, h := 0.0, needed(0)/8; t < end; t, h = t+h, min(growth*h, needed(t+h), needed(t+2*h)) {
		steps = append(steps, h)
	}
	return steps, nil
}

// costLeft returns the size of the cost of a path after a point, beyond what the equilibrium costs.
func (p *plant) costLeft(path Path, point Point) float64 {
	return math.Abs(path[len(path)-1].Cost - point.Cost - p.Equilibrium.Cost*point.Left)
}

// quantile sorts the values.
func quantile(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[int(share*float64(len(values)-1)+0.5)]
}
