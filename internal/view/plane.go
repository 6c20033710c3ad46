// Package view cuts flat slices out of a model, for the plot command and the web page.
package view

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/plot"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/table"
	"github.com/hjlearn/hjlearn/model"
)

// Plane is a slice of a model: two of its coordinates vary, and the others are held.
type Plane struct {
	file  *modelfile.File
	model *model.Model
	// Coordinates are the states, and then the time-to-go if the value depends on it.
	Coordinates []plot.Span
	// At holds every state and then the time-to-go. The axes' own entries mean nothing.
	At []float64
	// X and Y index the coordinates. Y is NoAxis for the graph of the value along X.
	X, Y int
	// Chosen indexes the coordinates whose values were asked for, and are no defaults.
	Chosen []int
}

// NoAxis stands for the value in place of a second coordinate.
const NoAxis = -1

// NewPlane returns the plane of the named axes through some coordinates' values. By default the axes are
// the first two coordinates that are not held, the time is the longest covered, parameters have their
// defaults, and the rest are mid-range.
func NewPlane(file *modelfile.File, m *model.Model, axes []string, at map[string]float64) (Plane, error) {
	s := file.System
	p := Plane{file: file, model: m, Y: NoAxis}
	for _, state := range s.States {
		p.Coordinates = append(p.Coordinates, plot.Span{Name: state.Name, Lo: state.Lo, Hi: state.Hi, Angle: state.Periodic})
		p.At = append(p.At, *cmp.Or(state.Default, new(state.Centre())))
	}
	for _, sphere := range s.Spheres { // whose centre is not on it
		p.At[sphere[0]] = 1
	}
	if p.At = append(p.At, s.Horizon); s.Kind != system.Minimize {
		p.Coordinates, p.At[len(s.States)] = append(p.Coordinates, plot.Span{Name: table.TimeColumn, Hi: file.Covered}), file.Covered
	}
	for _, name := range slices.Sorted(maps.Keys(at)) {
		i, err := p.Find(name)
		if err == nil && slices.Contains(p.Chosen, i) {
			err = fmt.Errorf("%s is given twice", name)
		} else if err == nil {
			p, err = p.Holding(i, at[name])
		}
		if err != nil {
			return p, err
		}
		p.Chosen = append(p.Chosen, i)
	}
	return p, p.chooseAxes(axes)
}

func (p *Plane) chooseAxes(names []string) error {
	var axes []int
	for _, name := range names {
		switch i, err := p.Find(name); {
		case err != nil:
			return err
		case slices.Contains(axes, i) || len(axes) == 2:
			return errors.New("the axes must be one name, or two different ones")
		case slices.Contains(p.Chosen, i):
			return fmt.Errorf("%s is an axis, so it cannot be held at one value too", name)
		case p.Coordinates[i].Hi == p.Coordinates[i].Lo:
			return fmt.Errorf("the model covers only one value of %s, so that cannot be an axis", name)
		default:
			axes = append(axes, i)
		}
	}
	for i, c := range p.Coordinates {
		if len(names) == 0 && len(axes) < 2 && !slices.Contains(p.Chosen, i) && c.Lo < c.Hi {
			axes = append(axes, i)
		}
	}
	if len(axes) == 0 {
		return errors.New("every coordinate is held at one value; leave one free to draw along")
	}
	if p.X = axes[0]; len(axes) == 2 {
		p.Y = axes[1]
	}
	return nil
}

// Find returns the index of a coordinate. As in tables, letter case does not matter.
func (p Plane) Find(name string) (int, error) {
	var names []string
	for _, c := range p.Coordinates {
		names = append(names, c.Name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, strings.TrimSpace(name)) })
	}
	if i < 0 {
		return 0, fmt.Errorf("the model has no state %.40q; choose from %s", name, strings.Join(names, ", "))
	}
	return i, nil
}

// Holding returns the parallel plane on which a coordinate has another value.
func (p Plane) Holding(i int, value float64) (Plane, error) {
	c := p.Coordinates[i]
	covered := system.Interval{Lo: c.Lo, Hi: c.Hi}
	if i < p.states() {
		covered = p.file.System.States[i].Domain()
	}
	if inside := covered.Lo <= value && value <= covered.Hi; !inside && (!c.Angle || math.IsNaN(value-value)) {
		return p, fmt.Errorf("%s = %g is outside what the model covers, %g to %g", c.Name, value, covered.Lo, covered.Hi)
	}
	p.At = slices.Clone(p.At)
	p.At[i] = value
	return p, nil
}

