package problems

import (
	"slices"
	"testing"
)

func TestMistakesWithClocksRangesAndHorizons(t *testing.T) {
	const start = "x = state('x', -1, 1)\nu = control('u', -1, 1)\n"
	for _, c := range []struct {
		code string
		line int
		want string
	}{
		{"dynamics({x: u * time()})\nminimize(x * x + u * u, 1)", 3, "time() with minimize"},
		{"dynamics({x: u * time()})\navoid(x, inf)", 4, "horizon = inf with time()"},
		{"dynamics({x: u * time()})\nforward(x, 1)", 4, "add tube = False"},
		{"dynamics({x: u / (time() - 0.37)})\navoid(x, 1)", 3, "is infinite at time()=0.37"},
		{"dynamics({x: u})\navoid(x + sqrt(1 - time()), 2)", 4, "is NaN at time()="},
		{"dynamics({x: u})\nforward(x, 1)\nnominal({u: 0})", 5, "nominal() with forward"},
		{"dynamics({x: u / param('m', 1, range = (0, 2))})\navoid(x, 1)", 3, "at m=0"},
		{"dynamics({x: u * param('m', 1, range = (1, 2))})\nminimize(x * x + u * u, 1)", 3, "fix m with --set"},
		{"param('m', 1, range = (2, 1))", 3, "empty range"},
		{"param('X', 1, range = (0, 2))", 3, "taken by x"},
		{"dynamics({x: u, param('m', 1, range = (0, 2)): 1})", 3, "not one of the states"},
		{"avoid(x, param('m', 1, range = (1, 2)))", 3, "a parameter with a range"},
	} {
		wantMistake(t, start+c.code, nil, c.line, c.want)
	}
}

func TestAParameterWithARangeIsALastStateUnlessItIsSet(t *testing.T) {
	source := Source{Name: "p", Text: "k = param('k', 1, range = (0.5, 2))\nx = state('x', -1, 1)\ndynamics({x: control('u', -k, k)})\navoid(x, 1)"}
	family, one := mustTrace(t, source, nil), mustTrace(t, source, map[string]float64{"k": 0.75})
	if !slices.Equal(family.StateNames(), []string{"x", "k"}) || !slices.Equal(family.Defaults(), []float64{1}) || family.Bounds.Eval(0, 1.5)[1] != 1.5 {
		t.Errorf("the family has the states %+v", family.States)
	}
	if len(one.States) != 1 || one.Bounds.Eval(0)[1] != 0.75 {
		t.Errorf("with k set, the states are %+v", one.States)
	}
}
