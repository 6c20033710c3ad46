package plan

import (
	"fmt"
	"math"
	"strings"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// expressions holds each operation in C, as a format for the registers that it reads.
var expressions = [program.NumOps]string{
	program.Add:       "r%d + r%d",
	program.Sub:       "r%d - r%d",
	program.Mul:       "r%d * r%d",
	program.Div:       "r%d / r%d",
	program.Neg:       "-r%d",
	program.Abs:       "fabsf(r%d)",
	program.Sqrt:      "sqrtf(r%d)",
	program.Floor:     "floorf(r%d)",
	program.Sin:       "sine(r%d)",
	program.Cos:       "cosine(r%d)",
	program.Exp:       "expf(r%d)",
	program.Log:       "logf(r%d)",
	program.Tanh:      "tanhf(r%d)",
	program.Atan2:     "atan2f(r%d, r%d)",
	program.Pow:       "powf(r%d, r%d)",
	program.Min:       "r%[1]d < r%[2]d ? r%[1]d : r%[2]d", // fminf treats NaN otherwise
	program.Max:       "r%[1]d > r%[2]d ? r%[1]d : r%[2]d",
	program.Less:      "r%d < r%d ? 1.f : 0.f",
	program.LessEqual: "r%d <= r%d ? 1.f : 0.f",
	program.Equal:     "r%d == r%d ? 1.f : 0.f",
	program.Where:     "r%d != 0.f ? r%d : r%d",
}

// mapWriter writes the body of a kernel. The kernel finds its addresses in Plan.Operands, so one
// serves all Maps with the same program and sources, and no limit on arguments applies.
type mapWriter struct {
	*batchPlanner
	body  strings.Builder
	first int // the launch's place in Plan.Operands
}

func (b *batchPlanner) mapOnce(m kernels.Map) MapLaunch {
	w := mapWriter{batchPlanner: b, first: len(b.Operands)}
	w.block(m)
	return w.finish()
}

func (b *batchPlanner) mapLoop(maps []kernels.Map, times int) MapLaunch {
	w := mapWriter{batchPlanner: b, first: len(b.Operands)}
	w.line("#pragma unroll 1")
	w.line("for (iteration = 0; iteration < %s; iteration++) {", w.parameter(int64(times)))
	for _, m := range maps {
		w.block(m)
	}
	w.line("}")
	return w.finish()
}

func (w *mapWriter) finish() MapLaunch {
	body := w.body.String()
	name, ok := w.mapNames[body]
	if !ok {
		name = fmt.Sprintf("map%d", len(w.mapNames))
		w.mapNames[body] = name
		w.Kernels = append(w.Kernels, name)
		w.Source += fmt.Sprintf("\nKERNEL %s(MAP) {\n  ROW;\n%s}\n", name, body)
	}
	return MapLaunch{Kernel: name, Rows: w.rows, Operands: w.first}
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
	w.line("{")
	for i, in := range m.In {
		w.line("  const float r%d = %s;", i, w.operand(in))
	}
	for i := range p.Code {
		w.line("  const float r%d = %s;", p.Inputs+i, expression(&p.Code[i]))
	}
	for i, out := range m.Out {
		if out.Source != kernels.Column {
			w.fail(fmt.Errorf("output %d of a Map is not a Column", i))
		}
		w.line("  %s = r%d;", w.operand(out), p.Outputs[i])
	}
	w.line("}")
}

func expression(in *program.Instruction) string {
	if in.Op == program.Const { // by its bits, since C has no literal for infinity or NaN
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
	switch o.Source {
	case kernels.Column:
		if o.Stride == 0 {
			return fmt.Sprintf("m[%s + row]", at)
		}
		return fmt.Sprintf("m[%s + row + %s * iteration]", at, w.parameter(int64(o.Stride)))
	case kernels.Scalar:
		return fmt.Sprintf("m[%s]", at)
	case kernels.Gather:
		return fmt.Sprintf("m[%s + (Index)m[%s + row]]", at, w.parameter(int64(o.Index)))
	case kernels.Uniform:
		return fmt.Sprintf("uniform(%s, m[%s], %s, row)", w.parameter(int64(w.module.Seed)), at, w.parameter(int64(o.Stream)))
	case kernels.RowNumber:
		return "(float)row"
	}
	w.fail(fmt.Errorf("an operand has the unknown source %d", o.Source))
	return ""
}
