// Package table reads tables of states as people save or type them, and writes plain CSV.
// What it cannot read with certainty it refuses, naming the line. docs/tables.md has the rules.
package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
)

// The names of the columns that are not states.
const (
	TimeColumn  = "t"
	ValueColumn = "value"
)

const (
	maxRowBytes   = 1 << 20
	maxColumns    = 1 << 14
	maxHeaderLine = 200
	maxChunkBytes = 4 << 20
	cellBytes     = 16 // what a cell takes in memory beside its text
)

// Layout says which columns of a table are read as numbers. The others pass through.
type Layout struct {
	States      []string
	Defaults    []float64 // of the last states, whose columns may be left out
	DefaultTime float64   // the time-to-go if there is no column t
	Reference   bool      // whether a column value or V is needed
	Optional    []string  // read if they are there
}

// needed returns the states that must have a column.
func (l Layout) needed() []string { return l.States[:len(l.States)-len(l.Defaults)] }

// Reader reads a table in chunks of rows.
type Reader struct {
	name   string
	layout Layout
	lines  *lines
	csv    *csv.Reader
	header header
	marks  marks
	cells  []string // of the last row

	states          []int // the index of each one's column
	time, reference int
	optional        []int
	numeric         []bool // by column

	rows          int
	firstRowCells int
}

// Chunk is a run of rows.
type Chunk struct {
	First      int       // the number of rows before it
	Times      []float64 // one for each row
	States     []float64 // row after row, in the order of Layout.States
	References []float64 // one for each row, if the Layout asks for them; they may be infinite
	// Optional has, for each of Layout.Optional, a number for each row, or none if there is no such column.
	Optional [][]float64

	reader       *Reader
	cells        []string
	decimalComma bool
}

// Len returns the number of rows.
func (c *Chunk) Len() int { return len(c.Times) }

// NewReader reads a table's header. Messages call the table by the given name.
func NewReader(source io.Reader, name string, layout Layout) (*Reader, error) {
	r := &Reader{name: name, layout: layout, lines: newLines(source), reference: absent}
	if err := r.findHeader(); err != nil {
		return nil, err
	}
	if err := r.bindColumns(); err != nil {
		return nil, err
	}
	r.csv = newCSVReader(r.lines, r.header.separator)
	return r, nil
}

// Columns returns the names in the header.
func (r *Reader) Columns() []string { return slices.Clone(r.header.names) }

// Timed reports whether the table has a column t.
func (r *Reader) Timed() bool { return r.time != absent }

// Chunks yields the rows in chunks of at most the given length, which the caller may keep, and
// stops at the first error. A chunk ends early rather than wait for input. Only a table
// with no rows yields an empty chunk.
func (r *Reader) Chunks(rows int) iter.Seq2[*Chunk, error] {
	return func(yield func(*Chunk, error) bool) {
		for first := true; ; first = false {
			chunk, ended, err := r.readChunk(rows)
			if err != nil {
				yield(nil, err)
				return
			}
			if (first || chunk.Len() > 0) && !yield(chunk, nil) || ended {
				return
			}
		}
	}
}

func (r *Reader) readChunk(rows int) (c *Chunk, ended bool, err error) {
	width := len(r.header.names)
	rows = min(rows, maxChunkBytes/(cellBytes*width))
	c = &Chunk{
		First: r.rows, reader: r, Optional: make([][]float64, len(r.optional)),
		Times: make([]float64, 0, rows), States: make([]float64, 0, rows*len(r.states)), cells: make([]string, 0, rows*width),
	}
	for size := 0; c.Len() == 0 || c.Len() < rows && size < maxChunkBytes && !r.lines.idle(); {
		cells, err := r.readCells()
		if ended = errors.Is(err, io.EOF); ended {
			break
		}
		if err == nil && r.isRow(cells) {
			size += r.lines.rowBytes
			err = r.addRow(c, cells)
		}
		if err != nil {
			return nil, false, r.errorAt(r.lines.rowStart, err)
		}
	}
	if line, err := r.marks.check(r.header.separator); err != nil {
		return nil, false, r.errorAt(line, err)
	}
	c.decimalComma = r.marks.decimalComma(r.header.separator)
	r.rows += c.Len()
	return c, ended, nil
}

