package modelfile

import (
	"bytes"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestAGridIsKeptWholeAndCheckedOnReading(t *testing.T) {
	content, err := os.ReadFile("../../testdata/format3/braking.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	f := decode(t, content)
	if again := encode(t, f); !reflect.DeepEqual(decode(t, again), f) || !bytes.Contains(again, []byte(`"version":"3"`)) {
		t.Error("the file changed, or lost its version")
	}
	for want, edit := range map[string]func(*Grid){
		"not finite":      func(g *Grid) { g.Values[5] = float32(math.Inf(1)) },
		"number of value": func(g *Grid) { g.Values = g.Values[1:] },
		"do not rise":     func(g *Grid) { g.Times[1] = 0 },
		"empty":           func(g *Grid) { g.Axes[0].Step = 0 },
		"1 axes":          func(g *Grid) { g.Axes = g.Axes[1:] },
		"missing":         func(g *Grid) { g.Readout = nil },
	} {
		f := decode(t, content)
		edit(f.Grid)
		if _, err := Read(bytes.NewReader(encode(t, f))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
