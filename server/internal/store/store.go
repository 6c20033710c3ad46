// Package store keeps jobs, their events and their files, in SQLite or PostgreSQL and a bucket.
//
// Its tables are the truth, and River only hands out the work: each job that is not over has one
// River job, its ticket. A file is in the bucket before a row names it.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/hjlearn/hjlearn/server/internal/bucket"
)

// What callers can act on. Any other error is a failure of the database or the bucket.
var (
	ErrNotFound = errors.New("does not exist")
	ErrConflict = errors.New("was used for another request")
	ErrNotOver  = errors.New("is not over")
	ErrNoModel  = errors.New("has no model, as it has not succeeded")
	ErrFull     = errors.New("the server's disk is full (no space left on device)")
	ErrDamaged  = errors.New("is missing from the server's bucket, or damaged")
	// ErrStale reports an attempt that no longer holds its job.
	ErrStale = errors.New("the job has passed to another attempt")
)

// Config says where a store is.
type Config struct {
	// Database is a postgres:// URL. Without one, the database is a SQLite file in Dir.
	Database string
	Dir      string
	Bucket   bucket.Bucket
	// Lease is how long a worker may be silent before its jobs go to another.
	Lease time.Duration
	Log   *slog.Logger
	// Changed, if set, is told of each job that this process has added events to.
	Changed func(name string)
}

// Store is safe for concurrent use, also by many processes.
type Store struct {
	*database
	config  Config
	tickets *river.Client[*sql.Tx]
}

// Open opens a store, creating or upgrading its tables.
func Open(ctx context.Context, config Config) (_ *Store, err error) {
	s := &Store{config: config}
	if config.Database == "" {
		s.database, err = openSQLite(config.Dir)
	} else {
		s.database, err = openPostgres(ctx, config.Database)
	}
	if err != nil {
		return nil, err
	}
	if err = s.migrate(ctx); err == nil {
		s.tickets, err = river.NewClient(s.driver, s.riverConfig())
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

var idDigits = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz")

// newID returns 53 bits of microseconds and 27 of chance, so that ids sort by age.
func newID() string {
	var id [10]byte
	_, _ = rand.Read(id[:]) // it cannot fail
	binary.BigEndian.PutUint64(id[:], uint64(time.Now().UnixMicro())<<11|binary.BigEndian.Uint64(id[:])&0x7ff)
	return idDigits.EncodeToString(id[:])
}
