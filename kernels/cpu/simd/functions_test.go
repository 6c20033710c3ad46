package simd

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// padded returns a copy of the numbers with room for whole strips.
func padded[T kernels.Number](numbers []T) []T {
	return append(Alloc[T](len(numbers) + Strip[T]())[:0], numbers...)
}

func call[T kernels.Number](k *Kernels[T], function program.Op, a []T) (x, y []T) {
	x, y = padded(a), padded(a)
	k.Call(function, x, y, x, x)
	return x, y
}

// awkward returns numbers at the edges of a precision, and NaN among them.
func awkward[T kernels.Number]() []T {
	numbers := []T{T(math.NaN())}
	for _, x := range []float64{0, 1e-310, 1e-40, 0.5, 1, 2.5, 3, 88.5, 100, 709, 740, 1<<23 - 0.5, 1e10, math.MaxFloat32, math.MaxFloat64, math.Inf(1)} {
		numbers = append(numbers, T(x), T(-x))
	}
	return numbers
}

// near reports whether got is want to within some ulps. With none, even the sign of zero must agree.
func near[T kernels.Number](got T, want, ulps float64) bool {
	g, w, ulp := float64(got), float64(T(want)), max(2*roundoff[T]()*math.Abs(want), math.SmallestNonzeroFloat64)
	if isSingle[T]() {
		ulp = max(ulp, math.SmallestNonzeroFloat32)
	}
	return math.IsNaN(g) && math.IsNaN(w) || math.Float64bits(g) == math.Float64bits(w) ||
		ulps > 0 && !math.IsInf(w, 0) && math.Abs(g-w) <= ulps*ulp
}

func TestSinCosKeepsItsBound(t *testing.T) { forEachSet(t, sinCosKeepsItsBound, sinCosKeepsItsBound) }

func sinCosKeepsItsBound[T kernels.Number](t *testing.T, k *Kernels[T], random *rand.Rand) {
	// Package math's own reduction is good to an absolute error only.
	largest, bound := 1e12, 4*roundoff[T]()
	if isSingle[T]() {
		largest, bound = 1e5, 3e-7
	}
	z := awkward[T]()
	for _, scale := range []float64{2, 30, 1000, largest} {
		for _, x := range noise[float64](random, 1000) {
			// The polynomials end at multiples of π/4.
			z = append(z, T(scale*x), T(math.Trunc(scale*x/(math.Pi/4))*(math.Pi/4)))
		}
	}
	for x := largest; x < math.MaxFloat32; x *= 1.1 {
		z = append(z, T(x), T(-x))
	}
	sin, cos := call(k, program.Sin, z)
	for i, z := range z {
		wantSin, wantCos := math.Sincos(float64(z))
		for _, pair := range [][2]float64{{float64(sin[i]), wantSin}, {float64(cos[i]), wantCos}} {
			got, want := pair[0], pair[1]
			if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got) > 1+bound || math.Abs(float64(z)) <= largest && math.Abs(got-want) > bound {
				t.Fatalf("of %v got %v and %v, want %v and %v", z, sin[i], cos[i], wantSin, wantCos)
			}
		}
	}
}

func TestFunctionsAreWithinFourUlps(t *testing.T) { forEachSet(t, withinFourUlps, withinFourUlps) }

func withinFourUlps[T kernels.Number](t *testing.T, k *Kernels[T], random *rand.Rand) {
	a := awkward[T]()
	for _, x := range noise[float64](random, 1000) {
		a = append(a, T(1e-6*x), T(x), T(1+x/100), T(20*x), T(700*x), T(math.Exp(700*x)))
	}
	for _, function := range []program.Op{program.Exp, program.Log, program.Tanh} {
		results, _ := call(k, function, a)
		for i, got := range results {
			if function == program.Log && math.Abs(float64(a[i])) < 0x1p-1022 && a[i] != 0 {
				continue // package math gets this wrong on amd64
			}
			if want := function.Apply(float64(a[i]), 0, 0); !near(got, want, 4) {
				t.Errorf("%v(%v) = %v, want %v", function, a[i], got, want)
				break
			}
		}
	}
}

func TestInterpretEveryOpcode(t *testing.T) { forEachSet(t, everyOpcode, everyOpcode) }

// everyOpcode wants the float64 result rounded: rounding twice is harmless for + - × ÷ and √.
func everyOpcode[T kernels.Number](t *testing.T, k *Kernels[T], random *rand.Rand) {
	const x, a, b, result = 0, 1, 2, 3 // rows
	check := func(code Opcode, values []T, meaning func(x, a, b float64) float64) {
		n := len(values) * len(values)
		file := NewMatrix[T](result+1, n+Strip[T]())
		for i := range n {
			file.Row(x).Data[i], file.Row(a).Data[i], file.Row(b).Data[i] = values[i/len(values)], values[random.IntN(len(values))], values[i%len(values)]
		}
		for scalar := None; scalar < len(values); scalar++ {
			in := Instruction{Op: code, From: None, A: a, B: b, To: result}
			if scalar != None {
				in.Op, in.B = code+ScalarB, int32(scalar)
			}
			k.Interpret([]Instruction{{Op: Neg, From: x, To: None}, {Op: Neg, From: None, To: None}, in}, file, values, n)
			for i, got := range file.Row(result).Data[:n] {
				right := file.at(b, i)
				if scalar != None {
					right = float64(values[scalar])
				}
				if want := meaning(file.at(x, i), file.at(a, i), right); !near(got, want, 0) {
					t.Fatalf("opcode %d of %v, %v and %v gives %v, want %v", in.Op, file.at(x, i), file.at(a, i), right, got, want)
				}
			}
		}
	}
	for op, code := range Plain {
		check(code, awkward[T](), func(x, _, b float64) float64 { return op.Apply(x, b, 0) })
	}
	check(Where, awkward[T](), program.Where.Apply)
	for code, meaning := range map[Opcode]func(x, a, b float64) float64{
		AddProduct: func(x, a, b float64) float64 { return x + a*b },
		SubProduct: func(x, a, b float64) float64 { return x - a*b },
		ProductSub: func(x, a, b float64) float64 { return a*b - x },
		MulAdd:     func(x, a, b float64) float64 { return x*a + b },
		ScaleAdd:   func(x, a, b float64) float64 { return x*b + a },
		SubFrom:    func(x, _, b float64) float64 { return b - x },
		DivInto:    func(x, _, b float64) float64 { return b / x },
		Load:       func(_, _, b float64) float64 { return b },
	} {
		check(code, []T{-7, -2, 0.5, 1, 3, 5, 11, 13, 17}, meaning) // exact, whether fused or not
	}
}
