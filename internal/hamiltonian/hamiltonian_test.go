package hamiltonian_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/problems"
)

// inputSet lists, at a state, a fine grid over one player's inputs, and tests membership.
type inputSet struct {
	grid     func(x []float64) [][]float64
	contains func(x, inputs []float64) bool
}

const slack = 1e-5 // for float32's rounding

var none = box()

// box takes the two bounds of each input in turn.
func box(bounds ...float64) inputSet {
	return movingBox(func([]float64) []float64 { return bounds })
}

func movingBox(bounds func(x []float64) []float64) inputSet {
	return inputSet{
		grid: func(x []float64) [][]float64 {
			points, ticks := [][]float64{nil}, []int{0, 201, 61, 21}[len(bounds(x))/2]
			for ends := range slices.Chunk(bounds(x), 2) {
				var longer [][]float64
				for _, tick := range floats.Span(make([]float64, ticks), ends[0], ends[1]) {
					for _, point := range points {
						longer = append(longer, append(slices.Clip(point), tick))
					}
				}
				points = longer
			}
			return points
		},
		contains: func(x, inputs []float64) bool {
			inside := true
			for i, u := range inputs {
				inside = inside && bounds(x)[2*i]-slack <= u && u <= bounds(x)[2*i+1]+slack
			}
			return inside
		},
	}
}

func disc(radius func(x []float64) float64) inputSet {
	return inputSet{
		grid: func(x []float64) (points [][]float64) {
			for _, polar := range box(0, radius(x), -math.Pi, math.Pi).grid(x) {
				points = append(points, []float64{polar[0] * math.Cos(polar[1]), polar[0] * math.Sin(polar[1])})
			}
			return points
		},
		contains: func(x, inputs []float64) bool { return floats.Norm(inputs, 2) <= radius(x)+slack },
	}
}

const (
	u       = `u = control("u", -1, 2);`
	w       = `w = control("w", 0, 3);`
	d       = `d = disturbance("d", -1, 0.5);`
	heading = `a = control("a", -pi, pi);`
	ball    = `u = control("u"); w = control("w"); ball([u, w], 2 + x);`
)

var (
	uBox, dBox, uwBox = box(-1, 2), box(-1, 0.5), box(-1, 2, 0, 3)
	uwDisc            = disc(func(x []float64) float64 { return 2 + x[0] })
)

// The allowed shortfalls from the best, as shares of the spread of p·f over the inputs.
const (
	closed = 1e-12
	smooth = 1e-4
	kinked = 5e-3 // the error at a kink is linear in the last step
)

var games = []struct {
	name, inputs, rates    string
	controls, disturbances inputSet
	shortfall              float64
	instructions           int // at most
}{
	{"box", u + d, "u * y - d, (u + x * d) / (2 + y)", uBox, dBox, closed, 25},
	{"no control", d, "d, x", none, dBox, closed, 6},
	{"no inputs", "", "y, x", none, none, closed, 0},
	{"unused input", u + w, "u, x", uwBox, none, closed, 8},
	{"cancelled input", u, "sin(u) + x - sin(u), u", uBox, none, closed, 6},
	{"equal bounds", u + `w = control("w", 3, 3)`, "u * sin(w), w * w", box(-1, 2, 3, 3), none, closed, 10},
	{"ball", ball, "u * y + w, u - w * x", uwDisc, none, closed, 35},
	{"affine inside where", u, "where(x > 0, u * sqrt(x), -u), u", uBox, none, closed, 15},
	{"bilinear", u + w, "u * w * x, u - w", uwBox, none, closed, 45},
	{"steering", `s = control("s", -0.6, 0.4)`, "y * tan(s) / 2.7, x * tan(s)", box(-0.6, 0.4), none, closed, 12},
	{"heading", heading, "cos(a), sin(a)", box(-math.Pi, math.Pi), none, smooth, 300},
	{"heading past a full turn", `a = control("a", -4, 4)`, "cos(a + x), sin(a + x)", box(-4, 4), none, smooth, 350},
	{"square", u, "u * u, u * x", uBox, none, smooth, 300},
	{"thrust and angle", w + heading, "w * cos(a), w * sin(a) - 1", box(0, 3, -math.Pi, math.Pi), none, smooth, 500},
	{"moving bounds", `u = control("u", x - 1, y * y)`, "u * u, u", movingBox(func(x []float64) []float64 { return []float64{x[0] - 1, x[1] * x[1]} }), none, smooth, 400},
	{"separate searches", u + w, "u * u + sin(w), u + w", uwBox, none, smooth, 550},
	{"joint search", u + w, "pow(u - w, 2) + w * w, sin(u + w)", uwBox, none, 2e-3, 2500},
	{"three axes", u + w + `v = control("v", -1, 1)`, "u * u + w * w + v * v, hypot(u - x, w - 1, v + y)", box(-1, 2, 0, 3, -1, 1), none, kinked, 6000},
	{"curved inside a ball", ball, "u * u - w, u * w", uwDisc, none, 2e-3, 4000},
	{"saturation", u, "min(u, 0.7), abs(u - x)", uBox, none, kinked, 300},
	{"sign", u, "sign(u - 1.2), y", uBox, none, closed, 250},
	{"comparison", u, "where(u > x, 1, y), u >= 2", uBox, none, closed, 300},
	{"guarded root", u, "where(x > 0, sqrt(x * (u + 1)), 0), u", uBox, none, kinked, 350},
	{"product with the disturbance", u + d, "u * d, u + x * d", uBox, dBox, kinked, 500},
	{"uncertain mass", u + d, "u / (2 + d), x / (2 + d)", uBox, dBox, kinked, 600},
	{"pursuit", u + d, "pow(u - d, 2), x * u", uBox, dBox, kinked, 9000},
}

