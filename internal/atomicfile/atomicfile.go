// Package atomicfile replaces a file only by a complete one.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write calls write on a new file beside the path, and moves it into place once it is safely on
// disk. If anything fails, the path stays as it was. A link is followed, and permissions are kept.
func Write(path string, write func(io.Writer) error) error {
	file, target, err := create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 1<<16)
	if err = write(buffer); err == nil {
		err = describe(path, errors.Join(buffer.Flush(), file.Sync()))
	}
	if closing := file.Close(); err == nil {
		err = describe(path, closing)
	}
	if err == nil {
		err = describe(path, os.Rename(file.Name(), target))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Check reports whether Write could create its file, so that a long job can fail before it starts.
func Check(path string) error {
	file, _, err := create(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

func create(path string) (file *os.File, target string, err error) {
	if target, err = filepath.EvalSymlinks(path); err != nil {
		target = path
	}
	old, err := os.Stat(target)
	if err == nil && !old.Mode().IsRegular() {
		return nil, "", fmt.Errorf("cannot write %s: it is a folder or a device; name a file", path)
	}
	name := filepath.Join(filepath.Dir(target), ".hjlearn-"+rand.Text())
	if file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return nil, "", describe(path, err)
	}
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	return file, target, nil
}

// describe names the caller's path instead of the temporary one.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
