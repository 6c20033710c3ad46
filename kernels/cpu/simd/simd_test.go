package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hjlearn/hjlearn/internal/program"
)

const (
	roundoff    = 0x1p-24 // the relative error of one float32 operation
	sinCosBound = 3e-7    // as SinCos documents
	sinCosRange = 1e5
	maxColumns  = 130 // two of the widest tiles and a bit
)

func forEachSet(t *testing.T, test func(t *testing.T, k *Kernels[float32], random *rand.Rand)) {
	for _, k := range Available() {
		t.Run(k.Name, func(t *testing.T) { test(t, k.Single, rand.New(rand.NewPCG(1, 2))) })
	}
}

// noise returns n numbers in ±1.
func noise(random *rand.Rand, n int) []float32 {
	data := Alloc[float32](n)
	for i := range data {
		data[i] = 2*random.Float32() - 1
	}
	return data
}

// guarded returns a matrix of noise with a vector to spare after each row, and a row to spare.
func guarded(random *rand.Rand, rows, columns int) Matrix[float32] {
	stride := Pad(columns) + maxLanes
	return Matrix[float32]{noise(random, (rows+1)*stride), stride}
}

func (m Matrix[T]) clone() Matrix[T]    { return Matrix[T]{slices.Clone(m.Data), m.Stride} }
func (m Matrix[T]) at(i, j int) float64 { return float64(m.Data[i*m.Stride+j]) }

// expectation gives element (i, j) of a result, and the error allowed in it.
type expectation func(i, j int) (want, tolerance float64)

