package problems

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// explain turns an error of Starlark into a message with a remedy. The names are those that a
// misspelt one may stand for.
func (s Source) explain(err error, names []string) error {
	line, message, remedy := 1, err.Error(), "see the language reference, docs/problems.md"
	if e, ok := errors.AsType[syntax.Error](err); ok {
		line, message = int(e.Pos.Line), e.Msg
		if e.Pos.Col == 1 && (strings.HasPrefix(message, "got newline") || strings.HasPrefix(message, "got end of file")) {
			line-- // the scanner has already left the line
		}
		remedy = "look for a missing comma, bracket, colon or * on this line or the one before"
	} else if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		line, message = int(list[0].Pos.Line), list[0].Msg
		if name, ok := strings.CutPrefix(message, "undefined: "); ok {
			name, guess, _ := strings.Cut(name, " ")
			message, remedy = name+" is not defined", remedyForUndefined(name, guess, names)
		}
	} else if e, ok := errors.AsType[*starlark.EvalError](err); ok {
		for _, frame := range e.CallStack {
			if frame.Pos.Line > 0 {
				line = int(frame.Pos.Line)
			}
		}
		if own, ok := strings.CutPrefix(message, "fail: "); ok || strings.Contains(message, "; ") {
			return s.errorf(line, "%s", own) // the script's message or ours
		}
	}
	lines := s.lines()
	line = max(1, min(line, len(lines)))
	code, _, _ := strings.Cut(quoted.ReplaceAllString(lines[line-1], `""`), "#")
	for _, h := range hints {
		if regexp.MustCompile(h.message).MatchString(message) && regexp.MustCompile(h.code).MatchString(code) {
			return s.errorf(line, "%s", strings.ReplaceAll(h.text, "$message", message))
		}
	}
	return s.errorf(line, "%s; %s", message, remedy)
}

var quoted = regexp.MustCompile(`"[^"]*"|'[^']*'`)

const syntaxError = `^got |^unexpected `

// hints explain the mistakes that habits from other languages bring. The first one applies whose
// patterns match Starlark's message and the line of code.
var hints = []struct{ message, code, text string }{
	{`^got '\*\*'`, ``, "** is not an operator here; write pow(x, 2)"},
	{`^unexpected input character .*[“”„‘’´]`, ``, "$message, a typographic quote; retype it as \" or '"},
	{`^unexpected input character .*[−–—‐‑]`, ``, "$message, a typographic dash; retype it as the minus sign -"},
	{`^unexpected input character .*[×·⋅]`, ``, "$message; multiply with *"},
	{`^unexpected input character .*[²³]`, ``, "$message; write pow(x, 2)"},
	{`^unexpected input character .*\\u(00a0|202f|200.)`, ``, "$message, an invisible one; retype the line with plain spaces"},
	{`^unexpected input character .*(\\ufeff)`, ``, "$message, a byte order mark; delete it"},
	{`^unexpected input character .*\x{fffd}`, ``, "the text is not UTF-8; save the file as UTF-8"},
	{syntaxError, `^\s*(import|from)\s`, "there is no import; delete the line, as sin, sqrt, pi and the rest are always there"},
	{syntaxError, `&&|\|\||![^=]`, "$message; combine conditions as in (x > 0) & (y > 0), with | for or and ~ for not"},
	{`^unexpected input character .*@`, ``, "$message; there are no matrices or decorators, so write a product as sum([a[i] * x[i] for i in range(n)])"},
	{`^unexpected input character`, ``, "$message; retype it in plain ASCII"},
	{`does not associate`, ``, "comparisons cannot be chained; put each in brackets, as in (0 < x) & (x < 1)"},
	{`^got for`, `\(.*\bfor\b`, "there are no generator expressions; use a list, as in sum([f(x) for x in xs])"},
	{`^got string literal`, `\bf"`, `there are no f-strings; write "x%d" % i`},
	{syntaxError, `\bis\b`, "there is no is; compare with == or !="},
	{syntaxError, `^\s*(assert|raise)\b`, `there is no assert or raise; call fail("message") inside an if`},
	{syntaxError, `^\s*(class|try|with|global|nonlocal|del)\b`, "this statement of Python is not in Starlark; use def, if, for, lists and dicts"},
	{syntaxError, `^\s*def .*(->|\(.*:.*\))|^\s*\w+\s*:\s*(float|int)\b`, "there are no type annotations; leave them out"},
	{syntaxError, `^\s*(//|%)`, "$message; start a comment with #"},
	{`^got identifier`, `\b\d+_\d`, "a number cannot hold _; write 1000000 or 1e6"},
	{`^got (indent|outdent)|want indent|^unindent`, ``, "$message; indent the lines of a block alike, and do not mix tabs with spaces"},
	{`^unexpected (newline|EOF) in string`, ``, "$message; close the quotes"},
	{`^obsolete form of octal`, ``, "a number starts with 0; leave the 0 out, and write decimals with a point"},
	{`^excessive nesting`, ``, "$message; give the inner parts names"},
	{`stack overflow`, ``, "the calls nest too deeply; look for a recursion that never ends"},
	{`referenced before assignment`, ``, "$message; move its definition above this line"},
	{`^duplicate key`, ``, "$message; give each state one rate"},
	{`by zero`, ``, "$message; check the divisor and the parameters that it comes from"},
	{`^(float|int|bool)\b.*(expression|condition)`, ``, "$message; use it as it is, without converting it"},
	{`^invalid call of non-function`, ``, "$message; multiply with *, and do not give a variable the name of a function"},
	{`^unknown binary op.*(list|tuple)`, ``, "$message; lists are not vectors, so work on each element, as in [2 * x for x in xs]"},
	{`^unknown binary op.*NoneType`, ``, "$message; look for a function without a return"},
	{`^unknown binary op.*function`, ``, "$message; call the function, or define the variable that is missing"},
	{`^unknown binary op.*string`, ``, "$message; write numbers and variables without quotes"},
	{`expression`, `\[`, "$message; a state or an input is one number, so keep several in a list and index that with integers"},
}

