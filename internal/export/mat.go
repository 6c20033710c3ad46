package export

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf16"
)

// mat is a grid as helperOC has it, in a MAT-file of level 5: createGrid's arguments, and the data with time last.
// The grid's own structure holds function handles, which only MATLAB can write.
type mat struct{ *sampler }

// The types of data elements, and the classes of arrays.
const (
	miInt8, miInt32, miUint32, miDouble, miMatrix, miUTF16 = 1, 5, 6, 9, 14, 17
	mxCell, mxChar, mxDouble                               = 1, 4, 6
)

func (s mat) write(ctx context.Context, w io.Writer) error {
	lo, hi, periodic := s.box()
	for i := range periodic {
		periodic[i]++
	}
	shape, count := s.axes.Counts(), s.axes.Len()*max(len(s.times), 1)
	content := slices.Concat(
		fmt.Appendf(nil, "%-124s\x00\x01IM", "MATLAB 5.0 MAT-file, written by hjlearn"),
		matNumbers("grid_min", lo, len(lo), 1),
		matNumbers("grid_max", hi, len(hi), 1),
		matNumbers("N", convert[float64](shape), len(shape), 1),
		matNumbers("pdDims", convert[float64](periodic), 1, len(periodic)),
		matStrings("state_names", s.file.System.StateNames()),
		matStrings("description", describe(s.file)),
	)
	if c := s.file.Certificate; c != nil {
		content = append(content, matNumbers("certified_level", []float64{c.Level}, 1, 1)...)
	}
	if s.times != nil {
		content = append(content, matNumbers("tau", s.times, 1, len(s.times))...)
	}
	if len(s.times) > 1 || len(shape) == 1 { // an array has at least two dimensions
		shape = append(shape, max(len(s.times), 1))
	}
	content = slices.Concat(content, matHeader("data", mxDouble, shape, 8+8*count), matTag(miDouble, 8*count))
	if _, err := w.Write(content); err != nil {
		return err
	}
	return writeValues[float64](ctx, w, s.sampler, true)
}

func matTag(kind, size int) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(kind)), uint32(size))
}

func matElement[T byte | uint16 | int32 | float64](kind int, data []T) []byte {
	raw, _ := binary.Append(nil, binary.LittleEndian, data) // it fails only on types of no fixed size
	return slices.Concat(matTag(kind, len(raw)), raw, make([]byte, -len(raw)&7))
}

// matHeader starts an array whose content has the given number of bytes.
func matHeader(name string, class int32, shape []int, size int) []byte {
	header := slices.Concat(matElement(miUint32, []int32{class, 0}), matElement(miInt32, convert[int32](shape)), matElement(miInt8, []byte(name)))
	return append(matTag(miMatrix, len(header)+size), header...)
}

func matArray(name string, class int32, content []byte, shape ...int) []byte {
	return append(matHeader(name, class, shape, len(content)), content...)
}

func matNumbers(name string, numbers []float64, shape ...int) []byte {
	return matArray(name, mxDouble, matElement(miDouble, numbers), shape...)
}

func matStrings(name string, texts []string) []byte {
	var cells []byte
	for _, text := range texts {
		// Readers disagree on the length of a character that takes two units.
		units := make([]uint16, 0, len(text))
		for _, r := range text {
			if utf16.RuneLen(r) != 1 {
				r = unicode.ReplacementChar
			}
			units = append(units, uint16(r))
		}
		cells = append(cells, matArray("", mxChar, matElement(miUTF16, units), 1, len(units))...)
	}
	return matArray(name, mxCell, cells, len(texts), 1)
}
