package plot

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func sampled(nodes int, f func(x, y float64) float64) Field {
	field := Field{Nodes: nodes}
	for i := range nodes * nodes {
		field.Values = append(field.Values, f(float64(i%nodes)/float64(nodes-1), float64(i/nodes)/float64(nodes-1)))
	}
	return field
}

// area is positive for a line that runs anticlockwise.
func area(lines []Line) (sum float64) {
	for _, line := range lines {
		for i := 1; i < len(line); i++ {
			sum += float64(line[i-1][0]*line[i][1]-line[i][0]*line[i-1][1]) / 2
		}
	}
	return sum
}

func TestOutlineOfARing(t *testing.T) {
	lines := sampled(101, func(x, y float64) float64 { return math.Abs(math.Hypot(x-0.45, y-0.55) - 0.3) }).Outline(0.1)
	// Chords of length h cut off a share of about (h/r)²/6 of a disc.
	if got, want := area(lines), math.Pi*(0.4*0.4-0.2*0.2); len(lines) != 2 || math.Abs(got-want) > 2e-4 {
		t.Errorf("%d lines enclose %v, want 2 and %v", len(lines), got, want)
	}
}

func TestOutlineStopsWhereThereIsNoValue(t *testing.T) {
	lines := sampled(11, func(x, y float64) float64 { return x - 0.25 + 0*math.Sqrt(0.55-y) }).Outline(0)
	if len(lines) != 1 || lines[0][0] != (Point{0.25, 0}) || lines[0][len(lines[0])-1] != (Point{0.25, 0.5}) {
		t.Errorf("got %v", lines)
	}
}

// Noise is full of saddles.
func TestOutlinesOfNoiseCloseAndLieOnTheLevel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	field := sampled(40, func(x, y float64) float64 {
		if min(x, y) == 0 || max(x, y) == 1 {
			return 1
		}
		return random.NormFloat64()
	})
	lines := field.Outline(0)
	for _, line := range lines {
		if line[0] != line[len(line)-1] {
			t.Fatalf("%v is open", line)
		}
		for _, at := range line {
			if value := field.At(float64(at[0]), float64(at[1])); math.Abs(value) > 1e-4 {
				t.Fatalf("the value at %v is %v", at, value)
			}
		}
	}
	if inside := area(lines); math.Abs(inside-0.44) > 0.05 { // half of the square within its rim
		t.Errorf("the lines enclose %v", inside)
	}
}

func TestPaintAgreesWithTheBar(t *testing.T) {
	field := sampled(3, func(_, y float64) float64 { return []float64{-0.3, 0, 8}[int(2*y)] })
	scale := Scale{Below: Oranges, Above: Blues}
	scale.Cover(append([]float64{math.NaN(), math.Inf(1)}, field.Values...))
	square, bar := scale.Paint(field), scale.Bar()
	for i, want := range bar.Colours {
		r, g, b, _ := square.At(0, Pixels-Pixels*(2*i+1)/(2*len(bar.Colours))).RGBA()
		if got := Colour(r>>8<<16 | g>>8<<8 | b>>8); got != want {
			t.Errorf("band %d is %x, and %x in the bar", i, got, want)
		}
	}
	for _, tick := range bar.Ticks {
		if label, _ := strconv.ParseFloat(tick.Label, 64); math.Abs(label-field.At(0, tick.Share)) > 1e-12 {
			t.Errorf("%v is where the value is %v", tick, field.At(0, tick.Share))
		}
	}
}

func TestTicksSayWhereTheyAre(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		length := math.Pow(10, 16*random.Float64()-8)
		lo := length * math.Pow(10, 4*random.Float64()-1) * random.NormFloat64()
		span := Span{Lo: lo, Hi: lo + length}
		ticks := span.Ticks()
		for _, tick := range ticks {
			if label, _ := strconv.ParseFloat(tick.Label, 64); math.Abs(span.Share(label)-tick.Share) > 1e-6 || tick.Share < -1e-6 || tick.Label == "-0" {
				t.Fatalf("%v has %v", span, tick)
			}
		}
		if len(ticks) < 2 || len(ticks) > 7 {
			t.Fatalf("%v has the ticks %v", span, ticks)
		}
	}
}
