package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Grid is a table of numbers alone, row-major.
type Grid struct {
	Rows, Columns int
	Values        []float32 // finite, or NaN
}

// gridReader gathers a grid's rows.
type gridReader struct {
	Grid
	marks     marks
	separator rune
	margin    int // the empty cells before each row
	firstLine int
	titles    []string // the lines before that
	numbered  int      // the rows that start with their own number, from 0
}

const labelRemedy = "a grid holds only its values, one line for each row, so remove any header and column of labels"

// missingValue matches what stands for a number in spreadsheets, and so is no title.
var missingValue = regexp.MustCompile(`(?i)^(#?n/?a|#\S+[!?]|null|none)$`)

// ReadGrid reads a grid, below any title. It stops once checkSize refuses what it has read.
func ReadGrid(source io.Reader, name string, checkSize func(rows, columns int) error) (Grid, error) {
	r, lines := new(gridReader), newLines(source)
	for {
		lines.startRow()
		err := lines.advance()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = r.addLine(string(lines.last), lines.number)
		}
		if err == nil && r.Rows > 0 {
			err = checkSize(r.Rows, r.Columns)
		}
		if err != nil {
			return Grid{}, fmt.Errorf("%s:%d: %w", name, lines.number, err)
		}
	}
	if r.Rows == 0 {
		return Grid{}, fmt.Errorf("%s: the grid is empty, as no line starts with a number; %s", name, labelRemedy)
	}
	if line, err := r.marks.check(r.separator); err != nil {
		return Grid{}, fmt.Errorf("%s:%d: %w", name, line, err)
	}
	switch {
	case r.listsPoints():
		return Grid{}, fmt.Errorf("%s: this is a list of points, with their places in the first two columns; %s", name, labelRemedy)
	case r.numbered == r.Rows && r.Rows > 2 && r.Columns > 1:
		return Grid{}, fmt.Errorf("%s: the column 0, 1, 2, ... could be the index that pandas writes; remove it, or if it is data write its 0 as 0.0", name)
	}
	return r.Grid, nil
}

// listsPoints reports whether the first two columns hold every pair of three or more numbers each, once.
func (g Grid) listsPoints() bool {
	if g.Columns < 3 {
		return false
	}
	xs, ys, pairs := map[float32]bool{}, map[float32]bool{}, map[[2]float32]bool{}
	for row := range slices.Chunk(g.Values, g.Columns) {
		xs[row[0]], ys[row[1]], pairs[[2]float32(row)] = true, true, true
	}
	return min(len(xs), len(ys)) > 2 && len(xs)*len(ys) == g.Rows && len(pairs) == g.Rows
}

func (r *gridReader) addLine(line string, number int) error {
	text := strings.TrimLeft(line, separators)
	if text == "\n" || strings.HasPrefix(text, "# ") || strings.HasPrefix(text, "```") { // but not a spreadsheet's #N/A
		return nil
	}
	if r.Rows == 0 {
		r.separator = gridSeparator(line)
	}
	cells := splitLine(line, r.separator)
	if cells = cells[:filled(cells)]; len(cells) == 0 {
		return nil
	}
	margin := slices.IndexFunc(cells, func(cell string) bool { return cell != "" })
	if r.Rows == 0 {
		if _, _, ok := parseGridCell(cells[margin]); !ok && !missingValue.MatchString(cells[margin]) {
			return r.addTitle(line)
		}
		r.margin, r.Columns, r.firstLine = margin, len(cells)-margin, number
		if err := r.checkUnlabelled(cells[margin:]); err != nil {
			return err
		}
	}
	switch {
	case margin < r.margin:
		return fmt.Errorf("the row starts further left than that on line %d; fill every cell; %s", r.firstLine, labelRemedy)
	case len(cells)-r.margin != r.Columns:
		return fmt.Errorf("the grid is ragged: this row has %d cell(s) and that on line %d has %d, separated by %q; give every row as many, with none empty",
			len(cells)-r.margin, r.firstLine, r.Columns, r.separator)
	}
	return r.addRow(cells[r.margin:], number)
}

// gridSeparator tries the comma late, as it may be a decimal mark.
func gridSeparator(line string) rune {
	for _, separator := range ";\t|," {
		if strings.ContainsRune(line, separator) {
			return separator
		}
	}
	return ' '
}

func (r *gridReader) addTitle(line string) error {
	if r.titles = append(r.titles, line); len(r.titles) > maxHeaderLine {
		return fmt.Errorf("no line up to here starts with a number; %s", labelRemedy)
	}
	return nil
}

// checkUnlabelled refuses a header, which could belong to a list of points, and a row that passed for a title.
func (r *gridReader) checkUnlabelled(first []string) error {
	for _, title := range r.titles {
		if cells := splitLine(title, r.separator); r.Columns > 1 && filled(cells) >= r.margin+r.Columns {
			return fmt.Errorf("%.40q, above this line, could be a header or a row; %s", strings.TrimSpace(title), labelRemedy)
		}
	}
	counts := len(first) > 2
	for i, cell := range first {
		counts = counts && cell == strconv.Itoa(i)
	}
	if counts {
		return errors.New("the row 0, 1, 2, ... could be the header that pandas writes; remove it, or if it is data write its 0 as 0.0")
	}
	return nil
}

func (r *gridReader) addRow(cells []string, line int) error {
	for i, cell := range cells {
		number, plain, ok := parseGridCell(cell)
		switch {
		case cell == "":
			return fmt.Errorf("column %d is empty; fill every cell", r.margin+i+1)
		case !ok:
			return fmt.Errorf("column %d: %w", r.margin+i+1, checkNumber(cell, number, ok, false))
		case math.Abs(number) > math.MaxFloat32:
			return fmt.Errorf("column %d: %.40q is infinite or too large for float32; give a smaller number", r.margin+i+1, cell)
		}
		r.marks.see(cell, plain, line)
		r.Values = append(r.Values, float32(number))
	}
	if cells[0] == strconv.Itoa(r.Rows) {
		r.numbered++
	}
	r.Rows++
	return nil
}

// parseGridCell is parseNumber that also takes a mask's TRUE and FALSE.
func parseGridCell(cell string) (number float64, plain string, ok bool) {
	switch {
	case strings.EqualFold(cell, "true"):
		return 1, "1", true
	case strings.EqualFold(cell, "false"):
		return 0, "0", true
	}
	return parseNumber(cell)
}
