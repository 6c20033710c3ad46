package table

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// respell turns a typographic minus and a decimal comma into what strconv reads.
var respell = strings.NewReplacer("−", "-", "–", "-", ",", ".")

// parseNumber returns a cell's number and its plain spelling.
func parseNumber(cell string) (number float64, plain string, ok bool) {
	plain = cell
	number, err := parseFloat(plain)
	if err != nil {
		plain = respell.Replace(cell)
		number, err = parseFloat(plain)
	}
	// Go reads 1_2 as 12, but in a table it is a label or a slip.
	return number, plain, err == nil && strings.IndexByte(cell, '_') < 0
}

// checkNumber explains why a cell is not a usable number, if it is not.
func checkNumber(cell string, number float64, ok, mayBeInfinite bool) error {
	switch {
	case cell == "":
		return errors.New("the cell is empty; fill it or remove the row")
	case !ok:
		return fmt.Errorf("%.40q is not a number; write one such as -1234.5, with no unit or thousands separator", cell)
	case math.IsNaN(number) || math.IsInf(number, 0) && !mayBeInfinite:
		return fmt.Errorf("%.40q is not a finite number; correct it or remove the row", cell)
	}
	return nil
}

// markUse is what a table has shown of a point or a comma in its numbers.
type markUse struct {
	decimal bool // some number, such as 0,5, can only have it as its decimal mark
	// The first number, such as 1,234, in which it could as well separate thousands.
	doubtful     string
	doubtfulLine int
}

// marks decides whether numbers such as 1,234 and 1.234 may be read as fractions.
type marks struct{ point, comma markUse }

// see takes note of a cell that parseNumber accepted.
func (m *marks) see(cell, plain string, line int) {
	if m.point.decimal && cell == plain && (len(plain) < 4 || plain[len(plain)-4] != '.') { // nothing new
		return
	}
	whole, fraction, found := strings.Cut(plain, ".")
	if !found {
		return
	}
	use := &m.point
	if strings.IndexByte(cell, ',') >= 0 {
		use = &m.comma
	}
	if use.decimal && use.doubtful != "" {
		return
	}
	if len(fraction) != 3 || !leadsThousands(whole) || strings.ContainsAny(fraction, "eE") {
		use.decimal = true
	} else if use.doubtful == "" {
		use.doubtful, use.doubtfulLine = cell, line
	}
}

func leadsThousands(whole string) bool {
	digits := strings.TrimLeft(whole, "+-")
	return 1 <= len(digits) && len(digits) <= 3 && digits[0] != '0'
}

// decimalComma reports whether the table writes its fractions with a comma. Semicolons suggest so.
func (m *marks) decimalComma(separator rune) bool {
	return m.comma.decimal || separator == ';' && !m.point.decimal
}

// check reports a doubtful number that the table's other numbers do not settle.
func (m *marks) check(separator rune) (line int, err error) {
	var use markUse
	switch {
	case m.comma.doubtful != "" && (!m.comma.decimal || m.point.decimal):
		use = m.comma
	case m.point.doubtful != "" && m.decimalComma(separator):
		use = m.point
	default:
		return 0, nil
	}
	_, fraction, _ := parseNumber(use.doubtful)
	whole := strings.Replace(fraction, ".", "", 1)
	return use.doubtfulLine, fmt.Errorf("%q could be a fraction or a number of thousands; write %s0 or %s, and keep to one decimal mark",
		use.doubtful, fraction, whole)
}
