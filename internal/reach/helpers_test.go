package reach

import (
	"context"
	"testing"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/problems"
)

// check returns a function that returns the value, or ends the test if there was an error.
func check[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func builtin(t testing.TB, name string) *system.System {
	t.Helper()
	return check(problems.Trace(check(problems.Builtin(name))(t), nil))(t)
}

func written(t testing.TB, text string) *system.System {
	t.Helper()
	return check(problems.Trace(problems.Source{Name: "test.star", Text: text}, nil))(t)
}

var unobserved = Observer{Progress: func(Progress) {}, Checkpoint: func(*modelfile.File) error { return nil }}

func finish(t testing.TB, run *Run) *Result {
	t.Helper()
	return check(run.Train(context.Background(), cpu.New(), time.Now(), unobserved))(t)
}

func trained(t testing.TB, s *system.System, o Options) *Result {
	t.Helper()
	return finish(t, check(NewTraining(cpu.New(), s, o))(t))
}
