package table

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func FuzzReadGrid(f *testing.F) {
	for _, text := range []string{"1,2\n3,4\n", "title\r\n;0,5;1\r\n;nan;-2\r\n", " 1  2\n\n\"3\" 4e38\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := ReadGrid(strings.NewReader(text), "map.csv", func(int, int) error { return nil })
		infinite := slices.ContainsFunc(g.Values, func(x float32) bool { return math.IsInf(float64(x), 0) })
		if err == nil && (len(g.Values) == 0 || len(g.Values) != g.Rows*g.Columns || infinite) {
			t.Errorf("%q gives %+v", text, g)
		}
	})
}
