package table

import (
	"slices"
	"strconv"
	"strings"
)

// Text is CSV under construction, with commas and decimal points. The zero value is empty.
type Text struct {
	bytes []byte // every cell is followed by a comma, which EndRow replaces
}

// Bytes returns the rows so far. They are valid until the next Reset.
func (t *Text) Bytes() []byte { return t.bytes }

// Reset empties the text and keeps its memory.
func (t *Text) Reset() { t.bytes = t.bytes[:0] }

// EndRow ends a row, which must have a cell.
func (t *Text) EndRow() { t.bytes[len(t.bytes)-1] = '\n' }

// Floats adds numbers with the fewest digits that identify them in single precision.
func (t *Text) Floats(numbers ...float64) {
	for _, number := range numbers {
		if number == 0 {
			number = 0 // and not -0
		}
		t.bytes = append(appendSingle(t.bytes, float32(number)), ',')
	}
}

// Coordinates adds numbers with twelve digits, since a state's range can be narrow and far from zero.
func (t *Text) Coordinates(numbers ...float64) {
	for _, number := range numbers {
		t.bytes = append(strconv.AppendFloat(t.bytes, number, 'g', 12, 64), ',')
	}
}

// Int adds a whole number.
func (t *Text) Int(n int) { t.bytes = append(strconv.AppendInt(t.bytes, int64(n), 10), ',') }

// Bool adds true or false.
func (t *Text) Bool(b bool) { t.bytes = append(strconv.AppendBool(t.bytes, b), ',') }

// Strings adds cells that a spreadsheet will not run: a formula gets an apostrophe in front.
func (t *Text) Strings(cells ...string) {
	for _, cell := range cells {
		if isFormula(cell) {
			cell = "'" + cell
		}
		// Some spreadsheets split at semicolons and tabs too, which could lay a formula bare.
		if strings.ContainsAny(cell, ",\"\n;\t") {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		t.plain(cell)
	}
}

func (t *Text) plain(cell string) { t.bytes = append(append(t.bytes, cell...), ',') }

func isFormula(cell string) bool {
	if cell == "" || strings.IndexByte("=+-@", cell[0]) < 0 {
		return false
	}
	_, _, isNumber := parseNumber(cell)
	return !isNumber
}

// Header adds, if the chunk is the table's first, the header of the input's columns followed
// by the added ones. An input column gives way to an added one of the same name: see Unique.
func (t *Text) Header(c *Chunk, added []string) {
	if c.First > 0 {
		return
	}
	names := slices.Concat(c.reader.header.names, added)
	for i, name := range c.reader.header.names {
		if hasName(added, name) {
			names[i] = Unique(name, names)
		}
	}
	t.Strings(names...)
	t.EndRow()
}

// Unique puts input_ before a name until it differs from all the taken ones in more than letter case.
func Unique(name string, taken []string) string {
	for hasName(taken, name) {
		name = "input_" + name
	}
	return name
}

// Input adds the cells of one of the chunk's rows.
func (t *Text) Input(c *Chunk, row int) {
	numeric := c.reader.numeric
	for column, cell := range c.cells[row*len(numeric):][:len(numeric)] {
		if numeric[column] {
			t.plain(cell)
		} else if _, plain, ok := parseNumber(cell); ok && (c.decimalComma || !strings.Contains(cell, ",")) {
			t.plain(plain)
		} else {
			t.Strings(cell)
		}
	}
}
