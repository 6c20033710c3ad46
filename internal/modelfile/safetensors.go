package modelfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// A safetensors file is the length of a header in 8 bytes, the header, and the tensors' bytes.
// The header is a JSON object with an entry for each tensor and one for the metadata.

const (
	metadataKey = "__metadata__"
	maxHeader   = 100_000_000 // the format's own limit
)

var (
	errForeign   = errors.New("not an hjlearn model file; make one with `hjlearn train`")
	errTruncated = errors.New("the model file is truncated; copy or train it again")
)

// tensor holds numbers of one of the two types.
type tensor struct {
	shape   []int
	data    []float32
	doubles []float64
}

var typeSizes = map[string]int64{"F32": 4, "F64": 8}

type tensorEntry struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// layOut returns the header's entries for the tensors, and their bytes.
func layOut(tensors map[string]tensor) (entries map[string]tensorEntry, data []byte) {
	entries = map[string]tensorEntry{}
	names := slices.Sorted(maps.Keys(tensors))
	slices.SortStableFunc(names, func(a, b string) int { // float64 first, which aligns them all
		return min(len(tensors[b].doubles), 1) - min(len(tensors[a].doubles), 1)
	})
	for _, name := range names {
		t, start, kind := tensors[name], len(data), "F32"
		if t.doubles != nil {
			kind = "F64"
		}
		data, _ = binary.Append(data, binary.LittleEndian, t.data) // it fails only on types of no fixed size
		data, _ = binary.Append(data, binary.LittleEndian, t.doubles)
		entries[name] = tensorEntry{kind, t.shape, [2]int64{int64(start), int64(len(data))}}
	}
	return entries, data
}

func writeSafetensors(w io.Writer, meta metadata, entries map[string]tensorEntry, data []byte) (err error) {
	fields := map[string]json.RawMessage{}
	if fields[metadataKey], err = json.Marshal(meta); err != nil {
		return err
	}
	for name, entry := range entries {
		if fields[name], err = json.Marshal(entry); err != nil {
			return err
		}
	}
	header, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	header = append(header, bytes.Repeat([]byte{' '}, -len(header)&7)...) // aligns the tensors
	if _, err = w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)); err == nil {
		_, err = w.Write(data)
	}
	return err
}

// readHeader reads no further than the header, so that a large foreign file is refused at once.
func readHeader(r io.Reader) (meta metadata, fields map[string]json.RawMessage, err error) {
	var start [9]byte
	if _, err := io.ReadFull(r, start[:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return meta, nil, errors.New("the file is empty or truncated, and holds no model")
	} else if err != nil {
		return meta, nil, err
	}
	length := binary.LittleEndian.Uint64(start[:])
	if length < 2 || length > maxHeader || start[8] != '{' {
		return meta, nil, errForeign
	}
	header, err := readExactly(io.MultiReader(bytes.NewReader(start[8:]), r), int64(length))
	if err != nil {
		return meta, nil, err
	}
	if err := json.Unmarshal(header, &fields); err != nil {
		return meta, nil, damaged(err)
	}
	if json.Unmarshal(fields[metadataKey], &meta) != nil {
		return meta, nil, errForeign
	}
	delete(fields, metadataKey)
	return meta, fields, nil
}

// readTensors returns the tensors that the header's fields describe, and their bytes.
func readTensors(r io.Reader, fields map[string]json.RawMessage) (map[string]tensor, []byte, error) {
	entries := map[string]tensorEntry{}
	var total int64
	for name, field := range fields {
		var entry tensorEntry
		err := json.Unmarshal(field, &entry)
		size := entry.Offsets[1] - entry.Offsets[0]
		if err != nil || typeSizes[entry.Type] == 0 || entry.Offsets[0] < 0 || size < 0 || size%typeSizes[entry.Type] != 0 || size > 1<<40 {
			return nil, nil, damaged(fmt.Errorf("tensor %.40q is not float32 or float64 data", name))
		}
		entries[name], total = entry, total+size
	}
	data, err := readExactly(r, total)
	if err != nil {
		return nil, nil, err
	}
	tensors := map[string]tensor{}
	for name, entry := range entries {
		if entry.Offsets[1] > total || entry.Offsets[1] < entry.Offsets[0] {
			return nil, nil, damaged(fmt.Errorf("tensor %.40q lies outside the file", name))
		}
		t, raw := tensor{shape: entry.Shape}, data[entry.Offsets[0]:entry.Offsets[1]]
		if entry.Type == "F64" {
			t.doubles = numbers[float64](raw)
		} else {
			t.data = numbers[float32](raw)
		}
		tensors[name] = t
	}
	return tensors, data, nil
}

func numbers[T float32 | float64](raw []byte) []T {
	values := make([]T, len(raw)/binary.Size(T(0)))
	_, _ = binary.Decode(raw, binary.LittleEndian, values) // the lengths agree
	return values
}

// readExactly allocates as the bytes arrive, so a false length costs nothing.
func readExactly(r io.Reader, n int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, n))
	if err == nil && int64(len(data)) < n {
		err = errTruncated
	}
	return data, err
}

func damaged(cause error) error { return fmt.Errorf("the model file is damaged: %w", cause) }
