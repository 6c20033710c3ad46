package plan

import (
	"fmt"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// Constants are numbers that the memory must hold before any routine runs.
type Constants struct {
	At     kernels.Addr
	Values []float32
}

// tableUse is a place in Plan.Operands that awaits a table's address.
type tableUse struct {
	operand int
	table   *program.Table
}

func (w *mapWriter) lookup(in *program.Instruction) string {
	w.tableUses = append(w.tableUses, tableUse{len(w.Operands), in.Table})
	return fmt.Sprintf("lookUp(m + %s, %s, %s, r%d, r%d)",
		w.parameter(0), w.parameter(int64(in.Table.Rows)), w.parameter(int64(in.Table.Columns)), in.Args[0], in.Args[1])
}

// placeTables puts each table, once, behind the scratch, whose size must be final.
func (p *planner) placeTables() {
	places := map[string]int{}
	for _, use := range p.tableUses {
		if places[use.table.Digest] == 0 {
			places[use.table.Digest] = p.Size
			p.Tables = append(p.Tables, Constants{kernels.Addr(p.Size), use.table.Values})
			p.Size += len(use.table.Values)
		}
		p.Operands[use.operand] = int64(places[use.table.Digest])
	}
}
