package problems

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/hamiltonian"
	"github.com/hjlearn/hjlearn/internal/system"
)

// declarations returns the functions with which a script states its problem.
func (t *tracer) declarations() []function {
	return []function{
		{`param("name", default)`, t.param},
		{`state("name", lo, hi)`, t.state},
		{`angle("name")`, t.angle},
		{`control("name", lo, hi)`, func(c call) (starlark.Value, error) { return t.input(c, &t.controls) }},
		{`disturbance("name", lo, hi)`, func(c call) (starlark.Value, error) { return t.input(c, &t.disturbances) }},
		{"ball([u1, u2, ...], radius)", statement(t.ball)},
		{"unit([q0, q1, ...])", statement(t.unit)},
		{"dynamics({state: rate, ...})", statement(t.dynamics)},
		{"avoid(failure, horizon)", statement(func(c call) error { return t.goal(c, system.Avoid, "failure") })},
		{"reach(target, horizon, obstacle = None)", statement(func(c call) error { return t.goal(c, system.Reach, "target") })},
		{"forward(start, horizon)", statement(func(c call) error { return t.goal(c, system.Forward, "start") })},
		{"time()", t.time},
		{"minimize(cost, horizon)", statement(t.minimize)},
		{"starts({state: expression, ...})", statement(t.starts)},
		{"uniform(lo, hi)", t.uniform},
		{"nominal({control: expression, ...})", statement(t.nominal)},

		{`field("file", {x: (lo, hi), y: (lo, hi)})`, t.field},
		{`distance_map("file", {x: (lo, hi), y: (lo, hi)})`, t.distanceMap},
	}
}

func statement(body func(call) error) func(call) (starlark.Value, error) {
	return func(c call) (starlark.Value, error) { return starlark.None, body(c) }
}

func notSupported(what, instead string) error {
	return fmt.Errorf("%s is not supported; %s", what, instead)
}

var validName = regexp.MustCompile(`^[\pL_][\pL\pM\pN_]*$`)

func checkSpelling(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%.40q cannot be a name; use letters, digits and _, and do not start with a digit", name)
	}
	return nil
}

// declare adds a variable to a group. Its name heads a column of tables, where letter case is ignored.
func (t *tracer) declare(name string, group *[]*variable) (*variable, error) {
	if err := checkSpelling(name); err != nil {
		return nil, err
	}
	same := func(other string) bool { return strings.EqualFold(name, other) }
	if slices.ContainsFunc([]string{"t", "value", "cost", "in_domain"}, same) {
		return nil, fmt.Errorf("the name %s is taken by the column %s of tables; choose another", name, strings.ToLower(name))
	}
	states, isState := slices.Concat(t.states, t.ranged), group == &t.states || group == &t.ranged
	if isState && len(states) == maxStates {
		return nil, fmt.Errorf("the problem has more than %d states; make it smaller", maxStates)
	}
	for i, other := range append(states, t.inputs()...) {
		switch {
		case same(other.name):
			return nil, fmt.Errorf("the name %s is taken by %s on line %d; give each state and input its own, differing in more than letter case", name, other.name, other.line)
		case i < len(states) && same("d_"+other.name), isState && strings.EqualFold("d_"+name, other.name):
			return nil, fmt.Errorf("the name %s clashes with %s on line %d, since tables give the gradient as d_<state>; rename one of them", name, other.name, other.line)
		}
	}
	v := &variable{name: name, line: t.line(), expr: t.graph.Var()}
	t.variables[v.expr] = v
	*group = append(*group, v)
	return v, nil
}

func (t *tracer) state(c call) (starlark.Value, error) {
	var name string
	var lo, hi number
	var limits interval
	if err := c.unpack("name", &name, "lo", &lo, "hi", &hi, "limits??", &limits); err != nil {
		return nil, err
	}
	switch {
	case !fitsFloat32(float64(lo)) || !fitsFloat32(float64(hi)):
		return nil, fmt.Errorf("the state %s ranges from %g to %g; give the range of interest, finite and within float32's ±3.4e38", name, lo, hi)
	case lo >= hi:
		return nil, fmt.Errorf("the state %s has the empty range from %g to %g; put the lower end first, or use param for a constant", name, lo, hi)
	case limits.Interval != nil && (limits.Lo > float64(lo) || limits.Hi < float64(hi)):
		return nil, fmt.Errorf("the limits of %s, %g to %g, do not contain its range, %g to %g; widen them, as paths begin within the range", name, limits.Lo, limits.Hi, lo, hi)
	}
	return t.addState(system.State{Name: name, Lo: float64(lo), Hi: float64(hi), Limits: limits.Interval})
}

func (t *tracer) angle(c call) (starlark.Value, error) {
	var name string
	if err := c.unpack("name", &name); err != nil {
		return nil, fmt.Errorf("%w for the whole circle, or use state for a part of it", err)
	}
	return t.addState(system.State{Name: name, Lo: -math.Pi, Hi: math.Pi, Periodic: true})
}

func (t *tracer) addState(state system.State) (starlark.Value, error) {
	v, err := t.declare(state.Name, &t.states)
	if err != nil {
		return nil, err
	}
	t.system.States = append(t.system.States, state)
	return symbol{tracer: t, expr: v.expr}, nil
}

