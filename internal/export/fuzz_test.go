package export

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/model"
)

// storedFile is a model file taken apart.
type storedFile struct {
	header   map[string]json.RawMessage
	metadata map[string]string
	data     []byte
	values   [][]int // the places of the JSON values in its model
}

// Of a program's instructions only the last counts, or they would be nearly all.
var jsonValue = regexp.MustCompile(`(?:"[a-z_0-9]+ [-\d][^"]*",)*("(?:[^"\\]|\\.)*"|[-\d][-+.\de]*|true)`)

func takeApart(t testing.TB, content []byte) (s storedFile) {
	end := 8 + binary.LittleEndian.Uint64(content)
	must(t, 0, json.Unmarshal(content[8:end], &s.header))
	must(t, 0, json.Unmarshal(s.header["__metadata__"], &s.metadata))
	s.data, s.values = content[end:], jsonValue.FindAllStringSubmatchIndex(s.metadata["model"], -1)
	return s
}

// edited returns the file with one key or value replaced, and a checksum that fits.
func (s storedFile) edited(value uint, text string) []byte {
	header, metadata, place := maps.Clone(s.header), maps.Clone(s.metadata), s.values[value%uint(len(s.values))]
	metadata["model"] = metadata["model"][:place[2]] + text + metadata["model"][place[3]:]
	metadata["sha256"] = fmt.Sprintf("%x", sha256.Sum256(append([]byte(metadata["model"]), s.data...)))
	header["__metadata__"], _ = json.Marshal(metadata)
	encoded, _ := json.Marshal(header)
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(encoded))), encoded, s.data)
}

// FuzzAModelThatOpensCanBeUsed goes on where the checksum stops modelfile's own fuzzing.
func FuzzAModelThatOpensCanBeUsed(f *testing.F) {
	var files []storedFile
	paths, _ := filepath.Glob("../../testdata/format*/*.safetensors") // the pattern is sound
	for i, path := range paths {
		files = append(files, takeApart(f, read(f, path)))
		for j, text := range []string{"0", "-1", "1e308", "4611686018427387904", "null", `"x"`, `"where 0 1 2"`} {
			f.Add(uint(i), uint(31*j+i), text)
		}
	}
	f.Fuzz(func(t *testing.T, which, value uint, text string) {
		content := files[which%uint(len(files))].edited(value, text)
		m, err := model.Read(bytes.NewReader(content))
		if err != nil {
			return
		}
		const rows = 5
		x := make([]float64, rows*len(m.States()))
		m.NewEvaluator().EvaluateAll(make([]float64, rows), x, func(_ int, a *model.Answer) {
			if len(a.Gradient) != len(m.States()) || len(a.Control) != len(m.Controls()) {
				t.Errorf("the answer %+v does not fit the model", a)
			}
		})
		file, err := modelfile.Read(bytes.NewReader(content))
		onnx, err := newONNX(must(t, file, err), false)
		must(t, 0, must(t, onnx, err).write(context.Background(), io.Discard))
	})
}
