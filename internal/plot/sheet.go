package plot

import (
	"cmp"
	"image"
	imagedraw "image/draw"
	"io"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Span is what one side of a map measures.
type Span struct {
	Name  string  `json:"name"`
	Lo    float64 `json:"lo"`
	Hi    float64 `json:"hi"`
	Angle bool    `json:"angle"` // from -π to π
}

// At returns the number at a share of the span. It gives the ends exactly.
func (s Span) At(share float64) float64 { return min(max((1-share)*s.Lo+share*s.Hi, s.Lo), s.Hi) }

// Share is the inverse of At.
func (s Span) Share(x float64) float64 { return (x - s.Lo) / (s.Hi - s.Lo) }

// Tick is a label at a share of an axis.
type Tick struct {
	Share float64 `json:"share"`
	Label string  `json:"label"`
}

// Ticks returns round numbers within the span.
func (s Span) Ticks() (ticks []Tick) {
	if s.Lo == s.Hi {
		return nil
	} else if s.Angle {
		return []Tick{{0, "-π"}, {0.25, "-π/2"}, {0.5, "0"}, {0.75, "π/2"}, {1, "π"}}
	}
	const most = 6
	step := math.Pow10(int(math.Floor(math.Log10((s.Hi - s.Lo) / most))))
	for _, factor := range []float64{2, 2.5, 2} { // to 2, 5 and 10 times
		if (s.Hi-s.Lo)/step > most {
			step *= factor
		}
	}
	for i := range most + 1 {
		x := (math.Ceil(s.Lo/step-1e-9) + float64(i)) * step
		if share := s.Share(x); share <= 1+1e-9 {
			ticks = append(ticks, Tick{share, strconv.FormatFloat(x, 'g', 10, 64)})
		}
	}
	return ticks
}

// Pen is how one kind of line looks. Lengths are in points.
type Pen struct {
	Name   string      `json:"name"` // in the legend
	Colour Colour      `json:"colour"`
	Width  vg.Length   `json:"width"`
	Dashes []vg.Length `json:"dashes"`
}

func (p Pen) style() draw.LineStyle {
	return draw.LineStyle{Color: p.Colour, Width: p.Width, Dashes: p.Dashes}
}

// Layer is lines of one kind.
type Layer struct {
	Pen
	Lines []Line `json:"lines"`
}

// Map is a painted rectangle with lines on it.
type Map struct {
	Title  string
	X, Y   Span
	Image  image.Image
	Layers []Layer
}

// Plot makes it a plot.Plotter, on axes that run from 0 to 1.
func (m Map) Plot(c draw.Canvas, _ *plot.Plot) {
	pixels := image.NewRGBA(m.Image.Bounds()) // which is scaled several times as fast as a palette's
	imagedraw.Draw(pixels, pixels.Rect, m.Image, image.Point{}, imagedraw.Src)
	c.DrawImage(c.Rectangle, pixels)
	frame := Layer{Pen{Colour: Black, Width: 0.5}, []Line{{{0, 1}, {1, 1}, {1, 0}}}}
	for _, layer := range slices.Concat(m.Layers, []Layer{frame}) {
		for _, line := range layer.Lines {
			points := make([]vg.Point, len(line))
			for i, at := range line {
				points[i] = vg.Point{X: c.X(float64(at[0])), Y: c.Y(float64(at[1]))}
			}
			c.StrokeLines(layer.style(), c.ClipLinesXY(points)...)
		}
	}
}

// draw returns the part of the canvas that the rectangle took.
func (m Map) draw(c draw.Canvas, aspect vg.Length) draw.Canvas {
	p := newPlot()
	for axis, span := range map[*plot.Axis]Span{&p.X: m.X, &p.Y: m.Y} {
		var ticks plot.ConstantTicks
		for _, tick := range span.Ticks() {
			ticks = append(ticks, plot.Tick{Value: min(max(tick.Share, 0), 1), Label: tick.Label})
		}
		axis.Label.Text = fit(span.Name, axis.Label.TextStyle, tileWidth/2)
		axis.Min, axis.Max, axis.Padding, axis.Tick.Marker, axis.Tick.Length = 0, 1, 0, ticks, 4
	}
	p.Add(m)
	if m.Title != "" {
		c.Max.Y -= lineHeight
	}
	size := p.DataCanvas(c).Size()
	c = draw.Crop(c, max(0, size.X-size.Y*aspect), 0, max(0, size.Y-size.X/aspect), 0)
	p.Draw(c)
	panel, style := p.DataCanvas(c), lettering(11, text.XCenter, text.YBottom)
	c.FillText(style, vg.Point{X: panel.Center().X, Y: panel.Max.Y + 4}, fit(m.Title, style, panel.Size().X))
	return panel
}

// Group is maps that share a colour bar.
type Group struct {
	Bar  Bar
	Maps []Map
}

// Sheet is groups of equally many maps, under a title and above one legend.
type Sheet struct {
	Title  string
	Notes  []string
	Groups []Group
	Aspect float64 // each map's width over its height, 1 by default
}

const (
	tileWidth, tileHeight vg.Length = 244, 246
	margins               vg.Length = 40 // about what a tile's labels take
	barWidth              vg.Length = 72
	lineHeight            vg.Length = 15
	gap                   vg.Length = 10
	mostColumns                     = 4
)

// Write draws the sheet. Groups of one map stand side by side unless that is wide, and others one above the other.
func (s Sheet) Write(w io.Writer, format Format) error {
	maps, aspect := len(s.Groups[0].Maps), vg.Length(cmp.Or(s.Aspect, 1))
	columns := min(max(int(mostColumns/aspect+0.5), 1), mostColumns)
	tiles, blocks := draw.Tiles{Rows: (maps + columns - 1) / columns, PadX: gap, PadY: gap}, draw.Tiles{Rows: len(s.Groups), Cols: 1, PadY: gap}
	tiles.Cols = (maps + tiles.Rows - 1) / tiles.Rows
	scale := vg.Length(1)
	if maps == 1 {
		if scale = max(1, 1.5/max(aspect, 1/aspect)); columns > 1 {
			blocks.Rows, blocks.Cols = 1, len(s.Groups)
		}
	}
	wide, tall := scale*tileWidth, scale*tileHeight
	wide, tall = wide+(wide-margins)*max(0, aspect-1), tall+(wide-margins)*max(0, 1/aspect-1)
	if s.Groups[0].Maps[0].Title == "" {
		tall -= gap
	}
	width := vg.Length(blocks.Cols) * (vg.Length(tiles.Cols)*(wide+gap) + barWidth)
	head, legend := 2*gap+lineHeight*vg.Length(1+len(s.Notes)), s.legend(width-2*gap)
	foot := gap + lineHeight*vg.Length(len(legend))
	height := head + vg.Length(blocks.Rows*tiles.Rows)*(tall+gap) - gap + foot
	return format.write(w, width+gap, height, func(c draw.Canvas) {
		c = draw.Crop(c, gap, 0, 0, 0)
		for i, line := range slices.Concat([]string{s.Title}, s.Notes) {
			style := lettering(10, text.XLeft, text.YTop)
			if i == 0 {
				style.Font.Size = 12
			}
			c.FillText(style, vg.Point{X: c.Min.X, Y: c.Max.Y - gap - lineHeight*vg.Length(i)}, fit(line, style, width-gap))
		}
		for i, group := range s.Groups {
			group.draw(blocks.At(draw.Crop(c, 0, 0, foot, -head), i%blocks.Cols, i/blocks.Cols), tiles, aspect)
		}
		for i, row := range legend {
			drawKeys(c, vg.Point{X: c.Min.X + gap, Y: foot - gap - lineHeight*vg.Length(i)}, row)
		}
	})
}

func (g Group) draw(c draw.Canvas, tiles draw.Tiles, aspect vg.Length) {
	var panel draw.Canvas
	for i, m := range slices.Backward(g.Maps) {
		panel = m.draw(tiles.At(draw.Crop(c, 0, -barWidth-gap, 0, 0), i%tiles.Cols, i/tiles.Cols), aspect)
	}
	panel.Min.X, panel.Max.X = c.Max.X-barWidth, c.Max.X-barWidth+12
	g.Bar.draw(panel)
}

func (b Bar) draw(c draw.Canvas) {
	for i, colour := range b.Colours { // each up to the top, so that no seam shows
		c.SetColor(colour)
		c.Fill(vg.Rectangle{Min: vg.Point{X: c.Min.X, Y: c.Y(float64(i) / float64(len(b.Colours)))}, Max: c.Max}.Path())
	}
	c.SetLineStyle(Pen{Colour: Black, Width: 0.5}.style())
	c.Stroke(c.Path())
	numbers, label, widest := lettering(9, text.XLeft, text.YCenter), lettering(10, text.XCenter, text.YTop), vg.Length(0)
	for _, tick := range b.Ticks {
		c.FillText(numbers, vg.Point{X: c.Max.X + 3, Y: c.Y(tick.Share)}, tick.Label)
		widest = max(widest, numbers.Width(tick.Label))
	}
	label.Rotation = math.Pi / 2
	c.FillText(label, vg.Point{X: c.Max.X + widest + 6, Y: c.Y(0.5)}, b.Label)
}

const keyLength vg.Length = 22

var keyLettering = lettering(10, text.XLeft, text.YCenter)

func (p Pen) keyWidth() vg.Length { return keyLength + keyLettering.Width(p.Name) + 2*gap }

// legend returns the pens that draw anything, in rows that fit a width.
func (s Sheet) legend(width vg.Length) (rows [][]Pen) {
	seen, used := map[string]bool{}, width
	for _, group := range s.Groups {
		for _, m := range group.Maps {
			for _, layer := range m.Layers {
				if len(layer.Lines) == 0 || seen[layer.Name] {
					continue
				}
				if used += layer.keyWidth(); used > width {
					rows, used = append(rows, nil), layer.keyWidth()
				}
				seen[layer.Name], rows[len(rows)-1] = true, append(rows[len(rows)-1], layer.Pen)
			}
		}
	}
	return rows
}

func drawKeys(c draw.Canvas, at vg.Point, pens []Pen) {
	for _, pen := range pens {
		c.StrokeLine2(pen.style(), at.X, at.Y, at.X+keyLength, at.Y)
		c.FillText(keyLettering, vg.Point{X: at.X + keyLength + 4, Y: at.Y}, pen.Name)
		at.X += pen.keyWidth()
	}
}
