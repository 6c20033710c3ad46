package cpu

import (
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// sum is a matrix in memory to which the shards of a Batch add, each by way of a partial sum of its own.
type sum[T kernels.Number] struct {
	kernels.Matrix
	partials []simd.Matrix[T] // by shard
}

// maxShards bounds how many cores can share sums of n numbers, and so the memory of the partial sums.
func maxShards(n int) int { return min(max(1<<23/n, 4), 64) }

func (m *machine[T]) sum(matrix kernels.Matrix) *sum[T] {
	if m.sums[matrix] == nil {
		m.sums[matrix] = &sum[T]{Matrix: matrix}
	}
	return m.sums[matrix]
}

// collect reserves the partial sums, and returns a function that adds them to memory in their order.
func (m *machine[T]) collect(sums []*sum[T], shards int, each scheduler) func(worker int) {
	type strip struct {
		*sum[T]
		first, height int
	}
	var strips []strip
	for _, s := range sums {
		for len(s.partials) < shards {
			s.partials = append(s.partials, simd.NewMatrix[T](s.Rows, s.Columns))
		}
		height := max(1, 4096/s.Columns)
		for row := 0; row < s.Rows; row += height {
			strips = append(strips, strip{s, row, min(height, s.Rows-row)})
		}
	}
	add := func(_, i int) {
		s := strips[i]
		total := s.partials[0].Row(s.first)
		for _, partial := range s.partials[1:shards] {
			m.kernels.Add(total, total, partial.Row(s.first), s.height, s.Columns)
		}
		at := s.At.Plus(s.first * s.Columns)
		for row := range s.height {
			to := m.memory[at.Plus(row*s.Columns):][:s.Columns]
			for j, value := range total.Row(row).Data[:len(to)] {
				to[j] += value
			}
		}
		m.wrote(at, s.height*s.Columns)
	}
	return func(worker int) { each(worker, len(strips), add) }
}
