package problems

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzTrace puts a piece of text in place of a word of a problem, which finds more than changing bytes does.
func FuzzTrace(f *testing.F) {
	texts := []string{
		header + rates + goal,
		header + "d = disturbance(\"d\", -x, 2)\ndynamics({x: u * d, y: where(x < 0, sqrt(-x), time()), theta: param(\"k\", 1.5, range = (1, 2))})\n" +
			"nominal({u: clamp(y, 0, 1)})\nreach(hypot([x, y]) - 0.5, horizon = 2, obstacle = max(x, y), tube = False)\n",
		"q = [state(\"q%d\" % i, -1, 1) for i in range(2)]\nunit(q)\nw = [control(n) for n in [\"a\", \"b\"]]\nball(w, 1)\n" +
			"dynamics({q[0]: -w[0] * q[1], q[1]: w[0] * q[0] * w[1]})\navoid(q[0], horizon = 1)\n",
		"x = state(\"x\", -1, 1, limits = (-2, 2))\nu = control(\"u\")\nstarts({x: uniform(0, 1)})\ndynamics({x: sin(x) + u})\nminimize(pow(x, 2) + u * u, horizon = 3)\n",
		"x = state(\"x\", -1, 1)\ny = state(\"y\", 0, 1)\nbox = {x: (-1, 1), y: (0, 1)}\ndynamics({x: control(\"u\", -1, 1), y: field(\"map.csv\", box)})\n" +
			"forward(distance_map(\"map.csv\", box), horizon = 1)\n",
	}
	for _, text := range texts {
		f.Add(text, uint(0), "")
		for i, piece := range []string{"0", "-1", "1e308", "inf", "None", "[]", "{}", "x", "u", `""`, "(x, x)", "1 << 70"} {
			f.Add(text, uint(7*i+3), piece)
		}
	}
	words, placed := regexp.MustCompile(`"[^"]*"|[\w.]+`), regexp.MustCompile(`^p\.star:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string, word uint, piece string) {
		if places := words.FindAllStringIndex(text, -1); piece != "" && places != nil {
			place := places[word%uint(len(places))]
			text = text[:place[0]] + piece + text[place[1]:]
		}
		s, err := Trace(Source{Name: "p.star", Text: text, Files: Sent{"map.csv": []byte("0,0,0\n0,1,0\n0,0,0\n")}}, nil)
		if err == nil {
			if err := s.Check(); err != nil {
				t.Errorf("%q gives a system that no model file could hold: %v", text, err)
			}
		} else if message := err.Error(); !placed.MatchString(message) || strings.Contains(message, "runtime error") {
			t.Errorf("%q gives the message %q", text, message)
		}
	})
}
