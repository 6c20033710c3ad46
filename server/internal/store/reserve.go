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

const (
	reserveSize = 8 << 20 // twice what SQLite's log grows to
	// headroom must be free as well, or the reserve would come back in the room that it has just left.
	headroom = 2 << 20
)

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
		_, err := io.CopyN(w, rand.Reader, reserveSize+headroom) // zeros might be compressed away
		return err
	})
	if IsFull(err) {
		return ErrFull
	} else if err != nil {
		return err
	}
	return os.Truncate(r.path, reserveSize)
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

// NoteFull gives up the reserve and returns ErrFull if an error comes of a full disk. It returns any other as it is.
func (d *database) NoteFull(err error) error {
	if !IsFull(err) {
		return err
	}
	if d.reserve != nil {
		_ = os.Remove(d.reserve.path)
	}
	return ErrFull
}

// evenIfFull repeats a write that ends or removes work, in the room that its failure has made.
func (d *database) evenIfFull(write func() error) error {
	if err := write(); !errors.Is(err, ErrFull) || d.reserve == nil {
		return err
	}
	d.reserve.mu.Lock() // a vain attempt to restore it takes all the room for a moment
	defer d.reserve.mu.Unlock()
	return write()
}
