package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// separators are tried in this order. A space stands for any run of spaces.
const separators = ",;\t| "

// header is a line read as the names of columns.
type header struct {
	line      int
	separator rune
	names     []string // without the empty ones at the end
	cells     int      // with them
	missing   []string // the states that it lacks
}

func newCSVReader(r io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // which would swallow empty cells
	return reader
}

// splitLine splits a single line, in which a stray quote can do no harm to other rows.
func splitLine(line string, separator rune) []string {
	reader := newCSVReader(strings.NewReader(line), separator)
	reader.LazyQuotes = true
	cells, _ := reader.Read() // it fails only on an empty line
	return trimCells(cells)
}

func trimCells(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// filled returns the number of cells up to the last one that is not empty.
func filled(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// parseHeader splits a line at the separator that finds the most states, and then the most columns.
func parseHeader(line string, number int, states []string) (best header) {
	for i, separator := range separators {
		cells := splitLine(line, separator)
		h := header{line: number, separator: separator, names: cells[:filled(cells)], cells: len(cells)}
		for _, state := range states {
			if !hasName(h.names, state) {
				h.missing = append(h.missing, state)
			}
		}
		if separator == ' ' && len(h.missing) > 0 && len(best.names) > 1 { // the spaces are within names, as in "x (m)"
			break
		}
		if i == 0 || len(h.missing) < len(best.missing) || len(h.missing) == len(best.missing) && len(best.names) == 1 && len(h.names) > 1 {
			best = h
		}
	}
	return best
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// findHeader reads up to the first row. The header is the last line before it that names every
// state, so a title may name them too. It may be a comment, as NumPy writes it.
func (r *Reader) findHeader() error {
	var nearest header
	found := func() bool { return nearest.line > 0 && len(nearest.missing) == 0 }
	for found() || r.lines.number < maxHeaderLine {
		r.lines.startRow()
		if err := r.lines.advance(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return r.errorAt(r.lines.number, err)
		}
		line := string(r.lines.last)
		text, commented := strings.CutPrefix(strings.TrimLeft(line, " "), "#")
		if strings.Trim(text, separators+"\n") == "" {
			continue
		}
		h := parseHeader(text, r.lines.number, r.layout.needed())
		if len(h.names) > maxColumns {
			return r.errorAt(h.line, fmt.Errorf("there are more than %d columns; keep those that are needed", maxColumns))
		}
		if commented && len(h.names) > 0 && h.names[0] == "" { // a column of row numbers
			h.names[0] = "#"
		}
		if found() && len(h.missing) > 0 && !nearest.isComment(splitLine(line, nearest.separator), r.layout.States) {
			r.lines.unread = r.lines.last
			break
		}
		if nearest.line == 0 || len(h.missing) == 0 || len(h.missing) < len(nearest.missing) {
			nearest = h
		}
	}
	r.header = nearest
	if nearest.line == 0 {
		return fmt.Errorf("%s is empty; a table needs a header with %s, and then a row for each state", r.name, list(r.layout.needed()))
	}
	if !found() {
		return r.errorMissing(nearest.missing)
	}
	return nil
}

// isComment reports whether a line below the header is a comment or a Markdown fence. A row
// can start with # too: with a label such as #1, or with a spreadsheet's #N/A, which must not be lost.
func (h *header) isComment(cells, states []string) bool {
	if len(cells) == 0 || strings.HasPrefix(cells[0], "```") {
		return true
	}
	rest, marked := strings.CutPrefix(cells[0], "#")
	if !marked || len(cells) < len(h.names) {
		return marked
	}
	_, _, rowTakenOut := parseNumber(rest)
	startsWithNumber := hasName(states, h.names[0]) || strings.EqualFold(h.names[0], TimeColumn)
	return startsWithNumber && (rowTakenOut || rest == "" || rest[0] == ' ')
}

func (r *Reader) errorMissing(missing []string) error {
	needed := r.layout.needed()
	if r.layout.Reference {
		needed = append(slices.Clip(needed), ValueColumn+" (or V)")
	}
	remedy := ""
	if slices.ContainsFunc(r.header.names, func(name string) bool { return strings.ContainsAny(name, "([") }) {
		remedy = "; leave units out of those names, and give the numbers in the problem's own"
	}
	return r.errorAt(r.header.line, fmt.Errorf("no column is named %s; found %s, and the header needs %s%s",
		list(missing), list(quoteAll(r.header.names)), list(needed), remedy))
}

// bindColumns finds the columns that are read as numbers.
func (r *Reader) bindColumns() (err error) {
	r.numeric = make([]bool, len(r.header.names))
	r.states = make([]int, len(r.layout.States))
	for i, state := range r.layout.States {
		if r.states[i], err = r.bind(state); err != nil {
			return err
		}
	}
	if r.time, err = r.bind(TimeColumn); err == nil && r.layout.Reference {
		err = r.bindReference()
	}
	r.optional = make([]int, len(r.layout.Optional))
	for i := 0; err == nil && i < len(r.optional); i++ {
		r.optional[i], err = r.bind(r.layout.Optional[i])
	}
	return err
}

func (r *Reader) bindReference() (err error) {
	for _, name := range []string{ValueColumn, "V"} {
		if r.reference, err = r.bind(name); err != nil || r.reference != absent {
			return err
		}
	}
	return r.errorMissing([]string{ValueColumn})
}

// absent is the index of a column that the table lacks.
const absent = -1

// bind claims the column of that name, in any letter case.
func (r *Reader) bind(name string) (int, error) {
	names, column := r.header.names, absent
	for i, other := range names {
		// Beside a speed v, V is the reference value.
		isReference := name == "v" && other == "V" && slices.Contains(names, "v")
		if r.numeric[i] || isReference || !strings.EqualFold(name, other) {
			continue
		}
		if column != absent {
			return absent, r.errorAt(r.header.line, fmt.Errorf("columns %d and %d are both named %s; rename or remove one", column+1, i+1, name))
		}
		column = i
	}
	if column != absent {
		r.numeric[column] = true
	}
	return column, nil
}

func quoteAll(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%.40q", name)
	}
	return quoted
}

// list joins names for a message, which stays short however many there are.
func list(names []string) string {
	const shown = 50
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
