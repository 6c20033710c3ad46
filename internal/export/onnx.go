package export

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
)

// maxONNXNumbers keeps a file below protobuf's 2 GiB.
const maxONNXNumbers = 1 << 27

// onnxFile is a graph with the model's inputs and outputs.
type onnxFile struct {
	*onnxGraph
	file *modelfile.File
}

func newONNX(file *modelfile.File, double bool) (*onnxFile, error) {
	if err := checkSize(file, "ONNX", maxONNXNumbers); err != nil {
		return nil, err
	}
	s, kind := file.System, onnxFloat
	if double || slices.ContainsFunc(s.States, needsDouble) {
		kind = onnxDouble
	}
	g := newONNXGraph(kind)
	x := g.columns(g.input("state", len(s.States)), len(s.States))
	g.columnShape = g.node("Shape", x[0])
	var t number
	if file.Law == nil {
		t = g.node("Unsqueeze", g.input("t"), g.integers(1))
		g.varying[t] = true
	}
	a := translate(g, file, t, x)
	g.vectorOutput("value", kind, a.value)
	g.matrixOutput("gradient", a.gradient)
	if g.matrixOutput("control", a.control); len(a.disturbance) > 0 {
		g.matrixOutput("disturbance", a.disturbance)
	}
	if g.vectorOutput("in_domain", onnxBool, a.inDomain); a.certified != "" {
		g.vectorOutput("certified", onnxBool, a.certified)
	}
	return &onnxFile{g, file}, nil
}

// needsDouble reports whether rounding to float32 can move a state by more than 1e-5 of its range.
func needsDouble(s system.State) bool {
	return 0x1p-24*max(math.Abs(s.Lo), math.Abs(s.Hi)) > 1e-5*(s.Hi-s.Lo)
}

func (o *onnxFile) summary() string {
	if o.kind == onnxDouble {
		return "ONNX that takes float64"
	}
	return "ONNX that takes float32"
}

func (o *onnxFile) write(_ context.Context, w io.Writer) error {
	s := o.file.System
	list := func(names []string) string {
		text, _ := json.Marshal(append([]string{}, names...)) // strings cannot fail
		return string(text)
	}
	metadata := [][2]string{
		{"kind", string(s.Kind)}, {"horizon", strconv.FormatFloat(s.Horizon, 'g', -1, 64)},
		{"states", list(s.StateNames())}, {"controls", list(s.Controls)}, {"disturbances", list(s.Disturbances)},
	}
	if c := o.file.Certificate; c != nil {
		metadata = append(metadata, [2]string{"certified_level", fmt.Sprint(c.Level)})
	}
	_, err := w.Write(modelProto(o.proto, strings.Join(describe(o.file), "\n"), metadata))
	return err
}

// input declares one, and returns it as float64.
func (g *onnxGraph) input(name string, rest ...int) number {
	g.proto = g.proto.nested(graphInput, valueInfoProto(name, g.kind, rest...))
	return g.cast(number(name), onnxDouble)
}

func (g *onnxGraph) output(name string, kind elementType, x number, rest ...int) {
	g.add("Cast", []number{x}, []number{number(name)}, attribute{"to", int(kind)})
	g.proto = g.proto.nested(graphOutput, valueInfoProto(name, kind, rest...))
}

func (g *onnxGraph) vectorOutput(name string, kind elementType, x number) {
	g.output(name, kind, g.node("Squeeze", g.column(x), g.integers(1)))
}

func (g *onnxGraph) matrixOutput(name string, columns []number) {
	g.output(name, g.kind, g.matrix(columns), len(columns))
}
