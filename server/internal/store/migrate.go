package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the tables up to date. With SQLite, the caller keeps other processes from doing so at once.
func (s *Store) migrate(ctx context.Context) error {
	if s.dialect == goose.DialectPostgres {
		unlock, err := s.lockPostgres(ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(s.dialect, s.writer, files)
	if err != nil {
		return err
	}
	if found, known, err := ours.GetVersions(ctx); err != nil {
		return err
	} else if found > known {
		return fmt.Errorf("the database has format %d and this hjlearn knows format %d; upgrade hjlearn", found, known)
	}
	rivers, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: s.riverConfig().Logger})
	if err != nil {
		return err
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	return s.pairBucket(ctx)
}

func (s *Store) lockPostgres(ctx context.Context) (unlock func(), err error) {
	const key = 0x686a6c6561726e // "hjlearn"
	pooled, err := s.listeners.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	session := pooled.Hijack()
	unlock = func() { _ = session.Close(ctx) }
	if _, err := session.Exec(ctx, "SELECT pg_advisory_lock($1)", int64(key)); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// pairBucket refuses any bucket but the database's own, since a worker with another would put models where nobody finds them.
func (s *Store) pairBucket(ctx context.Context) error {
	markers, err := query(ctx, s.database, column[string], "SELECT marker FROM bucket")
	if err != nil {
		return err
	}
	if len(markers) == 0 {
		marker := "databases/" + newID()
		if err := s.config.Bucket.Put(ctx, marker, strings.NewReader("This file pairs the bucket with an hjlearn database.\n")); err != nil {
			return fmt.Errorf("the bucket: %w", err)
		}
		return s.write(ctx, func(tx transaction) error { return tx.exec("INSERT INTO bucket VALUES ($1)", marker) })
	}
	file, err := s.config.Bucket.Open(ctx, markers[0], 0)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the database's files are in another bucket, as this one lacks %s; give all servers and workers the same --bucket", markers[0])
	} else if err != nil {
		return fmt.Errorf("the bucket: %w", err)
	}
	return file.Close()
}
