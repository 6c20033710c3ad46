package problems

import (
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestTheNominalControllerSaturates(t *testing.T) {
	s := mustTrace(t, Source{Name: "p.star", Text: header + `v, w = control("v"), control("w")
d = disturbance("d", -1, 1)
ball([v, w], 5)
dynamics({x: u + d, y: v, theta: w})
nominal({w: 8 * y, u: 2 * x, v: 6 * y})
` + goal}, nil)
	for x, want := range map[[3]float64][]float64{{0.25, 0.25, 0}: {0.5, 1.5, 2}, {-1, 1, 0}: {-1, 3, 4}} {
		if got := s.Nominal.Eval(x[:]...); !floats.EqualApprox(got, want, 1e-12) {
			t.Errorf("at %v the controls are %v, want %v", x, got, want)
		}
	}
}

func TestMistakesInTheNominalController(t *testing.T) {
	for text, parts := range map[string]string{
		"nominal({x: 1})":                             "not one of the controls",
		"nominal({})":                                 "no controls",
		"nominal({u: 'left'})":                        "one number or expression",
		"nominal({u: u / 2})":                         "depends on the input u",
		"nominal({u: sqrt(x)})":                       "sqrt(x)…the nominal u…NaN",
		"nominal({u: uniform(0, 1)})":                 "uniform() outside starts",
		"nominal({u: 1}); nominal({u: 0})":            "already given on line 7",
		"v = control('v', 0, 1); nominal({u: x + y})": "v has no nominal expression",
	} {
		wantMistake(t, header+rates+goal+text, nil, 7, parts)
	}
	wantMistake(t, header+rates+"minimize(x * x + u * u, horizon = 1)\nnominal({u: 0})", nil, 7, "nominal() with minimize")
}
