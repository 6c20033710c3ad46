package program

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
)

// Table is the constant matrix that a Lookup reads. Programs share it, and name it by its digest,
// so that a file holds it once.
type Table struct {
	Digest        string // of the shape and the values
	Rows, Columns int
	Values        []float32 // row-major; nil in a program that was read as text
}

// NewTable returns a table that keeps the values, which must not change afterwards.
func NewTable(rows, columns int, values []float32) *Table {
	hash := sha256.New()
	_ = binary.Write(hash, binary.LittleEndian, []int64{int64(rows), int64(columns)}) // a hash never fails
	for part := range slices.Chunk(values, 1<<14) {
		_ = binary.Write(hash, binary.LittleEndian, part)
	}
	return &Table{hex.EncodeToString(hash.Sum(nil)[:16]), rows, columns, values}
}

// At returns an entry. Each index is rounded down and held within the table, and NaN counts as 0.
func (t *Table) At(row, column float64) float64 {
	return float64(t.Values[index(row, t.Rows)*t.Columns+index(column, t.Columns)])
}

func index(x float64, length int) int {
	switch {
	case x >= float64(length):
		return length - 1
	case x > 0:
		return int(x)
	}
	return 0
}
