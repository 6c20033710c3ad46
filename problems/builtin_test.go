package problems

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/system"
)

type params = map[string]float64

func traceBuiltin(t testing.TB, name string, overrides params) *system.System {
	t.Helper()
	source, err := Builtin(name)
	if err != nil {
		t.Fatal(err)
	}
	return mustTrace(t, source, overrides)
}

func hamiltonianOf(s *system.System, x, p []float64) float64 {
	return floats.Dot(p, s.Dynamics.Eval(slices.Concat(x, s.Policy.Eval(slices.Concat(x, p)...))...))
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.9g, want %.9g", what, got, want)
	}
}

// The numbers were computed from the problems' published equations, to six decimals (rocket: four).
func TestBuiltinsMatchKnownValues(t *testing.T) {
	alternating := func(n int) (p []float64) {
		for i := range n {
			p = append(p, float64((i+1)*(1-i%2*2))/10)
		}
		return p
	}
	for _, c := range []struct {
		name                          string
		params                        params
		x, p                          []float64
		target, obstacle, hamiltonian float64
	}{
		{"air3d", nil, []float64{0.3, -0.4, 1.5}, []float64{0.5, -1, 0.25}, 0.25, 0, -1.396595},
		{"publisher", params{"n": 3}, []float64{0.3, 0.5, -0.2}, alternating(3), 0.1725, 0, 0.223},
		{"quadrotor", nil, []float64{1, -0.5, 0.2, 0.8, 0.2, -0.4, 0.4, 1, 2, -1, 0.5, -1, 2}, alternating(13), 0.452673, 0, 50.315556},
		{"narrow_passage", nil, []float64{-4, -1, 0.2, 3, 0.1, 4, 1.2, 3, 2, -0.2}, alternating(10), 8.007997, 6, -16.769471},
		{"rocket", nil, []float64{50, 80, 0.3, -20, -30, 1}, alternating(6), 0.4, 0, -182.0531},
		{"rocket", params{"wall": 1}, []float64{50, 80, 0.3, -20, -30, 1}, alternating(6), 0.4, 70, -182.0531},
	} {
		s := traceBuiltin(t, c.name, c.params)
		near(t, c.name+" target", s.Target.Eval(c.x...)[0], c.target, 1e-6)
		near(t, c.name+" H", hamiltonianOf(s, c.x, c.p), c.hamiltonian, 5e-7*max(1, math.Abs(c.hamiltonian)))
		if (s.Obstacle != nil) != (c.obstacle != 0) {
			t.Errorf("%s: obstacle = %v", c.name, s.Obstacle)
		} else if s.Obstacle != nil {
			near(t, c.name+" obstacle", s.Obstacle.Eval(c.x...)[0], c.obstacle, 1e-6)
		}
	}
}

// formulas gives a problem's target, obstacle (0 if it has none) and Hamiltonian, derived on paper.
type formulas func(x, p []float64) (target, obstacle, hamiltonian float64)

func drive(speed, heading float64, p []float64) float64 {
	return speed * (p[0]*math.Cos(heading) + p[1]*math.Sin(heading))
}

func vehicles(aims ...float64) formulas {
	return func(x, p []float64) (target, _, h float64) {
		n := len(aims)
		target = math.Inf(1)
		for i, aim := range aims {
			h += drive(0.6, x[2*n+i], p[2*i:]) + aim*1.1*math.Abs(p[2*n+i])
			for j := range i {
				target = min(target, math.Hypot(x[2*i]-x[2*j], x[2*i+1]-x[2*j+1])-0.25)
			}
		}
		return target, 0, h
	}
}

func publisher(x, p []float64) (target, _, h float64) {
	h = p[0] * (-0.5*x[0] + 2*math.Sin(3*x[0])*x[0]*x[0])
	for i := 1; i < len(x); i++ {
		target += (x[0]*x[0] + x[i]*x[i] - 0.0625) / 2
		h += p[i]*(-0.5*x[i]-x[0]-20*x[0]*x[0]*x[i]) - 0.2*math.Abs(p[i])
	}
	return target, 0, h
}

func narrowPassage(x, p []float64) (target, obstacle, h float64) {
	least := func(slope, lo, hi float64, atLo, atHi bool) float64 {
		if slope > 0 && atLo || slope < 0 && atHi {
			return 0
		}
		return min(slope*lo, slope*hi)
	}
	obstacle = math.Hypot(x[0]-x[5], x[1]-x[6]) - 2
	for _, i := range []int{0, 5} {
		x, p, lock := x[i:], p[i:], 0.3*math.Pi-0.001
		obstacle = min(obstacle, 1.8-math.Abs(x[1]), math.Hypot(x[0], x[1]+1.8)-2)
		h += drive(x[3], x[2], p) + p[2]*x[3]*math.Tan(x[4])/2 +
			least(p[3], -4, 2, x[3] <= 0.001, x[3] >= 6.5) + least(p[4], -3*math.Pi, 3*math.Pi, x[4] <= -lock, x[4] >= lock)
	}
	return max(math.Hypot(x[0]-6, x[1]+1.4), math.Hypot(x[5]+6, x[6]-1.4)) - 2, 10 * obstacle, h
}