// Aspect returns a panel's width over its height. States have no units, so a panel is square unless both axes
// seem to be places: those of one map or field, or two of x, y and z. It is then to scale, if that is no sliver.
func (p Plane) Aspect() float64 {
	const most = 4.0
	if p.Y == NoAxis {
		return 1
	}
	x, y := p.Coordinates[p.X], p.Coordinates[p.Y]
	among := func(names ...string) bool { return slices.Contains(names, x.Name) && slices.Contains(names, y.Name) }
	places := among("x", "y", "z") || slices.ContainsFunc(p.file.System.Maps, func(m system.Map) bool {
		return len(m.Axes) == 2 && among(m.Axes[0].Name, m.Axes[1].Name)
	})
	if aspect := (x.Hi - x.Lo) / (y.Hi - y.Lo); places && max(aspect, 1/aspect) <= most {
		return aspect
	}
	return 1
}

// Time returns the time-to-go.
func (p Plane) Time() float64 { return p.At[p.states()] }

func (p Plane) states() int { return len(p.At) - 1 }

func (p Plane) isAxis(i int) bool { return i == p.X || i == p.Y }

// Points are states, one after the other, and the time-to-go of each.
type Points struct{ Times, States []float64 }

// Add appends the point at shares of the plane's axes.
func (p Plane) Add(points *Points, x, y float64) {
	first := len(points.States)
	points.States = append(points.States, p.At...)
	point := points.States[first:]
	if point[p.X] = p.Coordinates[p.X].At(x); p.Y != NoAxis {
		point[p.Y] = p.Coordinates[p.Y].At(y)
	}
	p.file.System.Project(point)
	points.Times, points.States = append(points.Times, point[p.states()]), points.States[:first+p.states()]
}

// lattice returns the nodes of a plot.Field.
func (p Plane) lattice(nodes int) (points Points) {
	points.States = make([]float64, 0, nodes*nodes*p.states()+1)
	for row := range nodes {
		for column := range nodes {
			p.Add(&points, float64(column)/float64(nodes-1), float64(row)/float64(nodes-1))
		}
	}
	return points
}

// share returns where a state and time lie along a coordinate.
func (p Plane) share(i int, t float64, x []float64) float64 {
	if i < len(x) {
		t = x[i]
	}
	share := p.Coordinates[i].Share(t)
	if p.Coordinates[i].Angle {
		share -= math.Floor(share)
	}
	return share
}

// place projects a state and time onto the plane.
func (p Plane) place(t float64, x []float64) plot.Point {
	at := plot.Point{float32(p.share(p.X, t, x)), 0.5}
	if p.Y != NoAxis {
		at[1] = float32(p.share(p.Y, t, x))
	}
	return at
}

// distance returns how far a state and time are from the plane, as the largest share of a coordinate's range.
func (p Plane) distance(t float64, x []float64) (distance float64) {
	for i, c := range p.Coordinates {
		if !p.isAxis(i) && c.Lo < c.Hi {
			gap := p.share(i, t, x) - c.Share(p.At[i])
			if c.Angle {
				gap = math.Remainder(gap, 1)
			}
			distance = max(distance, math.Abs(gap))
		}
	}
	return distance
}

// held says what a coordinate is held at, with more digits in a range that is far from zero.
func (p Plane) held(i, digits int) string {
	c, value := p.Coordinates[i], p.At[i]
	names := map[float64]string{-1: "-π", -0.5: "-π/2", -0.25: "-π/4", 0.25: "π/4", 0.5: "π/2", 1: "π"}
	if name := names[value/math.Pi]; c.Angle && name != "" {
		return c.Name + " = " + name
	}
	if ranges := math.Abs(value) / (c.Hi - c.Lo); ranges > 1 && c.Lo < c.Hi {
		digits = min(digits+int(math.Log10(ranges)), 15)
	}
	return fmt.Sprintf("%s = %.*g", c.Name, digits, value)
}
