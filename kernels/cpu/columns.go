package cpu

import (
	"cmp"
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
)

// A worker copies its block of each column into a slot of its scratch, and the stages work there.
// Slots lie close together, where the columns of a long table would fight over the same few sets of
// the cache, and they are padded to whole vectors.

// flatten returns the stages with each Loop replaced by its body.
func flatten(stages []kernels.Stage) (flat []kernels.Stage) {
	for _, stage := range stages {
		if loop, ok := stage.(kernels.Loop); ok {
			flat = append(flat, loop.Stages...)
		} else {
			flat = append(flat, stage)
		}
	}
	return flat
}

// tables returns the tables that a stage reads and writes. Some may be zero.
func tables(stage kernels.Stage) (in, out []kernels.Table) {
	column := func(at kernels.Addr) kernels.Table { return kernels.Table{At: at, Rows: 1, Columns: 1} }
	switch s := stage.(type) {
	case kernels.Forward:
		return []kernels.Table{s.Features}, []kernels.Table{column(s.Output), s.Slope}
	case kernels.Backward:
		return []kernels.Table{column(s.Alpha), s.Q}, []kernels.Table{s.Pull}
	case kernels.Linear:
		return []kernels.Table{s.In}, []kernels.Table{s.Out}
	case kernels.Outer:
		return []kernels.Table{s.A, s.B}, nil
	}
	return nil, nil
}

// operands returns all that a stage reads and writes for a row.
func operands(stage kernels.Stage) (in, out []kernels.Operand) {
	if m, ok := stage.(kernels.Map); ok {
		return m.In, m.Out
	}
	read, written := tables(stage)
	for _, t := range read {
		in = append(in, t.Operands()...)
	}
	for _, t := range written {
		out = append(out, t.Operands()...)
	}
	return in, out
}

// fixed reports whether an operand is the same column in every iteration.
func fixed(o kernels.Operand) bool { return o.Source == kernels.Column && o.Stride == 0 }

// placeColumns gives a slot to each fixed column. The columns of a table get consecutive slots.
func placeColumns(stages []kernels.Stage) map[kernels.Addr]int {
	type member struct{ at, phase kernels.Addr } // tables that are shifted by some rows differ in phase
	var members []member
	var columns []kernels.Operand
	for _, stage := range stages {
		for _, t := range slices.Concat(pair(tables(stage))...) {
			if t.Columns > 1 {
				for _, column := range t.Operands() {
					members = append(members, member{column.At, t.At % kernels.Addr(t.Rows)})
				}
			}
		}
		columns = append(columns, slices.Concat(pair(operands(stage))...)...)
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.at, b.at)) })
	slots := map[kernels.Addr]int{}
	place := func(at kernels.Addr) {
		if _, ok := slots[at]; !ok {
			slots[at] = len(slots)
		}
	}
	for _, m := range members {
		place(m.at)
	}
	for _, column := range columns {
		if fixed(column) {
			place(column.At)
		}
	}
	return slots
}

func pair[E any](a, b E) []E { return []E{a, b} }

// traffic returns the fixed columns that stages read before they write them, and those that they write.
func traffic(stages []kernels.Stage) (read, written []kernels.Addr) {
	isPresent, isWritten := map[kernels.Addr]bool{}, map[kernels.Addr]bool{}
	for _, stage := range stages {
		in, out := operands(stage)
		for _, o := range in {
			if fixed(o) && !isPresent[o.At] {
				read, isPresent[o.At] = append(read, o.At), true
			}
		}
		for _, o := range out {
			if fixed(o) && !isWritten[o.At] {
				written, isPresent[o.At], isWritten[o.At] = append(written, o.At), true, true
			}
		}
	}
	return read, written
}

// canStay reports whether the fixed columns can stay in their slots throughout a Loop, which
// they cannot if an operand that goes straight to memory might meet one of them.
func canStay(loop kernels.Loop, rows int) bool {
	read, written := traffic(loop.Stages)
	used := slices.Concat(read, written)
	slices.Sort(written)
	slices.Sort(used)
	meets := func(o kernels.Operand, columns []kernels.Addr) bool {
		if fixed(o) || o.Source == kernels.RowNumber {
			return false
		}
		if o.Source == kernels.Gather { // it may reach anywhere
			return true
		}
		length := 1
		if o.Source == kernels.Column {
			length = rows
		}
		for i := range loop.Times {
			at := o.At.Plus(i * o.Stride)
			if next, _ := slices.BinarySearch(columns, at.Plus(1-rows)); next < len(columns) && columns[next] < at.Plus(length) {
				return true
			}
		}
		return false
	}
	return !slices.ContainsFunc(loop.Stages, func(stage kernels.Stage) bool {
		in, out := operands(stage)
		return slices.ContainsFunc(in, func(o kernels.Operand) bool { return meets(o, written) }) ||
			slices.ContainsFunc(out, func(o kernels.Operand) bool { return meets(o, used) })
	})
}
