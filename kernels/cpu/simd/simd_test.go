package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"testing"
	"unsafe"

	"github.com/hjlearn/hjlearn/kernels"
)

const maxColumns = 130 // two of the widest tiles and a bit

func isSingle[T kernels.Number]() bool { return unsafe.Sizeof(T(0)) == 4 }

// roundoff is the relative error of one operation.
func roundoff[T kernels.Number]() float64 {
	if isSingle[T]() {
		return 0x1p-24
	}
	return 0x1p-53
}

type kernelTest[T kernels.Number] func(t *testing.T, k *Kernels[T], random *rand.Rand)

// forEachSet takes a generic test twice, once for each precision.
func forEachSet(t *testing.T, single kernelTest[float32], double kernelTest[float64]) {
	for _, set := range Available() {
		t.Run(set.Name+"/float32", func(t *testing.T) { single(t, set.Single, rand.New(rand.NewPCG(1, 2))) })
		t.Run(set.Name+"/float64", func(t *testing.T) { double(t, set.Double, rand.New(rand.NewPCG(1, 2))) })
	}
}

// noise returns n numbers in ±1.
func noise[T kernels.Number](random *rand.Rand, n int) []T {
	data := Alloc[T](n)
	for i := range data {
		data[i] = T(2*random.Float64() - 1)
	}
	return data
}

// guarded returns a matrix of noise with a vector to spare after each row, and a row to spare.
func guarded[T kernels.Number](random *rand.Rand, rows, columns int) Matrix[T] {
	stride := Pad(columns) + maxLanes
	return Matrix[T]{noise[T](random, (rows+1)*stride), stride}
}

func (m Matrix[T]) clone() Matrix[T]    { return Matrix[T]{slices.Clone(m.Data), m.Stride} }
func (m Matrix[T]) at(i, j int) float64 { return float64(m.Data[i*m.Stride+j]) }

// expectation gives element (i, j) of a result, and the error allowed in it.
type expectation func(i, j int) (want, tolerance float64)

// check reports the first element that is wrong, or that has changed outside the padded result.
func check[T kernels.Number](got, before Matrix[T], rows, columns int, expect expectation) error {
	for n, x := range got.Data {
		switch i, j := n/got.Stride, n%got.Stride; {
		case i >= rows || j >= Pad(columns):
			if x != before.Data[n] {
				return fmt.Errorf("wrote (%d, %d), outside %d×%d", i, j, rows, columns)
			}
		case j < columns:
			if want, tolerance := expect(i, j); !(math.Abs(float64(x)-want) <= tolerance) {
				return fmt.Errorf("(%d, %d) of %d×%d is %v, want %v ± %.2g", i, j, rows, columns, x, want, tolerance)
			}
		}
	}
	return nil
}

const leftFactors, starts = 5, 3 // how many kinds checkProduct has

// checkProduct multiplies with one of the pairs of left factor and start, which layout counts through.
func checkProduct[T kernels.Number](t *testing.T, k *Kernels[T], random *rand.Rand, rows, columns, depth, layout int) {
	t.Helper()
	left := [leftFactors]struct {
		name        string
		row, column int
	}{{"plain", depth, 1}, {"transposed", 1, rows}, {"one row", 0, 1}, {"one column", 1, 0}, {"one number", 0, 0}}[layout%leftFactors]
	from := [starts]struct {
		name string
		pick func(c, other Matrix[T]) Matrix[T]
	}{
		{"another matrix", func(_, other Matrix[T]) Matrix[T] { return other }},
		{"c", func(c, _ Matrix[T]) Matrix[T] { return c }},
		{"a repeated row", func(_, other Matrix[T]) Matrix[T] { return other.Repeat(1) }},
	}[layout/leftFactors%starts]
	// The strides all differ, so that none can stand in for another.
	c, b := guarded[T](random, rows, columns), guarded[T](random, depth, columns+maxLanes)
	other := guarded[T](random, rows, columns+2*maxLanes)
	a, before := View[T]{noise[T](random, rows*depth), left.row, left.column}, c.clone()
	start := from.pick(before, other)
	k.Product(c, from.pick(c, other), a, b, rows, columns, depth)
	err := check(c, before, rows, columns, func(i, j int) (float64, float64) {
		sum, size := start.at(i, j), math.Abs(start.at(i, j))
		for n := range depth {
			term := float64(a.Data[i*a.Row+n*a.Column]) * b.at(n, j)
			sum, size = sum+term, size+math.Abs(term)
		}
		return sum, 2 * float64(depth+1) * roundoff[T]() * size // each side rounds a term at most depth+1 times
	})
	if err != nil {
		t.Fatalf("depth %d, a is %s, start is %s: %v", depth, left.name, from.name, err)
	}
}