func (t *tracer) input(c call, player *[]*variable) (starlark.Value, error) {
	var name string
	var lo, hi scalar
	if err := c.unpack("name", &name, "lo??", &lo, "hi??", &hi); err != nil {
		return nil, err
	}
	switch {
	case len(t.inputs()) == maxInputs:
		return nil, fmt.Errorf("the problem has more than %d inputs; make it smaller", maxInputs)
	case (lo.Value == nil) != (hi.Value == nil):
		return nil, c.misuse(fmt.Errorf("the input %s has only one bound (minimize takes inf for the other)", name))
	}
	v, err := t.declare(name, player)
	if err == nil && lo.Value != nil {
		err = t.limit([]*variable{v}, &hamiltonian.Set{Lo: t.expr(lo.Value), Hi: t.expr(hi.Value)})
	}
	if err != nil {
		return nil, err
	}
	return symbol{tracer: t, expr: v.expr}, nil
}

// limit puts inputs of one player into a set.
func (t *tracer) limit(inputs []*variable, set *hamiltonian.Set) error {
	set.Inputs, set.Disturbance = exprsOf(inputs), slices.Contains(t.disturbances, inputs[0])
	if other := t.inputIn(set.Limits()...); other != nil {
		return fmt.Errorf("the limits of %s depend on the input %s; they may depend on states only, so scale the input in the dynamics instead", inputs[0].name, other.name)
	}
	for _, input := range inputs {
		switch {
		case input.set != nil:
			return fmt.Errorf("the input %s already has limits, from line %d; declare it without bounds and list it in one ball", input.name, input.setLine)
		case slices.Contains(t.disturbances, input) != set.Disturbance:
			return errors.New("the ball mixes controls and disturbances; give each side its own")
		}
		input.set, input.setLine = set, t.line()
	}
	return nil
}

// inputIn returns an input on which the expressions depend, or nil.
func (t *tracer) inputIn(exprs ...*graph.Expr) *variable {
	for _, e := range graph.Order(exprs...) {
		if v := t.variables[e]; v != nil && !slices.Contains(t.states, v) && !slices.Contains(t.ranged, v) {
			return v
		}
	}
	return nil
}

// members returns the variables that the items stand for, which must all be in the group.
func (t *tracer) members(c call, items starlark.Iterable, group []*variable, kind string) ([]*variable, error) {
	var members []*variable
	for item := range starlark.Elements(items) {
		s, _ := item.(symbol)
		v := t.variables[s.expr]
		if !slices.Contains(group, v) {
			return nil, fmt.Errorf("%s got %.40s, which is not one of the %s; write %s with the values that their declarations returned", c.name, item, kind, c.usage)
		}
		members = append(members, v)
	}
	if members == nil {
		return nil, c.misuse(fmt.Errorf("%s got no %s", c.name, kind))
	}
	return members, nil
}

func (t *tracer) ball(c call) error {
	var items starlark.Iterable
	var radius scalar
	if err := c.unpack("inputs", &items, "radius", &radius); err != nil {
		return err
	}
	inputs, err := t.members(c, items, t.inputs(), "inputs")
	if err != nil {
		return err
	}
	return t.limit(inputs, &hamiltonian.Set{Radius: t.expr(radius.Value)})
}

func (t *tracer) unit(c call) error {
	var items starlark.Iterable
	if err := c.unpack("states", &items); err != nil {
		return err
	}
	members, err := t.members(c, items, t.states, "states")
	if err != nil {
		return err
	}
	if len(members) < 2 {
		return c.misuse(errors.New("unit needs at least two states"))
	}
	var sphere []int
	for _, member := range members {
		i := slices.Index(t.states, member)
		// Any other range would not hold a point of the box once it is scaled to length 1.
		if s := t.system.States[i]; s.Lo != -1 && s.Lo != 0 || s.Hi != 0 && s.Hi != 1 {
			return fmt.Errorf("the state %s ranges from %g to %g; on a unit sphere give it -1 to 1, or one half of that", s.Name, s.Lo, s.Hi)
		}
		if slices.Contains(sphere, i) || slices.Contains(slices.Concat(t.system.Spheres...), i) {
			return fmt.Errorf("the state %s is on a unit sphere twice; list it once", member.name)
		}
		sphere = append(sphere, i)
	}
	t.system.Spheres = append(t.system.Spheres, sphere)
	return nil
}

func (t *tracer) dynamics(c call) error {
	return t.assign(c, t.states, "state", "rate", &t.dynamicsLine, func(state *variable, e *graph.Expr) { state.rate = e })
}

// assign reads the one call that gives something for each of a group of variables in a dict, and notes its line.
func (t *tracer) assign(c call, group []*variable, kind, what string, line *int, set func(v *variable, e *graph.Expr)) error {
	var dict *starlark.Dict
	if err := c.unpack(what+"s", &dict); err != nil {
		return err
	}
	if *line != 0 {
		return fmt.Errorf("the %ss were already given on line %d; gather them all in one call of %s", what, *line, c.name)
	}
	*line = t.line()
	members, err := t.members(c, dict, group, kind+"s")
	if err != nil {
		return err
	}
	for i, item := range dict.Items() {
		if !isScalar(item[1]) {
			return fmt.Errorf("the %s of %s is %.40s; give one number or expression", what, members[i].name, item[1])
		}
		set(members[i], t.expr(item[1]))
	}
	return nil
}
