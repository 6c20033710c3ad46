// Package raster reads occupancy maps and gridded data, and measures distances on maps.
// docs/problems.md has the conventions.
package raster

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/hjlearn/hjlearn/internal/table"
)

// Limits on a file's grid. A float32 position along the longest side is good to 1/128 of a cell.
const (
	MaxCells = 4096 * 4096
	maxSide  = 1 << 16
)

// Raster is a grid of numbers as it looks on a screen: row-major, with the top row first.
type Raster struct {
	Rows, Columns int
	Values        []float32 // NaN where unknown or transparent

	picture  bool // the values are brightness, from 0 for black to 1 for white
	coloured bool
}

// Decode reads a PNG, a PGM or a CSV file, whichever the content is. Errors start with the name.
func Decode(name string, content []byte) (r *Raster, err error) {
	is := func(extensions ...string) bool { return slices.Contains(extensions, strings.ToLower(path.Ext(name))) }
	switch {
	case len(content) == 0:
		err = errors.New("the file is empty; save it again")
	case bytes.HasPrefix(content, []byte("\x89PNG")):
		r, err = decodePNG(content)
	case pgmHeader.Match(content):
		r, err = decodePGM(content)
	case is(".yaml", ".yml"):
		err = errors.New("this describes a map, and is not one; name its image, with ranges from its origin to origin + cells * resolution")
	case is(".png", ".pgm", ".pbm", ".ppm", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".npy", ".npz", ".xls", ".xlsx"):
		err = errors.New("the content is not PNG, PGM or CSV; save it as one of those")
	default:
		grid, err := table.ReadGrid(bytes.NewReader(content), name, checkSize)
		return &Raster{Rows: grid.Rows, Columns: grid.Columns, Values: grid.Values}, err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func checkSize(rows, columns int) error {
	switch {
	case min(rows, columns) < 1:
		return fmt.Errorf("the grid is empty, with %d × %d cells; save it again", columns, rows)
	case max(rows, columns) > maxSide || rows*columns > MaxCells:
		return fmt.Errorf("the grid is too large: %d × %d cells are more than 4096 × 4096 in all, or %d along a side; crop it or make it coarser", columns, rows, maxSide)
	}
	return nil
}

func newPicture(rows, columns int) (*Raster, error) {
	if err := checkSize(rows, columns); err != nil {
		return nil, err
	}
	return &Raster{Rows: rows, Columns: columns, Values: make([]float32, rows*columns), picture: true}, nil
}

func isUnknown(value float32) bool { return math.IsNaN(float64(value)) }

func (r *Raster) describeCell(i int) string {
	return fmt.Sprintf("row %d, column %d", 1+i/r.Columns, 1+i%r.Columns)
}

// CheckField reports whether every cell holds one number.
func (r *Raster) CheckField() error {
	if r.coloured {
		return errors.New("the picture has colours, which stand for no one number; save it in shades of grey, or as CSV")
	}
	if i := slices.IndexFunc(r.Values, isUnknown); i >= 0 {
		return fmt.Errorf("%s is NaN or transparent; a field needs a number everywhere", r.describeCell(i))
	}
	return nil
}
