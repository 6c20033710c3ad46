package cli

import (
	"math"
	"testing"
)

// scores are the keys of score's JSON.
type scores = map[string]float64

// At t = 0 the values are ℓ: 0.25, 0.75, -0.25 and 1.75.
func TestScoreAgainstATable(t *testing.T) {
	const reference = "x,y,theta,V\n0.5,0,0,0.25\n0,1,0,-0.25\n0,0,0,0.25\n2,0,0,-inf\n"
	model := trainedModel(t)
	r := run(t, reference, "score", model, "-", "--time", "0", "--json")
	got := decode[scores](t, r)
	for key, want := range (scores{
		"mse": 1.25 / 3, "max_error": 1, "wrong_sign": 0.75, "wrongly_safe": 0.5, "points": 4, "outside_domain": 1, "infinite_reference": 1,
	}) {
		if math.Abs(got[key]-want) > 1e-6 {
			t.Errorf("%s is %g, want %g", key, got[key], want)
		}
	}
	mentions(t, r.stderr, "1 of 4 points are outside")
	mentions(t, run(t, reference, "score", model, "-", "--time", "0").stdout, "0.417", "75.000 %", "infinite at 1 points")
}

// At t = 0 the models differ by the difference of their radii, and in sign on the ring between them.
func TestScoreAgainstAModelOfAnyName(t *testing.T) {
	model := trainedModel(t)
	wider := writeFile(t, "wider.csv", readFile(t, train(t, "air3d", "--set", "radius=0.5", "--steps", "2", "--width", "16")))
	r := run(t, "", "score", model, wider, "--time", "0", "--json")
	got, ring := decode[scores](t, r), math.Pi*(0.5*0.5-0.25*0.25)/4
	// The share has a standard error of 0.0025.
	if math.Abs(got["mse"]-0.0625) > 1e-6 || math.Abs(got["wrongly_safe"]-ring) > 0.01 || got["wrong_sign"] != got["wrongly_safe"] || got["points"] != 20000 {
		t.Errorf("got %v, want an error of 0.25 and %g wrongly safe", got, ring)
	}
	mentions(t, r.stderr, "different problem files, maps or parameters")
	if other := decode[scores](t, run(t, "", "score", model, wider, "--time", "0", "--json", "--seed", "2")); other["wrong_sign"] == got["wrong_sign"] {
		t.Error("another seed drew the same states")
	}
}

func TestScoreAgainstAClosedForm(t *testing.T) {
	drone := train(t, "drone", "--steps", "2", "--width", "16")
	start := decode[scores](t, run(t, "", "score", drone, "exact", "--json", "--samples", "500", "--time", "0"))
	end := decode[scores](t, run(t, "", "score", drone, "exact", "--json", "--samples", "500"))
	if start["max_error"] > 1e-6 || start["points"] != 500 || end["mse"] < 0.1 {
		t.Errorf("an untrained model is right at t = 0 only, but scored %v there and %v at the horizon", start, end)
	}
	run(t, "", "score", "exact", drone).failsWith(t, "swapped")
	run(t, "", "score", trainedModel(t), drone).failsWith(t, "x, y, theta", "v, z, k")
}

func TestScoreRefusals(t *testing.T) {
	model := trainedModel(t)
	run(t, "", "score", model, "exact").failsWith(t, "no closed form")
	run(t, "", "score", model, model, "--time", "2").failsWith(t, "--time must be from 0 to the horizon, 1")
	run(t, "", "score", model, model, "--samples", "0").failsWith(t, "--samples")
	run(t, starts, "score", model, "-").failsWith(t, "no column is named value")
	run(t, "x,y,theta,value\n", "score", model, "-").failsWith(t, "no finite value")
	run(t, "x,y,theta,t,value\n0,0,0,1,0\n", "score", model, "-", "--time", "0").failsWith(t, "leave out --time")
}
