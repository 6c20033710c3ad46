package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/plot"
)

// MostPanels is how many planes a figure takes.
const MostPanels = 16

// Figure is parallel planes, and what to draw on them.
type Figure struct {
	Planes []Plane
	Nodes  int // on a side; 0 suits them to the model's size
	// Starts begin paths, each on its nearest plane. Without any, a feedback law's begin around each plane's rim.
	Starts Points
	// A reference is a Function, or a table's Rows for each plane.
	Reference Function
	Rows      []*Rows
}

// Across returns the planes on which a coordinate has the values, by default four.
func (p Plane) Across(i int, values []float64) (planes []Plane, err error) {
	c := p.Coordinates[i]
	switch {
	case len(values) > MostPanels:
		return nil, fmt.Errorf("a figure takes at most %d panels", MostPanels)
	case len(values) > 0:
	case c.Angle:
		values = []float64{-math.Pi / 2, 0, math.Pi / 2, math.Pi}
	case i == p.states():
		values = []float64{c.At(0.25), c.At(0.5), c.At(0.75), c.Hi}
	default:
		values = []float64{c.At(0.125), c.At(0.375), c.At(0.625), c.At(0.875)}
	}
	planes = make([]Plane, len(values))
	for k, value := range values {
		if planes[k], err = p.Holding(i, value); err != nil {
			return nil, err
		}
	}
	return planes, nil
}

// Sheet evaluates the figure.
func (f Figure) Sheet(ctx context.Context) (plot.Sheet, error) {
	const seconds = 0.3
	first := f.Planes[0]
	nodes := cmp.Or(f.Nodes, first.Nodes(seconds/float64(len(f.Planes))))
	cuts := make([]Slice, len(f.Planes))
	for i, p := range f.Planes {
		cuts[i] = p.Cut(nodes)
	}
	sheet, titles := f.captions()
	scale := first.Scale(cuts...)
	values := plot.Group{Bar: scale.Bar()}
	for i, cut := range cuts {
		values.Maps = append(values.Maps, plot.Map{Title: titles[i], X: cut.X, Y: cut.Y, Image: scale.Paint(cut.Field), Layers: cut.Layers})
	}
	sheet.Groups, sheet.Aspect = []plot.Group{values}, first.Aspect()
	if f.Reference != nil || f.Rows != nil {
		if err := f.compare(&sheet, cuts); err != nil {
			return sheet, err
		}
	}
	err := f.addPaths(ctx, values.Maps)
	if first.states() > 2 && (len(f.Starts.Times) > 0 || first.file.Law != nil) {
		sheet.Notes = append(sheet.Notes, "Paths are projected: their other states are not the slice's.")
	}
	return sheet, err
}

// captions puts what the planes share above the sheet, and what tells them apart above each.
func (f Figure) captions() (sheet plot.Sheet, titles []string) {
	const listed = 10
	first := f.Planes[0]
	titles = make([]string, len(f.Planes))
	var shared []string
	rest := ""
	for i := range first.Coordinates {
		switch {
		case first.isAxis(i):
		case slices.ContainsFunc(f.Planes, func(p Plane) bool { return p.At[i] != first.At[i] }):
			for k, p := range f.Planes {
				titles[k] = p.held(i, 6)
			}
		case len(first.Coordinates) > listed && first.midRange(i):
			rest = ", other states mid-range"
		default:
			shared = append(shared, first.held(i, 6))
		}
	}
	if sheet.Title = first.model.Name(); len(shared) > 0 {
		sheet.Title += " at " + strings.Join(shared, ", ")
	}
	sheet.Title += rest
	// A picture travels without the command's warnings.
	if !first.model.Finished() {
		sheet.Notes = append(sheet.Notes, "The model is UNFINISHED.")
	}
	if faults := first.model.Faults(); len(faults) > 0 {
		sheet.Notes = append(sheet.Notes, "The model is POOR: "+strings.Join(faults, "; ")+".")
	}
	return sheet, titles
}

func (p Plane) midRange(i int) bool {
	states := p.file.System.States
	return i < len(states) && states[i].Default == nil && p.At[i] == states[i].Centre()
}

