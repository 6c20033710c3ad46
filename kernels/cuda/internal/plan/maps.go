package plan

import (
	"fmt"
	"math"
	"strings"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// expressions holds each operation in C, as a format for the registers that it reads.
var expressions = [program.Lookup]string{
	program.Add:       "r%d + r%d",
	program.Sub:       "r%d - r%d",
	program.Mul:       "r%d * r%d",
	program.Div:       "r%d / r%d",
	program.Neg:       "-r%d",
	program.Abs:       "MATH(fabs)(r%d)",
	program.Sqrt:      "MATH(sqrt)(r%d)",
	program.Floor:     "MATH(floor)(r%d)",
	program.Sin:       "sine(r%d)",
	program.Cos:       "cosine(r%d)",
	program.Exp:       "MATH(exp)(r%d)",
	program.Log:       "MATH(log)(r%d)",
	program.Tanh:      "MATH(tanh)(r%d)",
	program.Atan2:     "MATH(atan2)(r%d, r%d)",
	program.Pow:       "MATH(pow)(r%d, r%d)",
	program.Min:       "r%[1]d < r%[2]d ? r%[1]d : r%[2]d", // fminf treats NaN otherwise
	program.Max:       "r%[1]d > r%[2]d ? r%[1]d : r%[2]d",
	program.Less:      "r%d < r%d ? 1.f : 0.f",
	program.LessEqual: "r%d <= r%d ? 1.f : 0.f",
	program.Equal:     "r%d == r%d ? 1.f : 0.f",
	program.Where:     "r%d != 0.f ? r%d : r%d",
}

// mapWriter writes the body of a kernel, or of a Map's function. These find their addresses in
// Plan.Operands, so one serves all Maps with the same program and sources, and no limit on arguments applies.
type mapWriter struct {
	*batchPlanner
	body  strings.Builder
	first int // its place in Plan.Operands
}

func (b *batchPlanner) newWriter() *mapWriter {
	return &mapWriter{batchPlanner: b, first: len(b.Operands)}
}

func (b *batchPlanner) mapsOnce(maps []kernels.Map) MapLaunch {
	w := b.newWriter()
	w.calls(maps)
	return w.kernel()
}

func (b *batchPlanner) mapLoop(maps []kernels.Map, times int) MapLaunch {
	w := b.newWriter()
	w.line("#pragma unroll 1")
	w.line("for (iteration = 0; iteration < %s; iteration++) {", w.parameter(int64(times)))
	w.calls(maps)
	w.line("}")
	return w.kernel()
}

func (w *mapWriter) calls(maps []kernels.Map) {
	for _, m := range maps {
		function := w.newWriter()
		function.block(m)
		w.line("%s(m, row, operands + %d, iteration);", function.define("map", "STAGE(%s) {"), function.first-w.first)
	}
}

func (w *mapWriter) kernel() MapLaunch {
	name := w.define("run", "KERNEL %s(MAP) {\n  ROW;")
	w.uses(name)
	return MapLaunch{Kernel: name, Rows: w.rows, Operands: w.first}
}

// define adds the body to the source, unless it is there already, and returns its name.
func (w *mapWriter) define(prefix, heading string) string {
	body := w.body.String()
	name, ok := w.names[prefix+body]
	if !ok {
		name = fmt.Sprintf("%s%d", prefix, len(w.names))
		w.names[prefix+body] = name
		w.Source += fmt.Sprintf("\n"+heading+"\n%s}\n", name, body)
	}
	return name
}

func (w *mapWriter) line(format string, args ...any) {
	fmt.Fprintf(&w.body, "  "+format+"\n", args...)
}

// parameter adds a number to the table and returns the expression that reads it.
func (w *mapWriter) parameter(x int64) string {
	w.Operands = append(w.Operands, x)
	return fmt.Sprintf("operands[%d]", len(w.Operands)-1-w.first)
}

func (w *mapWriter) block(m kernels.Map) {
	p := m.Program
	if err := p.Check(len(m.In), len(m.Out)); err != nil {
		w.fail(fmt.Errorf("the program of a Map: %w", err))
		return
	}
	for i, in := range m.In {
		w.line("const Number r%d = %s;", i, w.operand(in))
	}
	for i := range p.Code {
		if in := &p.Code[i]; in.Op == program.Lookup {
			w.line("const Number r%d = %s;", p.Inputs+i, w.lookup(in))
		} else {
			w.line("const Number r%d = %s;", p.Inputs+i, expression(in, w.Double))
		}
	}
	for i, out := range m.Out {
		if out.Source != kernels.Column {
			w.fail(fmt.Errorf("output %d of a Map is not a Column", i))
		}
		w.line("%s = r%d;", w.operand(out), p.Outputs[i])
	}
}

func expression(in *program.Instruction, double bool) string {
	if in.Op == program.Const { // by its bits, since C has no literal for infinity or NaN
		if double {
			return fmt.Sprintf("__longlong_as_double((Index)%#xull) /* %g */", math.Float64bits(in.Value), in.Value)
		}
		return fmt.Sprintf("__uint_as_float(%#xu) /* %g */", math.Float32bits(float32(in.Value)), float32(in.Value))
	}
	var registers []any
	for _, r := range in.Operands() {
		registers = append(registers, r)
	}
	return fmt.Sprintf(expressions[in.Op], registers...)
}

func (w *mapWriter) operand(o kernels.Operand) string {
	at := w.parameter(int64(o.At))
	if o.Stride != 0 && (o.Source == kernels.Column || o.Source == kernels.Scalar) {
		at += fmt.Sprintf(" + %s * iteration", w.parameter(int64(o.Stride)))
	}
	switch o.Source {
	case kernels.Column:
		return fmt.Sprintf("m[%s + row]", at)
	case kernels.Scalar:
		return fmt.Sprintf("m[%s]", at)
	case kernels.Gather:
		return fmt.Sprintf("m[%s + (Index)m[%s + row]]", at, w.parameter(int64(o.Index)))
	case kernels.Uniform:
		return fmt.Sprintf("uniform(%s, m[%s], %s, row)", w.parameter(int64(w.module.Seed)), at, w.parameter(int64(o.Stream)))
	case kernels.RowNumber:
		return "(Number)row"
	}
	w.fail(fmt.Errorf("an operand has the unknown source %d", o.Source))
	return ""
}
