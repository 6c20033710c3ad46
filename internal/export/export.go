// Package export writes a model for other programs: as ONNX or C, which compute what package model
// does, or as its values on a grid. docs/export.md describes the files.
package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/model"
)

// Options belong to single formats. The zero value gives the defaults.
type Options struct {
	Double bool  // whether ONNX takes and gives float64, which it otherwise does only if it must
	Nodes  []int // of a grid: a count for each state, or one for all
	Slices int   // how many times a grid has
}

// Extensions are those of the formats.
var Extensions = []string{".onnx", ".c", ".npz", ".mat"}

// document is a model in one format, ready to be written.
type document interface {
	write(context.Context, io.Writer) error
	summary() string
}

// Save writes a model in the format that the path's extension names, and returns a line on what
// the file holds. m answers for the file. If anything fails, the path stays as it was.
func Save(ctx context.Context, path string, file *modelfile.File, m *model.Model, o Options) (summary string, err error) {
	var d document
	written := filepath.Ext(path)
	extension := strings.ToLower(written)
	switch extension {
	case ".onnx":
		d, err = newONNX(file, o.Double)
	case ".c":
		d, err = newC(file, strings.TrimSuffix(filepath.Base(path), written))
	case ".npz", ".mat":
		var s *sampler
		s, err = newSampler(file, m, o)
		if d = (npz{s}); extension == ".mat" {
			d = mat{s}
		}
	default:
		return "", fmt.Errorf("the extension of %s names no format; use one of %s", path, strings.Join(Extensions, ", "))
	}
	switch {
	case err != nil:
		return "", err
	case o.Double && extension != ".onnx":
		return "", errors.New("--double is for .onnx files")
	case (o.Nodes != nil || o.Slices != 0) && (extension == ".onnx" || extension == ".c"):
		return "", errors.New("--nodes and --slices are for .npz and .mat files")
	}
	return d.summary(), atomicfile.Write(path, func(w io.Writer) error { return d.write(ctx, w) })
}
