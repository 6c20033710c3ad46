// Package pthtest writes checkpoints as torch.save does, for tests.
package pthtest

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hjlearn/hjlearn/internal/pth"
)

// String returns the pickle of a string.
func String(s string) string { return "X" + number(len(s)) + s }

func number(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }

func tuple(numbers []int) (pickle string) {
	for _, n := range numbers {
		pickle += "J" + number(n)
	}
	return "(" + pickle + "t"
}

// View returns the pickle of a tensor.
func View(storage string, offset int, shape, strides []int) string {
	return "ctorch._utils\n_rebuild_tensor_v2\n((" + String("storage") + "ctorch\nFloatStorage\n" + String(storage) + String("cuda:0") + "K\x00tQ" +
		"J" + number(offset) + tuple(shape) + tuple(strides) + "\x89ccollections\nOrderedDict\n)RtR"
}

// Ordered returns the pickle of an OrderedDict, given those of its keys and values in turn.
func Ordered(items string) string { return "ccollections\nOrderedDict\n)R(" + items + "u" }

// Archive returns the path of a checkpoint that holds a pickled value and its storages.
func Archive(t testing.TB, value string, storages map[string][]float32) string {
	t.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	add := func(name string, data []byte) {
		w, err := archive.Create("top/" + name)
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	add("data.pkl", []byte("\x80\x02"+value+"."))
	for name, numbers := range storages {
		data, _ := binary.Append(nil, binary.LittleEndian, numbers) // it fails only on types of no fixed size
		add("data/"+name, data)
	}
	path := filepath.Join(t.TempDir(), "model.pth")
	if err := errors.Join(archive.Close(), os.WriteFile(path, content.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// Save returns the path of a checkpoint that holds a state dictionary of vectors and matrices.
func Save(t testing.TB, tensors map[string]pth.Tensor) string {
	t.Helper()
	items, storages := "", map[string][]float32{}
	for name, tensor := range tensors {
		items += String(name) + View(name, 0, tensor.Shape, append(append([]int{}, tensor.Shape[1:]...), 1))
		storages[name] = tensor.Data
	}
	return Archive(t, Ordered(items), storages)
}