// play calls test for each game, as an avoid and as a reach problem, at random states and costates.
func play(t *testing.T, test func(t *testing.T, game int, s *system.System, x, p []float64)) {
	for i, game := range games {
		for _, goal := range []string{"avoid", "reach"} {
			t.Run(game.name+"/"+goal, func(t *testing.T) {
				text := fmt.Sprintf("x = state('x', -1, 1); y = state('y', -1, 1)\n%s\ndynamics(dict(zip([x, y], [%s])))\n%s(x, 1)", game.inputs, game.rates, goal)
				s, err := problems.Trace(problems.Source{Name: "game", Text: text}, nil)
				if err != nil {
					t.Fatal(err)
				}
				if len(s.Policy.Code) > game.instructions {
					t.Errorf("the policy has %d instructions, want at most %d", len(s.Policy.Code), game.instructions)
				}
				random, x := rand.New(rand.NewPCG(3, 4)), make([]float64, 2)
				for range 12 {
					s.Sample(x, random.Float64)
					test(t, i, s, x, []float64{random.NormFloat64(), random.NormFloat64()})
				}
			})
		}
	}
}

// payoff is p·f with the sign that makes the controls maximise it.
func payoff(s *system.System, x, p []float64, inputs ...[]float64) float64 {
	return s.Kind.Sign() * floats.Dot(p, s.Dynamics.Eval(slices.Concat(x, slices.Concat(inputs...))...))
}

func TestPolicyMatchesEnumeration(t *testing.T) {
	play(t, func(t *testing.T, i int, s *system.System, x, p []float64) {
		game := games[i]
		replies, lo, hi := game.disturbances.grid(x), math.Inf(1), math.Inf(-1)
		assured := func(controls []float64) float64 {
			worst := math.Inf(1)
			for _, reply := range replies {
				value := payoff(s, x, p, controls, reply)
				worst, lo, hi = min(worst, value), min(lo, value), max(hi, value)
			}
			return worst
		}
		best := math.Inf(-1)
		for _, controls := range game.controls.grid(x) {
			best = max(best, assured(controls))
		}
		inputs := s.Policy.Eval(slices.Concat(x, p)...)
		got, allowed := assured(inputs[:len(s.Controls)]), game.shortfall*(hi-lo)
		if !(got >= best-allowed) {
			t.Errorf("at x = %v, p = %v the controls fall short by %.2g of the spread", x, p, (best-got)/(hi-lo))
		}
		if reply := payoff(s, x, p, inputs); !(reply <= got+allowed) {
			t.Errorf("at x = %v, p = %v the disturbances fall short by %.2g of the spread", x, p, (reply-got)/(hi-lo))
		}
	})
}

// evalFloat32 rounds after every operation, as a device does.
func evalFloat32(p *program.Program, inputs []float64) []float64 {
	var registers []float64
	for _, x := range inputs {
		registers = append(registers, float64(float32(x)))
	}
	for _, in := range p.Code {
		x := in.Value
		if in.Op != program.Const {
			x = in.Op.Apply(registers[in.Args[0]], registers[in.Args[1]], registers[in.Args[2]])
		}
		registers = append(registers, float64(float32(x)))
	}
	outputs := make([]float64, len(p.Outputs))
	for i, r := range p.Outputs {
		outputs[i] = registers[r]
	}
	return outputs
}

func TestPolicyInFloat32AtAnyScale(t *testing.T) {
	play(t, func(t *testing.T, i int, s *system.System, x, p []float64) {
		want := payoff(s, x, p, s.Policy.Eval(slices.Concat(x, p)...))
		for _, scale := range []float64{0, 1e-30, 1, 1e30} {
			inputs := evalFloat32(s.Policy, slices.Concat(x, []float64{scale * p[0], scale * p[1]}))
			if n := len(s.Controls); !games[i].controls.contains(x, inputs[:n]) || !games[i].disturbances.contains(x, inputs[n:]) {
				t.Errorf("with p scaled by %g the inputs %v leave their sets", scale, inputs)
			}
			if got := payoff(s, x, p, inputs); scale > 0 && !(math.Abs(got-want) < 1e-3*max(1, math.Abs(want))) {
				t.Errorf("with p scaled by %g the inputs give %g, want %g", scale, got, want)
			}
		}
	})
}

func TestZeroSlopeCountsAsPositive(t *testing.T) {
	for goal, want := range map[string][]float64{"avoid": {2, 5, 0, -1}, "reach": {-1, -5, 0, 0.5}} {
		text := "x = state('x', -1, 1);" + u + d + "b = [control('b1'), control('b2')]; ball(b, 5); dynamics({x: u + d + sum(b)});" + goal + "(x, 1)"
		s, err := problems.Trace(problems.Source{Name: goal, Text: text}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Policy.Eval(0.3, 0); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", goal, got, want)
		}
	}
}