func TestProductAtEveryNumberOfColumns(t *testing.T) {
	forEachSet(t, productAtEveryNumberOfColumns, productAtEveryNumberOfColumns)
}

func productAtEveryNumberOfColumns[T kernels.Number](t *testing.T, k *Kernels[T], random *rand.Rand) {
	for columns := 1; columns <= maxColumns; columns++ {
		checkProduct(t, k, random, 1+random.IntN(3*tileHeight+1), columns, 1+random.IntN(20), columns)
	}
}

func TestProductInEveryTileAndLayout(t *testing.T) {
	forEachSet(t, productInEveryTileAndLayout, productInEveryTileAndLayout)
}

func productInEveryTileAndLayout[T kernels.Number](t *testing.T, k *Kernels[T], random *rand.Rand) {
	for _, tiling := range k.tilings {
		for rows := 1; rows <= 2*tileHeight+1; rows++ {
			for layout := range leftFactors * starts {
				checkProduct(t, k, random, rows, tiling.width, 1+(rows+layout)%4, layout)
			}
		}
	}
}

func TestElementwiseKernels(t *testing.T) { forEachSet(t, elementwiseKernels, elementwiseKernels) }

func elementwiseKernels[T kernels.Number](t *testing.T, k *Kernels[T], random *rand.Rand) {
	type formula func(a, b, c float64) (want, tolerance float64)
	var (
		sin formula = func(a, _, _ float64) (float64, float64) { return math.Sin(a), 5 * roundoff[T]() }
		cos formula = func(a, _, _ float64) (float64, float64) { return math.Cos(a), 5 * roundoff[T]() }
		ab  formula = func(a, b, _ float64) (float64, float64) { return float64(T(a * b)), 0 }
		ac  formula = func(a, _, c float64) (float64, float64) { return float64(T(a * c)), 0 }
		// The product and the difference may each be rounded, on either side, and both are less than 2.
		abMinusC formula = func(a, b, c float64) (float64, float64) { return a*b - c, 4 * roundoff[T]() }
	)
	const a, b, c, x, y = 0, 1, 2, 3, 4 // the matrices: three operands and two others
	for _, columns := range []int{1, 7, 8, 9, 15, 16, 17, 32, 33, 64, maxColumns} {
		rows := 1 + columns%3
		before := make([]Matrix[T], y+1)
		for i := range before {
			before[i] = guarded[T](random, rows, columns)
		}
		m := slices.Clone(before)
		sinCos := func(x, y Matrix[T]) { k.SinCos(x, y, m[a], rows, columns) }
		mul := func(x, _ Matrix[T]) { k.Mul(x, m[a], m[b], rows, columns) }
		mulBoth := func(x, y Matrix[T]) { k.MulBoth(x, y, m[a], m[b], m[c], rows, columns) }
		mulSub := func(x, _ Matrix[T]) { k.MulSub(x, m[a], m[b], m[c], rows, columns) }
		for _, kernel := range []struct {
			name    string
			run     func(x, y Matrix[T])
			results []formula
		}{
			{"SinCos", sinCos, []formula{sin, cos}},
			{"Mul", mul, []formula{ab}},
			{"MulBoth", mulBoth, []formula{ab, ac}},
			{"MulSub", mulSub, []formula{abMinusC}},
		} {
			for _, into := range [][2]int{{x, y}, {a, y}, {a, c}, {x, a}, {b, a}, {c, b}} {
				for i := range m {
					m[i] = before[i].clone()
				}
				kernel.run(m[into[0]], m[into[1]])
				for n, result := range kernel.results {
					err := check(m[into[n]], before[into[n]], rows, columns, func(i, j int) (float64, float64) {
						return result(before[a].at(i, j), before[b].at(i, j), before[c].at(i, j))
					})
					if err != nil {
						t.Fatalf("%s into matrices %v, result %d: %v", kernel.name, into, n, err)
					}
				}
			}
		}
	}
}

func TestFactorMultipliesWithoutAllocating(t *testing.T) {
	f := NewFactor(2, 3, []float64{1, 2, 3, 4, 5, 6})
	got, x := f.NewResult(), []float64{1, -2}
	if n := testing.AllocsPerRun(2, func() { f.Multiply(got, x) }); n != 0 || !slices.Equal(got, []float64{-7, -8, -9}) {
		t.Errorf("got %v with %v allocations", got, n)
	}
}

// avo goes on to AVX-512's registers when it runs out, which a processor with AVX-512 would not notice.
func TestAVX2KeepsToSixteenRegisters(t *testing.T) {
	assembly, err := os.ReadFile("kernels_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	beyond := regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`)
	if register := beyond.Find(assembly); register != nil {
		t.Errorf("the assembly uses %s", register)
	}
}
