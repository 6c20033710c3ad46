package hamiltonian

import (
	"maps"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
)

// MaxSearchNodes bounds the operations that the searches of one policy unroll to.
const MaxSearchNodes = 20_000

// TooLargeError reports inputs that would have to be searched together, at too great a cost.
type TooLargeError struct{ Inputs []*graph.Expr }

func (*TooLargeError) Error() string { return "the search for the best inputs is too large to unroll" }

// search tries values for some of the group's inputs and, for each trial, solves for the rest.
func (s solver) search(group group, sign float64) (choice, error) {
	objective := group.objective()
	tried, rest := divide(objective, group.sets)
	reply, err := s.solve(objective, rest, sign)
	if err != nil {
		return nil, err
	}
	box, placed := coordinates(tried)
	space := space{box: box, score: placed.apply(reply.apply(objective)...)[0].Scale(tried[0].aim(sign))}
	plan := planFor(len(box))
	if cornersSuffice(objective, tried, rest) {
		plan = searchPlan{cells: 1}
	}
	if float64(s.graph.Len())+plan.trials(len(box))*space.trialCost() > float64(s.lastNode) {
		return nil, &TooLargeError{inputsOf(group.sets)}
	}
	inputs := inputsOf(group.sets)
	found := space.choice(space.best(plan).at).apply(placed.apply(reply.apply(inputs...)...)...)
	best := choice{}
	best.set(inputs, found)
	return best, nil
}

// divide picks the sets to search: those of the player who moves first, less as many as have a
// closed form once the others are fixed.
func divide(objective *graph.Expr, sets []*Set) (tried, rest []*Set) {
	first := slices.DeleteFunc(slices.Clone(sets), func(set *Set) bool { return set.Disturbance })
	if len(first) == 0 {
		first = slices.Clone(sets)
	}
	rest = slices.DeleteFunc(slices.Clone(sets), func(set *Set) bool { return slices.Contains(first, set) })
	// A ball costs the most to search, so it has the first claim on a closed form.
	slices.SortStableFunc(first, func(a, b *Set) int { return len(b.Inputs) - len(a.Inputs) })
	for _, set := range first {
		if expand(objective, slices.Concat(inputsOf(rest), set.Inputs)).bends(set) {
			tried = append(tried, set)
		} else {
			rest = append(rest, set)
		}
	}
	return tried, rest
}

// cornersSuffice reports whether one player has all the inputs, and the objective is affine in
// each tried input by itself. The best over the rest is then convex in it.
func cornersSuffice(objective *graph.Expr, tried, rest []*Set) bool {
	opposed := func(set *Set) bool { return set.Disturbance != tried[0].Disturbance }
	curved := func(set *Set) bool { return set.Radius != nil || !expand(objective, set.Inputs).linear() }
	return !slices.ContainsFunc(rest, opposed) && !slices.ContainsFunc(tried, curved)
}

// axis is a variable of the search and its range.
type axis struct{ variable, lo, hi *graph.Expr }

// coordinates returns a box that covers the sets, and the inputs of balls in terms of its axes.
func coordinates(sets []*Set) (box []axis, placed choice) {
	placed = choice{}
	for _, set := range sets {
		if set.Radius == nil {
			box = append(box, axis{set.Inputs[0], set.Lo, set.Hi})
			continue
		}
		g := set.Radius.Graph()
		cube := g.Vars(len(set.Inputs))
		for _, z := range cube {
			box = append(box, axis{z, g.Const(-1), g.Const(1)})
		}
		// The cube's corners land on the sphere, so a step along an axis can follow its surface.
		maps.Copy(placed, set.scaled(cube, set.Radius.Div(g.Norm(cube...).Max(g.Const(1)))))
	}
	return box, placed
}

// searchPlan is a grid with some cells along each axis, followed by rounds of shrinking steps.
type searchPlan struct {
	cells, rounds int
	shrink        float64
}

// planFor ends on steps of about 1/500 of each range. With several axes the steps shrink slowly,
// so that they can travel along a valley that lies askew.
func planFor(axes int) searchPlan {
	switch axes {
	case 1:
		return searchPlan{cells: 16, rounds: 5, shrink: 0.5}
	case 2:
		return searchPlan{cells: 8, rounds: 8, shrink: 0.6}
	}
	return searchPlan{cells: 4, rounds: 10, shrink: 0.6}
}

// trials returns an upper bound on the number of points that the plan scores.
func (p searchPlan) trials(axes int) float64 {
	return math.Pow(float64(p.cells+1), float64(axes)) + float64(min(axes, 2)*p.rounds*2*axes)
}

// space is a score to maximise over a box.
type space struct {
	box   []axis
	score *graph.Expr
}

// trial is a point of a space, with its score.
type trial struct {
	at    []*graph.Expr
	score *graph.Expr
}

func (s space) choice(at []*graph.Expr) choice {
	c := choice{}
	for i, axis := range s.box {
		c[axis.variable] = at[i]
	}
	return c
}

// trialCost returns about how many nodes it takes to score a point and keep the better of two.
func (s space) trialCost() float64 {
	moves := map[*graph.Expr]bool{}
	for _, axis := range s.box {
		moves[axis.variable] = true
	}
	for _, e := range graph.Order(s.score) {
		if _, operands := e.Operation(); slices.ContainsFunc(operands, func(arg *graph.Expr) bool { return moves[arg] }) {
			moves[e] = true
		}
	}
	return float64(len(moves) + len(s.box) + 2)
}

func (s space) try(at []*graph.Expr) *trial { return &trial{at, s.choice(at).apply(s.score)[0]} }

// better returns the trial with the higher score, and the holder at a tie. Either may be nil.
func better(holder, challenger *trial) *trial {
	if holder == nil {
		return challenger
	}
	if challenger == nil {
		return holder
	}
	wins := holder.score.Less(challenger.score)
	at := make([]*graph.Expr, len(holder.at))
	for i := range at {
		at[i] = graph.Where(wins, challenger.at[i], holder.at[i])
	}
	return &trial{at, challenger.score.Max(holder.score)}
}

// best refines the grid's best inner point apart from its best outer one. An outer point can win
// on the grid and still be cut off from the peak, as a heading of -π is from one just below π.
func (s space) best(plan searchPlan) *trial {
	var inner, outer *trial
	var visit func(at []*graph.Expr, inside bool)
	visit = func(at []*graph.Expr, inside bool) {
		switch {
		case len(at) < len(s.box):
			axis := s.box[len(at)]
			for i := plan.cells; i >= 0; i-- {
				share := float64(i) / float64(plan.cells)
				tick := axis.lo.Scale(1 - share).Add(axis.hi.Scale(share))
				visit(append(slices.Clip(at), tick), inside && 0 < i && i < plan.cells)
			}
		case inside:
			inner = better(inner, s.try(at))
		default:
			outer = better(outer, s.try(at))
		}
	}
	visit(nil, true)
	if len(s.box) > 1 {
		outer = s.refine(outer, plan)
	}
	return better(outer, s.refine(inner, plan))
}

// refine takes a step each way along each axis in every round, and keeps what improves the score.
func (s space) refine(best *trial, plan searchPlan) *trial {
	share := 1 / float64(plan.cells)
	for range plan.rounds {
		share *= plan.shrink
		for i, axis := range s.box {
			step := axis.hi.Sub(axis.lo).Scale(share)
			up, down := slices.Clone(best.at), slices.Clone(best.at)
			up[i], down[i] = up[i].Add(step).Min(axis.hi), down[i].Sub(step).Max(axis.lo)
			best = better(better(best, s.try(up)), s.try(down))
		}
	}
	return best
}
