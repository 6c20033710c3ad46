package grid

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/exact"
	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/memory"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/problems"
)

// trace takes a built-in name, a path or a problem's text.
func trace(t testing.TB, problem string) *system.System {
	t.Helper()
	source, err := problems.Source{Name: "test.star", Text: problem}, error(nil)
	if !strings.Contains(problem, "\n") {
		source, err = problems.Find(problem)
	}
	s, traceErr := problems.Trace(source, nil)
	if err := errors.Join(err, traceErr); err != nil {
		t.Fatal(err)
	}
	return s
}

func sized(nodes ...int) Options { return Options{nodes, DefaultMargin, 0} }

func solve(t testing.TB, s *system.System, o Options) *Solution {
	t.Helper()
	solution, err := Solve(t.Context(), cpu.New(), s, o, func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	return solution
}

func (solution *Solution) value(t float64, x []float64) float64 {
	g := solution.File.Grid
	results := make([]float64, len(g.Readout.Outputs))
	g.Answer(results, make([]float64, g.Registers()), t, x)
	return results[0]
}

func (solution *Solution) rmsError(truth exact.Value) float64 {
	var sum, count float64
	for t, x := range probes(solution.File.System) {
		sum, count = sum+math.Pow(solution.value(t, x)-truth(t, x), 2), count+1
	}
	return math.Sqrt(sum / count)
}

func oneSided() func(v ...float64) (left, right float64) {
	v := graph.New().Vars(2*halo + 1)
	mean, spread := weno(v)
	p := graph.Lower(v, []expr{mean.Sub(spread), mean.Add(spread)})
	return func(v ...float64) (float64, float64) { return p.Eval(v...)[0], p.Eval(v...)[1] }
}

func TestWENOIsOfFifthOrderWhereSmooth(t *testing.T) {
	derivatives := oneSided()
	errorsAt := func(h float64) (float64, float64) {
		var v []float64
		for i := -halo; i <= halo; i++ {
			v = append(v, math.Exp(float64(i)*h))
		}
		left, right := derivatives(v...)
		return left/h - 1, right/h - 1
	}
	left, right := errorsAt(0.1)
	finerLeft, finerRight := errorsAt(0.05)
	for _, order := range []float64{math.Log2(left / finerLeft), math.Log2(right / finerRight)} {
		if !(math.Abs(order-5) < 0.3) {
			t.Errorf("the order is %v", order)
		}
	}
}

func TestWENOLooksAwayFromAKink(t *testing.T) {
	if left, right := oneSided()(3, 2, 1, 0, 2, 4, 6); math.Abs(left+1) > 1e-6 || math.Abs(right-2) > 1e-6 {
		t.Errorf("got %v and %v, want -1 and 2", left, right)
	}
}

func TestNeighboursWrapOrExtrapolateInAnyBlock(t *testing.T) {
	for _, periodic := range []bool{false, true} {
		axes := lattice.Axes{{Step: 1, Nodes: 5, Periodic: periodic}, {Step: 1, Nodes: 4, Periodic: periodic}, {Step: 1, Nodes: 9, Periodic: periodic}}
		values := make([]float32, axes.Len())
		for i := range values {
			values[i] = float32(i * i % 101)
		}
		for axis, a := range axes {
			stride := axes.Stride(axis)
			for _, distance := range []int{-3, -2, -1, 1, 2, 3} {
				want := make([]float32, len(values))
				for node := range want {
					here := node / stride % a.Nodes
					at, there := func(i int) float32 { return values[node+(i-here)*stride] }, here+distance
					switch last := a.Nodes - 1; {
					case periodic || 0 <= there && there <= last:
						want[node] = at((there + a.Nodes) % a.Nodes)
					case there < 0:
						want[node] = at(0) + float32(there)*(at(1)-at(0))
					default:
						want[node] = at(last) + float32(there-last)*(at(last)-at(last-1))
					}
				}
				for _, block := range []int{1, 7, 50, len(values)} {
					for first := 0; first < len(values); first += block {
						count := min(block, len(values)-first)
						if got := neighbours(values, axes, axis, distance)(make([]float32, count), first); !slices.Equal(got, want[first:][:count]) {
							t.Fatalf("%+v, distance %d, from node %d: got %v, want %v", a, distance, first, got, want[first:][:count])
						}
					}
				}
			}
		}
	}
}

func TestDubinsConvergesAndDoesNotUnderstateItsError(t *testing.T) {
	s := trace(t, "dubins")
	truth, err := exact.Find(s)
	if err != nil {
		t.Fatal(err)
	}
	coarse, fine := solve(t, s, sized(21, 21, 16)), solve(t, s, sized(41, 41, 32))
	rough, got := coarse.rmsError(truth), fine.rmsError(truth)
	if got > 4e-3 || got > rough/2 || len(fine.File.Faults) > 0 {
		t.Errorf("the error fell from %v to %v, with faults %v", rough, got, fine.File.Faults)
	}
	if reported := fine.Spacing.RMS; reported < got || reported > 4*got {
		t.Errorf("it reports an error of %v, and has %v", reported, got)
	}
}

func TestEachKindOfProblemMatchesItsClosedForm(t *testing.T) {
	for name, c := range map[string]struct {
		source string
		truth  exact.Value
	}{
		"a game far from the origin": {
			"x = state('x', 4e6 + 1, 4e6 + 3)\ndynamics({x: control('u', -1, 1) + disturbance('d', -1.5, 1.5)})\navoid(x - 4e6 - 2, horizon = 1)",
			func(t float64, x []float64) float64 { return x[0] - 4e6 - 2 - t/2 },
		},
		"inputs that multiply": {
			"x = state('x', -2, 2)\ndynamics({x: control('u', 1, 2) * disturbance('d', -1, 1)})\navoid(abs(x) - 0.5, horizon = 1)",
			func(t float64, x []float64) float64 { return max(math.Abs(x[0])-t, 0) - 0.5 },
		},
		"reach, with a ball": {
			"x = state('x', -2, 2)\ny = state('y', -2, 2)\nu = control('u')\nv = control('v')\nball([u, v], 1)\ndynamics({x: u, y: v})\nreach(hypot(x, y) - 0.5, horizon = 0.5)",
			func(t float64, x []float64) float64 { return max(math.Hypot(x[0], x[1])-t, 0) - 0.5 },
		},
		"reach, behind an obstacle": {
			"x = state('x', 0, 3)\ndynamics({x: -1 + 0 * control('u', 0, 1)})\nreach(x - 1, horizon = 1, obstacle = abs(x - 1.5) - 0.2)",
			func(t float64, x []float64) float64 {
				best, obstacle := math.Inf(1), math.Inf(-1)
				for k := range 101 {
					at := x[0] - t*float64(k)/100
					obstacle = max(obstacle, 0.2-math.Abs(at-1.5))
					best = min(best, max(at-1, obstacle))
				}
				return best
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, o := trace(t, c.source), sized(401)
			if len(s.States) > 1 {
				o = sized(101)
			}
			// Kinks are smeared over a cell or two.
			if got := solve(t, s, o).rmsError(c.truth); !(got < 5e-3) {
				t.Errorf("the RMS error is %v", got)
			}
		})
	}
}

// At a constant speed every node takes the longest step allowed. A Courant number of 1.4 doubles the error.
func TestStepsDoNotWearDownAKink(t *testing.T) {
	const turn = 2 * math.Pi
	// z falls so fast that the value is that at the horizon.
	s := trace(t, "a = angle('a')\nz = state('z', 0, 1000)\ndynamics({a: control('u', 1, 1), z: -1})\navoid(abs(a) / 2 + 2 * z, horizon = 2 * pi)")
	solution := solve(t, s, Options{[]int{128, 7}, 0, minSlices})
	for a := -3.0; a < 3; a += 0.1 {
		if got, want := solution.value(turn, []float64{a, 0}), math.Abs(a)/2-2*turn; !(math.Abs(got-want) < 0.06) {
			t.Errorf("at %v the value is %v, want %v", a, got, want)
		}
	}
}

func TestTheResultDoesNotDependOnTheCores(t *testing.T) {
	var values [][]float32
	for _, cores := range []int{1, 3} {
		device := cpu.New()
		device.Cores = cores
		solution, err := Solve(t.Context(), device, trace(t, "air3d"), sized(15), func(float64) {})
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, solution.File.Grid.Values)
	}
	if !slices.Equal(values[0], values[1]) {
		t.Error("the values differ")
	}
}

