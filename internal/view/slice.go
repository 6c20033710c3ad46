package view

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/hjlearn/hjlearn/internal/plot"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/model"
)

// Lines differ in their dashes or width too, and not in colour alone.
var (
	zeroPen      = plot.Pen{Name: "value = 0", Colour: plot.Black, Width: 1.5}
	graphPen     = plot.Pen{Name: "value", Colour: plot.Black, Width: 1.5}
	certifiedPen = plot.Pen{Name: "certified level", Colour: plot.Green, Width: 1.8, Dashes: []vg.Length{7, 2}}
	targetPen    = plot.Pen{Colour: plot.Black, Width: 1.1, Dashes: []vg.Length{1.5, 2}}
	obstaclePen  = plot.Pen{Name: "obstacle", Colour: 0x8c1515, Width: 1.5, Dashes: []vg.Length{6, 2, 1.5, 2}}
	referencePen = plot.Pen{Name: "reference", Colour: 0xc2189b, Width: 1.5, Dashes: []vg.Length{3.5, 3.5}}
	flowPen      = plot.Pen{Name: "closed-loop flow", Colour: 0x44505c, Width: 0.6}
	pathPen      = plot.Pen{Name: "path", Colour: plot.Purple, Width: 1.2}
	failedPen    = plot.Pen{Name: "path that fails", Colour: 0xb00020, Width: 1.2, Dashes: []vg.Length{4, 1.5}}
)

// wording is how pictures speak of one kind of problem.
type wording struct{ value, target, succeeded, failed string }

var wordings = map[system.Kind]wording{
	system.Avoid:    {"value (above 0 is safe)", "failure set", "keeps safe", "FAILS"},
	system.Reach:    {"value (up to 0 reaches the target)", "target", "reaches the target", "FAILS to reach the target"},
	system.Forward:  {"value (up to 0 can be reached)", "start set", "back in time comes to the start set", "back in time MISSES the start set"},
	system.Minimize: {"value (cost to go)", "", "keeps within the model's limits", "LEAVES the model's limits"},
}

// Slice is what a plane shows.
type Slice struct {
	X, Y   plot.Span
	Field  plot.Field // the value
	Layers []plot.Layer
}

// The nodes on a side of a slice.
const (
	FewestNodes = 25
	usualNodes  = 161
	MostNodes   = 1001
)

// Nodes returns how finely a slice can be cut in about so many seconds of one core. It goes by the model's
// size, not by a clock, so that a command always gives the same picture.
func (p Plane) Nodes(seconds float64) int {
	const perWeight, perOperation = 8e-11, 5e-9
	f := p.file
	weights, operations := len(f.Network.Weights), 100
	switch {
	case f.Law != nil:
		weights, operations = len(f.Law.Layers), operations+f.Law.Chain.Len()/4
	case f.Grid != nil:
		operations += f.Grid.Registers() + 8<<len(f.Grid.Axes)
	default:
		operations += f.Network.Features.Registers() + f.Network.Readout.Registers()
	}
	rows := seconds / (perWeight*float64(weights) + perOperation*float64(operations))
	return int(min(max(math.Sqrt(rows), FewestNodes), usualNodes)) | 1 // odd, so that the middle is a node
}

// Function gives a value at each of some points, or NaN where it has none.
type Function func(Points) []float64

// Values returns a model's value, within what it covers.
func Values(m *model.Model) Function {
	return func(points Points) []float64 {
		values := make([]float64, len(points.Times))
		m.NewEvaluator().EvaluateAll(points.Times, points.States, func(i int, answer *model.Answer) {
			if values[i] = answer.Value; !answer.InDomain {
				values[i] = math.NaN()
			}
		})
		return values
	}
}

func (p Plane) field(f Function, nodes int) plot.Field {
	points := p.lattice(nodes)
	if p.Y == NoAxis { // every row is the same
		return plot.Field{Nodes: nodes, Values: slices.Repeat(f(Points{points.Times[:nodes], points.States[:nodes*p.states()]}), nodes)}
	}
	return plot.Field{Nodes: nodes, Values: f(points)}
}