// compare adds a group of error maps, and the reference's outline to the maps of the value.
func (f Figure) compare(sheet *plot.Sheet, cuts []Slice) error {
	scale := plot.Scale{Label: "value - reference", Below: plot.Purples, Above: plot.Greens}
	first, values := f.Planes[0], sheet.Groups[0].Maps
	maps, gaps, places := slices.Clone(values), make([][]float64, len(cuts)), make([][]plot.Point, len(cuts))
	rows, farthest := 0, 0.0
	for i, p := range f.Planes {
		if maps[i].Layers = nil; p.file.Law == nil {
			maps[i].Layers = []plot.Layer{cuts[i].Layers[0]}
			maps[i].Layers[0].Width = 0.6
		}
		if f.Rows != nil {
			wrong := plot.Layer{Pen: plot.Pen{Name: "row of the wrong sign", Colour: plot.Vermillion, Width: 1.5}}
			places[i], gaps[i], wrong.Lines = f.Rows[i].errors()
			maps[i].Layers, rows, farthest = append(maps[i].Layers, wrong), rows+len(gaps[i]), max(farthest, f.Rows[i].farthest())
		} else {
			reference := p.field(f.Reference, cuts[i].Field.Nodes)
			gaps[i] = floats.SubTo(make([]float64, len(reference.Values)), cuts[i].Field.Values, reference.Values)
			if p.Y == NoAxis {
				values[i].Layers = append(values[i].Layers, plot.Layer{Pen: referencePen, Lines: graph(reference, cuts[i].Y)})
			} else if p.file.Law == nil {
				values[i].Layers = append(values[i].Layers, plot.Layer{Pen: referencePen, Lines: reference.Outline(0)})
			}
		}
		scale.Cover(gaps[i])
	}
	if !slices.ContainsFunc(slices.Concat(gaps...), func(gap float64) bool { return !math.IsNaN(gap) }) {
		return errors.New("the reference has no value within the states and times that are drawn")
	}
	scale.Hi = max(scale.Hi, -scale.Lo)
	scale.Lo = 0 - scale.Hi
	for i := range maps {
		m, field := &maps[i], plot.Field{Nodes: cuts[i].Field.Nodes, Values: gaps[i]}
		if first.Y == NoAxis {
			m.Y = plot.Span{Name: scale.Label, Lo: scale.Lo, Hi: max(scale.Hi, 1e-30)}
			for k := range places[i] {
				places[i][k][1] = float32(m.Y.Share(gaps[i][k]))
			}
		}
		if f.Rows != nil {
			m.Image = scale.Scatter(places[i], gaps[i])
		} else if m.Image = scale.Paint(field); first.Y == NoAxis {
			m.Layers = append(m.Layers, plot.Layer{Pen: graphPen, Lines: graph(field, m.Y)})
		}
	}
	if f.Rows != nil {
		note := fmt.Sprintf("The errors are at %d rows of the table", rows)
		if farthest > onPlane {
			note += fmt.Sprintf(", which are off their slice by up to %.3g %% of a range", 100*farthest)
		}
		sheet.Notes = append(sheet.Notes, note+".")
	}
	sheet.Groups = append(sheet.Groups, plot.Group{Bar: scale.Bar(), Maps: maps})
	return nil
}

func (f Figure) addPaths(ctx context.Context, maps []plot.Map) error {
	first, starts := f.Planes[0], f.Starts
	if len(starts.Times) == 0 && first.file.Law != nil && first.Y != NoAxis {
		for _, p := range f.Planes {
			rim := p.rim()
			starts = Points{append(starts.Times, rim.Times...), append(starts.States, rim.States...)}
		}
	}
	paths, err := first.Follow(ctx, starts)
	if err != nil {
		return err
	}
	for i, path := range paths {
		distances := make([]float64, len(f.Planes))
		for k, p := range f.Planes {
			distances[k] = p.distance(starts.Times[i], starts.States[i*p.states():][:p.states()])
		}
		k := floats.MinIdx(distances)
		maps[k].Layers = append(maps[k].Layers, f.Planes[k].Draw(path))
	}
	return nil
}
