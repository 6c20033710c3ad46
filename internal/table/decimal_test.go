package table

import (
	"flag"
	"math"
	"strconv"
	"testing"
)

var stride = flag.Int("stride", 1009, "between the float32s that are compared with strconv; 1 takes them all")

func TestSinglesAreWrittenAsByStrconv(t *testing.T) {
	var got, want []byte
	check := func(x float32) {
		if got, want = appendSingle(got[:0], x), strconv.AppendFloat(want[:0], float64(x), 'g', -1, 32); string(got) != string(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	for bits := math.Float32bits(0x1p-14); bits < math.Float32bits(0x1p20); bits += uint32(*stride) {
		check(math.Float32frombits(bits))
	}
	for power := -20; power < 30; power++ {
		for _, x := range []float64{math.Ldexp(1, power), math.Pow10(power), float64(power), 0.1 * float64(power), math.NaN(), math.Inf(power)} {
			check(float32(x))
			check(math.Nextafter32(-float32(x), 0))
		}
	}
}

func FuzzNumbersAreReadAsByStrconv(f *testing.F) {
	for _, seed := range []string{"", "-", ".", "-.", "-0", "1.", ".5", "1.2.3", "1-", "--1", "-0.123456", "0.1", "999999999999999", "9007199254740993", "1e3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseFloat(text)
		if want, wantErr := strconv.ParseFloat(text, 64); math.Float64bits(got) != math.Float64bits(want) || (err == nil) != (wantErr == nil) {
			t.Errorf("%q: got %v and %v, want %v and %v", text, got, err, want, wantErr)
		}
	})
}
