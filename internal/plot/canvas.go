package plot

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Format is a kind of picture file.
type Format string

// The formats, by their extensions.
const (
	PNG Format = ".png"
	SVG Format = ".svg"
)

// FormatOf returns the format that a file's name asks for.
func FormatOf(path string) (Format, error) {
	format := Format(strings.ToLower(filepath.Ext(path)))
	if format != PNG && format != SVG {
		return "", fmt.Errorf("cannot tell a picture's format from the name %q; end it in %s or %s", path, PNG, SVG)
	}
	return format, nil
}

const dotsPerInch = 110

// svgRepairs mends what vgsvg writes: it calls a PNG a JPEG, lets it keep its own shape, and names
// one font only. No label can match these, as its quotes and brackets are escaped.
var svgRepairs = strings.NewReplacer(
	`"data:image/jpg;`, `"data:image/png;`,
	`<image `, `<image preserveAspectRatio="none" `,
	`"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`,
)

// write paints a picture on white.
func (f Format) write(w io.Writer, width, height vg.Length, paint func(draw.Canvas)) error {
	if f == PNG {
		raster := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))
		paint(draw.New(raster))
		_, err := vgimg.PngCanvas{Canvas: raster}.WriteTo(w)
		return err
	}
	vectors := vgsvg.New(width, height)
	canvas := draw.New(vectors)
	canvas.SetColor(white)
	canvas.Fill(canvas.Path())
	paint(canvas)
	var document strings.Builder
	if _, err := vectors.WriteTo(&document); err != nil {
		return err
	}
	_, err := svgRepairs.WriteString(w, document.String())
	return err
}

func lettering(size vg.Length, x text.XAlignment, y text.YAlignment) text.Style {
	return text.Style{Color: Black, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, XAlign: x, YAlign: y, Handler: plot.DefaultTextHandler}
}

func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.Title.TextStyle.Font, p.Title.Padding = lettering(11, 0, 0).Font, 4
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = lettering(11, 0, 0).Font, lettering(9, 0, 0).Font
	}
	return p
}

// fit returns as much of a label as a width holds, on one line and without the characters that XML forbids.
func fit(label string, style text.Style, width vg.Length) string {
	const longest = 400
	letters := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, label))
	if len(letters) <= longest && style.Width(string(letters)) <= width {
		return string(letters)
	}
	for letters = letters[:min(len(letters), longest)]; style.Width(string(letters)+"…") > width && len(letters) > 0; {
		letters = letters[:len(letters)*19/20]
	}
	return string(letters) + "…"
}
