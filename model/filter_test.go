package model_test

import (
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/model"
)

// certified is a model of dubins, of the default size, with a certificate and a nominal controller. It never changes.
const certified = "../testdata/format1/certified.safetensors"

var methods = []model.FilterMethod{model.LeastRestrictive, model.QP}

func load(t testing.TB, path string) *model.Model {
	t.Helper()
	m, err := model.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func filter(t testing.TB, path string, o model.FilterOptions) *model.Filter {
	t.Helper()
	f, err := load(t, path).NewFilter(o)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func ExampleFilter() {
	m, err := model.Load("../testdata/format1/certified.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	filter, err := m.NewFilter(model.FilterOptions{Period: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	for _, x := range []float64{-0.9, -0.5} { // a car drives straight on, at a disc around the origin
		decision := filter.Apply(m.Horizon(), []float64{x, 0.08, 0}, []float64{0})
		fmt.Println(decision.Control, decision.Changed)
	}
	// Output:
	// [0] false
	// [1.1] true
}

func TestOnlyTheCertifiedSetIsCalledCertified(t *testing.T) {
	m := load(t, certified)
	c, ok := m.Certificate()
	if !ok || c.Level <= 0 || c.Epsilon > 1e-3 || c.Beta != 1e-16 {
		t.Fatalf("the stored certificate is %+v", c)
	}
	e := m.NewEvaluator()
	// Driving away from the disc, the value is the distance to it.
	for point, want := range map[[2]float64]bool{{1, 0.25 + 2*c.Level}: true, {1, 0.25 + c.Level/2}: false, {0.5, 0.9}: false, {1, 1.1}: false, {1, math.NaN()}: false} {
		if a := e.Evaluate(point[0], []float64{point[1], 0, 0}); a.Certified != want {
			t.Errorf("at t, x = %v: %+v", point, a)
		}
	}
	if _, ok := load(t, stored).Certificate(); ok || evaluator(t).Evaluate(1, []float64{0.9, 0.9, 0}).Certified {
		t.Error("a model without a certificate is certified")
	}
}

// The car is integrated here, exactly, at another period than simulate's and for three horizons.
func TestFiltersKeepACarFromRammingTheDisc(t *testing.T) {
	const period, speed = 0.01, 0.6
	e := load(t, certified).NewEvaluator()
	_, states := randomStates(100)
	for _, method := range methods {
		f, nearest := filter(t, certified, model.FilterOptions{Method: method, Period: period}), math.Inf(1)
		for i := 0; i < len(states); i += 3 {
			x, y, heading := states[i], states[i+1], states[i+2]
			if f.Reset(); !e.Evaluate(1, states[i:i+3]).Certified {
				continue
			}
			for range 300 {
				wanted := 5 * math.Remainder(math.Atan2(-y, -x)-heading, 2*math.Pi)
				turn := period * f.Apply(1, []float64{x, y, heading}, []float64{wanted}).Control[0]
				chord := speed * period * (1 - turn*turn/24)
				x, y, heading = x+chord*math.Cos(heading+turn/2), y+chord*math.Sin(heading+turn/2), heading+turn
				nearest = min(nearest, math.Hypot(x, y)-0.25)
			}
		}
		if !(nearest > 0 && nearest < 0.03) {
			t.Errorf("%s: the cars come within %v of the disc", method, nearest)
		}
	}
}

// The dynamics of air3d are written out here, with the worst disturbance.
func TestTheQPFilterMeetsItsConstraintAndNoMore(t *testing.T) {
	const rate = 2
	f, e := filter(t, stored, model.FilterOptions{Method: model.QP, Period: 0.01, Rate: rate, Margin: new(0.02)}), evaluator(t)
	wanted, states := randomStates(2000)
	seen := map[[2]bool]int{}
	for i := range wanted {
		x, nominal := states[3*i:][:3], 6*wanted[i]-3
		a, d := e.Evaluate(1, x), f.Apply(0.3, x, []float64{nominal})
		slack := func(u float64) float64 {
			p := a.Gradient
			return p[0]*(0.75*(math.Cos(x[2])-1)+u*x[1]) + p[1]*(0.75*math.Sin(x[2])-u*x[0]) - p[2]*u - 3*math.Abs(p[2]) + rate*(a.Value-0.02)
		}
		const tolerance = 1e-3 // the best inputs break ties by a thousandth of another gradient
		right := d.Control[0] == nominal && slack(nominal) > -tolerance
		if d.Infeasible {
			right = max(slack(-3), slack(3)) < tolerance && d.Control[0] == a.Control[0]
		} else if d.Changed {
			right = slack(nominal) < tolerance && math.Abs(slack(d.Control[0])) < tolerance
		}
		if seen[[2]bool{d.Changed, d.Infeasible}]++; !right {
			t.Fatalf("at %v, %v becomes %+v", x, nominal, d)
		}
	}
	if len(seen) != 3 {
		t.Errorf("not every case was met: %v", seen)
	}
}

func TestTheLeastRestrictiveFilterReleasesLate(t *testing.T) {
	f := filter(t, certified, model.FilterOptions{Period: 0.05})
	acts := func(x float64) bool { return f.Apply(1, []float64{x, 0.1, 0}, []float64{0}).Changed }
	x := -1.0
	for !acts(x) {
		x += 0.001
	}
	if x == -1 || !acts(x-0.01) || acts(-1) || acts(x-0.01) {
		t.Errorf("it takes over at %v, and has no hysteresis", x)
	}
}

func TestFiltersFallBackOnTheSafestControl(t *testing.T) {
	nan := math.NaN()
	for _, method := range methods {
		f := filter(t, certified, model.FilterOptions{Method: method, Period: 0.01})
		if d := f.Apply(1, []float64{-0.3, 0.05, 0}, []float64{-1}); !d.Infeasible || !d.Changed || d.Control[0] != 1.1 {
			t.Errorf("%s: a doomed car gets %+v", method, d)
		}
		if d := f.Apply(1, []float64{-0.8, -0.2, 0}, []float64{nan}); d.Infeasible || !d.Changed || d.Control[0] != -1.1 {
			t.Errorf("%s: NaN becomes %+v", method, d)
		}
		if d := f.Apply(1, []float64{nan, 0, 0}, []float64{0}); !d.Infeasible || d.InDomain {
			t.Errorf("%s: a state of NaN gets %+v", method, d)
		}
		if d := f.Apply(1, []float64{0.9, 0, 0}, []float64{7}); d.Infeasible || d.Changed || d.Control[0] != 1.1 || math.Abs(d.Drift) > 0.05 {
			t.Errorf("%s: a control beyond its bound becomes %+v", method, d)
		}
		x, u := []float64{-0.55, 0.08, 0}, []float64{-1}
		if allocations := testing.AllocsPerRun(100, func() { f.Apply(1, x, u) }); allocations > 0 {
			t.Errorf("%s: %v allocations", method, allocations)
		}
	}
}

func TestBadFilterOptionsAreRefused(t *testing.T) {
	m := load(t, certified)
	for _, c := range []struct {
		model.FilterOptions
		want string
	}{
		{model.FilterOptions{}, "period"},
		{model.FilterOptions{Period: math.NaN()}, "period"},
		{model.FilterOptions{Period: 0.01, Method: "soft"}, "least-restrictive, qp"},
		{model.FilterOptions{Period: 0.01, Rate: 1}, "only the qp filter"},
		{model.FilterOptions{Period: 0.01, Method: model.QP, Rate: 101}, "at most 1/period"},
		{model.FilterOptions{Period: 0.01, Margin: new(-0.1)}, "margin"},
	} {
		if _, err := m.NewFilter(c.FilterOptions); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func BenchmarkFilter(b *testing.B) {
	for _, method := range methods {
		b.Run(string(method), func(b *testing.B) {
			f, x, u := filter(b, defaultDubins, model.FilterOptions{Method: method, Period: 0.01}), []float64{-0.58, 0.08, 0}, []float64{-1}
			b.ReportAllocs()
			for b.Loop() {
				f.Apply(1, x, u)
			}
		})
	}
}
