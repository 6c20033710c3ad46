package graph

import (
	"slices"

	"github.com/hjlearn/hjlearn/internal/program"
)

// Lower returns the program that computes the outputs from the inputs, which must include every
// variable that the outputs depend on.
func Lower(inputs, outputs []*Expr) *program.Program {
	p := &program.Program{Inputs: len(inputs), Outputs: make([]int, len(outputs))}
	register := map[*Expr]int{}
	for i, e := range inputs {
		register[e] = i
	}
	known := func(e *Expr) bool { _, ok := register[e]; return ok }
	for _, e := range orderAbove(known, outputs) {
		if known(e) {
			continue
		}
		switch e.op {
		case variable:
			panic("graph: an output depends on a variable that is not an input")
		case detach:
			register[e] = register[e.args[0]]
		default:
			in := program.Instruction{Op: e.op, Value: e.value, Table: e.table}
			for i, arg := range e.operands() {
				in.Args[i] = register[arg]
			}
			register[e] = p.Registers()
			p.Code = append(p.Code, in)
		}
	}
	for i, e := range outputs {
		p.Outputs[i] = register[e]
	}
	return p
}

// Call is the inverse of Lower: it returns the program's outputs for the inputs, which it
// takes in any number of groups.
func (g *Graph) Call(p *program.Program, inputs ...[]*Expr) []*Expr {
	registers := slices.Concat(inputs...)
	if len(registers) != p.Inputs {
		panic("graph: wrong number of inputs for a program")
	}
	for _, in := range p.Code {
		switch in.Op {
		case program.Const:
			registers = append(registers, g.Const(in.Value))
		case program.Lookup:
			registers = append(registers, Lookup(in.Table, registers[in.Args[0]], registers[in.Args[1]]))
		default:
			registers = append(registers, Apply(in.Op, pick(registers, in.Operands())...))
		}
	}
	return pick(registers, p.Outputs)
}

func pick(from []*Expr, indices []int) []*Expr {
	picked := make([]*Expr, len(indices))
	for i, index := range indices {
		picked[i] = from[index]
	}
	return picked
}
