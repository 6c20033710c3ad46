package table

import (
	"math"
	"strconv"
)

// Converting numbers takes a third of eval's time in strconv. These two functions give its results
// faster for everyday numbers, and leave the others to it.

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseFloat is strconv.ParseFloat. Up to 15 digits and their power of ten are exact, so their quotient is rounded correctly.
func parseFloat(text string) (float64, error) {
	var whole int64
	digits, point, sign := 0, -1, 1.0
	for i := range len(text) {
		switch c := text[i]; {
		case c-'0' <= 9 && digits < 15:
			whole, digits = 10*whole+int64(c-'0'), digits+1
		case c == '.' && point < 0:
			point = digits
		case c == '-' && i == 0:
			sign = -1
		default:
			return strconv.ParseFloat(text, 64)
		}
	}
	if digits == 0 {
		return strconv.ParseFloat(text, 64)
	} else if point < 0 {
		point = digits
	}
	return sign * float64(whole) / powersOfTen[digits-point], nil
}

// appendSingle is strconv.AppendFloat(dst, x, 'g', -1, 32).
func appendSingle(dst []byte, x float32) []byte {
	bits := math.Float32bits(x) &^ (1 << 31)
	at := func(bits uint32) float64 { return float64(math.Float32frombits(bits)) }
	size := at(bits)
	if !(0x1p-12 < size && size < 0x1p19) {
		return strconv.AppendFloat(dst, float64(x), 'g', -1, 32)
	}
	// With so many decimals there are at least nine digits, and the products below are exact.
	decimals := min(8-(int(bits>>23)-127)*1233>>12, 12) // 1233/4096 is log₁₀ 2
	scale := powersOfTen[decimals]
	// The whole numbers above below, and up to last, round to x.
	below, last := uint64((size+at(bits-1))/2*scale), uint64((size+at(bits+1))/2*scale)
	unit := 1.0
	for decimals > 0 && below/10 < last/10 {
		below, last, unit, decimals = below/10, last/10, 10*unit, decimals-1
	}
	digits := min(max(uint64(math.RoundToEven(size*scale/unit)), below+1), last)

	var text [16]byte
	first := len(text)
	for place := -decimals; place <= 0 || digits > 0; place++ {
		if place == 0 && decimals > 0 {
			first--
			text[first] = '.'
		}
		first--
		text[first], digits = byte('0'+digits%10), digits/10
	}
	text[first-1] = '-'
	return append(dst, text[first-int(math.Float32bits(x)>>31):]...)
}
