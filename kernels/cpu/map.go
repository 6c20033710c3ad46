package cpu

import (
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// mapStage runs a program one vector operation at a time over a block of rows.
func (m *machine[T]) mapStage(p *program.Program, in, out []int, first int) (func(*block[T]), int) {
	slot, slots, _ := assignSlots(p)
	return func(b *block[T]) {
		register := func(r int) []T { return b.file.Row(first + slot[r]).Data }
		for r, column := range in {
			copy(register(r), b.column(column))
		}
		spare := b.file.Row(first + slots).Data
		for i := range p.Code {
			if in := &p.Code[i]; in.Op == program.Const {
				fill(register(p.Inputs + i)[:b.rows], T(in.Value))
			} else {
				m.kernels.Apply(in.Op, register(p.Inputs+i), spare, register(in.Args[0]), register(in.Args[1]), register(in.Args[2]), b.rows)
			}
		}
		for i, column := range out {
			copy(b.column(column), register(p.Outputs[i]))
		}
	}, slots + 1
}

// assignSlots gives each register a slot, reusing those of dead registers so that a long program
// stays in cache. Constants keep slots of their own. lastUse is 0 for a register that is never read.
func assignSlots(p *program.Program) (slot []int, slots int, lastUse []int) {
	slot, lastUse = make([]int, p.Registers()), make([]int, p.Registers())
	for i := range p.Code {
		for _, r := range p.Code[i].Operands() {
			lastUse[r] = p.Inputs + i
		}
	}
	for _, r := range p.Outputs {
		lastUse[r] = p.Registers()
	}
	reusable := make([]bool, p.Registers())
	var free []int
	for r := range slot {
		computed := r >= p.Inputs && p.Code[r-p.Inputs].Op != program.Const
		if computed {
			for _, operand := range p.Code[r-p.Inputs].Operands() {
				if lastUse[operand] == r && reusable[operand] {
					free, reusable[operand] = append(free, slot[operand]), false
				}
			}
		}
		if reusable[r] = computed || r < p.Inputs; computed && len(free) > 0 {
			slot[r], free = free[len(free)-1], free[:len(free)-1]
		} else {
			slot[r] = slots
			slots++
		}
	}
	return slot, slots, lastUse
}

func fill[T kernels.Number](dst []T, value T) {
	dst[0] = value
	for done := 1; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
