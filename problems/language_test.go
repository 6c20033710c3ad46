package problems

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hjlearn/hjlearn/internal/system"
)

func mustTrace(t testing.TB, source Source, overrides params) *system.System {
	t.Helper()
	s, err := Trace(source, overrides)
	if err == nil {
		err = s.Check()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Each expression is computed twice: traced in the states, and by Starlark on plain numbers.
func TestMaths(t *testing.T) {
	const x, y = 0.3, -0.8
	for expression, want := range map[string]float64{
		"(1 - x) / (2 + y) * -x + +y":                                    (1-x)/(2+y)*-x + y,
		"y % 0.5 + y // 0.5 + floor(y)":                                  0.2 - 2 - 1,
		"sin(x) + 2 * cos(y) + 3 * tan(x)":                               math.Sin(x) + 2*math.Cos(y) + 3*math.Tan(x),
		"asin(y) + 2 * acos(y) + 3 * atan(y)":                            math.Asin(y) + 2*math.Acos(y) + 3*math.Atan(y),
		"atan2(x, y) + pi":                                               math.Atan2(x, y) + math.Pi,
		"exp(x) + 2 * log(y + 2) + tanh(y)":                              math.Exp(x) + 2*math.Log(y+2) + math.Tanh(y),
		"sqrt(abs(y)) + pow(y, 3) + pow(2, x)":                           math.Sqrt(-y) + y*y*y + math.Pow(2, x),
		"sign(x) + 2 * sign(y) + sign(x-0.3)":                            -1,
		"hypot(x, y, 1) + 2 * hypot([y])":                                math.Sqrt(x*x+y*y+1) - 2*y,
		"min(x, y, 0) + 2 * max([y, x, 0])":                              y + 2*x,
		"sum([x, y, 1]) + sum([])":                                       x + y + 1,
		"clamp(y, -0.5, 1) + clamp(x, 0, 0.1)":                           -0.4,
		"where(x < 0.3, 1, 2) + where(x <= 0.3, 10, 20)":                 12,
		"where(0.3 > x, 1, 2) + where(0.3 >= x, 10, 20)":                 12,
		"where(x > y, 1, 2) + where(y >= x, 10, 20)":                     21,
		"where(x == 0.3, 1, 2) + where(x != 0.3, 10, 20)":                21,
		"where((x > 0) & (y > 0), 1, 2) + sum([0 | 4])":                  6,
		"where((x > 0) | (y > 0), 1, 2) + where(True & (y < 0), 10, 20)": 11,
	} {
		for _, text := range []string{expression, "(lambda x, y: " + expression + ")(0.3, -0.8)"} {
			near(t, text, mustTrace(t, Source{Name: "p", Text: withRate(text)}, nil).Dynamics.Eval(x, y, 0, 0)[0], want, 1e-12)
		}
	}
	near(t, "~", mustTrace(t, Source{Name: "p", Text: withRate("where(~(x > 0), 1, 2) + 10 * (y < 0)")}, nil).Dynamics.Eval(x, y, 0, 0)[0], 12, 0)
}

func TestDeclarations(t *testing.T) {
	const text = `"""
What it is.
"""
n = param("n", 1)
top = param("top", 2.0)
d = disturbance("d", 0, 1)
xs = [state("x%d" % i, -1, sqrt(top)) for i in range(max(abs(-n), pow(1, 5), sum([0, 1])))]
θ = angle("θ")
q = [state("q0", 0, 1), state("q1", -1, 1)]
unit(q)
if n == 2 and "a" != "b":
    u = control("u", -1, 1)
dynamics({s: u + d for s in xs + [θ] + q})
reach(xs[0], horizon = 3, obstacle = None, tube = True)
`
	got := *mustTrace(t, Source{Name: filepath.Join("some", "my.car.star"), Text: text}, params{"n": 2, "top": 9})
	got.Dynamics, got.Bounds, got.Target, got.Policy = nil, nil, nil, nil
	want := system.System{
		Name: "my.car", Doc: "What it is.", Source: text, Params: []system.Param{{Name: "n", Value: 2}, {Name: "top", Value: 9}},
		Kind: system.Reach, Horizon: 3, Controls: []string{"u"}, Disturbances: []string{"d"}, Spheres: [][]int{{3, 4}},
		States: []system.State{
			{Name: "x0", Lo: -1, Hi: 3}, {Name: "x1", Lo: -1, Hi: 3}, {Name: "θ", Lo: -math.Pi, Hi: math.Pi, Periodic: true},
			{Name: "q0", Lo: 0, Hi: 1}, {Name: "q1", Lo: -1, Hi: 1},
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "\"\"\"Größe ≤ 1\"\"\"\n" + header + "if True:\n\t" + rates + goal
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	want, path := mustTrace(t, Source{Name: "p", Text: text}, nil), filepath.Join(t.TempDir(), "p.star")
	for _, saved := range []string{text, windows, "\ufeff" + text, utf16} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		source, err := Find(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := mustTrace(t, source, nil); !reflect.DeepEqual(got, want) {
			t.Errorf("%.30q gave another system", saved)
		}
	}
}

func TestFindByName(t *testing.T) {
	if source, err := Find("drone"); err != nil || !strings.Contains(source.Text, "ceiling") {
		t.Errorf("got %v, %v", source, err)
	}
	for _, find := range []func(string) (Source, error){Find, Builtin} {
		if _, err := find("dubin"); err == nil || !strings.Contains(err.Error(), "narrow_passage, rocket, obstacle, lqr, vanderpol, attitude, cuckersmale, allencahn (did you mean dubins?)") {
			t.Errorf("got %v", err)
		}
	}
}
