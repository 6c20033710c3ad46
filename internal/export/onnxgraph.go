package export

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/program"
)

// onnxGraph is the language ONNX. A number is a float64 tensor: a column with a row for each state
// if it is varying, and otherwise a scalar.
type onnxGraph struct {
	proto       message
	kind        elementType // of the inputs and outputs
	columnShape number

	names     int
	varying   map[number]bool
	truths    map[number]number  // the boolean tensor of each comparison
	constants map[number]message // until a node reads them, as runtimes warn of unused ones
	tables    map[*float32]number
}

func newONNXGraph(kind elementType) *onnxGraph {
	return &onnxGraph{
		kind: kind, varying: map[number]bool{}, truths: map[number]number{}, constants: map[number]message{}, tables: map[*float32]number{},
	}
}

func (g *onnxGraph) name() number {
	g.names++
	return number("r" + strconv.Itoa(g.names))
}

func (g *onnxGraph) add(operator string, inputs, outputs []number, attributes ...attribute) {
	for _, x := range inputs {
		if tensor := g.constants[x]; tensor != nil {
			g.proto, g.constants[x] = g.proto.nested(graphInitializer, tensor), nil
		}
	}
	g.proto = g.proto.nested(graphNode, nodeProto(operator, inputs, outputs, attributes))
}

func (g *onnxGraph) node(operator string, inputs ...number) number {
	return g.nodeWith(operator, inputs)
}

func (g *onnxGraph) nodeWith(operator string, inputs []number, attributes ...attribute) number {
	result := g.name()
	g.add(operator, inputs, []number{result}, attributes...)
	g.varying[result] = slices.ContainsFunc(inputs, func(x number) bool { return g.varying[x] })
	return result
}

func initializer[T float32 | float64 | int64](g *onnxGraph, kind elementType, data []T, shape ...int) number {
	name := g.name()
	g.proto = g.proto.nested(graphInitializer, tensorProto(name, kind, data, shape))
	return name
}

func (g *onnxGraph) integers(values ...int64) number {
	return initializer(g, onnxInt64, values, len(values))
}

func (g *onnxGraph) cast(x number, to elementType) number {
	return g.nodeWith("Cast", []number{x}, attribute{"to", int(to)})
}

func (g *onnxGraph) column(x number) number {
	if g.varying[x] {
		return x
	}
	return g.node("Expand", x, g.columnShape)
}

func (g *onnxGraph) matrix(numbers []number) number {
	if len(numbers) == 0 {
		return g.node("Expand", initializer(g, onnxDouble, []float64{}, 1, 0), g.columnShape)
	}
	columns := make([]number, len(numbers))
	for i, x := range numbers {
		columns[i] = g.column(x)
	}
	return g.nodeWith("Concat", columns, attribute{"axis", 1})
}

func (g *onnxGraph) columns(matrix number, count int) []number {
	columns := make([]number, count)
	for i := range columns {
		columns[i] = g.name()
		g.varying[columns[i]] = true
	}
	g.add("Split", []number{matrix}, columns, attribute{"axis", 1})
	return columns
}

func (g *onnxGraph) constant(x float64) number {
	name := number(fmt.Sprintf("c%x", math.Float64bits(x)))
	if _, known := g.constants[name]; !known {
		g.constants[name] = tensorProto(name, onnxDouble, []float64{x}, nil)
	}
	if single := float32(x); (single == 0 || single == 1) && float64(single) != x {
		return g.column(name) // or onnxruntime would drop a sum or product with it as idle
	}
	return name
}

func (g *onnxGraph) asInput(x float64) float64 {
	if g.kind == onnxFloat {
		return float64(float32(x))
	}
	return x
}

var onnxOperators = map[program.Op]string{
	program.Add: "Add", program.Sub: "Sub", program.Mul: "Mul", program.Div: "Div", program.Neg: "Neg",
	program.Abs: "Abs", program.Sqrt: "Sqrt", program.Floor: "Floor", program.Sin: "Sin",
	program.Exp: "Exp", program.Log: "Log", program.Tanh: "Tanh", program.Pow: "Pow",
	program.Less: "Less", program.LessEqual: "LessOrEqual", program.Equal: "Equal",
}

