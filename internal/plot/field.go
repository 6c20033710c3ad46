package plot

import "math"

// Point is a place in a panel, in shares of its width and height from the lower left corner.
type Point [2]float32

// Line joins points in turn.
type Line []Point

// Field is a function's values on a square lattice that spans a panel, row by row from the bottom.
type Field struct {
	Nodes  int // on each side
	Values []float64
}

// At interpolates bilinearly.
func (f Field) At(x, y float64) float64 {
	cells := float64(f.Nodes - 1)
	column, row := min(int(x*cells), f.Nodes-2), min(int(y*cells), f.Nodes-2)
	x, y = x*cells-float64(column), y*cells-float64(row)
	low, high := f.Values[row*f.Nodes+column:], f.Values[(row+1)*f.Nodes+column:]
	return (1-y)*((1-x)*low[0]+x*low[1]) + y*((1-x)*high[0]+x*high[1])
}

// edge joins two neighbouring nodes, the lower index first.
type edge [2]int

// Outline returns the border of the set where the field is at most the level, by marching squares.
// Cells with a corner that is not finite are left out. It is not plotter.Contour, which only draws.
func (f Field) Outline(level float64) (lines []Line) {
	next, entered := map[edge]edge{}, map[edge]bool{}
	var starts []edge
	for row := range f.Nodes - 1 {
		for column := range f.Nodes - 1 {
			first := row*f.Nodes + column
			f.crossings([4]int{first, first + 1, first + f.Nodes + 1, first + f.Nodes}, level, func(from, to edge) {
				next[from], entered[to], starts = to, true, append(starts, from)
			})
		}
	}
	for _, closed := range []bool{false, true} { // open lines go first, so that each is followed from its end
		for _, at := range starts {
			if _, unused := next[at]; !unused || entered[at] != closed {
				continue
			}
			var line Line
			for more := true; more; {
				from := at
				line = append(line, f.crossing(from, level))
				at, more = next[from]
				delete(next, from)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// crossings calls join for each piece of the border in a cell, keeping the set on its left.
func (f Field) crossings(corners [4]int, level float64, join func(from, to edge)) {
	var sum float64
	for _, corner := range corners {
		sum += f.Values[corner]
	}
	if math.IsNaN(sum - sum) {
		return
	}
	inside := func(i int) bool { return f.Values[corners[i%4]] <= level }
	side := func(i int) edge {
		return edge{min(corners[i%4], corners[(i+1)%4]), max(corners[i%4], corners[(i+1)%4])}
	}
	turn := 3
	if sum/4 <= level { // at a saddle, the centre decides which corners are joined
		turn = 1
	}
	for from := range 4 {
		if inside(from) && !inside(from+1) {
			to := from + turn
			for inside(to) || !inside(to+1) {
				to += turn
			}
			join(side(from), side(to))
		}
	}
}

func (f Field) crossing(e edge, level float64) Point {
	share := (level - f.Values[e[0]]) / (f.Values[e[1]] - f.Values[e[0]])
	between := func(a, b int) float32 { return float32((float64(a) + share*float64(b-a)) / float64(f.Nodes-1)) }
	return Point{between(e[0]%f.Nodes, e[1]%f.Nodes), between(e[0]/f.Nodes, e[1]/f.Nodes)}
}
