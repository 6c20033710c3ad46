package problems

import "testing"

func TestNotFinite(t *testing.T) {
	for expression, want := range map[string]string{
		"1 + sqrt(x)":                        "sqrt(x), in the rate of x, is NaN at x=-1, y=-1, theta=",
		"u + log(x + 1)":                     "log(x + 1), in the rate of x, is infinite at x=-1",
		"sqrt(u + 0.999)":                    "NaN at u=-1, x=",
		"asin(1.001 * y)":                    "asin(1.001 * y),…NaN at y=-1",
		"pow(x, 1.5)":                        "pow(x, 1.5),…NaN",
		"sin(x) / x":                         "sin(x) / x,…NaN at x=0",
		"u + y / [x][0]":                     "y / [x][0],",
		"x * sqrt(-1)":                       "sqrt(-1),…NaN",
		"x / 0":                              "x / 0,",
		"sqrt(1.999 + x - y)":                "x=-1, y=1",
		"max(sqrt(x), 0)":                    "sqrt(x),…NaN",
		"where(log(x) < 0, 1, 2)":            "log(x),…NaN",
		"where(x > -0.5, sqrt(x), 0)":        "sqrt(x),…NaN",
		"1 / (x - 0.3)":                      "1 / (x - 0.3), in the rate of x, is infinite at x=0.3,",
		"1 / (3 * x - 1)":                    "infinite at x=0.33333333,",
		"1e-6 / (3 * u - 1) + x":             "infinite at u=0.33333333,",
		"1 / pow(3 * x - 1, 2)":              "infinite at x=0.33333333,",
		"pow(abs(3 * x - 1), -0.3)":          "infinite at x=0.33333333,",
		"log(abs(3 * x - 1))":                "infinite at x=0.33333333,",
		"max(1 / (3 * x - 1), 0)":            "infinite at x=0.33333333,",
		"1 / (x * x + y * y - 0.77)":         "infinite",
		"1 / hypot(x - 0.3, 0.7 - y)":        "infinite at x=0.3, y=0.7",
		"where(y > 0.9, 1 / (3 * x - 1), 0)": "infinite at x=0.33333333,",
		"tan(theta)":                         "tan(theta),…infinite at theta=…1.5707963",
		"tan(theta + 0.1)":                   "tan(theta + 0.1),…infinite",
		"tan(2 * u)":                         "infinite at u=…0.78539816",
		"tan(u * pi / 2)":                    "infinite at u=-1",
		"1 / (1 + sin(theta))":               "infinite at theta=-1.5707963",
		"exp(100 * x)":                       "exp(100 * x),…too large for float32 at x=1",
		"1e39 * x":                           "1e39 * x,…too large for float32",
		"log(exp(-200 * x * x))":             "infinite",
	} {
		wantMistake(t, withRate(expression), nil, 5, want)
	}
	wantMistake(t, header+"dynamics({x: inf, y: 0, theta: 0})\n"+goal, nil, 5, "the rate of x is infinite")
	wantMistake(t, header+`control("w", 0, sqrt(y))`+"\n"+rates+goal, nil, 5, "sqrt(y), in a limit of w, is NaN at y=-1")
	wantMistake(t, header+rates+"reach(x, 1,\n obstacle = 1 + log(\n   y + 0.5))", nil, 7, "log( y + 0.5), in the obstacle,")
	wantMistake(t, header+rates+"avoid(1 / (1 + exp(200 * x)) - 0.5, 1)", nil, 6, "exp(200 * x), in the slope of the set, is too large")
	wantMistake(t, `x = state("x", 4506900, 4506910)`+"\ndynamics({x: 1 / (3 * x - 13520711)})\n"+goal, nil, 2, "infinite at x=4506903.7")
}

func TestGuardedExpressionsPass(t *testing.T) {
	for _, expression := range []string{
		"where(x > 0, sqrt(x), 0)",
		"where(x > 0, u * log(x), 0)",
		"where(x != 0, sin(x) / x, 1)",
		"where(x == 0, 1, x / sin(x))",
		"where(x == 0, 0, (exp(x) - 1) / x - 1)",
		"where(3 * x > 1, (3 * x - 1) * log(3 * x - 1), 0)",
		"where(abs(x - 0.3) > 1e-6, 1 / (x - 0.3), 0)",
		"where((x > 0.1) | (x < -0.1), 1 / x, 0)",
		"where(abs(theta) < 1.5, tan(theta), 0)",
		"where(False, sqrt(-1), x)",
		"clamp(1 / (3 * x - 1), -1e6, 1e6)",
		"min(1 / pow(x - 0.3, 2), 10)",
		"atan(1 / (x - 0.3))",
		"exp(-1 / (x * x))",
		"1 / (1 + exp(200 * x))",
		"1 / where(x > 0.3, 1, -1)",
		"1 / max(abs(x), 1e-9)",
		"x / (x * x + 1e-12)",
		"x / (hypot(x, y) + 1e-9)",
		"1 / (x + 1.0001)",
		"tan(1.57 * u)",
		"sqrt(1 - x * x) + asin(x) + acos(u) + sqrt(cos(theta / 2))",
		"atan2(y, x) + hypot(x, y) + pow(abs(x), 1.5)",
		"1e30 * x",
	} {
		if _, err := Trace(Source{Name: "p.star", Text: withRate(expression)}, nil); err != nil {
			t.Errorf("%s: %v", expression, err)
		}
	}
}

func TestProbesStayInsideBallsAndOnSpheres(t *testing.T) {
	const text = `q = [state(name, -1, 1) for name in ("a", "b")]
unit(q)
w = [control("w1"), control("w2")]
ball(w, 2 + q[0])
dynamics({q[0]: 1 / hypot(q), q[1]: sqrt(2.001 + q[0] - hypot(w))})
avoid(q[0], 1)`
	if _, err := Trace(Source{Name: "p.star", Text: text}, nil); err != nil {
		t.Error(err)
	}
}