func (g *onnxGraph) apply(op program.Op, operands ...number) number {
	a, b := operands[0], operands[len(operands)-1]
	switch op {
	case program.Min: // ONNX's own treats NaN in another way
		return g.node("Where", g.node("Less", a, b), a, b)
	case program.Max:
		return g.node("Where", g.node("Less", b, a), a, b)
	case program.Where:
		if g.truths[a] == "" {
			g.truths[a] = g.cast(a, onnxBool)
		}
		return g.node("Where", g.truths[a], operands[1], b)
	case program.Less, program.LessEqual, program.Equal:
		truth := g.node(onnxOperators[op], a, b)
		result := g.cast(truth, onnxDouble)
		g.truths[result] = truth
		return result
	case program.Cos: // onnxruntime has its own only in float32
		return g.node("Sin", g.node("Add", a, g.constant(math.Pi/2)))
	case program.Atan2:
		return g.atan2(a, b)
	}
	return g.node(onnxOperators[op], operands...)
}

// atan2 starts from Atan, which runtimes have only in float32, and takes a step of Newton's method.
func (g *onnxGraph) atan2(y, x number) number {
	zero, run := g.constant(0), g.node("Abs", x)
	atOrigin := g.node("Equal", g.node("Add", run, g.node("Abs", y)), zero)
	ratio := g.node("Where", atOrigin, zero, g.node("Div", y, run))
	angle := g.cast(g.node("Atan", g.cast(ratio, onnxFloat)), onnxDouble)
	halfTurn := g.node("Where", g.node("Less", y, zero), g.constant(-math.Pi), g.constant(math.Pi))
	angle = g.node("Where", g.node("Less", x, zero), g.node("Sub", halfTurn, angle), angle)
	sin, cos := g.node("Sin", angle), g.apply(program.Cos, angle)
	step := g.node("Div", g.node("Sub", g.node("Mul", y, cos), g.node("Mul", x, sin)), g.node("Add", g.node("Mul", x, cos), g.node("Mul", y, sin)))
	return g.node("Where", g.node("Equal", step, step), g.node("Add", angle, step), angle)
}

func (g *onnxGraph) element(table []float32, index number) number {
	if g.tables[&table[0]] == "" {
		g.tables[&table[0]] = initializer(g, onnxFloat, table, len(table))
	}
	return g.cast(g.node("Gather", g.tables[&table[0]], g.cast(index, onnxInt64)), onnxDouble)
}

func (g *onnxGraph) product(row []number, m chain.Matrix) []number {
	return g.columns(g.node("MatMul", g.matrix(row), initializer(g, onnxDouble, m.Data, m.Rows, m.Columns)), m.Columns)
}

func (g *onnxGraph) network(features []number, w *chain.Weights) []number {
	var matrices, cosines []number
	a, z := g.cast(g.matrix(features), onnxFloat), number("")
	for i, layer := range w.Network.Layers(0) {
		if i > 0 {
			a, cosines = g.node("Sin", z), append(cosines, g.node("Cos", z))
		}
		data, bias := w.Layers[layer.At:][:layer.Len()], layer.Len()-layer.Columns
		matrices = append(matrices, initializer(g, onnxFloat, data[:bias], layer.Rows-1, layer.Columns))
		z = g.node("Add", g.node("MatMul", a, matrices[i]), initializer(g, onnxFloat, data[bias:], layer.Columns))
	}
	slope := g.node("Transpose", matrices[len(cosines)])
	for i, cosine := range slices.Backward(cosines) {
		slope = g.node("MatMul", g.node("Mul", slope, cosine), g.node("Transpose", matrices[i]))
	}
	return g.columns(g.cast(g.nodeWith("Concat", []number{z, slope}, attribute{"axis", 1}), onnxDouble), 1+len(features))
}
