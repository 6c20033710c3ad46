package raster

import "math"

// Split returns into how many parts Distances cuts each side of a cell. From 2 on, a cell's centre
// is a node, so that a wall or a gap of one cell keeps its sign. Small maps can afford more.
func (m *Map) Split() int {
	cells, split := len(m.Occupied), 16
	if cells > 1024*1024 {
		return 1
	}
	for split > 2 && cells*split*split > 512*512 {
		split /= 2
	}
	return split
}

// Distances returns the signed distance to the occupied cells, taken as closed rectangles of the
// given size, at nodes that run from edge to edge of the map. Its time is linear in their number.
//
// The cells' edges lie on the nodes' lines, so the point of a cell that is nearest to a node is
// a node, and a transform over nodes is exact. No node of an occupied cell is above 0.
func (m *Map) Distances(width, height float64, split int) *Raster {
	r := &Raster{Rows: split*m.Rows + 1, Columns: split*m.Columns + 1}
	r.Values = make([]float32, r.Rows*r.Columns)
	gaps, squares, lowest := make([]int32, len(r.Values)), make([]float64, r.Columns), new(envelope)
	across, down := width/float64(split), height/float64(split)
	for occupied, sign := range map[bool]float32{true: 1, false: -1} { // at each node, one of the two is 0
		m.verticalGaps(gaps, split, occupied)
		for row := range r.Rows {
			for i, gap := range gaps[row*r.Columns:][:r.Columns] {
				if squares[i] = math.Inf(1); gap < noGap {
					steps := float64(gap) * down / across
					squares[i] = steps * steps
				}
			}
			lowest.transform(squares)
			for i, square := range squares {
				r.Values[row*r.Columns+i] += sign * float32(across*math.Sqrt(square))
			}
		}
	}
	return r
}

// noGap stands for a column of nodes that meets no cell of the kind.
const noGap = 1 << 30

// verticalGaps counts the steps up or down from each node to the nearest that is in a cell of the kind.
func (m *Map) verticalGaps(gaps []int32, split int, occupied bool) {
	columns := split*m.Columns + 1
	for i := range gaps {
		gaps[i] = noGap
	}
	for i, cell := range m.Occupied {
		if cell == occupied {
			corner := split * (i/m.Columns*columns + i%m.Columns)
			for row := range split + 1 {
				clear(gaps[corner+row*columns:][:split+1])
			}
		}
	}
	for i := columns; i < len(gaps); i++ {
		gaps[i] = min(gaps[i], gaps[i-columns]+1)
	}
	for i := len(gaps) - columns - 1; i >= 0; i-- {
		gaps[i] = min(gaps[i], gaps[i+columns]+1)
	}
}

// envelope holds the parabolas height + (x - at)² that are somewhere the lowest, from left to right.
type envelope []parabola

type parabola struct{ at, height, lowestFrom float64 }

// transform replaces each f[i] by the least f[j] + (i - j)², by Felzenszwalb and Huttenlocher's
// method. Some f[j] must be finite.
func (e *envelope) transform(f []float64) {
	kept := (*e)[:0]
	for i, height := range f {
		if math.IsInf(height, 1) {
			continue
		}
		p := parabola{float64(i), height, math.Inf(-1)}
		for ; len(kept) > 0; kept = kept[:len(kept)-1] {
			last := kept[len(kept)-1]
			if p.lowestFrom = ((p.height-last.height)/(p.at-last.at) + p.at + last.at) / 2; p.lowestFrom > last.lowestFrom {
				break
			}
		}
		kept = append(kept, p)
	}
	*e = kept
	for i := range f {
		x := float64(i)
		for len(kept) > 1 && kept[1].lowestFrom <= x {
			kept = kept[1:]
		}
		f[i] = kept[0].height + (x-kept[0].at)*(x-kept[0].at)
	}
}
