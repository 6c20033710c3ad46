package problems

import (
	"fmt"
	"strings"
	"testing"
)

// The lines of a valid problem, after which a test's own text starts on line 5.
const (
	header = `x = state("x", -1, 1)
y = state("y", -1, 1)
theta = angle("theta")
u = control("u", -1, 1)
`
	rates = "dynamics({x: u, y: x, theta: 1})\n"
	goal  = "avoid(x, horizon = 1)\n"
)

// withRate puts an expression on line 5 and makes it the rate of x.
func withRate(expression string) string {
	return header + "rate = " + expression + "\ndynamics({x: rate, y: 0, theta: 0})\n" + goal
}

// wantMistake checks the form of the message and that it holds the parts, which "…" separates.
func wantMistake(t *testing.T, text string, overrides params, line int, parts string) {
	t.Helper()
	_, err := Trace(Source{Name: "p.star", Text: text}, overrides)
	message := fmt.Sprint(err)
	t.Log(message)
	ok := strings.HasPrefix(message, fmt.Sprintf("p.star:%d: ", line)) && !strings.Contains(message, "\n") &&
		strings.Contains(message, "; ") && !strings.Contains(message, "%!")
	for part := range strings.SplitSeq(parts, "…") {
		ok = ok && strings.Contains(message, part)
	}
	if !ok {
		t.Errorf("%.120q\n got %s\nwant line %d and %s", strings.TrimPrefix(text, header), message, line, parts)
	}
}

func TestMistakeOnOneLine(t *testing.T) {
	for code, want := range map[string]string{
		// Habits from Python and other languages.
		`a = x**2`:                          "write pow(x, 2)",
		`a = x^2 + y^2`:                     "write pow(x, 2)",
		`a = 10^3`:                          "write pow(x, 2)",
		`x ^= 2`:                            "write pow(x, 2)",
		`x **= 2`:                           "write pow(x, 2)",
		`a = x²`:                            "write pow(x, 2)",
		`if x > 0: a = 1`:                   "where(condition, a, b)",
		`a = 1 if x == 0 else 2`:            "where(condition, a, b)",
		`a = x > 0 and y > 0`:               "(x > 0) & (y > 0)",
		`a = not x`:                         "~ for not",
		`a = x > 0 && y > 0`:                "(x > 0) & (y > 0)",
		`a = x > 0 & y > 0`:                 "(0 < x) & (x < 1)",
		`a = 0 < x < 1`:                     "(0 < x) & (x < 1)",
		`a = x | y`:                         "min(a, b) as their union",
		`a = ~x`:                            "~(x > 0)",
		`import numpy as np`:                "there is no import",
		`from math import sin`:              "there is no import",
		`load("other.star", "f")`:           "load is not supported",
		`a = math.sin(x)`:                   "there are no modules",
		`a = np.sin(x)`:                     "there are no modules",
		`a = arctan2(y, x)`:                 "atan2",
		`a = sum(i for i in range(3))`:      "no generator expressions",
		`a = f"x{1}"`:                       "no f-strings",
		`assert 1 < 2`:                      "fail(",
		`class A: pass`:                     "not in Starlark",
		`def f(a: float): return a`:         "no type annotations",
		`a = 1_000`:                         "1e6",
		`a = "it is" 2`:                     "missing comma",
		`a = x is None`:                     "compare with ==",
		`a = 2x`:                            "missing…*",
		`a = 2(x + 1)`:                      "multiply with *",
		`// comment`:                        "start a comment with #",
		`a = [x, y] * 0.5`:                  "not vectors",
		`a = [x] @ [y]`:                     "no matrices",
		`a = x[0]`:                          "one number",
		`a = float(x)`:                      "without converting",
		`a = "x" * y`:                       "without quotes",
		`a = state(“z”, 0, 1)`:              "typographic quote",
		`a = −1`:                            "typographic dash",
		"a =\u00a01":                        "invisible",
		`a = "x`:                            "close the quotes",
		`  a = 1`:                           "indent",
		`if True`:                           "colon",
		`a = 1 / 0`:                         "check the divisor",
		`a = hypto(x, y) + b`:               "hypto is not defined",
		`a = contrl("w", 0, 1)`:             "did you mean control?",
		`a = thetta`:                        "did you mean theta?",
		`a = mass`:                          "mass is not defined",
		`a = b; b = 1`:                      "move it above",
		`a = [i for i in range(5 / 2)]`:     "give it integers",
		`a = list(range(1000000000))`:       "make the loop shorter",
		`while 1 < 2: pass`:                 "a loop that never ends",
		`while True: a = sin(1) + sqrt(2)`:  "a loop that never ends",
		`f = lambda n: f(n + 1); f(0)`:      "recursion that never ends",
		`for i in range(99999): x = sin(x)`: "more than 10000 operations",

		`a = sin(x, y)`:        "write sin(x)",
		`a = sin([x, y])`:      "got list…write sin(x)",
		`a = min([])`:          "got no numbers",
		`a = sum(x, y)`:        "write sum([a, b, ...])",
		`a = where(x, 1, 2)`:   "needs a condition",
		`a = clamp(x, 1, -1)`:  "lo = 1 above hi = -1",
		`param("a", "1")`:      "give a plain number",
		`param("a", True)`:     "0 or 1 for a switch",
		`param("a", inf)`:      "finite",
		`param("a=b", 1)`:      "cannot be a name",
		`state("z", 1, 1)`:     "empty range",
		`state("z", 0, inf)`:   "finite",
		`state("z", 0, x)`:     "want a plain number",
		`state("z", (0, 1))`:   `write state("name", lo, hi)`,
		`state(0, 1)`:          `write state("name", lo, hi)`,
		`angle("z", 0, 1)`:     "use state for a part",
		`state("a,b", 0, 1)`:   "cannot be a name",
		`state("x", 0, 1)`:     "taken by x on line 1",
		`state("U", 0, 1)`:     "taken by u on line 4",
		`state("T", 0, 1)`:     "column t",
		`control("Cost",0,1)`:  "column cost",
		`control("D_x", 0, 1)`: "d_<state>",
		`control("w", 1)`:      "only one bound",
		`control("w")`:         "w has no limits",
		`control("w", 0, u)`:   "depend on the input u",
		`control("w", 1, -1)`:  "lower bound of w, 1, is above its upper bound, -1",
		`control("w", x, 0.9)`: "above its upper bound…x=1",
		`ball([u], 1)`:         "already has limits, from line 4",
		`ball([x], 1)`:         "x, which is not one of the inputs",
		`ball([], 1)`:          "got no inputs",
		`unit([x])`:            "at least two",
		`unit([x, x])`:         "twice",
		`unit([x, theta])`:     "give it -1 to 1",

		`param("a", 1); param("a", 2)`:                   "declared twice",
		`control("d_z", 0, 1); state("z", 0, 1)`:         "d_<state>",
		`ball([control("w")], x)`:                        "radius -1 at x=-1",
		`ball([control("w"), disturbance("d")], 1)`:      "mixes controls and disturbances",
		`[state("s%d" % i, 0, 1) for i in range(999)]`:   "more than 512 states",
		`[control("s%d" % i, 0, 1) for i in range(999)]`: "more than 512 inputs",

		`dynamics({"x": u})`:       `"x", which is not one of the states`,
		`dynamics({u: x})`:         "u, which is not one of the states",
		`dynamics([u, x, 1])`:      "write dynamics({state: rate, ...})",
		`dynamics({x: u, x: 1})`:   "one rate",
		`dynamics({x: None})`:      "the rate of x is None",
		`avoid(x)`:                 "missing argument for horizon",
		`avoid(x, horizon = 0)`:    "positive",
		`avoid(x, T = 1)`:          "write avoid(failure, horizon)",
		`avoid(x < 0, 1)`:          "is a condition",
		`avoid(1, 1)`:              "is the constant 1",
		`avoid(x + u, 1)`:          "depends on the input u",
		`reach(x, 1, obstacle=u)`:  "obstacle set depends on the input u",
		`avoid(x, 1, obstacle=y)`:  "min(failure, obstacle)",
		`minimize(x, inf)`:         "horizon = inf with minimize is not supported",
		`param("a",3,range=(0,2))`: "outside its range",

		`starts({x: uniform(0, 1)})`: "starts(), except with minimize, is not supported",
		`a = uniform(0, 1)`:          "uniform() outside starts is not supported",
	} {
		wantMistake(t, header+code+"\n"+rates+goal, nil, 5, want)
	}
}

