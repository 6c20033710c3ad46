// Package plot draws pictures with gonum/plot.
package plot

import (
	"fmt"
	"io"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Panel is one pair of axes.
type Panel struct {
	Title  string
	X, Y   Axis
	Series []Series
}

// Axis covers all that the figure's panels show, so that they can be compared.
type Axis struct {
	Label string
	Log   bool
}

// Series is some points. Those that an axis cannot show are left out.
type Series struct {
	Name   string
	X, Y   []float64
	Colour int // an index into the palette
	Style  Style
}

// Style is how a series is drawn.
type Style int

// The styles.
const (
	Solid Style = iota
	Dashed
	Dots
	Curve // a line that does not mark its points
)

var palette = []Colour{Grey, Blue, Vermillion, Green, Pink}

// Figure writes panels, so many in each row. Their legend is the first one's, and stands beside them.
func Figure(w io.Writer, format Format, columns int, panels []Panel) error {
	const width, height, legendWidth, gap = 10 * vg.Centimeter, 8 * vg.Centimeter, 5 * vg.Centimeter, 4 * vg.Millimeter
	columns = min(columns, len(panels))
	tiles := draw.Tiles{Rows: (len(panels) + columns - 1) / columns, Cols: columns, PadX: gap, PadY: gap, PadTop: gap, PadBottom: gap, PadLeft: gap, PadRight: legendWidth}
	legend, plots := plot.NewLegend(), make([]*plot.Plot, len(panels))
	var xs, ys []*plot.Axis
	for i, panel := range panels {
		plots[i] = newPlot()
		plots[i].Title.Text = fit(panel.Title, plots[i].Title.TextStyle, width-gap)
		plots[i].Add(plotter.NewGrid())
		for _, series := range panel.Series {
			thumbnails, err := panel.add(plots[i], series)
			if err != nil {
				return fmt.Errorf("%s: %w", series.Name, err)
			} else if i == 0 {
				legend.Add(series.Name, thumbnails...)
			}
		}
		xs, ys = append(xs, &plots[i].X), append(ys, &plots[i].Y)
	}
	panels[0].X.apply(xs)
	panels[0].Y.apply(ys)
	legend.Top, legend.Left, legend.Padding, legend.TextStyle.Font = true, true, vg.Millimeter, keyLettering.Font
	return format.write(w, width*vg.Length(columns)+legendWidth, height*vg.Length(tiles.Rows), func(canvas draw.Canvas) {
		for i, p := range plots {
			p.Draw(tiles.At(canvas, i%columns, i/columns))
		}
		legend.Draw(draw.Crop(canvas, width*vg.Length(columns)+gap, 0, 0, -3*gap))
	})
}

// place returns where a number is on the axis. It takes logarithms itself, since plot.LogScale
// makes room for the label in the wrong place, and its ticks show their rounding errors.
func (a Axis) place(x float64) float64 {
	if a.Log {
		return math.Log10(x)
	}
	return x
}

func (a Axis) apply(axes []*plot.Axis) {
	lo, hi := math.Inf(1), math.Inf(-1)
	for _, axis := range axes {
		lo, hi = min(lo, axis.Min), max(hi, axis.Max)
	}
	if lo > hi {
		lo, hi = 0, 1
	}
	for _, axis := range axes {
		axis.Tick.Marker = plot.TickerFunc(roundNumbers)
		if axis.Label.Text, axis.Min, axis.Max = a.Label, lo, hi; a.Log {
			axis.Tick.Marker, axis.Min = plot.TickerFunc(decades), math.Floor(lo+1e-9)
			axis.Max = max(math.Ceil(hi-1e-9), axis.Min+1)
		}
	}
}

func roundNumbers(lo, hi float64) (ticks []plot.Tick) {
	span := Span{Lo: lo, Hi: hi}
	for _, tick := range span.Ticks() {
		ticks = append(ticks, plot.Tick{Value: span.At(tick.Share), Label: tick.Label})
	}
	return ticks
}

func decades(lo, hi float64) (ticks []plot.Tick) {
	for power := int(lo); power <= int(hi); power++ {
		ticks = append(ticks, plot.Tick{Value: float64(power), Label: fmt.Sprint(math.Pow10(power))})
	}
	return ticks
}

func (panel Panel) add(p *plot.Plot, s Series) ([]plot.Thumbnailer, error) {
	var points plotter.XYs
	for i, x := range s.X {
		if at := (plotter.XY{X: panel.X.place(x), Y: panel.Y.place(s.Y[i])}); plotter.CheckFloats(at.X, at.Y) == nil {
			points = append(points, at)
		}
	}
	line, dots, err := plotter.NewLinePoints(points)
	if err != nil {
		return nil, err
	}
	colour := palette[s.Colour%len(palette)]
	line.Color, dots.GlyphStyle = colour, draw.GlyphStyle{Color: colour, Radius: 1.2, Shape: draw.CircleGlyph{}}
	if s.Style == Curve && len(points) > 1 {
		p.Add(line)
		return []plot.Thumbnailer{line}, nil
	}
	switch p.Add(dots); s.Style {
	case Dots:
		return []plot.Thumbnailer{dots}, nil
	case Dashed:
		line.Dashes = []vg.Length{4, 3}
	}
	p.Add(line)
	return []plot.Thumbnailer{line, dots}, nil
}
