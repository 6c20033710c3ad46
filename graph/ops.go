package graph

import (
	"fmt"
	"hash"
	"hash/fnv"
	"sync"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/hjlearn/hjlearn/internal/program"
)

// gorgoniaOps returns the Gorgonia operation for each of ours. They are Gorgonia's own, but for
// those that it lacks for scalars or whose derivative is not finite at 0.
var gorgoniaOps = sync.OnceValue(func() map[program.Op]gorgonia.SDOp {
	g := New()
	a, b := g.Var().node, g.Var().node
	ops := map[program.Op]gorgonia.SDOp{}
	for op, node := range map[program.Op]*gorgonia.Node{
		program.Add: must(gorgonia.Add(a, b)), program.Sub: must(gorgonia.Sub(a, b)),
		program.Mul: must(gorgonia.HadamardProd(a, b)), program.Div: must(gorgonia.HadamardDiv(a, b)),
		program.Pow: must(gorgonia.Pow(a, b)), program.Neg: must(gorgonia.Neg(a)),
		program.Sin: must(gorgonia.Sin(a)), program.Cos: must(gorgonia.Cos(a)),
		program.Exp: must(gorgonia.Exp(a)), program.Log: must(gorgonia.Log(a)),
		program.Tanh: must(gorgonia.Tanh(a)),
	} {
		ops[op] = node.Op().(gorgonia.SDOp)
	}
	for op := range program.NumOps {
		if ops[op] == nil && op != program.Const {
			ops[op] = scalarOp{op: op}
		}
	}
	ops[detach] = scalarOp{op: detach}
	return ops
})

var must = gorgonia.Must

// scalarOp is a Gorgonia operation of our own on float64 scalars.
type scalarOp struct {
	op    program.Op
	table *program.Table
}

func (o scalarOp) Arity() int { return len((&signature{op: o.op}).operands()) }

func (o scalarOp) Type() hm.Type {
	types := make([]hm.Type, o.Arity()+1)
	for i := range types {
		types[i] = hm.TypeVariable('a')
	}
	return hm.NewFnType(types...)
}

func (scalarOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.ScalarShape(), nil
}

func (o scalarOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	var x [3]float64
	for i, value := range values {
		x[i] = value.Data().(float64)
	}
	if o.op == detach {
		return gorgonia.NewF64(x[0]), nil
	}
	in := program.Instruction{Op: o.op, Table: o.table}
	return gorgonia.NewF64(in.Apply(x[0], x[1], x[2])), nil
}

func (scalarOp) ReturnsPtr() bool        { return false }
func (scalarOp) CallsExtern() bool       { return false }
func (scalarOp) OverwritesInput() int    { return -1 }
func (o scalarOp) WriteHash(h hash.Hash) { _, _ = fmt.Fprint(h, o) }

func (o scalarOp) String() string {
	if o.op == detach {
		return "detach"
	}
	return o.op.String()
}

func (o scalarOp) Hashcode() uint32 {
	h := fnv.New32a()
	o.WriteHash(h)
	return h.Sum32()
}

func (o scalarOp) DiffWRT(inputs int) []bool {
	switch o.op {
	case program.Where:
		return []bool{false, true, true}
	case program.Abs, program.Sqrt, program.Atan2, program.Min, program.Max:
		return []bool{true, true}[:inputs]
	}
	return make([]bool, inputs)
}

func (o scalarOp) SymDiff(in gorgonia.Nodes, out, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	apply := func(op program.Op, operands ...*gorgonia.Node) *gorgonia.Node {
		return must(gorgonia.ApplyOp(gorgoniaOps()[op], operands...))
	}
	zero := grad.Graph().AddNode(gorgonia.NewConstant(0.0))
	split := func(first *gorgonia.Node) gorgonia.Nodes {
		return gorgonia.Nodes{apply(program.Where, first, grad, zero), apply(program.Where, first, zero, grad)}
	}
	switch o.op {
	case program.Abs:
		return gorgonia.Nodes{apply(program.Where, apply(program.Less, in[0], zero), apply(program.Neg, grad), grad)}, nil
	case program.Sqrt:
		return gorgonia.Nodes{apply(program.Where, out, apply(program.Div, grad, apply(program.Add, out, out)), zero)}, nil
	case program.Atan2:
		y, x := in[0], in[1]
		square := apply(program.Add, apply(program.Mul, x, x), apply(program.Mul, y, y))
		scaled := apply(program.Where, square, apply(program.Div, grad, square), zero)
		return gorgonia.Nodes{apply(program.Mul, scaled, x), apply(program.Neg, apply(program.Mul, scaled, y))}, nil
	case program.Min:
		return split(apply(program.Less, in[0], in[1])), nil
	case program.Max:
		return split(apply(program.Less, in[1], in[0])), nil
	case program.Where:
		return append(gorgonia.Nodes{nil}, split(in[0])...), nil
	}
	return nil, fmt.Errorf("%v has no derivative", o)
}
