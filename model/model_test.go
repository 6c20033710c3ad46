package model_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"

	"github.com/hjlearn/hjlearn/model"
)

// stored is a model of format 1, of the default size. Every later release must open it, so it never changes.
const stored = "../testdata/format1/air3d.safetensors"

func evaluator(t testing.TB) *model.Evaluator {
	t.Helper()
	m, err := model.Load(stored)
	if err != nil {
		t.Fatal(err)
	}
	return m.NewEvaluator()
}

func randomStates(count int) (times, states []float64) {
	random := rand.New(rand.NewPCG(1, 1))
	for range count {
		times = append(times, random.Float64())
		states = append(states, 2*random.Float64()-1, 2*random.Float64()-1, math.Pi*(2*random.Float64()-1))
	}
	return times, states
}

func Example() {
	m, err := model.Load("../testdata/format1/air3d.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	evaluator := m.NewEvaluator() // one for each goroutine
	answer := evaluator.Evaluate(m.Horizon(), []float64{0.9, 0.1, math.Pi})
	fmt.Printf("safe: %v, value: %.1f, turn at: %v\n", answer.InDomain && m.Kind().Good(answer.Value), answer.Value, answer.Control)
	// Output: safe: true, value: 0.1, turn at: [-3]
}

// The values are from a grid solution, good to 0.005.
func TestValuesMatchTheGrid(t *testing.T) {
	e := evaluator(t)
	for x, want := range map[[3]float64]float64{
		{0.7, 0.2, math.Pi}: 0.011, {0.3, -0.4, math.Pi / 2}: 0.009, {0.5, 0, 0}: 0.25, {0.9, 0.1, math.Pi}: 0.067,
	} {
		if got := e.Evaluate(1, x[:]).Value; math.Abs(got-want) > 0.01 {
			t.Errorf("V(1, %v) = %v, want %v", x, got, want)
		}
	}
}

func TestAnswersObeyTheMathematics(t *testing.T) {
	e, kinks := evaluator(t), 0
	times, states := randomStates(500)
	for i, time := range times {
		x := states[3*i:][:3]
		value := func(x []float64) float64 { return e.Evaluate(time, x).Value }
		distance := math.Hypot(x[0], x[1]) - 0.25
		if math.Abs(e.Evaluate(0, x).Value-distance) > 1e-12 || value(x) > distance+1e-12 ||
			math.Abs(value(x)-value([]float64{x[0], x[1], x[2] + 4*math.Pi})) > 1e-6 {
			t.Fatalf("at %v the value does not start from ℓ, rises above it, or is not periodic", x)
		}
		want := fd.Gradient(nil, value, x, &fd.Settings{Formula: fd.Central, Step: 5e-4})
		a := e.Evaluate(time, x)
		p := a.Gradient
		if math.Abs(p[0]-want[0])+math.Abs(p[1]-want[1])+math.Abs(p[2]-want[2]) > 5e-3 { // float32 noise over the step
			kinks++
		}
		if lever := p[0]*x[1] - p[1]*x[0] - p[2]; math.Abs(lever) > 1e-3 && a.Control[0] != math.Copysign(3, lever) ||
			math.Abs(p[2]) > 1e-3 && a.Disturbance[0] != -math.Copysign(3, p[2]) {
			t.Fatalf("at %v the inputs are not the best for the gradient: %+v", x, a)
		}
	}
	if kinks > 10 { // differences straddle the clamp at a few points
		t.Errorf("the gradient differs from finite differences at %d points", kinks)
	}
}

func TestABatchGivesTheSameAnswers(t *testing.T) {
	single, count := evaluator(t), 0
	times, states := randomStates(111)
	evaluator(t).EvaluateAll(times, states, func(i int, got *model.Answer) {
		count++
		want := single.Evaluate(times[i], states[3*i:][:3])
		if got.Value != want.Value || !slices.Equal(got.Gradient, want.Gradient) || !slices.Equal(got.Control, want.Control) || !got.InDomain {
			t.Errorf("state %d: got %+v, want %+v", i, got, want)
		}
	})
	if count != len(times) {
		t.Errorf("%d answers for %d states", count, len(times))
	}
}

func TestPointsOutsideTheDomainAreFlagged(t *testing.T) {
	e, nan, inf := evaluator(t), math.NaN(), math.Inf(1)
	for _, point := range [][]float64{{1.01, 0, 0, 0}, {-0.01, 0, 0, 0}, {1, 1.01, 0, 0}, {1, 0, -1.01, 0}} {
		if e.Evaluate(point[0], point[1:]).InDomain {
			t.Errorf("%v is not flagged", point)
		}
	}
	for _, point := range [][]float64{{nan, 0, 0, 0}, {1, inf, 0, 0}, {1, 0.5, 0, nan}, {1, 0.5, 0, inf}} {
		if a := e.Evaluate(point[0], point[1:]); a.InDomain || !math.IsNaN(a.Value) || !math.IsNaN(a.Control[0]) {
			t.Errorf("%v gives %+v", point, a)
		}
	}
	if !e.Evaluate(1, []float64{-1, 1, 100}).InDomain {
		t.Error("a corner with a large angle is flagged")
	}
}

func TestEvaluateDoesNotAllocate(t *testing.T) {
	e, x := evaluator(t), []float64{0.3, -0.4, 1.5}
	if allocations := testing.AllocsPerRun(100, func() { e.Evaluate(1, x) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestARobotLinksNoTrainingMachinery(t *testing.T) {
	list, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{if .CgoFiles}} cgo{{end}}{{end}}").Output()
	if err != nil || !strings.Contains(string(list), "hjlearn/model") {
		t.Fatalf("go list: %v", err)
	}
	for _, banned := range []string{"cgo", "gorgonia", "starlark", "grpc", "protobuf", "sql", "gonum"} {
		if strings.Contains(string(list), banned) {
			t.Errorf("the model package depends on %s:\n%s", banned, list)
		}
	}
}

// The benchmarks' models are of the default recipe, whose networks have more inputs than the stored formats' do.
const defaultAir3D, defaultDubins = "testdata/air3d.safetensors", "testdata/dubins.safetensors"

func BenchmarkEvaluate(b *testing.B) {
	e, x := load(b, defaultAir3D).NewEvaluator(), []float64{0.3, -0.4, 1.5}
	b.ReportAllocs()
	for b.Loop() {
		e.Evaluate(1, x)
	}
}

func BenchmarkEvaluateAll(b *testing.B) {
	e := load(b, defaultAir3D).NewEvaluator()
	times, states := randomStates(4800)
	for b.Loop() {
		e.EvaluateAll(times, states, func(int, *model.Answer) {})
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(times)), "ns/state")
}
