package export

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// maxCNumbers is about what a compiler takes in a gigabyte of memory.
const maxCNumbers = 1 << 22

//go:embed c.tmpl
var cText string

var cTemplate = template.Must(template.New("c").Funcs(template.FuncMap{
	"upper": strings.ToUpper, "number": cNumber, "string": cString,
	"comment": strconv.Quote, // a quoted line can neither end early nor go on to the next
}).Parse(cText))

// cFile is the language C, and the data of the template.
type cFile struct {
	*modelfile.File
	Prefix      string // of every public name
	Description []string
	Tables      strings.Builder
	Body        strings.Builder
	Shape       kernels.Network // zero without a network
	Products    bool

	names  int
	tables map[*float32]string
}

var notInCName = regexp.MustCompile(`[^a-z0-9]+`)

func newC(file *modelfile.File, name string) (*cFile, error) {
	if err := checkSize(file, "C", maxCNumbers); err != nil {
		return nil, err
	}
	prefix := strings.Trim(notInCName.ReplaceAllString(strings.ToLower(name), "_"), "_")
	if prefix == "" || prefix[0] <= '9' {
		prefix = strings.TrimSuffix("model_"+prefix, "_")
	}
	c := &cFile{File: file, Prefix: prefix, Description: describe(file), tables: map[*float32]string{}}
	var t number
	if file.Law == nil {
		t = "t"
	}
	a := translate(c, file, t, elements("state", len(file.System.States)))
	c.statement("answer.value = %s", a.value)
	store := func(field string, numbers []number) {
		for i, x := range numbers {
			c.statement("answer.%s[%d] = %s", field, i, x)
		}
	}
	store("gradient", a.gradient)
	store("control", a.control)
	store("disturbance", a.disturbance)
	if c.statement("answer.in_domain = %s != 0", a.inDomain); a.certified != "" {
		c.statement("answer.certified = %s != 0", a.certified)
	}
	return c, nil
}

func (c *cFile) write(_ context.Context, w io.Writer) error { return cTemplate.Execute(w, c) }

func (c *cFile) summary() string { return fmt.Sprintf("C99 with the function %s_evaluate", c.Prefix) }

func (c *cFile) statement(format string, args ...any) {
	fmt.Fprintf(&c.Body, "  "+format+";\n", args...)
}

func (c *cFile) name(stem string) string {
	c.names++
	return stem + strconv.Itoa(c.names)
}

func elements(array string, count int) (numbers []number) {
	for i := range count {
		numbers = append(numbers, number(fmt.Sprintf("%s[%d]", array, i)))
	}
	return numbers
}

func (*cFile) constant(x float64) number { return number(cNumber(x)) }
func (*cFile) asInput(x float64) float64 { return x }

var cOperations = map[program.Op]string{
	program.Add: "%s + %s", program.Sub: "%s - %s", program.Mul: "%s * %s", program.Div: "%s / %s", program.Neg: "-%s",
	program.Abs: "fabs(%s)", program.Sqrt: "sqrt(%s)", program.Floor: "floor(%s)", program.Sin: "sin(%s)", program.Cos: "cos(%s)",
	program.Exp: "exp(%s)", program.Log: "log(%s)", program.Tanh: "tanh(%s)", program.Atan2: "atan2(%s, %s)", program.Pow: "pow(%s, %s)",
	program.Min: "%[1]s < %[2]s ? %[1]s : %[2]s", program.Max: "%[1]s > %[2]s ? %[1]s : %[2]s",
	program.Less: "%s < %s", program.LessEqual: "%s <= %s", program.Equal: "%s == %s", program.Where: "%s != 0 ? %s : %s",
}

func (c *cFile) apply(op program.Op, operands ...number) number {
	args := make([]any, len(operands))
	for i, operand := range operands {
		args[i] = operand
	}
	return c.define(fmt.Sprintf(cOperations[op], args...))
}

func (c *cFile) define(expression string) number {
	name := c.name("r")
	c.statement("const double %s = %s", name, expression)
	return number(name)
}

func (c *cFile) element(table []float32, index number) number {
	return c.define(fmt.Sprintf("%s[(long)%s]", c.table(table), index))
}

func (c *cFile) product(row []number, m chain.Matrix) []number {
	c.Products = true
	return c.call("multiply", row, m.Columns, fmt.Sprintf("%s, %d, %d", declare(c, "double", m.Data, cNumber), m.Rows, m.Columns))
}

func (c *cFile) network(features []number, w *chain.Weights) []number {
	c.Shape = w.Network
	return c.call("sweep", features, 1+len(features), c.table(w.Layers))
}

// call passes a row and further arguments to one of the template's functions.
func (c *cFile) call(function string, row []number, results int, arguments string) []number {
	in, out := c.name("row"), c.name("results")
	c.statement("double %s[%d], %s[%d]", in, len(row), out, results)
	for i, x := range row {
		c.statement("%s[%d] = %s", in, i, x)
	}
	c.statement("%s_%s(%s, %s, %s)", c.Prefix, function, out, in, arguments)
	return elements(out, results)
}

func (c *cFile) table(numbers []float32) string {
	if c.tables[&numbers[0]] == "" {
		c.tables[&numbers[0]] = declare(c, "float", numbers, func(x float32) string { return strconv.FormatFloat(float64(x), 'e', -1, 32) + "f" })
	}
	return c.tables[&numbers[0]]
}

// declare adds a constant array, and returns its name.
func declare[T kernels.Number](c *cFile, kind string, numbers []T, spell func(T) string) string {
	name := c.name(c.Prefix + "_table")
	fmt.Fprintf(&c.Tables, "static const %s %s[%d] = {", kind, name, len(numbers))
	for i, x := range numbers {
		if i%8 == 0 {
			c.Tables.WriteString("\n ")
		}
		c.Tables.WriteString(" " + spell(x) + ",")
	}
	c.Tables.WriteString("\n};\n\n")
	return name
}

// cNumber spells a double so that it can stand anywhere in an expression.
func cNumber(x float64) string {
	text := strconv.FormatFloat(x, 'g', -1, 64)
	switch {
	case math.IsNaN(x):
		return "(double)NAN"
	case math.Signbit(x):
		return "(-" + cNumber(-x) + ")"
	case math.IsInf(x, 1):
		return "HUGE_VAL"
	case !strings.ContainsAny(text, ".e"):
		return text + ".0"
	}
	return text
}

// cString escapes all that could end a string or start a trigraph, and all that is not ASCII.
func cString(text string) string {
	var literal strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' || b == '?' {
			fmt.Fprintf(&literal, `\%03o`, b)
		} else {
			literal.WriteByte(b)
		}
	}
	return `"` + literal.String() + `"`
}
