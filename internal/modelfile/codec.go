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
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

const (
	formatName  = "hjlearn"
	statePrefix = "state."
)

// A file has the oldest version that can hold it, so that as many releases as possible read it.
const (
	networkVersion = "1"
	lawVersion     = "2"
	gridVersion    = "3"
	latestVersion  = "4" // any of those, with something that their releases would misread
)

// metadata is the safetensors metadata, whose values must be strings.
type metadata struct {
	Format   string `json:"format"`
	Version  string `json:"version"`
	Model    string `json:"model"`  // a File as JSON
	Checksum string `json:"sha256"` // of Model and then the tensors' bytes
}

func checksum(model string, data []byte) string {
	hash := sha256.New()
	hash.Write([]byte(model))
	hash.Write(data)
	return hex.EncodeToString(hash.Sum(nil))
}

func layerName(i int) string { return fmt.Sprint("layer.", i) }

func addLayers(tensors map[string]tensor, network kernels.Network, weights []float32) {
	for i, layer := range network.Layers(0) {
		tensors[layerName(i)] = tensor{shape: []int{layer.Rows, layer.Columns}, data: weights[layer.At:][:layer.Len()]}
	}
}

func takeLayers(tensors map[string]tensor, network kernels.Network) (weights []float32, err error) {
	if err := checkShape(network); err != nil {
		return nil, err
	}
	for i, layer := range network.Layers(0) {
		t := tensors[layerName(i)]
		if !slices.Equal(t.shape, []int{layer.Rows, layer.Columns}) || len(t.data) != layer.Len() {
			return nil, errMisshapen(layerName(i))
		}
		weights = append(weights, t.data...)
	}
	if !system.Finite(weights) {
		return nil, errors.New("a weight is not finite")
	}
	return weights, nil
}

func errMisshapen(tensor string) error {
	return fmt.Errorf("tensor %s is missing or has the wrong shape", tensor)
}

// needsLatest reports whether a problem has something that the first formats lack.
func needsLatest(s *system.System) bool {
	return s != nil && (s.Kind == system.Forward || s.Timed || s.AtHorizon || s.Endless || s.Defaults() != nil || s.Extent != nil ||
		s.Nominal != nil && s.Nominal.Inputs > len(s.States))
}

// Write writes the file.
func (f *File) Write(w io.Writer) error {
	tensors, version := map[string]tensor{}, networkVersion
	switch {
	case f.Law != nil:
		version = lawVersion
		f.Law.addTensors(tensors)
	case f.Grid != nil:
		version, tensors[gridTensor] = gridVersion, tensor{shape: f.Grid.Shape(), data: f.Grid.Values}
	default:
		addLayers(tensors, f.Network.Network, f.Network.Weights)
	}
	if f.addTables(tensors) || needsLatest(f.System) {
		version = latestVersion
	}
	for name, data := range f.State {
		tensors[statePrefix+name] = tensor{shape: []int{len(data)}, data: data}
	}
	model, err := json.Marshal(f)
	if err != nil {
		return err
	}
	entries, data := layOut(tensors)
	return writeSafetensors(w, metadata{formatName, version, string(model), checksum(string(model), data)}, entries, data)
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
	if !slices.Contains([]string{networkVersion, lawVersion, gridVersion, latestVersion}, meta.Version) {
		return nil, fmt.Errorf("the model file has format version %.10q and this hjlearn reads up to version %s; upgrade hjlearn", meta.Version, latestVersion)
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
	err := json.Unmarshal([]byte(model), f)
	switch {
	case err != nil:
	case f.Law != nil:
		err = f.Law.takeTensors(tensors)
	case f.Grid != nil:
		err = f.Grid.takeTensors(tensors)
	default:
		f.Network.Weights, err = takeLayers(tensors, f.Network.Network)
	}
	if err == nil {
		err = f.takeTables(tensors)
	}
	if err != nil {
		return nil, err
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
