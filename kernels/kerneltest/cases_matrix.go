package kerneltest

import (
	"fmt"
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
)

func matrixCases() []Case {
	var cases []Case
	for _, size := range [][3]int{{1, 1, 1}, {3, 0, 2}, {1, 1000, 1}, {7, 1, 5}, {3, 17, 1}, {1, 9, 33}, {64, 64, 64}, {65, 65, 64}, {101, 46, 129}, {5, 401, 261}} {
		cases = append(cases, Case{
			Name:  fmt.Sprintf("product/%d×%d×%d", size[0], size[1], size[2]),
			build: func(s *scene) { s.products(size[0], size[1], size[2]) },
		})
	}
	for _, size := range [][2]int{{5, 3}, {197, 29}, {99, 391}} {
		cases = append(cases, Case{
			Name:  fmt.Sprintf("product/Gram matrix of %d×%d", size[0], size[1]),
			build: func(s *scene) { s.gram(size[0], size[1]) },
		})
	}
	for _, size := range [][2]int{{1, 1}, {300, 7}, {5, 64}, {6, 1000}, {1, 70001}} {
		cases = append(cases, Case{
			Name:  fmt.Sprintf("argmax/%d groups of %d", size[0], size[1]),
			build: func(s *scene) { s.argMax(size[0], size[1]) },
		})
	}
	return cases
}

// matrix allocates a matrix that a Product sees with the given shape. It starts off any
// boundary, as a network's layers do.
func (s *scene) matrix(name string, rows, columns int, transposed bool) kernels.Matrix {
	if transposed {
		return s.matrix(name, columns, rows, false).T()
	}
	return kernels.Matrix{At: s.table(name, rows*columns+1, 1).At.Plus(1), Rows: rows, Columns: columns}
}

func (s *scene) product(a, b kernels.Matrix, accumulate bool) kernels.Product {
	rows, _ := a.Dims()
	_, columns := b.Dims()
	name := fmt.Sprintf("product (A transposed: %t, B transposed: %t, accumulate: %t)", a.Transposed, b.Transposed, accumulate)
	c := s.matrix(name, rows, columns, false)
	s.summed(c.At, c.Len())
	return kernels.Product{C: c, A: a, B: b, Accumulate: accumulate}
}

func (s *scene) products(rows, inner, columns int) {
	var ops []kernels.Op
	for _, transposeA := range []bool{false, true} {
		for _, transposeB := range []bool{false, true} {
			a, b := s.matrix("A", rows, inner, transposeA), s.matrix("B", inner, columns, transposeB)
			set := s.product(a, b, false)
			s.write(set.C.At, nan) // what C held must not be read
			ops = append(ops, set, s.product(a, b, true))
		}
	}
	s.call(s.Record(ops...), 1)
}

// gram sets a matrix to A·Aᵀ, adds that to the symmetric result, and adds it to a matrix that is not symmetric.
func (s *scene) gram(rows, inner int) {
	for _, transposed := range []bool{false, true} {
		a := s.matrix("A", rows, inner, transposed)
		set := s.product(a, a.T(), false)
		again := set
		again.Accumulate = true
		s.call(s.Record(set, again, s.product(a, a.T(), true)), 1)
	}
}

// argMax searches distinct numbers, numbers with ties and NaN, and numbers with nothing above -Inf.
func (s *scene) argMax(groups, size int) {
	n := groups * size
	draw := func(choices ...float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = choices[s.random.IntN(len(choices))]
		}
		return values
	}
	rareTies := append(slices.Repeat([]float64{nan, -3}, 1+size/8), -2)
	var ops []kernels.Op
	for _, values := range [][]float64{s.uniform(n, 1), draw(rareTies...), draw(specialValues...), draw(nan, -inf)} {
		out := s.table("index", groups, 1).At
		ops = append(ops, kernels.ArgMax{Out: out, In: s.numbers("candidates", values...), Groups: groups, Size: size})
	}
	s.call(s.Record(ops...), 1)
}
