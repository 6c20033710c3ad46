package view

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/plot"
	"github.com/hjlearn/hjlearn/model"
	"github.com/hjlearn/hjlearn/problems"
)

func open(t testing.TB, name string, axes []string, at map[string]float64) Plane {
	t.Helper()
	file, err := modelfile.Load("../../testdata/" + name + ".safetensors")
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewPlane(file, model.Of(file), axes, at)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// traced returns the coordinates of the points in the layer whose name begins so.
func traced(s Slice, name string) (points [][2]float64) {
	for _, layer := range s.Layers {
		for _, at := range slices.Concat(layer.Lines...) {
			if strings.HasPrefix(layer.Name, name) {
				points = append(points, [2]float64{s.X.At(float64(at[0])), s.Y.At(float64(at[1]))})
			}
		}
	}
	return points
}

func TestLinesLieWhereTheModelAndTheProblemPutThem(t *testing.T) {
	p := open(t, "format1/certified", []string{"Y", "x"}, map[string]float64{"theta": 2})
	cut, evaluator := p.Cut(usualNodes), p.model.NewEvaluator()
	certificate, _ := p.model.Certificate()
	value := func(at [2]float64) float64 {
		return evaluator.Evaluate(p.model.Horizon(), []float64{at[1], at[0], 2}).Value
	}
	for name, miss := range map[string]func([2]float64) float64{
		"value = 0":   value,
		"certified":   func(at [2]float64) float64 { return value(at) - certificate.Level },
		"failure set": func(at [2]float64) float64 { return math.Hypot(at[0], at[1]) - 0.25 },
	} {
		points := traced(cut, name)
		if len(points) < 50 || slices.ContainsFunc(points, func(at [2]float64) bool { return math.Abs(miss(at)) > 1e-3 }) {
			t.Errorf("%s is at %v", name, points)
		}
	}
}

func TestCertifiedLevelShowsAtTheHorizonOnly(t *testing.T) {
	for _, p := range []Plane{open(t, "format1/certified", nil, map[string]float64{"t": 0.5}), open(t, "format1/certified", []string{"x", "t"}, nil)} {
		if cut := p.Cut(FewestNodes); traced(cut, "certified") != nil || traced(cut, "value = 0") == nil {
			t.Errorf("the layers are %v", cut.Layers)
		}
	}
}

func TestSetsMoveWithTheClockAndParametersKeepTheirDefaults(t *testing.T) {
	s, err := problems.Trace(problems.Source{Name: "moving", Text: `
radius = param("radius", 0.3, range = (0.2, 0.8))
x, y = state("x", -2, 2), state("y", -2, 2)
dynamics({x: control("u", -1, 1), y: 0})
avoid(hypot(x - time(), y) - radius, horizon = 1)`}, nil)
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewPlane(&modelfile.File{System: s, Covered: 1}, nil, nil, map[string]float64{"t": 0.25})
	if err != nil {
		t.Fatal(err)
	}
	outline := plot.Layer{Lines: p.field(p.set(s.Target), usualNodes).Outline(0)}
	points := traced(Slice{X: p.Coordinates[p.X], Y: p.Coordinates[p.Y], Layers: []plot.Layer{outline}}, "")
	if len(points) == 0 || slices.ContainsFunc(points, func(at [2]float64) bool { return math.Abs(math.Hypot(at[0]-0.75, at[1])-0.3) > 1e-3 }) {
		t.Errorf("the set's border is %v", points)
	}
}

func TestArrowsPointAlongPaths(t *testing.T) {
	p := open(t, "format2/polynomial", nil, nil)
	arrows := p.flow()
	var starts Points
	for _, arrow := range arrows {
		p.Add(&starts, float64(arrow[0][0]+arrow[1][0])/2, float64(arrow[0][1]+arrow[1][1])/2)
		starts.Times[len(starts.Times)-1] = 1e-4
	}
	paths, err := p.Follow(t.Context(), starts)
	if err != nil || len(paths) < 200 {
		t.Fatal(len(paths), err)
	}
	heading := func(l plot.Line) float64 {
		return math.Atan2(float64(l[len(l)-1][1]-l[0][1]), float64(l[len(l)-1][0]-l[0][0]))
	}
	agree := 0
	for i, path := range paths {
		if lines := p.Draw(path).Lines; len(lines) > 0 && math.Cos(heading(lines[0])-heading(arrows[i][:2])) > 0.99 {
			agree++
		}
	}
	if agree < len(paths)-1 { // the one at the equilibrium has no heading
		t.Errorf("%d of %d arrows point along their paths", agree, len(paths))
	}
}

func TestPathBreaksWhereAnAngleWraps(t *testing.T) {
	p := open(t, "format1/air3d", []string{"x", "theta"}, nil)
	var path Path
	for _, theta := range []float64{2.9, 3.1, 3.3, 3.5, math.NaN()} {
		path.add(1, []float64{0, 0, theta})
	}
	layer := p.Draw(path)
	if lines := layer.Lines; len(lines) != 3 || lines[0][1][1] < 0.99 || lines[1][0][1] > 0.03 || layer.Name != failedPen.Name {
		t.Errorf("got %v", layer)
	}
}

func TestRowsKeepTheNearestInBoundedMemory(t *testing.T) {
	p := open(t, "format1/air3d", nil, map[string]float64{"theta": math.Pi})
	rows := p.NewRows()
	for _, theta := range []float64{0, -math.Pi, 3} {
		points := open(t, "format1/air3d", nil, map[string]float64{"theta": theta}).lattice(201)
		references := Values(p.model)(points)
		for i := range references {
			references[i] -= 0.125
		}
		if rows.Add(points, references); len(rows.kept) > 2*mostRows {
			t.Fatalf("it holds %d rows", len(rows.kept))
		}
	}
	places, gaps, wrong := rows.errors()
	upper := len(slices.DeleteFunc(places, func(at plot.Point) bool { return at[1] < 0.5 }))
	if len(gaps) != mostRows || rows.farthest() > 1e-12 || upper < mostRows*45/100 || upper > mostRows*55/100 || len(wrong) == 0 {
		t.Errorf("%d rows, %d in the upper half and %d of the wrong sign, as far as %v", len(gaps), upper, len(wrong), rows.farthest())
	}
	if lo, hi := slices.Min(gaps), slices.Max(gaps); lo < 0.1249 || hi > 0.1251 {
		t.Errorf("the errors run from %v to %v", lo, hi)
	}
}

func TestOnlyPlacesAreDrawnToScale(t *testing.T) {
	if aspect := open(t, "format4/yard", nil, nil).Aspect(); aspect != 2.5 {
		t.Errorf("a yard of 5 by 2 is drawn in the shape %g", aspect)
	}
	if aspect := open(t, "format1/air3d", []string{"theta", "x"}, nil).Aspect(); aspect != 1 {
		t.Errorf("an angle against a place is drawn in the shape %g", aspect)
	}
}

func TestLabelsResolveARangeFarFromZero(t *testing.T) {
	p := Plane{Coordinates: []plot.Span{{Name: "north", Lo: 5e6, Hi: 5e6 + 10}}, At: []float64{5e6 + 1.2345}}
	if label := p.held(0, 3); label != "north = 5000001.2" {
		t.Errorf("got %q", label)
	}
}
