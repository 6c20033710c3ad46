package problems

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
)

// MaxFileBytes bounds the files that one problem reads, together.
const MaxFileBytes = 64 << 20

// Files are what a script may read. A name is a clean path with slashes, within the problem's folder.
type Files interface {
	ReadFile(name string) ([]byte, error)
}

// Folder is the Files under a path. No link leads out of it.
type Folder string

// ReadFile reads a regular file, and stops once that has proved too large.
func (f Folder) ReadFile(name string) ([]byte, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Stat(name) // before opening, which on a pipe would wait
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no such file in the folder %q; put it beside the problem file", f)
	case err != nil:
		return nil, fmt.Errorf("%w; a problem reads only under its own folder, and follows only relative links that stay there", err)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file; name a PNG, PGM or CSV file")
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
}

// Sent is the Files that came with a problem's text, by name.
type Sent map[string][]byte

// ReadFile returns a file's content, which the caller must not change.
func (s Sent) ReadFile(name string) ([]byte, error) {
	content, ok := s[name]
	if !ok {
		return nil, fmt.Errorf("it was not sent with the problem, which has the files %.500q; add it to files under that name", slices.Sorted(maps.Keys(s)))
	}
	return content, nil
}

// Gather runs a script to find the files that it reads, which must go with its text to another process.
func Gather(source Source, params map[string]float64) (Sent, error) {
	if !readsFiles.MatchString(source.Text) {
		return nil, nil
	}
	t, err := newTracer(source, params)
	if err != nil {
		return nil, err
	}
	err = t.run()
	return t.files, err
}

// read returns the file that a script names, and its clean name.
func (t *tracer) read(name string) (content []byte, clean string, err error) {
	if clean = path.Clean(name); !fs.ValidPath(clean) {
		return nil, "", fmt.Errorf("%.200q is outside the problem's folder; put the file in or under that folder, and name it from there", name)
	}
	if content, ok := t.files[clean]; ok {
		return content, clean, nil
	}
	files := t.source.Files
	if files == nil {
		files = Sent{}
	}
	if content, err = files.ReadFile(clean); err != nil {
		return nil, "", fmt.Errorf("cannot read %.200q: %w", name, err)
	}
	if t.fileBytes += len(content); t.fileBytes > MaxFileBytes {
		return nil, "", fmt.Errorf("%.200q is too large, as a problem's files may have %d MiB in all; crop it or make it coarser", name, MaxFileBytes>>20)
	}
	t.files[clean] = content
	return content, clean, nil
}
