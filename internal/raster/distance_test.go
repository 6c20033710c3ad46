package raster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func randomMap(random *rand.Rand, rows, columns int) *Map {
	m := &Map{Rows: rows, Columns: columns, Occupied: make([]bool, rows*columns)}
	share := random.Float64() * random.Float64()
	for i := range m.Occupied {
		m.Occupied[i] = random.Float64() < share
	}
	cells := random.Perm(rows * columns)
	m.Occupied[cells[0]], m.Occupied[cells[1]] = true, false
	return m
}

// distanceByEveryCell measures from the top left corner.
func distanceByEveryCell(m *Map, width, height, right, down float64) float64 {
	nearest := map[bool]float64{true: math.Inf(1), false: math.Inf(1)}
	for i, occupied := range m.Occupied {
		left, top := float64(i%m.Columns)*width, float64(i/m.Columns)*height
		nearest[occupied] = min(nearest[occupied], math.Hypot(max(left-right, right-left-width, 0), max(top-down, down-top-height, 0)))
	}
	return nearest[true] - nearest[false]
}

func TestDistancesAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		m, split := randomMap(random, 1+random.IntN(9), 2+random.IntN(9)), 1<<random.IntN(3)
		width, height := math.Exp(2*random.NormFloat64()), math.Exp(2*random.NormFloat64())
		r := m.Distances(width, height, split)
		for i, got := range r.Values {
			want := distanceByEveryCell(m, width, height, float64(i%r.Columns)*width/float64(split), float64(i/r.Columns)*height/float64(split))
			if !(math.Abs(float64(got)-want) <= 1e-7*math.Abs(want)+1e-12*(width+height)) { // float32's rounding
				t.Fatalf("%+v in cells of %g × %g, split %d: %s is %g, want %g", m, width, height, split, r.describeCell(i), got, want)
			}
		}
	}
}

func BenchmarkDistances(b *testing.B) {
	for _, side := range []int{1024, 2048, 4096} {
		b.Run(fmt.Sprint(side), func(b *testing.B) {
			m := randomMap(rand.New(rand.NewPCG(1, 2)), side, side)
			for b.Loop() {
				m.Distances(1, 1, 1)
			}
		})
	}
}
