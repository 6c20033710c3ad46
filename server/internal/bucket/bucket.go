// Package bucket keeps files by key, in a folder or on S3.
package bucket

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
)

// Bucket holds files under keys such as "jobs/ID/FILE". A missing key is fs.ErrNotExist.
type Bucket interface {
	// Put stores a file whole or not at all. Once it returns, the file survives a loss of power.
	Put(ctx context.Context, key string, content io.Reader) error
	Open(ctx context.Context, key string, offset int64) (io.ReadCloser, error)
	// Prune removes the files directly in a folder, but for the keys to keep.
	Prune(ctx context.Context, folder string, keep ...string) error
	// Delete removes a file if it is there.
	Delete(ctx context.Context, key string) error
}

// Open returns the bucket at an s3:// or file:// URL, or at a path.
func Open(ctx context.Context, location string) (Bucket, error) {
	if !strings.Contains(location, "://") {
		return folder(location), nil
	}
	switch address, err := url.Parse(location); {
	case err != nil:
	case address.Scheme == "file" && address.Host == "":
		return folder(address.Path), nil
	case address.Scheme == "s3" && address.User == nil:
		return openS3(ctx, address)
	}
	return nil, errors.New("a bucket is s3://NAME, file:///PATH or a path") // without the URL, which may hold a secret
}
