package feedback

import "github.com/hjlearn/hjlearn/kernels"

// history is a table for each step, one after the other.
type history struct {
	kernels.Table // the first
	steps         int
}

func newHistory(m *kernels.Module, rows, columns, steps int) history {
	return history{m.Table(rows, columns*steps).Slice(0, columns), steps}
}

// cursor is a place in the histories that moves with each iteration of a Loop.
type cursor struct{ step, direction int }

func (h history) at(c cursor) []kernels.Operand {
	columns := h.Operands()
	for i := range columns {
		columns[i].At, columns[i].Stride = columns[i].At.Plus(c.step*h.Len()), c.direction*h.Len()
	}
	return columns
}

// record is a history on the host.
type record struct {
	history
	numbers []float64
}

func (h history) blank() record { return record{h, make([]float64, h.steps*h.Len())} }

func (r record) entry(step, row, column int) *float64 {
	return &r.numbers[step*r.Len()+column*r.Rows+row]
}

func (r record) row(step, row int) []float64 {
	numbers := make([]float64, r.Columns)
	for column := range numbers {
		numbers[column] = *r.entry(step, row, column)
	}
	return numbers
}

// setRow fills a row of the first step.
func (r record) setRow(row int, numbers []float64) {
	for column, number := range numbers {
		*r.entry(0, row, column) = number
	}
}

func (h history) fetch(m kernels.Machine) (record, error) {
	r := h.blank()
	return r, m.Read64(r.numbers, h.At)
}

func (r record) store(m kernels.Machine) error { return m.Write64(r.At, r.numbers) }
