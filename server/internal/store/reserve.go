package store

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
)

// reserve is a file that takes up room beside SQLite. It is given up when the disk fills, so that
// the store can still record why jobs failed, and delete them. No new work starts until it is back.
// PostgreSQL has a nil one.
type reserve struct {
	path string
	mu   sync.Mutex
}

// reserveSize is twice what SQLite's log grows to.
const reserveSize = 8 << 20

func (r *reserve) restore() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := os.Stat(r.path); err == nil {
		return nil
	}
	err := atomicfile.Write(r.path, func(w io.Writer) error {
		_, err := io.CopyN(w, rand.Reader, reserveSize) // zeros might be compressed away
		return err
	})
	if IsFull(err) {
		return ErrFull
	}
	return err
}

// IsFull reports whether an error comes of a full disk.
func IsFull(err error) bool {
	const postgresDiskFull = "53100"
	if lite, ok := errors.AsType[*sqlite.Error](err); ok {
		return lite.Code() == sqlite3.SQLITE_FULL || lite.Code() == sqlite3.SQLITE_IOERR_SHMSIZE
	}
	if postgres, ok := errors.AsType[*pgconn.PgError](err); ok {
		return postgres.Code == postgresDiskFull
	}
	return errors.Is(err, ErrFull) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// noteFull gives up the reserve if a write to the database found the disk full.
func (d *database) noteFull(err error) error {
	if !IsFull(err) {
		return err
	}
	if d.reserve != nil {
		_ = os.Remove(d.reserve.path)
	}
	return ErrFull
}

// evenIfFull repeats a write that ends or removes work, in the room that its failure has made.
func evenIfFull(write func() error) error {
	if err := write(); !errors.Is(err, ErrFull) {
		return err
	}
	return write()
}
