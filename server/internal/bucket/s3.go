package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"slices"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // registers s3://
	"gocloud.dev/gcerrors"
)

type s3 struct{ bucket *blob.Bucket }

func openS3(ctx context.Context, address *url.URL) (Bucket, error) {
	// We check files ourselves, and the SDK would print a line for each that it cannot.
	options := address.Query()
	options.Set("response_checksum_validation", "when_required")
	address.RawQuery = options.Encode()
	bucket, err := blob.OpenBucket(ctx, address.String())
	return s3{bucket}, err
}

func (s s3) Put(ctx context.Context, key string, content io.Reader) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute) // or a service that hangs would hold a slot for ever
	defer cancel()
	return s.bucket.Upload(ctx, key, content, &blob.WriterOptions{ContentType: "application/octet-stream"})
}

func (s s3) Open(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	reader, err := s.bucket.NewRangeReader(ctx, key, offset, -1, nil)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	return reader, nil
}

func (s s3) Prune(ctx context.Context, folder string, keep ...string) error {
	for objects := s.bucket.List(&blob.ListOptions{Prefix: folder + "/"}); ; {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && !slices.Contains(keep, object.Key) {
			err = s.Delete(ctx, object.Key)
		}
		if err != nil {
			return err
		}
	}
}

func (s s3) Delete(ctx context.Context, key string) error {
	if err := s.bucket.Delete(ctx, key); gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	return nil
}
