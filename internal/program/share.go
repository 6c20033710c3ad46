package program

import (
	"math"
	"slices"
)

// Share takes two programs whose inputs start alike, and spares the second what the first computes.
// The new first has more outputs, which the new second takes as more inputs. No result changes.
func Share(first, second *Program) (*Program, *Program) {
	type computation struct {
		op    Op
		args  [3]int
		bits  uint64
		table *Table
	}
	identify := func(in Instruction) computation {
		if in.Op == Add || in.Op == Mul {
			slices.Sort(in.Operands())
		}
		return computation{in.Op, in.Args, math.Float64bits(in.Value), in.Table}
	}
	known := map[computation]int{}
	for i, in := range first.Code {
		known[identify(in)] = first.Inputs + i
	}
	const none = -1
	twins := slices.Repeat([]int{none}, second.Registers()) // in the first
	for r := range first.Inputs {
		twins[r] = r
	}
	for i, in := range second.Code {
		if r, ok := known[identify(in.renamed(twins))]; ok {
			twins[second.Inputs+i] = r
		}
	}

	needed := make([]bool, second.Registers())
	for _, r := range second.Outputs {
		needed[r] = true
	}
	giver, taker := *first, Program{Inputs: second.Inputs}
	giver.Outputs = slices.Clone(first.Outputs)
	places := make([]int, second.Registers()) // in the taker
	for i, in := range slices.Backward(second.Code) {
		switch r := second.Inputs + i; {
		case !needed[r]:
		case twins[r] != none && in.Op != Const:
			giver.Outputs, places[r], needed[r] = append(giver.Outputs, twins[r]), taker.Inputs, false
			taker.Inputs++
		default:
			for _, operand := range in.Operands() {
				needed[operand] = true
			}
		}
	}
	for r := range places {
		if r < second.Inputs {
			places[r] = r
		} else if needed[r] {
			places[r], taker.Code = taker.Registers(), append(taker.Code, second.Code[r-second.Inputs].renamed(places))
		}
	}
	for _, r := range second.Outputs {
		taker.Outputs = append(taker.Outputs, places[r])
	}
	return &giver, &taker
}

func (in Instruction) renamed(registers []int) Instruction {
	for i, r := range in.Operands() {
		in.Args[i] = registers[r]
	}
	return in
}