func rocket(x, p []float64) (target, obstacle, h float64) {
	margin := max(math.Abs(x[0])-20, x[1]-20)
	dx, dy := math.Abs(x[0]+25)-5, math.Abs(x[1]-50)-50
	wall := max(dx, dy)
	if dx > 0 && dy > 0 {
		wall = math.Hypot(dx, dy)
	}
	sin, cos := math.Sincos(x[2])
	thrust := 250 * math.Hypot(p[3]*cos+p[4]*sin+0.3*p[5], p[4]*cos-p[3]*sin)
	return min(margin/150, margin/10), min(x[1], wall), floats.Dot(p[:3], x[3:]) - 9.81*p[4] - thrust
}

func TestBuiltinsMatchFormulas(t *testing.T) {
	for _, c := range []struct {
		name    string
		params  params
		kind    system.Kind
		horizon float64
		states  int
		want    formulas
	}{
		{"air3d", nil, system.Avoid, 1, 3, func(x, p []float64) (_, _, _ float64) {
			return math.Hypot(x[0], x[1]) - 0.25, 0, drive(0.75, x[2], p) - 0.75*p[0] + 3*math.Abs(p[0]*x[1]-p[1]*x[0]-p[2]) - 3*math.Abs(p[2])
		}},
		{"dubins", nil, system.Avoid, 1, 3, func(x, p []float64) (_, _, _ float64) {
			return math.Hypot(x[0], x[1]) - 0.25, 0, drive(0.6, x[2], p) + 1.1*math.Abs(p[2])
		}},
		{"dubins_reach_avoid", nil, system.Reach, 1, 3, func(x, p []float64) (_, _, _ float64) {
			return math.Hypot(x[0], x[1]) - 0.5, math.Hypot(x[0]+0.7, x[1]-0.2) - 0.3, drive(1, x[2], p) - math.Abs(p[2])
		}},
		{"drone", nil, system.Avoid, 1.2, 3, func(x, p []float64) (_, _, _ float64) {
			return min(x[1], 3-x[1]), 0, x[2]*math.Abs(p[0]) - 9.8*p[0] + x[0]*p[1]
		}},
		{"vehicles", nil, system.Avoid, 1, 9, vehicles(1, 1, 1)},
		{"vehicles", params{"cars": 2, "pursuit": 1}, system.Avoid, 1, 6, vehicles(-1, 1)},
		{"publisher", params{"mu": 2, "alpha": 3}, system.Reach, 1, 40, publisher},
		{"narrow_passage", nil, system.Reach, 8, 10, narrowPassage},
		{"rocket", params{"wall": 1}, system.Reach, 1, 6, rocket},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := traceBuiltin(t, c.name, c.params)
			if s.Kind != c.kind || s.Horizon != c.horizon || len(s.States) != c.states {
				t.Fatalf("got %s for %g with %d states", s.Kind, s.Horizon, len(s.States))
			}
			random := rand.New(rand.NewPCG(1, 2))
			x, p := make([]float64, c.states), make([]float64, c.states)
			for range 300 {
				s.Sample(x, func() float64 { return max(0, min(1, 1.1*random.Float64()-0.05)) }) // faces too
				for i := range p {
					p[i] = random.NormFloat64()
				}
				target, obstacle, h := c.want(x, p)
				near(t, "target", s.Target.Eval(x...)[0], target, 1e-10)
				near(t, "H", hamiltonianOf(s, x, p), h, 1e-9)
				if obstacle != 0 {
					near(t, "obstacle", s.Obstacle.Eval(x...)[0], obstacle, 1e-10)
				}
			}
		})
	}
}

func TestEveryEmbeddedProblemIsListedAndDescribed(t *testing.T) {
	files, err := builtinFiles.ReadDir("builtin")
	if err != nil || len(files) != len(Builtins()) {
		t.Fatalf("%d files for %d problems: %v", len(files), len(Builtins()), err)
	}
	for _, source := range Builtins() {
		s := traceBuiltin(t, source.Name, nil)
		if s.Name != source.Name || s.Source != source.Text || !strings.HasPrefix(source.Text, `"""`+s.Doc+`"""`) {
			t.Errorf("%s has the name %q and the description %q", source.Name, s.Name, s.Doc)
		}
	}
}

func BenchmarkTrace(b *testing.B) {
	for _, source := range Builtins() {
		b.Run(source.Name, func(b *testing.B) {
			for b.Loop() {
				traceBuiltin(b, source.Name, nil)
			}
		})
	}
}
