package export

import (
	"archive/zip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/hjlearn/hjlearn/internal/system"
)

// npz is a grid as hj_reachability has it: time comes first, and runs from 0 downwards for a backward problem.
type npz struct{ *sampler }

func (s npz) write(ctx context.Context, w io.Writer) error {
	archive := &npzArchive{Writer: zip.NewWriter(w)}
	lo, hi, periodic := s.box()
	shape := s.axes.Counts()
	addNumbers(archive, "lo", "<f8", lo, len(lo))
	addNumbers(archive, "hi", "<f8", hi, len(hi))
	addNumbers(archive, "shape", "<i8", convert[int64](shape), len(shape))
	addNumbers(archive, "periodic_dims", "<i8", convert[int64](periodic), len(periodic))
	archive.addStrings("state_names", s.file.System.StateNames())
	archive.addStrings("description", describe(s.file))
	if c := s.file.Certificate; c != nil {
		addNumbers(archive, "certified_level", "<f8", []float64{c.Level})
	}
	if s.times != nil {
		times := make([]float64, len(s.times))
		for k, t := range s.times {
			if times[k] = t; s.file.System.Kind != system.Forward {
				times[k] = 0 - t // and not -0
			}
		}
		addNumbers(archive, "times", "<f8", times, len(times))
		shape = append([]int{len(times)}, shape...)
	}
	archive.add("values", "<f4", shape, func(w io.Writer) error { return writeValues[float32](ctx, w, s.sampler, false) })
	return errors.Join(archive.err, archive.Close())
}

// npzArchive keeps its first error.
type npzArchive struct {
	*zip.Writer
	err error
}

// add writes an array in version 1.0 of NumPy's format.
func (a *npzArchive) add(name, dtype string, shape []int, data func(io.Writer) error) {
	const magic, alignment = "\x93NUMPY\x01\x00", 64
	header := "{'descr': '" + dtype + "', 'fortran_order': False, 'shape': ("
	for _, length := range shape {
		header += fmt.Sprint(length, ", ")
	}
	header += ")}"
	header += strings.Repeat(" ", -(len(magic)+2+len(header)+1)&(alignment-1)) + "\n"
	var w io.Writer
	if a.err == nil {
		w, a.err = a.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store})
	}
	if a.err == nil {
		_, a.err = w.Write(append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(header))), header...))
	}
	if a.err == nil {
		a.err = data(w)
	}
}

func addNumbers[T int64 | float64](a *npzArchive, name, dtype string, numbers []T, shape ...int) {
	a.add(name, dtype, shape, func(w io.Writer) error { return binary.Write(w, binary.LittleEndian, numbers) })
}

func (a *npzArchive) addStrings(name string, texts []string) {
	longest := 1
	for _, text := range texts {
		longest = max(longest, utf8.RuneCountInString(text))
	}
	a.add(name, fmt.Sprint("<U", longest), []int{len(texts)}, func(w io.Writer) (err error) {
		for i := 0; i < len(texts) && err == nil; i++ {
			padded := make([]rune, longest)
			copy(padded, []rune(texts[i]))
			err = binary.Write(w, binary.LittleEndian, padded)
		}
		return err
	})
}
