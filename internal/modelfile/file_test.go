package modelfile

import (
	"bytes"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// stored returns a checkpoint of format 1. Every later release must open it, so it never changes.
func stored(t testing.TB) []byte {
	t.Helper()
	content, err := os.ReadFile("../../testdata/format1/air3d.checkpoint")
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func decode(t *testing.T, content []byte) *File {
	t.Helper()
	f, err := Read(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func encode(t *testing.T, f *File) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := f.Write(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestWritingLosesNothing(t *testing.T) {
	f := decode(t, stored(t))
	if len(f.State) == 0 || f.Finished() || !reflect.DeepEqual(decode(t, encode(t, f)), f) {
		t.Error("the file changed, or was not the checkpoint that it should be")
	}
}

func TestEveryTruncationAndChangedByteIsRefusedOrHarmless(t *testing.T) {
	content := stored(t)
	want := decode(t, content)
	for at := 0; at < len(content); at += 1 + at/50 {
		if _, err := Read(bytes.NewReader(content[:at])); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("cut at %d: %v", at, err)
		}
	}
	for at := 0; at < len(content); at += 13 + at/100 {
		changed := slices.Clone(content)
		changed[at] ^= 1
		if got, err := Read(bytes.NewReader(changed)); err == nil && !reflect.DeepEqual(got.Network, want.Network) {
			t.Fatalf("a changed byte at %d gave another model", at)
		}
	}
}

func TestForeignAndUnsoundFilesAreNamed(t *testing.T) {
	edited := func(edit func(*File)) string {
		f := decode(t, stored(t))
		edit(f)
		return string(encode(t, f))
	}
	for content, want := range map[string]string{
		"t,x,y,theta\n1,0,0,0\n":             "not an hjlearn model",
		"PK\x03\x04 a zip archive":           "not an hjlearn model",
		"\x02\x00\x00\x00\x00\x00\x00\x00{}": "not an hjlearn model",
		"\x20\x00\x00\x00\x00\x00\x00\x00" + `{"__metadata__":{"format":"pt"}}`: "not an hjlearn model",
		strings.Replace(string(stored(t)), `"version":"1"`, `"version":"9"`, 1): "upgrade hjlearn",
		edited(func(f *File) { f.System = nil }):                                "no problem",
		edited(func(f *File) { f.System.Kind = "other" }):                       "unknown kind",
		edited(func(f *File) { f.System.Spheres = [][]int{{7}} }):               "unit sphere",
		edited(func(f *File) { f.System.Policy = nil }):                         "policy",
		edited(func(f *File) { f.Network.Readout.Outputs[0] = 1 << 20 }):        "does not exist",
		edited(func(f *File) { f.Network.Weights[3] = float32(math.NaN()) }):    "not finite",
	} {
		if _, err := Read(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(stored(f))
	small, err := os.ReadFile("../../testdata/format2/riccati.safetensors")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(small)
	f.Fuzz(func(t *testing.T, content []byte) {
		if file, err := Read(bytes.NewReader(content)); err == nil && file.Law == nil && len(file.Network.Weights) != file.Network.Len() {
			t.Error("a file was accepted with the wrong number of weights")
		}
	})
}
