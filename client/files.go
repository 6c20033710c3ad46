package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// ErrChecksum reports a file that did not arrive as it was sent.
var ErrChecksum = errors.New("the file's checksum is wrong")

// Download writes an artifact to w; "jobs/ID" names that job's model. It goes on where a broken
// connection left off. If it returns an error, do not use what it wrote.
func (c *Client) Download(ctx context.Context, name string, w io.Writer) error {
	var artifact *pb.Artifact
	var offset int64
	sum := sha256.New()
	err := c.retry(ctx, func(ctx context.Context, alive func()) error {
		stream, err := c.jobs.DownloadArtifact(ctx, &pb.DownloadArtifactRequest{Name: name, Offset: offset})
		if err != nil {
			return err
		}
		for {
			chunk, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			alive()
			if artifact == nil {
				artifact = chunk.GetArtifact()
			} else if now := chunk.GetArtifact(); now != nil && now.GetSha256() != artifact.GetSha256() {
				return fmt.Errorf("%s was replaced while it was being downloaded; try again", name)
			}
			if _, err := io.MultiWriter(w, sum).Write(chunk.GetData()); err != nil {
				return err
			}
			offset += int64(len(chunk.GetData()))
		}
	})
	if err == nil && hex.EncodeToString(sum.Sum(nil)) != artifact.GetSha256() {
		return fmt.Errorf("%s: %w", name, ErrChecksum)
	}
	return err
}

// DownloadFile is Download to a path, which it replaces only by a complete and checked file.
func (c *Client) DownloadFile(ctx context.Context, name, path string) error {
	return atomicfile.Write(path, func(w io.Writer) error { return c.Download(ctx, name, w) })
}

// Upload stores a model file on the server, and returns the name that specs and Evaluate take.
// As it reads r only once, it does not try again.
func (c *Client) Upload(ctx context.Context, r io.Reader) (name string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.models.UploadModel(ctx)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for {
		chunk, err := io.ReadAll(io.LimitReader(io.TeeReader(r, sum), pb.ChunkSize))
		if err != nil {
			return "", err
		}
		if len(chunk) == 0 || stream.Send(&pb.UploadModelRequest{Data: chunk}) != nil { // the reply says why
			break
		}
	}
	artifact, err := stream.CloseAndRecv()
	if err != nil {
		return "", err
	}
	c.reached.Store(true)
	if artifact.GetSha256() != hex.EncodeToString(sum.Sum(nil)) {
		return "", ErrChecksum
	}
	return artifact.GetName(), nil
}

// UploadFile is Upload from a path.
func (c *Client) UploadFile(ctx context.Context, path string) (name string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return c.Upload(ctx, file)
}
