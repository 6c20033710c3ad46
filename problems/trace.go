package problems

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/hamiltonian"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/settle"
	"github.com/hjlearn/hjlearn/internal/system"
)

// The limits on a problem. The largest built-in one uses less than a tenth of each.
const (
	maxSourceBytes = 256 << 10
	maxStates      = 512
	maxInputs      = 512
	maxNodes       = 10_000 // Gorgonia's time is quadratic in this, and training multiplies it
	maxSteps       = 5_000_000
	maxRange       = 1_000_000
)

// Trace runs a problem file with some of its parameters overridden, checks the result, and derives
// the best inputs. A mistake in the file is reported as "file:line: what is wrong; the remedy".
//
// The script can read only the source's Files and cannot reach the network, but its memory is not bounded.
func Trace(source Source, params map[string]float64) (*system.System, error) {
	t, err := newTracer(source, params)
	if err != nil {
		return nil, err
	}
	if err := inTurn(t.run, t.checkOverrides, t.checkComplete, t.adoptRanged, t.checkClock, t.checkNominal, t.derive, t.lowerExtent); err != nil {
		return nil, err
	}
	s := t.system // a copy, which does not keep the graph alive
	if s.Endless {
		s.Horizon = settle.FirstHorizon(&s)
	}
	return &s, nil
}

func newTracer(source Source, params map[string]float64) (*tracer, error) {
	source.Text = lineEnds.Replace(source.Text)
	if err := source.checkText(); err != nil {
		return nil, err
	}
	base := filepath.Base(source.Name)
	return &tracer{
		source:    source,
		overrides: params,
		graph:     graph.New(),
		origins:   map[*graph.Expr]syntax.Position{},
		variables: map[*graph.Expr]*variable{},
		atlas:     atlas{files: Sent{}, charts: map[chartKey]chart{}},
		system:    system.System{Name: strings.TrimSuffix(base, filepath.Ext(base)), Source: source.Text},
	}, nil
}

// inTurn runs the stages until one fails.
func inTurn(stages ...func() error) error {
	for _, stage := range stages {
		if err := stage(); err != nil {
			return err
		}
	}
	return nil
}

// derive checks what the script declared against its goal, and fills in the system.
func (t *tracer) derive() error {
	if t.system.Kind == system.Minimize {
		return inTurn(t.checkUniforms, t.completeControls, t.checkFinite, t.lower, t.lowerRegulator, t.lowerStarts, t.findEquilibrium)
	}
	return inTurn(t.checkGame, t.checkUniforms, t.checkFinite, t.lower, t.lowerGame, t.lowerNominal)
}

// tracer collects what a script declares.
type tracer struct {
	source    Source
	overrides map[string]float64
	thread    *starlark.Thread
	failure   error // from a place where Starlark cannot take an error
	atlas

	graph     *graph.Graph
	origins   map[*graph.Expr]syntax.Position // the operator or call that first built each expression
	variables map[*graph.Expr]*variable

	states, controls, disturbances     []*variable
	uniforms                           []*variable
	clock                              *variable   // nil unless the script calls time
	ranged                             []*variable // parameters with ranges, which become states once the script has run
	ranges                             []system.State
	target, obstacle, cost             *graph.Expr
	dynamicsLine, goalLine, startsLine int
	nominalLine                        int
	system                             system.System
}

// variable is a state, an input, a random number or the clock.
type variable struct {
	name string
	line int
	expr *graph.Expr

	rate, start *graph.Expr // of a state

	set     *hamiltonian.Set // of an input
	setLine int
	nominal *graph.Expr // of a control
}

func (t *tracer) inputs() []*variable { return slices.Concat(t.controls, t.disturbances) }

// sets returns the sets of the inputs, each once.
func (t *tracer) sets() []*hamiltonian.Set {
	var sets []*hamiltonian.Set
	for _, input := range t.inputs() {
		if input.set.Inputs[0] == input.expr {
			sets = append(sets, input.set)
		}
	}
	return sets
}

func exprsOf(variables []*variable) []*graph.Expr {
	return collect(variables, func(v *variable) *graph.Expr { return v.expr })
}

func namesOf(variables []*variable) []string {
	return collect(variables, func(v *variable) string { return v.name })
}

func collect[From, To any](items []From, part func(From) To) []To {
	var parts []To
	for _, item := range items {
		parts = append(parts, part(item))
	}
	return parts
}

// run executes the script.
func (t *tracer) run() error {
	file, err := t.source.parse()
	if err != nil {
		return t.source.explain(err, nil)
	}
	t.system.Doc = docstring(file)
	if err := t.source.rewrite(file); err != nil {
		return err
	}
	names := t.predeclared()
	script, err := starlark.FileProgram(file, names.Has)
	if err != nil {
		return t.source.explain(err, slices.Concat(names.Keys(), starlark.Universe.Keys()))
	}
	t.thread = &starlark.Thread{
		Print: func(*starlark.Thread, string) {},
		OnMaxSteps: func(*starlark.Thread) {
			t.abort(fmt.Errorf("the script is still running after %d steps; look for a loop that never ends", maxSteps))
		},
	}
	t.thread.SetMaxExecutionSteps(maxSteps)
	if _, err = script.Init(t.thread, names); t.failure == nil && err != nil {
		return t.source.explain(err, nil)
	}
	return t.failure
}