// Cut evaluates the model on the plane, with so many nodes on a side.
func (p Plane) Cut(nodes int) Slice {
	s := p.file.System
	slice := Slice{X: p.Coordinates[p.X], Field: p.field(Values(p.model), nodes)}
	if s.Kind != system.Minimize {
		slice.Layers = p.outlines(slice.Field)
	} else if p.Y != NoAxis {
		slice.Layers = []plot.Layer{{Pen: flowPen, Lines: p.flow()}}
	}
	if p.Y != NoAxis {
		slice.Y = p.Coordinates[p.Y]
		return slice
	}
	var heights plot.Scale
	heights.Cover(slice.Field.Values)
	slice.Y = plot.Span{Name: "value", Lo: heights.Lo, Hi: max(heights.Hi, heights.Lo+1e-9)}
	slice.Layers = append(slice.Layers, plot.Layer{Pen: graphPen, Lines: graph(slice.Field, slice.Y)})
	return slice
}

// graph returns the curve of a field that varies along X only.
func graph(f plot.Field, heights plot.Span) []plot.Line {
	var line plot.Line
	for i, value := range f.Values[:f.Nodes] {
		line = append(line, plot.Point{float32(i) / float32(f.Nodes-1), float32(heights.Share(value))})
	}
	return pieces(line, func(_, _ plot.Point) bool { return false })
}

func (p Plane) outlines(value plot.Field) []plot.Layer {
	s, zero, target := p.file.System, zeroPen, targetPen
	target.Name = wordings[s.Kind].target
	if p.Y == NoAxis {
		zero.Width = 0.6
	}
	layers := []plot.Layer{{Pen: zero, Lines: value.Outline(0)}}
	// A certificate holds with the whole horizon to go, and at no other time.
	if c, ok := p.model.Certificate(); ok && p.Time() == s.Horizon && !p.isAxis(p.states()) {
		pen, level := certifiedPen, s.Kind.Sign()*c.Level
		pen.Name += fmt.Sprintf(", %.3g", level+0) // which is never -0
		layers = append(layers, plot.Layer{Pen: pen, Lines: value.Outline(level)})
	}
	nodes := max(value.Nodes, usualNodes/2) // sets cost little, however large the model
	layers = append(layers, plot.Layer{Pen: target, Lines: p.field(p.set(s.Target), nodes).Outline(0)})
	if s.Obstacle != nil {
		layers = append(layers, plot.Layer{Pen: obstaclePen, Lines: p.field(p.set(s.Obstacle), nodes).Outline(0)})
	}
	return layers
}

// set returns the function that is at most 0 in one of the problem's sets.
func (p Plane) set(depth *program.Program) Function {
	return func(points Points) []float64 {
		values, registers := make([]float64, len(points.Times)), make([]float64, depth.Registers()+1)
		for i, t := range points.Times {
			registers[copy(registers, points.States[i*p.states():][:p.states()])] = p.file.System.Clock(t) // which only a moving set reads
			p.file.System.Wrap(registers)
			depth.Run(values[i:], registers)
		}
		return values
	}
}

// Scale returns colours for the slices' values: blue for success and orange for failure, or blue for a cost.
func (p Plane) Scale(cuts ...Slice) plot.Scale {
	kind := p.file.System.Kind
	scale := plot.Scale{Label: wordings[kind].value, Below: plot.Oranges, Above: plot.Blues}
	if kind != system.Avoid {
		scale.Below, scale.Above = plot.Blues, plot.Oranges
	}
	for _, cut := range cuts {
		scale.Cover(cut.Field.Values)
	}
	if kind == system.Minimize {
		scale.Below, scale.Above = plot.Greens, plot.Blues
		if -scale.Lo < scale.Hi/100 { // noise about the equilibrium earns no half of the bar
			scale.Below, scale.Lo = plot.Ramp{plot.Blues[0], plot.Blues[0], plot.Blues[0]}, 0
		}
	}
	return scale
}
