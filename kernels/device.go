// Package kernels describes computations so that any Device can run them. It knows matrices,
// sine networks and programs, and nothing about control theory.
//
// A caller lays out memory and records routines in a Module, loads it once, and then
// runs the routines as often as it likes. Package kerneltest holds devices to the meanings given here.
// A device may round subnormal results to zero.
package kernels

import (
	"errors"
	"fmt"
)

// ErrMemory reports a module that does not fit the device.
var ErrMemory = errors.New("not enough memory")

// Device is a processor that can run modules.
type Device interface {
	// Name describes the hardware. Its first word is the kind: "cpu" or "cuda".
	Name() string
	// Load allocates the module's memory, set to zero, and prepares its routines.
	// The error wraps ErrMemory if it does not fit.
	Load(m *Module) (Machine, error)
}

// Machine is a loaded module. Calls take effect in order; Run may return before its work is done.
// A Machine may be used from any goroutine, but only from one at a time.
// Writes and reads convert to and from the module's precision.
type Machine interface {
	Write(at Addr, src []float32) error
	Read(dst []float32, at Addr) error
	Write64(at Addr, src []float64) error
	Read64(dst []float64, at Addr) error
	Run(r Routine, times int) error
	Close() error
}

// Addr is an index into a module's memory. The zero Addr means "none".
type Addr int

// Plus returns the address n numbers further on.
func (a Addr) Plus(n int) Addr { return a + Addr(n) }

// Routine identifies a list of operations in a Module.
type Routine int

// Module is a memory layout with the routines that work on it. The zero value is empty.
type Module struct {
	Seed     uint64 // of every Uniform operand
	Double   bool   // the memory and all arithmetic are float64, not float32
	Routines [][]Op
	used     int
}

// alignment keeps allocations on cache lines of their own and suits tensor cores.
const alignment = 16

// Alloc reserves n numbers. Successive calls return rising addresses.
func (m *Module) Alloc(n int) Addr {
	at := m.Size()
	m.used += (n + alignment - 1) / alignment * alignment
	return Addr(at)
}

// Size returns the length of the memory, in numbers.
func (m *Module) Size() int { return alignment + m.used }

// Table reserves columns of equal length that follow one another without gaps.
func (m *Module) Table(rows, columns int) Table {
	return Table{At: m.Alloc(rows * columns), Rows: rows, Columns: columns}
}

// Matrix reserves a matrix.
func (m *Module) Matrix(rows, columns int) Matrix {
	return Matrix{At: m.Alloc(rows * columns), Rows: rows, Columns: columns}
}

// Record adds a routine.
func (m *Module) Record(ops ...Op) Routine {
	m.Routines = append(m.Routines, ops)
	return Routine(len(m.Routines) - 1)
}

// Table is column-major: one sample a row, with row r of column c at At + c·Rows + r.
// The zero Table means "none".
type Table struct {
	At            Addr
	Rows, Columns int
}

// Len returns how many numbers the table holds.
func (t Table) Len() int { return t.Rows * t.Columns }

// Slice returns columns from to to-1.
func (t Table) Slice(from, to int) Table {
	return Table{At: t.At.Plus(from * t.Rows), Rows: t.Rows, Columns: to - from}
}

// Operands returns a Column operand for each column.
func (t Table) Operands() []Operand {
	operands := make([]Operand, t.Columns)
	for c := range operands {
		operands[c] = Operand{At: t.At.Plus(c * t.Rows)}
	}
	return operands
}

// Matrix is row-major and dense. Rows and Columns describe the stored numbers.
type Matrix struct {
	At            Addr
	Rows, Columns int
	Transposed    bool // a Product or Linear reads it transposed
}

// Len returns how many numbers the matrix holds.
func (m Matrix) Len() int { return m.Rows * m.Columns }

// T returns the transpose, which shares the matrix's memory.
func (m Matrix) T() Matrix {
	m.Transposed = !m.Transposed
	return m
}

// Dims returns the rows and columns that a Product or Linear sees.
func (m Matrix) Dims() (rows, columns int) {
	if m.Transposed {
		return m.Columns, m.Rows
	}
	return m.Rows, m.Columns
}

// Span is a named range of memory, such as a part of a checkpoint.
type Span struct {
	Name string
	At   Addr
	Len  int
}

// Fetch returns n numbers of a machine's memory.
func Fetch(m Machine, at Addr, n int) ([]float32, error) {
	numbers := make([]float32, n)
	return numbers, m.Read(numbers, at)
}

// Fetch64 is Fetch in float64.
func Fetch64(m Machine, at Addr, n int) ([]float64, error) {
	numbers := make([]float64, n)
	return numbers, m.Read64(numbers, at)
}

// CheckRange returns an error unless n numbers at an address lie within a memory of the given size.
func CheckRange(at Addr, n, size int) error {
	if at < 0 || int(at) > size-n {
		return fmt.Errorf("%d numbers at address %d lie outside a memory of %d", n, at, size)
	}
	return nil
}