func TestMistakeInTheWholeFile(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, "no states"},
		{header + goal, 5, "no dynamics"},
		{header + rates, 5, "no goal"},
		{header + rates + goal + "reach(y, 1)", 7, "already has a goal, on line 6"},
		{header + `z = state("z", 0, 1, limits = (0, 2))` + "\ndynamics({x: u, y: 0, theta: 0, z: 0})\n" + goal, 5, "limits, except with minimize, is not supported"},
		{header + rates + rates, 6, "already given on line 5"},
		{header + "dynamics({x: u, y: 0})\n" + goal, 5, "theta has no rate"},
		{header + "dynamics({\nx: u\ny: 0})", 7, "missing comma"},
		{header + rates + "avoid(hypot(x, y, 1\n", 6, "bracket"},
		{header + "def f(a):\n    b = a > 0\n    if b:\n        return a\nf(1)\nf(x)", 7, "where("},
		{header + "def f(a):\n    a * 2\nb = f(x) + 1", 7, "without a return"},
		{header + "if True:\n    a = 1\n\tb = 2\n", 7, "tabs"},
		{header + "\x00" + rates + goal, 5, "NUL"},
		{header + "a = " + strings.Repeat("(", 5000), 5, "nesting"},
		{strings.Repeat("# padding\n", 30000), 1, "larger than 256 KiB"},
		{header + `w = [control("w%d" % i, 0, 1) for i in range(9)]` + "\ndynamics({x: sin(sum(w)), y: u, theta: 0})\n" + goal, 6, "not affine in w0, w1"},
	} {
		wantMistake(t, c.text, nil, c.line, c.want)
	}
}

func TestMistakeInOverrides(t *testing.T) {
	text := header + `param("cars", 3); param("speed", 1.0)` + "\n" + rates + goal
	wantMistake(t, text, params{"cars": 2.5}, 5, "takes integers, not 2.5…3.0")
	for text, want := range map[string]string{
		text:                  `p.star: there is no parameter "sped"; choose from cars, speed (did you mean speed?)`,
		header + rates + goal: `p.star: cannot set "sped", as there are no parameters; declare it with param("sped", default)`,
	} {
		if _, err := Trace(Source{Name: "p.star", Text: text}, params{"sped": 1}); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestScriptsOwnMessage(t *testing.T) {
	_, err := Trace(Source{Name: "p.star", Text: "\nfail('cars must be at least', 2)"}, nil)
	if want := "p.star:2: cars must be at least 2"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