func (r *Reader) readCells() ([]string, error) {
	r.lines.startRow()
	if err := r.lines.fill(); err != nil {
		return nil, err
	}
	if line := r.lines.unread; r.header.separator != ' ' && bytes.IndexByte(line, '"') < 0 { // nearly every row, and faster
		r.lines.unread, r.cells = nil, r.cells[:0]
		text, start := string(line), 0
		for i, c := range line {
			if rune(c) == r.header.separator || c == '\n' {
				r.cells, start = append(r.cells, text[start:i]), i+1
			}
		}
		return trimCells(r.cells), nil
	}
	cells, err := r.csv.Read()
	switch {
	case err == nil:
		return trimCells(cells), nil
	case errors.Is(err, csv.ErrBareQuote) && r.lines.rowStart == r.lines.number: // such as 5" pipe
		return splitLine(string(r.lines.last), r.header.separator), nil
	case errors.Is(err, csv.ErrBareQuote), errors.Is(err, csv.ErrQuote):
		return nil, errors.New(`a quoted cell does not end at its closing quote; close it just before the separator, and write "" for a quote inside it`)
	}
	return nil, err
}

// isRow is false for an empty row, a comment, and the header again where two files were joined.
func (r *Reader) isRow(cells []string) bool {
	n := filled(cells)
	return n > 0 && !slices.Equal(cells[:n], r.header.names) && !r.header.isComment(cells, r.layout.States)
}

func (r *Reader) addRow(c *Chunk, cells []string) error {
	if err := r.checkWidth(cells); err != nil {
		return err
	}
	var err error
	for i, column := range r.states {
		if column == absent {
			c.States = append(c.States, r.layout.Defaults[i-len(r.layout.needed())])
		} else if c.States, err = r.appendNumber(c.States, cells, column); err != nil {
			return err
		}
	}
	if !r.Timed() {
		c.Times = append(c.Times, r.layout.DefaultTime)
	} else if c.Times, err = r.appendNumber(c.Times, cells, r.time); err != nil {
		return err
	}
	for i, column := range r.optional {
		if column == absent {
			continue
		}
		if c.Optional[i], err = r.appendNumber(c.Optional[i], cells, column); err != nil {
			return err
		}
	}
	if r.layout.Reference {
		c.References, err = r.appendNumber(c.References, cells, r.reference)
	}
	c.cells = append(c.cells, cells[:len(r.header.names)]...)
	return err
}

func (r *Reader) checkWidth(cells []string) error {
	width := len(r.header.names)
	if r.firstRowCells == 0 {
		r.firstRowCells = len(cells)
	}
	// A stray separator can push an empty last cell out, which looks like a trailing separator.
	// So those must be the table's habit, unless the last column is one that cannot be empty.
	trailing := filled(cells) <= width && (r.numeric[width-1] || len(cells) == r.header.cells || len(cells) == r.firstRowCells)
	if len(cells) == width || len(cells) > width && trailing {
		return nil
	}
	remedy := "give every column a cell"
	if len(cells) > width {
		remedy = "write numbers such as 1234.5, and put quotes around text that holds a separator"
	}
	return fmt.Errorf("the row has %d cell(s) and the header on line %d has %d, separated by %q; %s",
		len(cells), r.header.line, width, r.header.separator, remedy)
}

// appendNumber reads a cell, and leaves its plain spelling in its place.
func (r *Reader) appendNumber(dst []float64, cells []string, column int) ([]float64, error) {
	cell := cells[column]
	number, plain, ok := parseNumber(cell)
	if err := checkNumber(cell, number, ok, column == r.reference); err != nil {
		return nil, fmt.Errorf("column %s: %w", r.header.names[column], err)
	}
	r.marks.see(cell, plain, r.lines.rowStart)
	cells[column] = plain
	return append(dst, number), nil
}

func (r *Reader) errorAt(line int, err error) error {
	return fmt.Errorf("%s:%d: %w", r.name, line, err)
}