// check reports the first element that is wrong, or that has changed outside the padded result.
func check(got, before Matrix[float32], rows, columns int, expect expectation) error {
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

var (
	leftFactors = []struct {
		name string
		view func(data []float32, rows, depth int) View[float32]
	}{
		{"plain", func(data []float32, _, depth int) View[float32] { return Matrix[float32]{data, depth}.View() }},
		{"transposed", func(data []float32, rows, _ int) View[float32] { return Matrix[float32]{data, rows}.View().T() }},
		{"one row", func(data []float32, _, _ int) View[float32] { return View[float32]{data, 0, 1} }},
		{"one column", func(data []float32, _, _ int) View[float32] { return View[float32]{data, 1, 0} }},
		{"one number", func(data []float32, _, _ int) View[float32] { return View[float32]{data, 0, 0} }},
	}
	starts = []struct {
		name string
		pick func(c, other Matrix[float32]) Matrix[float32]
	}{
		{"another matrix", func(_, other Matrix[float32]) Matrix[float32] { return other }},
		{"c", func(c, _ Matrix[float32]) Matrix[float32] { return c }},
		{"a repeated row", func(_, other Matrix[float32]) Matrix[float32] { return other.Repeat(1) }},
	}
)

// checkProduct multiplies with one of the pairs of left factor and start, which layout counts through.
func checkProduct(t *testing.T, k *Kernels[float32], random *rand.Rand, rows, columns, depth, layout int) {
	t.Helper()
	left, from := leftFactors[layout%len(leftFactors)], starts[layout/len(leftFactors)%len(starts)]
	// The strides all differ, so that none can stand in for another.
	c, b := guarded(random, rows, columns), guarded(random, depth, columns+maxLanes)
	other := guarded(random, rows, columns+2*maxLanes)
	a, before := left.view(noise(random, rows*depth), rows, depth), c.clone()
	start := from.pick(before, other)
	k.Product(c, from.pick(c, other), a, b, rows, columns, depth)
	err := check(c, before, rows, columns, func(i, j int) (float64, float64) {
		sum, size := start.at(i, j), math.Abs(start.at(i, j))
		for n := range depth {
			term := float64(a.Data[i*a.Row+n*a.Column]) * b.at(n, j)
			sum, size = sum+term, size+math.Abs(term)
		}
		return sum, float64(depth+1) * roundoff * size // no term is rounded more than depth+1 times
	})
	if err != nil {
		t.Fatalf("depth %d, a is %s, start is %s: %v", depth, left.name, from.name, err)
	}
}

func TestProductAtEveryNumberOfColumns(t *testing.T) {
	forEachSet(t, func(t *testing.T, k *Kernels[float32], random *rand.Rand) {
		for columns := 1; columns <= maxColumns; columns++ {
			checkProduct(t, k, random, 1+random.IntN(3*tileHeight+1), columns, 1+random.IntN(20), columns)
		}
	})
}

func TestProductInEveryTileAndLayout(t *testing.T) {
	forEachSet(t, func(t *testing.T, k *Kernels[float32], random *rand.Rand) {
		for _, tiling := range k.tilings {
			for rows := 1; rows <= 2*tileHeight+1; rows++ {
				for layout := range len(leftFactors) * len(starts) {
					checkProduct(t, k, random, rows, tiling.width, 1+(rows+layout)%4, layout)
				}
			}
		}
	})
}

func TestElementwiseKernels(t *testing.T) {
	type formula func(a, b, c float64) (want, tolerance float64)
	var (
		sin formula = func(a, _, _ float64) (float64, float64) { return math.Sin(a), sinCosBound }
		cos formula = func(a, _, _ float64) (float64, float64) { return math.Cos(a), sinCosBound }
		ab  formula = func(a, b, _ float64) (float64, float64) { return float64(float32(a * b)), 0 }
		ac  formula = func(a, _, c float64) (float64, float64) { return float64(float32(a * c)), 0 }
		// The product and the difference may each be rounded, and both are less than 2.
		abMinusC formula = func(a, b, c float64) (float64, float64) { return a*b - c, 2 * roundoff }
	)
	const a, b, c, x, y = 0, 1, 2, 3, 4 // the matrices: three operands and two others
	forEachSet(t, func(t *testing.T, k *Kernels[float32], random *rand.Rand) {
		for _, columns := range []int{1, 7, 8, 9, 15, 16, 17, 32, 33, 64, maxColumns} {
			rows := 1 + columns%3
			before := make([]Matrix[float32], y+1)
			for i := range before {
				before[i] = guarded(random, rows, columns)
			}
			m := slices.Clone(before)
			sinCos := func(x, y Matrix[float32]) { k.SinCos(x, y, m[a], rows, columns) }
			mul := func(x, _ Matrix[float32]) { k.Mul(x, m[a], m[b], rows, columns) }
			mulBoth := func(x, y Matrix[float32]) { k.MulBoth(x, y, m[a], m[b], m[c], rows, columns) }
			mulSub := func(x, _ Matrix[float32]) { k.MulSub(x, m[a], m[b], m[c], rows, columns) }
			for _, kernel := range []struct {
				name    string
				run     func(x, y Matrix[float32])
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
	})
}

// padded returns a copy of the numbers that ends on a whole vector.
func padded(numbers []float32) []float32 {
	data := Alloc[float32](Pad(len(numbers)))
	copy(data, numbers)
	return data
}

func sinCosOf(k *Kernels[float32], z []float32) (sin, cos []float32) {
	sin, cos = padded(z), padded(z)
	k.SinCos(Matrix[float32]{Data: sin}, Matrix[float32]{Data: cos}, Matrix[float32]{Data: padded(z)}, 1, len(z))
	return sin, cos
}

func TestSinCosKeepsItsBound(t *testing.T) {
	forEachSet(t, func(t *testing.T, k *Kernels[float32], random *rand.Rand) {
		z := []float32{0, 1e-30, -1e-40, sinCosRange, -sinCosRange}
		for _, scale := range []float32{2, 30, 1000, sinCosRange} {
			for _, x := range noise(random, 1000) {
				// Odd multiples of π/2 are where the polynomials end.
				z = append(z, scale*x, float32(math.Trunc(float64(scale*x)/(math.Pi/2))*(math.Pi/2)))
			}
		}
		sin, cos := sinCosOf(k, z)
		for i, z := range z {
			wantSin, wantCos := math.Sincos(float64(z))
			if miss := max(math.Abs(float64(sin[i])-wantSin), math.Abs(float64(cos[i])-wantCos)); !(miss <= sinCosBound) {
				t.Fatalf("SinCos(%v) = %v, %v, which is off by %.3g", z, sin[i], cos[i], miss)
			}
		}
	})
}

// bounded is what remains of a sine or cosine beyond sinCosRange.
func bounded(x float32) bool { return math.Abs(float64(x)) <= 1+sinCosBound }

func TestSinCosOfHugeArgumentsIsBounded(t *testing.T) {
	forEachSet(t, func(t *testing.T, k *Kernels[float32], _ *rand.Rand) {
		z := []float32{math.MaxFloat32, -math.MaxFloat32}
		for x := sinCosRange; x < math.MaxFloat32; x *= 1.1 {
			z = append(z, float32(x), float32(-x))
		}
		sin, cos := sinCosOf(k, z)
		for i, z := range z {
			if !bounded(sin[i]) || !bounded(cos[i]) {
				t.Fatalf("SinCos(%v) = %v, %v", z, sin[i], cos[i])
			}
		}
	})
}

func isNaN(x float32) bool { return math.IsNaN(float64(x)) }

func TestSinCosKeepsNaNInItsLane(t *testing.T) {
	forEachSet(t, func(t *testing.T, k *Kernels[float32], random *rand.Rand) {
		for lane := range maxLanes {
			z := noise(random, maxLanes)
			z[lane] = float32(math.NaN())
			sin, cos := sinCosOf(k, z)
			for i, z := range z {
				if isNaN(sin[i]) != isNaN(z) || isNaN(cos[i]) != isNaN(z) {
					t.Fatalf("lane %d: SinCos(%v) = %v, %v", i, z, sin[i], cos[i])
				}
			}
		}
	})
}

// operands returns every pair of awkward numbers in a and b, followed by noise.
func operands(random *rand.Rand) (a, b, c []float32) {
	awkward := []float32{float32(math.NaN())}
	for _, x := range []float32{0, 1e-40, 0.5, 1, 2.5, 3, 1<<23 - 0.5, 1e10, math.MaxFloat32, float32(math.Inf(1))} {
		awkward = append(awkward, x, -x)
	}
	for _, x := range awkward {
		for _, y := range awkward {
			a, b, c = append(a, x), append(b, y), append(c, awkward[random.IntN(len(awkward))])
		}
	}
	return append(a, noise(random, 100)...), append(b, noise(random, 100)...), append(c, noise(random, 100)...)
}

// agrees reports whether got will do for op's result. Except in Sin and Cos it must be the float64
// result rounded, down to the sign of a zero: rounding twice is harmless for + - × ÷ and √.
func agrees(op program.Op, a, got float32, want float64) bool {
	switch {
	case math.IsNaN(want):
		return isNaN(got)
	case op != program.Sin && op != program.Cos:
		return math.Float32bits(got) == math.Float32bits(float32(want))
	case math.Abs(float64(a)) > sinCosRange:
		return bounded(got)
	}
	return math.Abs(float64(got)-want) <= sinCosBound
}

func TestApplyMatchesEveryOp(t *testing.T) {
	forEachSet(t, func(t *testing.T, k *Kernels[float32], random *rand.Rand) {
		a, b, c := operands(random)
		n, guard := len(a), noise(random, maxLanes)
		for op := program.Const + 1; op < program.NumOps; op++ {
			const spare, apart = 3, 4 // after the three operands
			for _, into := range []int{apart, 0, 1, 2} {
				var v [apart + 1][]float32
				for i, numbers := range [...][]float32{a, b, c, c, c} {
					v[i] = append(padded(numbers), guard...)
				}
				k.Apply(op, v[into], v[spare], v[0], v[1], v[2], n)
				if !slices.Equal(v[into][Pad(n):], guard) || !slices.Equal(v[spare][Pad(n):], guard) {
					t.Errorf("%v wrote past Pad(%d)", op, n)
				}
				for i, got := range v[into][:n] {
					if want := op.Apply(float64(a[i]), float64(b[i]), float64(c[i])); !agrees(op, a[i], got, want) {
						t.Errorf("%v%v into vector %d = %v, want %v", op, []float32{a[i], b[i], c[i]}[:op.Arity()], into, got, want)
						break
					}
				}
			}
		}
	})
}
