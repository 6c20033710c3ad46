package modelfile

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/program"
)

// withTable returns a file in which three programs read the table.
func withTable(t *testing.T, table *program.Table) *File {
	f := decode(t, stored(t))
	for _, p := range []*program.Program{f.System.Target, f.Network.Value, f.Network.Readout} {
		p.Code = append(p.Code, program.Instruction{Op: program.Lookup, Args: [3]int{0, 1}, Table: table})
	}
	return f
}

func TestATableIsStoredOnce(t *testing.T) {
	table := program.NewTable(100, 50, make([]float32, 5000))
	f := withTable(t, table)
	content := encode(t, f)
	if !reflect.DeepEqual(decode(t, content), f) || !bytes.Contains(content, []byte(`"version":"4"`)) {
		t.Error("the file changed, or has the wrong version")
	}
	if grown := len(content) - len(stored(t)); grown > 4*5000+1000 {
		t.Errorf("a table of 5,000 numbers added %d bytes", grown)
	}
}

func TestAWrongTableIsRefused(t *testing.T) {
	renamed := program.NewTable(1, 2, []float32{1, 2})
	renamed.Digest = program.NewTable(1, 2, []float32{1, 3}).Digest
	for table, want := range map[*program.Table]string{
		renamed:                                 "does not match",
		program.NewTable(2, 2, []float32{1, 2}): "wrong shape",
		program.NewTable(0, 0, nil):             "wrong shape",
		program.NewTable(1, 1, []float32{float32(math.NaN())}): "not finite",
	} {
		if _, err := Read(bytes.NewReader(encode(t, withTable(t, table)))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
