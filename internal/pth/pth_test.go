package pth_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/pth"
	"github.com/hjlearn/hjlearn/internal/pth/pthtest"
)

var storages = map[string][]float32{"0": {0, 1, 2, 3, 4, 5, 6}}

func weights(offset int, shape, strides []int) string {
	return pthtest.Ordered(pthtest.String("w") + pthtest.View("0", offset, shape, strides))
}

func TestATransposedViewIsReadFromATrainingCheckpoint(t *testing.T) {
	optimizer := "}(" + pthtest.String("lr") + "G\x3f\xf0\x00\x00\x00\x00\x00\x00" + pthtest.String("params") + "](K\x00N\x88e" + "u"
	checkpoint := "}(" + pthtest.String("epoch") + "M\xe8\x03" + pthtest.String("model") + weights(1, []int{2, 3}, []int{1, 2}) + pthtest.String("optimizer") + optimizer + "u"
	got, err := pth.Load(pthtest.Archive(t, checkpoint, storages))
	if want := (map[string]pth.Tensor{"w": {Shape: []int{2, 3}, Data: []float32{1, 3, 5, 2, 4, 6}}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestWhatIsNotPlainWeightsIsRefused(t *testing.T) {
	for pickle, want := range map[string]string{
		"cmodules\nSingleBVPNet\n)R":           `names "modules.SingleBVPNet"`,
		"ctorch\nDoubleStorage\n":              "only float32",
		"\x8e\xff\xff\xff\xff\xff\x00\x00\x00": "opcode 0x8e",
		"X\xff\xff\xff\xff":                    "truncated",
		"R":                                    "damaged",
		"K\x01":                                "state dictionary",
		pthtest.Ordered("K\x01K\x02"):          "state dictionary",
		weights(2, []int{2, 3}, []int{3, 1}):   "within its storage",
		weights(0, []int{2}, []int{-1}):        "within its storage",
		weights(0, []int{1 << 30, 1 << 30}, []int{0, 0}): "within its storage",
	} {
		if _, err := pth.Load(pthtest.Archive(t, pickle, storages)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", pickle, err, want)
		}
	}
	if _, err := pth.Load("pth.go"); err == nil || !strings.Contains(err.Error(), "PyTorch 1.6") {
		t.Errorf("a file that is no archive: got %v", err)
	}
}

func TestAnyChangedByteGivesWeightsOrAnError(t *testing.T) {
	pickle := weights(0, []int{2, 3}, []int{3, 1})
	for at := range len(pickle) {
		changed := []byte(pickle)
		changed[at] ^= 0x21
		if tensors, err := pth.Load(pthtest.Archive(t, string(changed), storages)); (err == nil) == (tensors == nil) {
			t.Errorf("byte %d: got %v and %v", at, tensors, err)
		}
	}
}
