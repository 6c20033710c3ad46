package main

import (
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

func (s isa) mantissaBits() int { return pick(s, 23, 52) }
func (s isa) bias() float64     { return pick(s, 127.0, 1023) }

// rounder is the number whose addition leaves the nearest whole number in the lowest bits.
func (s isa) rounder() float64 { return math.Ldexp(1.5, s.mantissaBits()) }

// reduce takes the nearest multiple of a period, given as a sum of parts, off x. It returns the
// rest, and the count of periods plus the rounder.
func (s isa) reduce(x vector, period ...float64) (rest, rounded vector) {
	rounded = s.load(s.constant(s.rounder()))
	s.addProduct(rounded, x, s.constant(1/(period[0]+period[1])))
	count := s.sub(rounded, s.constant(s.rounder()))
	for _, part := range period {
		s.subProduct(x, count, s.constant(part))
	}
	return x, rounded
}

// polynomial has its coefficients from the highest power down.
func (s isa) polynomial(x vector, coefficients ...float64) vector {
	sum := s.load(s.constant(coefficients[0]))
	for _, c := range coefficients[1:] {
		s.mulAdd(sum, x, s.constant(c))
	}
	return sum
}

// sinCosSingle follows the Go function sinCos32.
func (s isa) sinCosSingle(x vector) vectors {
	const piHigh = 3.1415927410125732
	r, turns := s.reduce(x, piHigh, math.Pi-piHigh)
	sign := s.shiftLeft(turns, 31)
	r = s.clamp(r, 1.6)
	square := s.mul(r, r)
	sin := s.mul(s.polynomial(square, 2.59975167e-06, -0.000198064789, 0.00833301542, -0.16666657, 1), r)
	cos := s.polynomial(square, 2.31912687e-05, -0.00138557979, 0.0416639736, -0.499999318, 1)
	return vectors{s.xor(sin, sign), s.xor(cos, sign)}
}

// sinCosDouble takes off quarter turns, so that both results stay accurate near their zeros.
// The polynomials on ±π/4 are Cephes's.
func (s isa) sinCosDouble(x vector) vectors {
	r, quarters := s.reduce(x, math.Pi/2, 6.123233995736766e-17, -1.4973849048591698e-33)
	r = s.clamp(r, 1)
	square := s.mul(r, r)
	sin := s.mul(r, s.polynomial(square, 1.58962301576546568060e-10, -2.50507477628578072866e-8, 2.75573136213857245213e-6,
		-1.98412698295895385996e-4, 8.33333333332211858878e-3, -1.66666666666666307295e-1, 1))
	cos := s.polynomial(square, -1.13585365213876817300e-11, 2.08757008419747316778e-9, -2.75573141792967388112e-7,
		2.48015872888517045348e-5, -1.38888888888730564116e-3, 4.16666666666665929218e-2, -0.5, 1)
	odd, half := s.shiftLeft(quarters, 63), s.apply(VANDPS, s.shiftLeft(quarters, 62), s.signBit())
	swap := s.signs(odd)
	return vectors{s.xor(s.choose(swap, cos, sin), half), s.xor(s.choose(swap, sin, cos), s.xor(half, odd))}
}

// ln2 returns log 2 as a sum of two numbers.
func (s isa) ln2() (high, low float64) {
	const single = 0.693147182464599609375
	return pick(s, single, math.Ln2), pick(s, math.Ln2-single, 2.3190468138462996e-17)
}

// splitExp returns a whole n and a small p with exp x = 2ⁿ·(1 + p).
func (s isa) splitExp(x vector) (n, p vector) {
	high, low := s.ln2()
	r, rounded := s.reduce(x, high, low)
	taylor := []float64{1}
	for k := 2; k <= pick(s, 7, 13); k++ {
		taylor = slices.Insert(taylor, 0, taylor[0]/float64(k))
	}
	return s.sub(rounded, s.constant(s.rounder())), s.mul(r, s.polynomial(r, taylor...))
}

// powerOfTwo needs a whole n for which the result is normal.
func (s isa) powerOfTwo(n vector) vector {
	return s.shiftLeft(s.add(n, s.constant(s.rounder()+s.bias())), s.mantissaBits())
}

// exp scales in two steps, so that it overflows and underflows where it should.
func (s isa) exp(x vector) vector {
	n, p := s.splitExp(s.clamp(x, pick(s, 105.0, 750)))
	half := s.mul(n, s.constant(0.5))
	s.floor(half)
	return s.mul(s.mul(s.add(p, s.constant(1)), s.powerOfTwo(half)), s.powerOfTwo(s.sub(n, half)))
}

// tanh is t/(t + 2) with t = exp(2|x|) - 1, and the sign of x.
func (s isa) tanh(x vector) vector {
	sign := s.apply(VANDPS, x, s.signBit())
	size := s.clamp(s.xor(x, sign), 20)
	n, p := s.splitExp(s.add(size, size))
	scale := s.powerOfTwo(n)
	t := s.sub(scale, s.constant(1))
	s.addProduct(t, scale, p)
	return s.xor(s.div(t, s.add(t, s.constant(2))), sign)
}

// log writes x as 2ⁿ·m with m between √½ and √2, and sums the series of 2·atanh((m-1)/(m+1)).
func (s isa) log(x vector) vector {
	mantissa, addBits := s.mantissaBits(), pick(s, VPADDD, VPADDQ)
	whole := math.Ldexp(1, mantissa) // from here on, the lowest bit counts 1
	subnormal := s.compare(less, x, s.constant(math.Exp2(1-s.bias())))
	scaled := s.choose(subnormal, s.mul(x, s.constant(whole)), x)
	offset := s.choose(subnormal, s.constant(whole+s.bias()+float64(mantissa)), s.load(s.constant(whole+s.bias())))

	root := s.bitsOf(math.Sqrt2 / 2)
	shifted := s.apply(addBits, scaled, s.pattern(s.bitsOf(1)-root))
	exponent := s.apply(pick(s, VPSRLD, VPSRLQ), shifted, operand.U8(mantissa))
	n := s.sub(s.apply(VORPS, exponent, s.constant(whole)), offset)
	m := s.apply(addBits, s.apply(VANDPS, shifted, s.pattern(1<<mantissa-1)), s.pattern(root))

	var series []float64
	for k := pick(s, 9, 21); k > 0; k -= 2 {
		series = append(series, 2/float64(k))
	}
	ratio := s.div(s.sub(m, s.constant(1)), s.add(m, s.constant(1)))
	result := s.mul(ratio, s.polynomial(s.mul(ratio, ratio), series...))
	high, low := s.ln2()
	s.addProduct(result, n, s.constant(low))
	s.addProduct(result, n, s.constant(high))

	result = s.choose(s.compare(less, x, s.constant(math.Inf(1))), result, x)
	result = s.choose(s.compare(less, x, s.constant(0)), s.constant(math.NaN()), result)
	return s.choose(s.compare(equal, x, s.constant(0)), s.constant(math.Inf(-1)), result)
}
