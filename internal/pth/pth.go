// Package pth reads the weights in a PyTorch checkpoint. It treats the file as data, and runs nothing.
package pth

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/nlpodyssey/gopickle/pickle"
	"github.com/nlpodyssey/gopickle/types"
)

// Tensor is row-major.
type Tensor struct {
	Shape []int
	Data  []float32
}

// Limits, far above any DeepReach network.
const (
	maxPickleBytes = 1 << 20
	maxNumbers     = 1 << 27
)

// Load returns the tensors of a state dictionary by name. The file may hold the dictionary itself,
// or one that has it under the key "model".
func Load(file string) (map[string]Tensor, error) {
	archive, err := zip.OpenReader(file)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s is not a whole ZIP archive, as a checkpoint of PyTorch 1.6 or later is; if it is older, load and save it again", file)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()
	tensors, err := read(archive)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as PyTorch weights: %w", file, err)
	}
	return tensors, nil
}

func read(archive fs.FS) (map[string]Tensor, error) {
	pickles, _ := fs.Glob(archive, "*/data.pkl") // the pattern is sound
	if len(pickles) != 1 {
		return nil, errors.New("it does not have one data.pkl")
	}
	folder := path.Dir(pickles[0])
	if order, _ := readEntry(archive, folder+"/byteorder", 8); string(order) == "big" {
		return nil, errors.New("its numbers are big-endian")
	}
	content, err := readEntry(archive, pickles[0], maxPickleBytes)
	if err != nil {
		return nil, err
	}
	views, err := unpickle(content)
	if err != nil {
		return nil, err
	}
	tensors, room := map[string]Tensor{}, maxNumbers
	for name, v := range views {
		stored, err := readEntry(archive, folder+"/data/"+string(v.storage), 4*room)
		if err != nil {
			return nil, err
		}
		room -= len(stored) / 4
		if tensors[name], err = v.gather(stored); err != nil {
			return nil, fmt.Errorf("tensor %.40q %w", name, err)
		}
	}
	return tensors, nil
}

func readEntry(archive fs.FS, name string, limit int) ([]byte, error) {
	entry, err := archive.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = entry.Close() }()
	content, err := io.ReadAll(io.LimitReader(entry, int64(limit)+1))
	if err == nil && len(content) > limit {
		err = fmt.Errorf("it is too large: the limits are %d numbers, and %d bytes of pickle", maxNumbers, maxPickleBytes)
	}
	return content, err
}

// storage names an entry of the archive that holds numbers.
type storage string

// view is a tensor as the pickle describes it. The offset and strides count numbers.
type view struct {
	storage        storage
	offset         int
	shape, strides []int
}

func (v view) gather(stored []byte) (Tensor, error) {
	errOutside := errors.New("does not lie within its storage")
	count, available := 1, len(stored)/4
	for _, length := range v.shape {
		if count *= length; length < 0 || count > available {
			return Tensor{}, errOutside
		}
	}
	data := make([]float32, count)
	for i := range data {
		at, rest := v.offset, i
		for axis := len(v.shape) - 1; axis >= 0; axis-- {
			at, rest = at+rest%v.shape[axis]*v.strides[axis], rest/v.shape[axis]
		}
		if at < 0 || at >= available {
			return Tensor{}, errOutside
		}
		_, _ = binary.Decode(stored[4*at:], binary.LittleEndian, &data[i]) // four bytes are there
	}
	return Tensor{v.shape, data}, nil
}

// unpickle is where Python's untyped values become views. A value of the wrong type panics, here
// or in the unpickler, and is reported as damage.
func unpickle(content []byte) (views map[string]view, err error) {
	if err := screen(content); err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil {
			views, err = nil, errors.New("it does not hold a state dictionary of tensors")
		}
	}()
	u := pickle.NewUnpickler(bytes.NewReader(content))
	u.FindClass = func(string, string) (any, error) { return viewMaker{}, nil } // a storage's class is never called
	u.PersistentLoad = func(id any) (any, error) { return storage(id.(*types.Tuple).Get(2).(string)), nil }
	top, err := u.Load()
	if err != nil {
		return nil, errors.New("its pickle is damaged") // the unpickler's messages can quote all of it
	}
	dictionary := entries(top)
	for _, entry := range dictionary {
		if entry.Key == "model" {
			dictionary = entries(entry.Value)
		}
	}
	views = map[string]view{}
	for _, entry := range dictionary {
		views[entry.Key.(string)] = entry.Value.(view)
	}
	return views, nil
}

func entries(dictionary any) (all types.Dict) {
	ordered, ok := dictionary.(*types.OrderedDict)
	if !ok {
		return *dictionary.(*types.Dict)
	}
	for key, entry := range ordered.Map {
		all.Set(key, entry.Value)
	}
	return all
}

// viewMaker stands in for _rebuild_tensor_v2(storage, offset, shape, strides, …).
type viewMaker struct{}

func (viewMaker) Call(args ...any) (any, error) {
	v := view{storage: args[0].(storage), offset: args[1].(int)}
	for i, length := range *args[2].(*types.Tuple) {
		v.shape, v.strides = append(v.shape, length.(int)), append(v.strides, args[3].(*types.Tuple).Get(i).(int))
	}
	return v, nil
}
