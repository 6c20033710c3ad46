// Package hamiltonian derives the inputs that attain a system's Hamiltonian, max over u of min
// over d of p·f or its mirror image, as a straight-line program.
//
// Inputs that enter affinely have closed forms. The others are found by an unrolled search.
// With a running cost, the controls solve a small quadratic programme instead: see Regulator.
package hamiltonian

import (
	"maps"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
)

// Set limits some inputs, which are variables. It is the ball of the given Radius around 0, or,
// if Radius is nil, the interval [Lo, Hi] for one input. The limits may depend on the state.
type Set struct {
	Inputs         []*graph.Expr
	Lo, Hi, Radius *graph.Expr
	Disturbance    bool // the inputs oppose the controls, and are chosen knowing them
}

// Limits returns the radius of a ball, or the two ends of an interval.
func (set *Set) Limits() []*graph.Expr {
	if set.Radius != nil {
		return []*graph.Expr{set.Radius}
	}
	return []*graph.Expr{set.Lo, set.Hi}
}

// Open reports whether one of the set's limits is the infinity that stands for no bound.
func (set *Set) Open(limit *graph.Expr) bool {
	return set.Lo != set.Hi && (limit == set.Lo && limit.Is(math.Inf(-1)) || limit == set.Hi && limit.Is(math.Inf(1)))
}

// Game is a control system as expressions of one graph.
type Game struct {
	States []*graph.Expr
	Inputs []*graph.Expr // each is in one of the Sets
	Clock  []*graph.Expr // the time, if anything depends on it
	Rates  []*graph.Expr
	Sets   []*Set
	Sign   float64 // +1 if the controls raise p·f, and -1 if they lower it
}

// choice gives expressions for some variables.
type choice map[*graph.Expr]*graph.Expr

// Policy returns the program (x, p, any clock) → inputs. Its outputs lie in their sets for every p, 0
// included. The only error is a *TooLargeError.
func (game *Game) Policy() (*program.Program, error) {
	g := game.States[0].Graph()
	costate := g.Vars(len(game.States))
	best := choice{}
	var free []*Set
	for _, set := range game.Sets {
		if set.Radius == nil && set.Lo == set.Hi {
			best[set.Inputs[0]] = set.Lo
		} else {
			free = append(free, set)
		}
	}
	s := solver{graph: g, lastNode: g.Len() + MaxSearchNodes}
	rest, err := s.solve(g.Dot(costate, best.apply(game.Rates...)), free, game.Sign)
	if err != nil {
		return nil, err
	}
	maps.Copy(best, rest)
	return graph.Lower(slices.Concat(game.States, costate, game.Clock), best.apply(game.Inputs...)), nil
}

type solver struct {
	graph    *graph.Graph
	lastNode int // searches may grow the graph to this size
}

// solve returns the inputs with which the controls raise sign·objective and the disturbances lower it.
func (s solver) solve(objective *graph.Expr, sets []*Set, sign float64) (choice, error) {
	best := choice{}
	for _, group := range independentGroups(objective, sets) {
		found, err := s.solveGroup(group, sign)
		if err != nil {
			return nil, err
		}
		maps.Copy(best, found)
	}
	return best, nil
}

func (s solver) solveGroup(group group, sign float64) (choice, error) {
	switch {
	case group.terms.linear():
		return group.sets[0].support(group.terms, sign), nil
	case !group.fixedShape():
		return s.search(group, sign)
	}
	// Only the sign of the one weight matters, so both searches fold to constants.
	weight := group.terms[0].weight
	group.terms = []term{{s.graph.Const(1), group.terms[0].atom}}
	best, err := s.search(group, sign)
	if err != nil {
		return nil, err
	}
	opposite, err := s.search(group, -sign)
	if err != nil {
		return nil, err
	}
	for _, input := range inputsOf(group.sets) {
		best[input] = graph.Where(negative(weight), opposite[input], best[input])
	}
	return best, nil
}

// aim is +1 if the set's inputs raise the objective and -1 if they lower it, given the controls' sign.
func (set *Set) aim(sign float64) float64 {
	if set.Disturbance {
		return -sign
	}
	return sign
}

// support returns the best inputs for terms that are linear in them. A slope of 0 counts as
// positive: with the midpoint, a car heading straight at an obstacle would never turn.
func (set *Set) support(linear terms, sign float64) choice {
	g := set.Inputs[0].Graph()
	if set.Radius == nil {
		rising, falling := set.Hi, set.Lo
		if set.aim(sign) < 0 {
			rising, falling = falling, rising
		}
		return choice{set.Inputs[0]: graph.Where(negative(linear.weightOf(set.Inputs[0])), falling, rising)}
	}
	// Dividing by the largest slope first keeps the squares within float32's range.
	largest := g.Const(0)
	for _, input := range set.Inputs {
		largest = linear.weightOf(input).Abs().Max(largest)
	}
	direction := make([]*graph.Expr, len(set.Inputs))
	fallback := g.Const(1) // the first axis
	for i, input := range set.Inputs {
		direction[i] = graph.Where(largest, linear.weightOf(input).Div(largest), fallback)
		fallback = g.Const(0)
	}
	return set.scaled(direction, set.Radius.Scale(set.aim(sign)).Div(g.Norm(direction...)))
}

// scaled sets the inputs to factor·v.
func (set *Set) scaled(v []*graph.Expr, factor *graph.Expr) choice {
	c := choice{}
	for i, input := range set.Inputs {
		c[input] = v[i].Mul(factor)
	}
	return c
}

func negative(e *graph.Expr) *graph.Expr { return e.Less(e.Graph().Const(0)) }

func inputsOf(sets []*Set) []*graph.Expr {
	var inputs []*graph.Expr
	for _, set := range sets {
		inputs = append(inputs, set.Inputs...)
	}
	return inputs
}

func (c choice) set(variables, values []*graph.Expr) {
	for i, v := range variables {
		c[v] = values[i]
	}
}

// of returns the expressions with those that are chosen replaced, but not their parts.
func (c choice) of(exprs []*graph.Expr) []*graph.Expr {
	chosen := slices.Clone(exprs)
	for i, e := range exprs {
		if r := c[e]; r != nil {
			chosen[i] = r
		}
	}
	return chosen
}

// apply returns the expressions with the chosen variables replaced.
func (c choice) apply(exprs ...*graph.Expr) []*graph.Expr {
	replaced := maps.Clone(c)
	for _, e := range graph.Order(exprs...) {
		op, operands := e.Operation()
		if changed := replaced.of(operands); !slices.Equal(changed, operands) {
			replaced[e] = graph.Apply(op, changed...)
		}
	}
	return replaced.of(exprs)
}
