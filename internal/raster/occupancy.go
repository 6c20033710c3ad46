package raster

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// What ROS's map_saver writes: the level of grey of an unknown cell, and the darkness up to which one is free.
const (
	unknownLevel = 205
	freeDarkness = 0.196
)

// maxPercent is the greatest occupancy in ROS's grids. Above it, a number may be a level of grey.
const maxPercent = 100

// Rule says which cells are occupied. The zero Rule is the cautious one.
type Rule struct {
	// Threshold is the greatest number, or darkness from 0 to 1, of a free cell. It counts if HasThreshold.
	Threshold    float64
	HasThreshold bool
	UnknownFree  bool
}

// Map has a free cell and an occupied one. Its cells lie as a Raster's do.
type Map struct {
	Rows, Columns int
	Occupied      []bool
	Unknown       int // how many cells the file left open
}

// Map decides which cells are occupied.
func (r *Raster) Map(rule Rule) (*Map, error) {
	meaning := "a cell is free if it is 0, occupied if it is more, and unknown if it is negative or NaN"
	if r.picture {
		meaning = "white is free, darker is occupied, and transparent or the grey 205 is unknown"
	}
	if !rule.HasThreshold {
		if rule.Threshold = 0; r.picture {
			rule.Threshold = freeDarkness
		} else if i := slices.IndexFunc(r.Values, func(x float32) bool { return x > maxPercent }); i >= 0 {
			return nil, fmt.Errorf("%s is %g, which could be a level of grey (free) or a cost (occupied); "+
				"save levels of grey as a picture, or give the greatest cost of a free cell, as in threshold = 0", r.describeCell(i), r.Values[i])
		}
	}
	m := &Map{Rows: r.Rows, Columns: r.Columns, Occupied: make([]bool, len(r.Values))}
	for i, value := range r.Values {
		if occupancy := r.occupancy(value); occupancy >= 0 {
			m.Occupied[i] = occupancy > float32(rule.Threshold)
		} else {
			m.Occupied[i] = !rule.UnknownFree
			m.Unknown++
		}
	}
	remedy := meaning + `; threshold = ... and unknown = "free" change that`
	switch {
	case !slices.Contains(m.Occupied, true):
		return nil, errors.New("the map is empty, as no cell is occupied; " + remedy)
	case !slices.Contains(m.Occupied, false):
		return nil, errors.New("the map has no free cell; " + remedy)
	}
	return m, nil
}

// occupancy is negative or NaN for an unknown cell.
func (r *Raster) occupancy(value float32) float32 {
	switch {
	case !r.picture:
		return value
	case math.Round(255*float64(value)) == unknownLevel:
		return -1
	}
	return 1 - value
}

// Share returns the share of the cells that are occupied.
func (m *Map) Share() float64 {
	count := 0
	for _, occupied := range m.Occupied {
		if occupied {
			count++
		}
	}
	return float64(count) / float64(len(m.Occupied))
}

// Sketch draws the map in at most so many lines and characters: # where all cells are occupied, + where some are.
func (m *Map) Sketch(lines, characters int) []string {
	sketch := make([]string, min(lines, m.Rows))
	characters = min(characters, m.Columns)
	for line := range sketch {
		for character := range characters {
			var free, occupied bool
			for row := line * m.Rows / len(sketch); row < (line+1)*m.Rows/len(sketch); row++ {
				cells := m.Occupied[row*m.Columns:][character*m.Columns/characters : (character+1)*m.Columns/characters]
				free, occupied = free || slices.Contains(cells, false), occupied || slices.Contains(cells, true)
			}
			switch {
			case !occupied:
				sketch[line] += "."
			case free:
				sketch[line] += "+"
			default:
				sketch[line] += "#"
			}
		}
	}
	return sketch
}
