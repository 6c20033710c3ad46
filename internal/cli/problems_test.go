package cli

import (
	"slices"
	"testing"

	"github.com/hjlearn/hjlearn/problems"
)

func TestProblemsListsEveryBuiltin(t *testing.T) {
	list := decode[problemList](t, run(t, "", "problems", "--json")).Problems
	if len(list) != len(problems.Builtins()) || list[0].Kind != "avoid" || !slices.Equal(list[0].States, []string{"x", "y", "theta"}) {
		t.Errorf("listed %v", list)
	}
	mentions(t, run(t, "", "problems").succeeds(t).stdout, "publisher", "40  reach", "Two aircraft at one altitude")
}

func TestProblemsPrintsASourceExactly(t *testing.T) {
	want := readFile(t, "../../problems/builtin/drone.star")
	if got := run(t, "", "problems", "drone").stdout; got != want {
		t.Errorf("printed %q, want %q", got, want)
	}
	if got := decode[problemSource](t, run(t, "", "problems", "drone", "--json")).Source; got != want {
		t.Errorf("the JSON has %q, want %q", got, want)
	}
	run(t, "", "problems", "dron").failsWith(t, "drone")
}
