package view

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/internal/plot"
)

// A reference table's rows seldom lie on a plane, so a panel shows those that are nearest to it.
const (
	fewestRows = 600  // unless the table has fewer
	enough     = 100  // rows on the plane itself, for no others to be wanted
	onPlane    = 1e-4 // as a distance, since a table's numbers are rounded
	mostRows   = 20_000
)

// Rows keeps those of a reference table's rows that are nearest to a plane, in bounded memory.
type Rows struct {
	plane  Plane
	random *rand.Rand
	kept   []row
}

type row struct {
	distance, lot float64 // the lot thins out rows that are equally near
	t, reference  float64
	x             []float64
}

// NewRows returns an empty selection.
func (p Plane) NewRows() *Rows { return &Rows{plane: p, random: rand.New(rand.NewPCG(1, 1))} }

// Add offers rows with their reference values.
func (r *Rows) Add(points Points, references []float64) {
	n := r.plane.states()
	for i, t := range points.Times {
		x := points.States[i*n:][:n]
		if at := r.plane.place(t, x); min(at[0], at[1]) >= 0 && max(at[0], at[1]) <= 1 {
			r.kept = append(r.kept, row{r.plane.distance(t, x), r.random.Float64(), t, references[i], slices.Clone(x)})
		}
	}
	if len(r.kept) > 2*mostRows {
		r.prune()
	}
}

func (r *Rows) prune() {
	slices.SortFunc(r.kept, func(a, b row) int { return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.lot, b.lot)) })
	fewest := fewestRows
	if len(r.kept) > enough && r.kept[enough].distance < onPlane {
		fewest = enough
	}
	end := min(len(r.kept), fewest)
	for end < min(len(r.kept), mostRows) && r.kept[end].distance <= r.kept[fewest-1].distance+onPlane {
		end++
	}
	r.kept = r.kept[:end]
}

// errors returns the model's error at each row's own state and time, and marks for those of the wrong sign.
func (r *Rows) errors() (places []plot.Point, errors []float64, wrong []plot.Line) {
	r.prune()
	var points Points
	for _, row := range r.kept {
		points.add(row.t, row.x)
	}
	for i, value := range Values(r.plane.model)(points) {
		row := r.kept[i]
		places, errors = append(places, r.plane.place(row.t, row.x)), append(errors, value-row.reference)
		if r.plane.file.Law == nil && (value > 0 && row.reference <= 0 || value <= 0 && row.reference > 0) {
			wrong = append(wrong, r.plane.ring(places[i]))
		}
	}
	return places, errors, wrong
}

// farthest returns the distance of the last row, after errors.
func (r *Rows) farthest() float64 {
	if len(r.kept) == 0 {
		return 0
	}
	return r.kept[len(r.kept)-1].distance
}
