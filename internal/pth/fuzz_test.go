package pth_test

import (
	"testing"

	"github.com/hjlearn/hjlearn/internal/pth"
	"github.com/hjlearn/hjlearn/internal/pth/pthtest"
)

// The archive stays sound, as its checksums would stop nearly every change before it reached the pickle.
func FuzzPickle(f *testing.F) {
	f.Add(weights(0, []int{2, 3}, []int{3, 1}))
	f.Add("}(" + pthtest.String("model") + weights(1, []int{2, 3}, []int{1, 2}) + "q\x01" + pthtest.String("more") + "](h\x01N\x88eu")
	f.Fuzz(func(t *testing.T, pickle string) {
		tensors, _ := pth.Load(pthtest.Archive(t, pickle, storages))
		for name, tensor := range tensors {
			count := 1
			for _, length := range tensor.Shape {
				count *= length
			}
			if count != len(tensor.Data) || count > len(storages["0"]) {
				t.Errorf("tensor %q has the shape %v and %d numbers", name, tensor.Shape, len(tensor.Data))
			}
		}
	})
}
