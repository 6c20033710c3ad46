package cpu

import "github.com/hjlearn/hjlearn/kernels"

// transfer pairs an operand with the slot that holds a block of it.
type transfer struct {
	kernels.Operand
	slot int
}

func (m *machine[T]) load(transfers []transfer, b *block[T]) {
	for i := range transfers {
		from := &transfers[i]
		dst := b.column(from.slot)
		switch from.Source {
		case kernels.Column:
			copy(dst, m.memory[from.At.Plus(from.Stride*b.iteration+b.row):][:len(dst)])
		case kernels.Gather:
			for i, index := range m.memory[from.Index.Plus(b.row):][:len(dst)] {
				dst[i] = m.memory[from.At.Plus(int(index))]
			}
		case kernels.Uniform:
			key := kernels.RandomKey(m.seed, uint32(m.memory[from.At]), from.Stream)
			for i := range dst {
				dst[i] = T(kernels.Random(key, b.row+i))
			}
		case kernels.RowNumber:
			for i := range dst {
				dst[i] = T(b.row + i)
			}
		}
	}
}

func (m *machine[T]) store(transfers []transfer, b *block[T]) {
	for i := range transfers {
		to := &transfers[i]
		copy(m.memory[to.At.Plus(to.Stride*b.iteration+b.row):][:b.rows], b.column(to.slot))
	}
}
