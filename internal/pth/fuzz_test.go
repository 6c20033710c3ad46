package pth_test

import (
	"testing"
	"testing/fstest"

	"github.com/hjlearn/hjlearn/internal/pth"
	"github.com/hjlearn/hjlearn/internal/pth/pthtest"
)

func FuzzPickle(f *testing.F) {
	f.Add(weights(0, []int{2, 3}, []int{3, 1}))
	f.Add("}(" + pthtest.String("model") + weights(1, []int{2, 3}, []int{1, 2}) + "q\x01" + pthtest.String("more") + "](h\x01N\x88eu")
	f.Fuzz(func(t *testing.T, pickle string) {
		tensors, _ := pth.Read(fstest.MapFS{"top/data.pkl": {Data: []byte(pickle + ".")}, "top/data/0": {Data: make([]byte, 4*7)}})
		for name, tensor := range tensors {
			count := 1
			for _, length := range tensor.Shape {
				count *= length
			}
			if count != len(tensor.Data) || count > 7 {
				t.Errorf("tensor %q has the shape %v and %d numbers", name, tensor.Shape, len(tensor.Data))
			}
		}
	})
}
