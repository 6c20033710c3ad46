package cpu

import (
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// mapStage runs a program one vector operation at a time over a block of rows.
func (m *machine) mapStage(stage kernels.Map, blockRows int) func(block) {
	p := stage.Program
	slot, slots, lastUse := assignSlots(p)
	files := make([][]float32, m.pool.workers) // each worker's registers, made on first use
	return func(b block) {
		file := files[b.worker]
		register := func(r int) []float32 { return file[slot[r]*blockRows:][:blockRows] }
		if file == nil {
			file = simd.Alloc((slots + 1) * blockRows)
			files[b.worker] = file
			for i, in := range p.Code {
				if in.Op == program.Const {
					fill(register(p.Inputs+i), float32(in.Value))
				}
			}
		}
		for r, operand := range stage.In {
			if lastUse[r] > 0 {
				m.load(register(r)[:b.rows], operand, b)
			}
		}
		spare := file[slots*blockRows:]
		for i := range p.Code {
			if in := &p.Code[i]; in.Op != program.Const {
				m.kernels.Apply(in.Op, register(p.Inputs+i), spare, register(in.Args[0]), register(in.Args[1]), register(in.Args[2]), b.rows)
			}
		}
		for i, out := range stage.Out {
			copy(m.column(out.At.Plus(out.Stride*b.iteration), b), register(p.Outputs[i]))
		}
	}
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

func (m *machine) load(dst []float32, from kernels.Operand, b block) {
	switch from.Source {
	case kernels.Column:
		copy(dst, m.column(from.At.Plus(from.Stride*b.iteration), b))
	case kernels.Scalar:
		fill(dst, m.memory[from.At])
	case kernels.Gather:
		for i, index := range m.column(from.Index, b) {
			dst[i] = m.memory[from.At.Plus(int(index))]
		}
	case kernels.Uniform:
		key := kernels.RandomKey(m.seed, uint32(m.memory[from.At]), from.Stream)
		for i := range dst {
			dst[i] = kernels.Random(key, b.row+i)
		}
	case kernels.RowNumber:
		for i := range dst {
			dst[i] = float32(b.row + i)
		}
	}
}

func fill(dst []float32, value float32) {
	dst[0] = value
	for done := 1; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
