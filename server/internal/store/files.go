package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

const (
	uploadPrefix  = "models/"
	artifactInfix = "/artifacts/"
)

// key returns an artifact's place in the bucket. That of a job's file holds its checksum, so that
// an attempt which has lost its job cannot overwrite another's file.
func key(artifact *pb.Artifact) string {
	if job, file, ok := strings.Cut(artifact.GetName(), artifactInfix); ok {
		return job + "/" + artifact.GetSha256()[:32] + "-" + file
	}
	return artifact.GetName()
}

// put copies a file into the bucket.
func (s *Store) put(ctx context.Context, name, path string) (*pb.Artifact, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	if err != nil {
		return nil, err
	}
	artifact := &pb.Artifact{Name: name, Size: size, Sha256: hex.EncodeToString(sum.Sum(nil))}
	return artifact, s.config.Bucket.Put(ctx, key(artifact), io.NewSectionReader(file, 0, size))
}

func (s *Store) putJobFile(ctx context.Context, job, path string) (*pb.Artifact, error) {
	return s.put(ctx, pb.ArtifactName(job, filepath.Base(path)), path)
}

func (s *Store) putJobFiles(ctx context.Context, job string, paths []string) ([]*pb.Artifact, error) {
	artifacts := make([]*pb.Artifact, len(paths))
	for i, path := range paths {
		var err error
		if artifacts[i], err = s.putJobFile(ctx, job, path); err != nil {
			return nil, err
		}
	}
	return artifacts, nil
}

// dropStrayFiles removes the files that a job which is over does not list.
func (s *Store) dropStrayFiles(ctx context.Context, job *pb.Job) {
	var keep []string
	for _, artifact := range job.GetArtifacts() {
		keep = append(keep, key(artifact))
	}
	if err := s.config.Bucket.Prune(ctx, job.GetName(), keep...); err != nil {
		s.config.Log.Warn("cannot remove stray files; deleting the job will", "job", job.GetName(), "error", err)
	}
}

// Artifact finds a job's file or an upload. A job's own name stands for its model.
func (s *Store) Artifact(ctx context.Context, name string) (*pb.Artifact, error) {
	if id, ok := strings.CutPrefix(name, uploadPrefix); ok {
		found, err := query(ctx, s.database, scanUpload, selectUploads+"WHERE id = $1", id)
		if err != nil {
			return nil, err
		} else if len(found) == 0 {
			return nil, notFound(name)
		}
		return found[0], nil
	}
	jobName, file, explicit := strings.Cut(name, artifactInfix)
	job, err := s.Get(ctx, jobName)
	if err != nil {
		return nil, err
	}
	if !explicit {
		file = pb.ModelFile
	}
	switch artifact := job.Artifact(file); {
	case artifact != nil:
		return artifact, nil
	case !explicit:
		return nil, fmt.Errorf("%s %w: it is %s", name, ErrNoModel, job.GetState())
	}
	return nil, notFound(name)
}

// Read opens an artifact at an offset. Past its end there is nothing to read.
func (s *Store) Read(ctx context.Context, name string, offset int64) (*pb.Artifact, io.ReadCloser, error) {
	var missing string
	for { // a checkpoint can be replaced between finding and opening it
		artifact, err := s.Artifact(ctx, name)
		switch {
		case err != nil:
			return nil, nil, err
		case offset >= artifact.GetSize():
			return artifact, io.NopCloser(strings.NewReader("")), nil
		case key(artifact) == missing:
			return nil, nil, fmt.Errorf("%s %w", name, ErrDamaged)
		}
		content, err := s.config.Bucket.Open(ctx, key(artifact), offset)
		if !errors.Is(err, fs.ErrNotExist) {
			return artifact, content, err
		}
		missing = key(artifact)
	}
}

// Copy writes a whole artifact to w, and checks it.
func (s *Store) Copy(ctx context.Context, name string, w io.Writer) (*pb.Artifact, error) {
	artifact, content, err := s.Read(ctx, name, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, sum), content); err != nil {
		return nil, err
	}
	if hex.EncodeToString(sum.Sum(nil)) != artifact.GetSha256() {
		return nil, fmt.Errorf("%s %w", name, ErrDamaged)
	}
	return artifact, nil
}

// Fetch is Copy to a path in scratch space.
func (s *Store) Fetch(ctx context.Context, name, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = s.Copy(ctx, name, file)
	return errors.Join(err, file.Close())
}

const selectUploads = "SELECT id, size, sha256 FROM uploads "

func scanUpload(rows *sql.Rows) (*pb.Artifact, error) {
	upload := new(pb.Artifact)
	err := rows.Scan(&upload.Name, &upload.Size, &upload.Sha256)
	upload.Name = uploadPrefix + upload.GetName()
	return upload, err
}

// Upload stores the file at a path under a new name.
func (s *Store) Upload(ctx context.Context, path string) (*pb.Artifact, error) {
	id := newID()
	upload, err := s.put(ctx, uploadPrefix+id, path)
	if err != nil {
		return nil, err
	}
	err = s.write(ctx, func(tx transaction) error {
		return tx.exec("INSERT INTO uploads VALUES ($1, $2, $3)", id, upload.GetSize(), upload.GetSha256())
	})
	if err != nil {
		return nil, errors.Join(err, s.config.Bucket.Delete(context.WithoutCancel(ctx), key(upload)))
	}
	return upload, nil
}

// Uploads returns all uploads, oldest first.
func (s *Store) Uploads(ctx context.Context) ([]*pb.Artifact, error) {
	return query(ctx, s.database, scanUpload, selectUploads+"ORDER BY id")
}

// DeleteUpload removes an upload.
func (s *Store) DeleteUpload(ctx context.Context, name string) error {
	id, ok := strings.CutPrefix(name, uploadPrefix)
	if !ok {
		return notFound(name)
	}
	upload, err := s.Artifact(ctx, name)
	if err != nil {
		return err
	}
	if err := s.config.Bucket.Delete(ctx, key(upload)); err != nil {
		return err
	}
	return s.remove(ctx, "DELETE FROM uploads WHERE id = $1", id)
}