func TestAMisleadingSolutionIsCalledPoor(t *testing.T) {
	for source, want := range map[string]string{
		"x = state('x', -1, 1)\ndynamics({x: control('u', 1, 2)})\navoid(min(abs(x - 0.51) - 0.004, 0.005), horizon = 1)":  "between its nodes",
		"x = state('x', 0, 1)\ndynamics({x: control('u', 1, 2)})\navoid(min(1, 10 * (1.6 - x), 0.5 + 9 * x), horizon = 2)": "--margin",
	} {
		if faults := solve(t, trace(t, source), sized(41)).File.Faults; !strings.Contains(fmt.Sprint(faults), want) {
			t.Errorf("%s: the faults %q lack %q", source, faults, want)
		}
	}
}

func TestWhatCannotBeSolvedIsRefused(t *testing.T) {
	const root = "x = state('x', 0.1, 1)\ndynamics({x: sqrt(x) * control('u', -1, 1)})\navoid(x - 0.5, horizon = 1)"
	for _, c := range []struct {
		problem string
		Options
		want string
	}{
		{"vanderpol", sized(), "avoid and reach"},
		{"quadrotor", sized(), "unit sphere"},
		{"publisher", sized(), "no grid of 40 states"},
		{"air3d", sized(11, 11), "x, y, theta"},
		{"air3d", sized(11, 11, 2), "at least 7"},
		{"air3d", sized(math.MaxInt), "too large for memory"},
		{"air3d", Options{nil, math.NaN(), 9}, "--margin"},
		{"air3d", Options{nil, 0, 1}, "--slices"},
		{root, sized(), "not finite at x = -0.125, which a smaller --margin"},
		{"x = state('x', 0, 1)\ndynamics({x: control('u', -1, 1)})\navoid(x - 0.5, horizon = 1e5)", sized(), "time steps"},
	} {
		if _, err := Solve(t.Context(), cpu.New(), trace(t, c.problem), c.Options, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %v: got %v, want %q", c.problem, c.Options, err, c.want)
		}
	}
	if edge := solve(t, trace(t, root), Options{nil, 0, 9}).Edge; edge != nil {
		t.Errorf("it measured %v where the dynamics are not a number", edge)
	}
}

