package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
)

// folder is a bucket on a file system. The Go CDK has one too, which does not sync what it writes.
type folder string

func (f folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

func (f folder) Put(_ context.Context, key string, content io.Reader) error {
	path := f.path(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	err := atomicfile.Write(path, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
	for range 1 + strings.Count(key, "/") { // each folder on the way may have a new entry
		if path = filepath.Dir(path); err == nil && runtime.GOOS != "windows" {
			err = syncFolder(path)
		}
	}
	return err
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f folder) Open(_ context.Context, key string, offset int64) (io.ReadCloser, error) {
	file, err := os.Open(f.path(key))
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (f folder) Prune(ctx context.Context, dir string, keep ...string) error {
	entries, err := os.ReadDir(f.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if key := dir + "/" + entry.Name(); !slices.Contains(keep, key) {
			err = errors.Join(err, f.Delete(ctx, key))
		}
	}
	if err == nil && len(keep) == 0 {
		err = f.Delete(ctx, dir)
	}
	return err
}

func (f folder) Delete(_ context.Context, key string) error {
	if err := os.Remove(f.path(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
