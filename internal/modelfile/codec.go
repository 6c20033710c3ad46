package modelfile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
)

const (
	formatName    = "hjlearn"
	formatVersion = "1"
	statePrefix   = "state."
)

// metadata is the safetensors metadata, whose values must be strings.
type metadata struct {
	Format   string `json:"format"`
	Version  string `json:"version"`
	Model    string `json:"model"`  // a File as JSON
	Checksum string `json:"sha256"` // of Model and then the tensors' bytes
}

func checksum(model string, data []byte) string {
	sum := sha256.Sum256(slices.Concat([]byte(model), data))
	return hex.EncodeToString(sum[:])
}

func layerName(i int) string { return fmt.Sprint("layer.", i) }

// Write writes the file.
func (f *File) Write(w io.Writer) error {
	tensors := map[string]tensor{}
	for i, layer := range f.Network.Layers(0) {
		tensors[layerName(i)] = tensor{[]int{layer.Rows, layer.Columns}, f.Network.Weights[layer.At:][:layer.Len()]}
	}
	for name, data := range f.State {
		tensors[statePrefix+name] = tensor{[]int{len(data)}, data}
	}
	model, err := json.Marshal(f)
	if err != nil {
		return err
	}
	entries, data := layOut(tensors)
	return writeSafetensors(w, metadata{formatName, formatVersion, string(model), checksum(string(model), data)}, entries, data)
}

// Save writes the file to a path, which it replaces only once the file is complete.
func (f *File) Save(path string) error { return atomicfile.Write(path, f.Write) }

// Read reads and checks a file. It runs nothing that the file holds.
func Read(r io.Reader) (*File, error) {
	meta, fields, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	if meta.Format != formatName {
		return nil, errForeign
	}
	if meta.Version != formatVersion {
		return nil, fmt.Errorf("the model file has format version %.10q and this hjlearn reads version %s; upgrade hjlearn", meta.Version, formatVersion)
	}
	tensors, data, err := readTensors(r, fields)
	if err != nil {
		return nil, err
	}
	if checksum(meta.Model, data) != meta.Checksum {
		return nil, damaged(errors.New("its checksum is wrong; copy or train it again"))
	}
	f, err := assemble(meta.Model, tensors)
	if err != nil {
		return nil, damaged(err)
	}
	return f, nil
}

func assemble(model string, tensors map[string]tensor) (*File, error) {
	f := &File{State: map[string][]float32{}}
	if err := json.Unmarshal([]byte(model), f); err != nil {
		return nil, err
	}
	if err := f.Network.checkShape(); err != nil {
		return nil, err
	}
	for i, layer := range f.Network.Layers(0) {
		t := tensors[layerName(i)]
		if !slices.Equal(t.shape, []int{layer.Rows, layer.Columns}) || len(t.data) != layer.Len() {
			return nil, fmt.Errorf("tensor %s is missing or has the wrong shape", layerName(i))
		}
		f.Network.Weights = append(f.Network.Weights, t.data...)
	}
	for name, t := range tensors {
		if name, ok := strings.CutPrefix(name, statePrefix); ok {
			f.State[name] = t.data
		}
	}
	return f, f.check()
}

// Load reads the file at a path.
func Load(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	f, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}