// position returns the place in the script that is being executed.
func (t *tracer) position() syntax.Position {
	for depth := 0; ; depth++ {
		if at := t.thread.CallFrame(depth).Pos; at.Line > 0 { // functions of ours have no line
			return at
		}
	}
}

func (t *tracer) line() int { return int(t.position().Line) }

// abort stops the script at its next step. The first reason is the one reported.
func (t *tracer) abort(reason error) {
	if t.failure == nil {
		t.failure = t.source.errorf(t.line(), "%v", reason)
		t.thread.Cancel(reason.Error())
	}
}

func (t *tracer) checkOverrides() error {
	valid := t.paramNames()
	for _, name := range slices.Sorted(maps.Keys(t.overrides)) {
		switch {
		case len(valid) == 0:
			return fmt.Errorf("%s: cannot set %q, as there are no parameters; declare it with param(%[2]q, default)", t.source.Name, name)
		case !slices.Contains(valid, name):
			return fmt.Errorf("%s: there is no parameter %q; %s", t.source.Name, name, offer(name, valid))
		}
	}
	return nil
}

// checkComplete reports what the script left out.
func (t *tracer) checkComplete() error {
	end := len(t.source.lines())
	switch {
	case len(t.states) == 0:
		return t.source.errorf(end, `the problem has no states; declare one as in x = state("x", -1, 1)`)
	case t.dynamicsLine == 0:
		return t.source.errorf(end, "the problem has no dynamics; add dynamics({state: rate, ...})")
	case t.goalLine == 0:
		return t.source.errorf(end, "the problem has no goal; add avoid(failure, horizon), reach(target, horizon), forward(start, horizon) or minimize(cost, horizon)")
	}
	for _, state := range t.states {
		if state.rate == nil {
			return t.source.errorf(t.dynamicsLine, "the state %s has no rate; add it to dynamics, with the rate 0 if it never changes", state.name)
		}
	}
	return nil
}

// checkGame reports what avoid and reach need, and what they do not take.
func (t *tracer) checkGame() error {
	for i, state := range t.states {
		if t.system.States[i].Limits != nil {
			return t.source.errorf(state.line, "%v", notSupported("giving a state limits, except with minimize,", "give the whole range as lo and hi"))
		}
	}
	if t.startsLine != 0 {
		return t.source.errorf(t.startsLine, "%v", notSupported("starts(), except with minimize,", "states are drawn from their ranges"))
	}
	for _, input := range t.inputs() {
		if input.set == nil {
			return t.source.errorf(input.line, "the input %s has no limits; give it lo and hi, or list it in ball([...], radius)", input.name)
		}
	}
	return nil
}

func (t *tracer) rates() []*graph.Expr {
	return collect(t.states, func(v *variable) *graph.Expr { return v.rate })
}

// flow returns the rates along which the problem is solved: for forward, back towards the start.
func (t *tracer) flow() []*graph.Expr {
	if t.system.Kind == system.Forward {
		return collect(t.rates(), (*graph.Expr).Neg)
	}
	return t.rates()
}

// program returns the outputs as a function of the states, the inputs and any clock.
func (t *tracer) program(outputs ...*graph.Expr) *program.Program {
	return graph.Lower(t.withClock(slices.Concat(t.states, t.inputs())...), outputs)
}

// lower fills in what systems of every kind have.
func (t *tracer) lower() error {
	s := &t.system
	s.Controls, s.Disturbances = namesOf(t.controls), namesOf(t.disturbances)
	s.Dynamics = t.program(t.flow()...)
	var bounds []*graph.Expr
	for _, input := range t.inputs() {
		if set := input.set; set.Radius != nil {
			bounds = append(bounds, set.Radius.Neg(), set.Radius)
		} else {
			bounds = append(bounds, set.Lo, set.Hi)
		}
	}
	s.Bounds = graph.Lower(t.withClock(t.states...), bounds)
	return nil
}

// lowerGame fills in the sets and the policy of avoid, reach and forward.
func (t *tracer) lowerGame() (err error) {
	s := &t.system
	game := hamiltonian.Game{States: exprsOf(t.states), Inputs: exprsOf(t.inputs()), Clock: t.withClock(), Rates: t.flow(), Sets: t.sets(), Sign: s.Kind.Sign()}
	for _, set := range game.Sets {
		set.Disturbance = set.Disturbance && s.Game()
	}
	s.Target = graph.Lower(t.withClock(t.states...), []*graph.Expr{t.target})
	if t.obstacle != nil {
		s.Obstacle = graph.Lower(t.withClock(t.states...), []*graph.Expr{t.obstacle})
	}
	s.Policy, err = game.Policy()
	if tooLarge, ok := errors.AsType[*hamiltonian.TooLargeError](err); ok {
		return t.source.errorf(t.dynamicsLine, "the dynamics are not affine in %s, and the searches for the best inputs would take more than %d operations in all; "+
			"make some of these inputs states, with their rates as the new inputs", t.listInputs(tooLarge.Inputs), hamiltonian.MaxSearchNodes)
	}
	return err
}

// listInputs names some inputs, in the order of their declaration.
func (t *tracer) listInputs(inputs []*graph.Expr) string {
	return list(namesOf(slices.DeleteFunc(t.inputs(), func(v *variable) bool { return !slices.Contains(inputs, v.expr) })))
}

// fitsFloat32 is false for NaN too.
func fitsFloat32(x float64) bool { return math.Abs(x) <= math.MaxFloat32 }
