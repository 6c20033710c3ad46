package graph

import "github.com/hjlearn/hjlearn/kernels"

// Stage builds a kernels.Map: a graph whose variables are read from a device's memory, and some
// of whose expressions are written back.
type Stage struct {
	*Graph
	reads   map[*Expr]kernels.Operand
	results []*Expr
	out     []kernels.Operand
}

// NewStage returns a stage that reads and writes nothing.
func NewStage() *Stage { return &Stage{Graph: New(), reads: map[*Expr]kernels.Operand{}} }

// Read returns the operand as a variable.
func (s *Stage) Read(from kernels.Operand) *Expr {
	v := s.Var()
	s.reads[v] = from
	return v
}

// ReadAll returns a variable for each operand.
func (s *Stage) ReadAll(from []kernels.Operand) []*Expr {
	vars := make([]*Expr, len(from))
	for i, operand := range from {
		vars[i] = s.Read(operand)
	}
	return vars
}

// Column returns the row's entry of the column at the address.
func (s *Stage) Column(at kernels.Addr) *Expr { return s.Read(kernels.Operand{At: at}) }

// Scalar returns the number at the address, which is the same for all rows.
func (s *Stage) Scalar(at kernels.Addr) *Expr {
	return s.Read(kernels.Operand{Source: kernels.Scalar, At: at})
}

// Write stores e in the column at the address.
func (s *Stage) Write(at kernels.Addr, e *Expr) { s.WriteAll([]kernels.Operand{{At: at}}, e) }

// WriteAll stores an expression in each column.
func (s *Stage) WriteAll(to []kernels.Operand, results ...*Expr) {
	if len(to) != len(results) {
		panic("graph: as many columns as results are needed")
	}
	s.out, s.results = append(s.out, to...), append(s.results, results...)
}

// Map lowers the stage. It reads only what its results depend on.
func (s *Stage) Map() kernels.Map {
	var inputs []*Expr
	var in []kernels.Operand
	for _, e := range Order(s.results...) {
		if operand, ok := s.reads[e]; ok {
			inputs, in = append(inputs, e), append(in, operand)
		}
	}
	return kernels.Map{Program: Lower(inputs, s.results), In: in, Out: s.out}
}

// Batch returns the stage as an operation of its own.
func (s *Stage) Batch(rows int) kernels.Batch {
	return kernels.Batch{Rows: rows, Stages: []kernels.Stage{s.Map()}}
}
