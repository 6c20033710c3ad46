package raster

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math"
	"regexp"
	"strconv"
)

func damaged(cause error) error {
	return fmt.Errorf("the picture is damaged (%w); save it again", cause)
}

// decodePNG takes brightness for the mean of red, green and blue, as ROS does.
func decodePNG(content []byte) (*Raster, error) {
	size, err := png.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return nil, damaged(err)
	}
	r, err := newPicture(size.Height, size.Width)
	if err != nil {
		return nil, err
	}
	decoded, err := png.Decode(bytes.NewReader(content))
	if err != nil {
		return nil, damaged(err)
	}
	pixels := decoded.(image.RGBA64Image) // as all of the standard library's images are
	for i := range r.Values {
		c := pixels.RGBA64At(i%r.Columns, i/r.Columns)
		if c.A < 1<<15 {
			r.Values[i] = float32(math.NaN())
			continue
		}
		r.Values[i] = (float32(c.R) + float32(c.G) + float32(c.B)) / (3 * float32(c.A)) // the channels are premultiplied
		r.coloured = r.coloured || c.R != c.G || c.G != c.B
	}
	return r, nil
}

const pgmNumber = `(?:\s|#[^\r\n]*[\r\n])+(\d+)`

// pgmHeader has the encoding, the width, the height and the level of white.
var pgmHeader = regexp.MustCompile(`^P([25])` + pgmNumber + pgmNumber + pgmNumber + `(?:\r\n|\s)`)

var errShort = damaged(errors.New("it ends before its last pixel"))

func decodePGM(content []byte) (*Raster, error) {
	header := pgmHeader.FindSubmatch(content)
	number := func(i int) int {
		n, _ := strconv.Atoi(string(header[i])) // the largest int, if it is larger
		return n
	}
	data, white := content[len(header[0]):], number(4)
	if white < 1 || white > math.MaxUint16 {
		return nil, damaged(fmt.Errorf("its level of white is %d", white))
	}
	r, err := newPicture(number(3), number(2))
	if err != nil {
		return nil, err
	}
	if number(1) == 2 {
		err = readPlainLevels(r.Values, data)
	} else {
		err = readRawLevels(r.Values, data, white)
	}
	if err != nil {
		return nil, err
	}
	for i, level := range r.Values {
		if r.Values[i] = level / float32(white); r.Values[i] > 1 {
			return nil, damaged(fmt.Errorf("%s is brighter than its white", r.describeCell(i)))
		}
	}
	return r, nil
}

func readRawLevels(levels []float32, data []byte, white int) error {
	size := 1
	if white > math.MaxUint8 {
		size = 2
	}
	if len(data) < size*len(levels) {
		return errShort
	}
	for i := range levels {
		for _, digit := range data[i*size:][:size] {
			levels[i] = 256*levels[i] + float32(digit)
		}
	}
	return nil
}

func readPlainLevels(levels []float32, data []byte) error {
	for line := range bytes.Lines(data) {
		line, _, _ = bytes.Cut(line, []byte("#"))
		for word := range bytes.FieldsSeq(line) {
			level, err := strconv.ParseUint(string(word), 10, 16)
			if err != nil {
				return damaged(fmt.Errorf("%.20q is not a level of grey", word))
			} else if len(levels) == 0 {
				return damaged(errors.New("it has more pixels than its header says"))
			}
			levels[0], levels = float32(level), levels[1:]
		}
	}
	if len(levels) > 0 {
		return errShort
	}
	return nil
}
