package feedback

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hjlearn/hjlearn/examples"
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/problems"
)

func check[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// problem traces a built-in problem, an example or a source text.
func problem(t testing.TB, name string, params map[string]float64) *system.System {
	t.Helper()
	source := problems.Source{Name: "test.star", Text: name}
	for _, known := range slices.Concat(problems.Builtins(), examples.All()) {
		if known.Name == name || known.Name == name+".star" {
			source = known
		}
	}
	return check(problems.Trace(source, params))(t)
}

var silent = Observer{func(Progress) {}, func(*modelfile.File) error { return nil }}

// surveyed returns a trainer that has its scales, limits and grid.
func surveyed(t testing.TB, s *system.System) *trainer {
	t.Helper()
	tr := check(check(NewTraining(nil, s, Options{}))(t).newTrainer(context.Background(), cpu.New(), time.Now(), silent))(t)
	tr.recipe.Survey = check(tr.survey())(t)
	return tr
}

// randomNetwork has weights large enough to bend the law well away from the LQR law.
func randomNetwork(p *plant, width, depth int) *chain.Weights {
	w, random := p.networkWeights(width, depth), rand.New(rand.NewPCG(5, 5))
	for range w.Network.Len() {
		w.Layers = append(w.Layers, 0.6*(random.Float32()-0.5))
	}
	return w
}

func near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.12g, want %.12g ± %.2g", what, got, want, tolerance)
	}
}

func largest(numbers []float64) float64 { return max(slices.Max(numbers), -slices.Min(numbers)) }