func TestTheSizeOfferedFitsAndIsNearlyTheLargest(t *testing.T) {
	err := checkMemory([]int{20000, 20000, 10000}, usualSlices)
	var counts []int
	for _, word := range regexp.MustCompile(`--nodes (\d+),(\d+),(\d+) fits`).FindStringSubmatch(fmt.Sprint(err))[1:] {
		count, _ := strconv.Atoi(word)
		counts = append(counts, count)
	}
	if checkMemory(counts, usualSlices) != nil || memory.Check(1.2*footprint(counts, usualSlices)) == nil {
		t.Error(err)
	}
}

func TestSolvingStopsWhenAsked(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Solve(ctx, cpu.New(), trace(t, "air3d"), sized(21), func(float64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkAir3D(b *testing.B) {
	s := trace(b, "air3d")
	for b.Loop() {
		solve(b, s, sized(51, 51, 32))
	}
}

// A tide carries the state to and fro many times within the horizon.
func TestTheSlicesFollowAValueThatSwings(t *testing.T) {
	s := trace(t, "x = state('x', -3, 3)\ndynamics({x: 3 * cos(3 * time())})\navoid(x, horizon = 12, tube = False)")
	truth := func(t float64, x []float64) float64 { return x[0] + math.Sin(36) - math.Sin(3*(12-t)) }
	if got := solve(t, s, sized(15)).rmsError(truth); got > 0.02 {
		t.Errorf("the root-mean-square error is %v", got)
	}
}
