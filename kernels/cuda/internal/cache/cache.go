// Package cache keeps compiled kernels on disk.
package cache

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Get returns what build returned for the same key before, or calls it now. The cache only saves
// time: a damaged entry is built again, and a folder that cannot be written is no error.
func Get(key []string, build func() ([]byte, error)) ([]byte, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return build()
	}
	path := filepath.Join(root, "hjlearn", "cuda", fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", key))))
	if entry, err := os.ReadFile(path); err == nil && len(entry) >= sha256.Size {
		if data := entry[sha256.Size:]; bytes.Equal(entry, sealed(data)) {
			return data, nil
		}
	}
	data, err := build()
	if err == nil {
		_ = replace(path, sealed(data))
	}
	return data, err
}

// sealed puts a checksum before the data, because the driver takes an image on trust, without its length.
func sealed(data []byte) []byte {
	sum := sha256.Sum256(data)
	return slices.Concat(sum[:], data)
}

// replace writes a file so that other processes see all of it or none.
func replace(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
