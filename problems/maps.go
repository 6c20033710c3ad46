package problems

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"go.starlark.net/starlark"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/raster"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Limits on the tables of one problem. Their numbers are enough for two of the largest maps.
const (
	maxTables       = 64
	maxTableNumbers = 2*raster.MaxCells + 1<<20
)

// The size of a map's sketch.
const sketchLines, sketchCharacters = 16, 48

// readsFiles matches every script that calls field or distance_map.
var readsFiles = regexp.MustCompile(`\b(field|distance_map)\b`)

// atlas is the part of a tracer that holds maps and fields.
type atlas struct {
	files     Sent // those read so far
	fileBytes int
	charts    map[chartKey]chart
	numbers   int           // in the charts' tables
	onMaps    []*graph.Expr // conditions that hold within the extents
}

// chart is a file as a table, whose nodes run from edge to edge of its extent.
type chart struct {
	table *program.Table
	system.Map
}

// chartKey is all that a chart depends on, so that calls at several points share one.
type chartKey struct {
	file          string
	distances     bool
	rule          raster.Rule
	width, height float64
}

// axis is a coordinate that runs from the file's left to its right, or from its bottom to its top.
type axis struct {
	expr *graph.Expr
	system.MapAxis
}

func (a axis) length() float64 { return math.Abs(a.To - a.From) }

// position counts the nodes from one end of the axis.
func (a axis) position(start, end float64, nodes int) *graph.Expr {
	return a.expr.Shift(-start).Scale(float64(nodes-1) / (end - start))
}

func (t *tracer) field(c call) (starlark.Value, error) {
	var file string
	var ranges *starlark.Dict
	if err := c.unpack("file", &file, "axes", &ranges); err != nil {
		return nil, err
	}
	axes, err := t.axes(c, ranges, 1)
	if err != nil {
		return nil, err
	}
	found, err := t.chart(chartKey{file: file}, newFieldChart)
	switch {
	case err != nil:
		return nil, err
	case len(axes) == 2 && min(found.Rows, found.Columns) < 2:
		return nil, fmt.Errorf("%s has %d row(s) of %d; two axes need at least two of each", file, found.Rows, found.Columns)
	case len(axes) == 1 && (min(found.Rows, found.Columns) > 1 || found.Rows == found.Columns):
		return nil, fmt.Errorf("%s has %d row(s) of %d; one axis needs one row or one column of evenly spaced values, at least two", file, found.Rows, found.Columns)
	}
	return t.interpolate(found, axes), nil
}

func (t *tracer) distanceMap(c call) (starlark.Value, error) {
	var file string
	var ranges *starlark.Dict
	threshold, unknown := number(math.Inf(1)), "occupied"
	if err := c.unpack("file", &file, "axes", &ranges, "threshold??", &threshold, "unknown?", &unknown); err != nil {
		return nil, err
	}
	if unknown != "occupied" && unknown != "free" {
		return nil, fmt.Errorf(`unknown is %.40q; give "occupied" or "free"`, unknown)
	}
	if math.IsNaN(float64(threshold)) || threshold < 0 {
		return nil, fmt.Errorf("the threshold is %g; give the greatest occupancy of a free cell, 0 or more", threshold)
	}
	axes, err := t.axes(c, ranges, 2)
	if err != nil {
		return nil, err
	}
	rule := raster.Rule{Threshold: float64(threshold), HasThreshold: !math.IsInf(float64(threshold), 1), UnknownFree: unknown == "free"}
	found, err := t.chart(chartKey{file, true, rule, axes[0].length(), axes[1].length()}, newDistanceChart)
	if err != nil {
		return nil, err
	}
	return t.interpolate(found, axes), nil
}

// axes reads a dict from coordinates to their ranges.
func (t *tracer) axes(c call, ranges *starlark.Dict, least int) (axes []axis, err error) {
	if ranges.Len() < least || ranges.Len() > 2 {
		return nil, c.misuse(fmt.Errorf("%s cannot have %d axes", c.name, ranges.Len()))
	}
	for coordinate, ends := range ranges.Entries() {
		var span interval
		if err := errors.Join(new(scalar).Unpack(coordinate), span.Unpack(ends)); err != nil {
			return nil, c.misuse(fmt.Errorf("an axis of %s: %w", c.name, err))
		}
		a := axis{t.expr(coordinate), system.MapAxis{Name: coordinate.String(), From: span.Lo, To: span.Hi}}
		if !fitsFloat32(2*a.length()) || !fitsFloat32(raster.MaxCells/a.length()) {
			return nil, fmt.Errorf("the axis %s runs from %g to %g; give the two edges of the file's extent, in units that suit float32", a.Name, a.From, a.To)
		}
		if input := t.inputIn(a.expr); input != nil {
			return nil, fmt.Errorf("an axis of %s depends on %s; write it in the states and time(), and make an input that it needs a state", c.name, input.name)
		}
		if i := slices.Index(exprsOf(t.states), a.expr); i >= 0 && t.system.States[i].Periodic {
			middle := (a.From + a.To) / 2 // so that an angle's range may be 0 to 2π
			a.expr = a.expr.Shift(-middle).Wrap().Shift(middle)
		}
		axes = append(axes, a)
	}
	return axes, nil
}

