package plot

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Colour is red, green and blue in a byte each.
type Colour uint32

// Apart from the greys and purple these are Okabe and Ito's, which colour-blind readers can tell apart.
const (
	Black      Colour = 0x111111
	Grey       Colour = 0x6e6e6e
	Blue       Colour = 0x0072b2
	Vermillion Colour = 0xd55e00
	Green      Colour = 0x009e73
	Pink       Colour = 0xcc79a7
	Purple     Colour = 0x6a1b9a

	white     Colour = 0xffffff
	undefined Colour = 0xbdbdbd
)

// RGBA makes it a color.Color.
func (c Colour) RGBA() (r, g, b, a uint32) {
	return color.RGBA{uint8(c >> 16), uint8(c >> 8), uint8(c), 255}.RGBA()
}

// MarshalText writes it as CSS does.
func (c Colour) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "#%06x", uint32(c)), nil }

// Ramp runs from the colour next to zero, through a middle one, to that furthest from it.
type Ramp [3]Colour

// The ramps darken steadily, and stop where black lines still show. They are made to be paired:
// blues with oranges and greens with purples, which differ under every common colour blindness.
var (
	Blues   = Ramp{0xe6f1f8, 0x92c0e0, 0x3a7fc0}
	Oranges = Ramp{0xfdd9b0, 0xf7a258, 0xd9600f}
	Greens  = Ramp{0xf0f6ee, 0x8fcb8b, 0x1b7837}
	Purples = Ramp{0xf5f0f6, 0xb696c6, 0x762a83}
)

// bands is how many colours a ramp gives.
const bands = 10

func (r Ramp) colours() (colours []Colour) {
	for band := range bands {
		place := 2 * float64(band) / (bands - 1)
		stop := min(int(place), 1)
		var mixed Colour
		for shift := 0; shift < 24; shift += 8 {
			from, to := float64(uint8(r[stop]>>shift)), float64(uint8(r[stop+1]>>shift))
			mixed |= Colour(math.Round(from+(place-float64(stop))*(to-from))) << shift
		}
		colours = append(colours, mixed)
	}
	return colours
}

// Scale colours the numbers from Lo to 0 with one ramp, and those above 0 up to Hi with another.
// Each side has its own slope, so that a shallow set shows beside high values. Lo or Hi may be 0.
type Scale struct {
	Label        string
	Below, Above Ramp
	Lo, Hi       float64
}

// Cover widens the scale, to round numbers, until it holds the values that are finite.
func (s *Scale) Cover(values []float64) {
	for _, value := range values {
		if value < s.Lo && !math.IsInf(value, 0) {
			s.Lo = -roundUp(-value)
		} else if value > s.Hi && !math.IsInf(value, 0) {
			s.Hi = roundUp(value)
		}
	}
}

func roundUp(x float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(x))))
	for _, digits := range []float64{1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10} {
		if round := digits * power; round >= x && !math.IsInf(round, 0) {
			return round
		}
	}
	return x
}

// Bar is a scale's legend. Its colours and ticks run from the lowest number to the highest.
type Bar struct {
	Label   string   `json:"label"`
	Colours []Colour `json:"colours"`
	Ticks   []Tick   `json:"ticks"`
}

// Bar returns the scale's legend.
func (s Scale) Bar() Bar {
	bar, marks := Bar{Label: s.Label}, []float64{0}
	if s.Lo < 0 || s.Hi == 0 {
		bar.Colours, marks = s.Below.colours(), []float64{s.Lo, s.Lo / 2, 0}
		slices.Reverse(bar.Colours)
	}
	if s.Hi > 0 {
		bar.Colours, marks = append(bar.Colours, s.Above.colours()...), append(marks, s.Hi/2, s.Hi)
	}
	for i, mark := range marks {
		bar.Ticks = append(bar.Ticks, Tick{float64(i) / float64(len(marks)-1), fmt.Sprintf("%.4g", mark)})
	}
	return bar
}

// Pixels is the side of a painted square.
const Pixels = 560

// The places in a painted square's palette. The ramps follow.
const (
	blankShade = iota
	undefinedShade
	firstShade
)

func (s Scale) blank() *image.Paletted {
	palette := color.Palette{white, undefined}
	for _, colour := range slices.Concat(s.Below.colours(), s.Above.colours()) {
		palette = append(palette, color.RGBAModel.Convert(colour))
	}
	return image.NewPaletted(image.Rect(0, 0, Pixels, Pixels), palette)
}

// shade gives 0 the colour of the numbers below it, as every set includes its border.
func (s Scale) shade(value float64) uint8 {
	switch {
	case math.IsNaN(value):
		return undefinedShade
	case value == 0:
		return firstShade
	case value < 0:
		return firstShade + uint8(min(math.Abs(value/s.Lo)*bands, bands-1))
	}
	return firstShade + bands + uint8(min(value/s.Hi*bands, bands-1))
}

// Paint returns a heat map of the field, which is grey where that is NaN.
func (s Scale) Paint(f Field) *image.Paletted {
	square := s.blank()
	for row := range Pixels {
		for column := range Pixels {
			square.Pix[row*Pixels+column] = s.shade(f.At((float64(column)+0.5)/Pixels, 1-(float64(row)+0.5)/Pixels))
		}
	}
	return square
}

// Scatter returns a square with a disc of each value's colour. The fewer they are, the larger,
// and those furthest from 0 lie on top.
func (s Scale) Scatter(places []Point, values []float64) *image.Paletted {
	square := s.blank()
	radius := int(min(1+0.7*Pixels/math.Sqrt(float64(len(places))), 9))
	sizes, order := make([]float64, len(values)), make([]int, len(values))
	for i, value := range values {
		if !math.IsNaN(value) {
			sizes[i] = math.Abs(value)
		}
	}
	floats.ArgsortStable(sizes, order)
	for _, i := range order {
		at := places[i]
		column, row, shade := int(at[0]*Pixels), int((1-at[1])*Pixels), s.shade(values[i])
		for dy := -radius; dy <= radius; dy++ {
			for dx := -radius; dx <= radius; dx++ {
				if dx*dx+dy*dy <= radius*(radius-1) {
					square.SetColorIndex(column+dx, row+dy, shade)
				}
			}
		}
	}
	return square
}