// replacements says what to write for names that other languages have.
var replacements = map[string]string{
	"math np numpy jnp jax torch sympy sp casadi ca": "there are no modules, so write sin(x), sqrt(x) and pi by themselves",
	"arcsin arccos arctan arctan2":                   "write asin, acos, atan or atan2",
	"minimum maximum fmin fmax":                      "write min or max",
	"radians deg2rad degrees rad2deg":                "a degree is pi / 180",
	"clip saturate":                                  "write clamp(x, lo, hi)",
	"norm":                                           "write hypot(x, y, ...)",
	"power square":                                   "write pow(x, 2)",
	"ln":                                             "write log",
	"e":                                              "write exp(1)",
	"π":                                              "write pi",
	"t":                                              "to depend on time, add a state whose rate is 1",
}

// remedyForUndefined takes Starlark's own guess, which covers only the names that the script defines.
func remedyForUndefined(name, guess string, names []string) string {
	for foreign, remedy := range replacements {
		if slices.Contains(strings.Fields(foreign), name) {
			return remedy
		}
	}
	if known := nearest(name, names); known != "" {
		return "did you mean " + known + "?"
	}
	if guess != "" {
		return strings.Trim(guess, "()")
	}
	return fmt.Sprintf(`assign it, as in %s = state("%[1]s", lo, hi) or %[1]s = 1.0, or if that is done later, move it above this line`, name)
}

// offer is the remedy for a name that is not among the valid ones.
func offer(name string, valid []string) string {
	remedy := "choose from " + strings.Join(valid, ", ")
	if guess := nearest(name, valid); guess != "" {
		remedy += " (did you mean " + guess + "?)"
	}
	return remedy
}

// nearest returns the candidate that name most likely misspells, or "".
func nearest(name string, candidates []string) string {
	best, least := "", 1+min(utf8.RuneCountInString(name)/3, 2)
	for _, candidate := range candidates {
		if d := editDistance([]rune(strings.ToLower(name)), []rune(strings.ToLower(candidate))); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// editDistance is the Levenshtein distance.
func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// list joins the first items of what may be hundreds.
func list(items []string) string {
	const shown = 16
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