// chart reads a file and builds its chart, unless an earlier call has.
func (t *tracer) chart(key chartKey, build func(*raster.Raster, chartKey) (chart, error)) (chart, error) {
	content, name, err := t.read(key.file)
	if err != nil {
		return chart{}, err
	}
	key.file = name
	if known, ok := t.charts[key]; ok {
		return known, nil
	}
	r, err := raster.Decode(name, content)
	if err != nil {
		return chart{}, err
	}
	c, err := build(r, key)
	if err != nil {
		return chart{}, fmt.Errorf("%s: %w", name, err)
	}
	if t.numbers += len(c.table.Values); t.numbers > maxTableNumbers || len(t.charts) == maxTables {
		return chart{}, fmt.Errorf("with %s the problem has more than %d maps and fields, or %d million numbers in them; use fewer or coarser ones", name, maxTables, maxTableNumbers/1_000_000)
	}
	c.File, c.Rows, c.Columns, c.Digest = name, r.Rows, r.Columns, c.table.Digest
	t.charts[key] = c
	return c, nil
}

func newFieldChart(r *raster.Raster, _ chartKey) (chart, error) {
	if err := r.CheckField(); err != nil {
		return chart{}, err
	}
	c := chart{table: program.NewTable(r.Rows, r.Columns, r.Values)}
	c.Values = &system.Interval{Lo: float64(slices.Min(r.Values)), Hi: float64(slices.Max(r.Values))}
	return c, nil
}

func newDistanceChart(r *raster.Raster, key chartKey) (chart, error) {
	m, err := r.Map(key.rule)
	if err != nil {
		return chart{}, err
	}
	distances := m.Distances(key.width/float64(m.Columns), key.height/float64(m.Rows), m.Split())
	c := chart{table: program.NewTable(distances.Rows, distances.Columns, distances.Values)}
	c.Occupancy = &system.Occupancy{
		Occupied: m.Share(), Unknown: float64(m.Unknown) / float64(len(m.Occupied)), UnknownFree: key.rule.UnknownFree,
		Sketch: m.Sketch(sketchLines, sketchCharacters),
	}
	return c, nil
}

// interpolate reads a chart along the axes, and notes its extent.
func (t *tracer) interpolate(c chart, axes []axis) starlark.Value {
	first, last := axes[0], axes[len(axes)-1]
	row := last.position(last.To, last.From, c.table.Rows)
	if len(axes) == 1 { // a column is read as a list is, from its first line
		row = last.position(last.From, last.To, c.table.Rows)
	}
	value := graph.Interpolate(c.table, row, first.position(first.From, first.To, c.table.Columns))
	for _, a := range axes {
		rounding := 1e-9 * a.length()
		lo, hi := t.graph.Const(min(a.From, a.To)-rounding), t.graph.Const(max(a.From, a.To)+rounding)
		t.onMaps, c.Axes = append(t.onMaps, lo.LessEqual(a.expr), a.expr.LessEqual(hi)), append(c.Axes, a.MapAxis)
	}
	if !slices.ContainsFunc(t.system.Maps, c.Equal) {
		t.system.Maps = append(t.system.Maps, c.Map)
	}
	return t.apply(program.Add, symbol{tracer: t, expr: value}, starlark.Float(0)) // which locates it, and bounds the graph
}

// lowerExtent fills in where the maps and fields have data.
func (t *tracer) lowerExtent() error {
	if t.onMaps == nil {
		return nil
	}
	all := t.graph.Const(1)
	for _, condition := range t.onMaps {
		all = all.Mul(condition)
	}
	states, clock := exprsOf(t.states), t.graph.Vars(1)
	if t.clock != nil {
		clock[0] = t.clock.expr
	}
	inputs := slices.Concat(states, clock)
	unwrapped := graph.Lower(inputs, []*graph.Expr{all})
	t.system.Extent = graph.Lower(inputs, t.graph.Call(unwrapped, graph.Wrap(&t.system, states), clock))
	return nil
}
