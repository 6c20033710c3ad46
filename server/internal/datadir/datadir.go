// Package datadir gives each process that uses a data directory a scratch folder of its own, and
// tells it which earlier ones have died.
package datadir

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const lockSuffix = ".process"

// Dir is this process's hold on a data directory.
type Dir struct {
	Path    string
	Process string // a name that no other process has had
	Scratch string
	// Dead are the processes that used the directory and did not close it.
	Dead []string

	alive *flock.Flock // which the system releases when we die
}

// Open makes the directory if need be, and clears away what dead processes left.
func Open(path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &Dir{Path: path, Process: rand.Text()}
	d.Scratch = filepath.Join(path, "scratch", d.Process)
	d.alive = flock.New(d.Scratch + lockSuffix)
	if err := os.MkdirAll(filepath.Dir(d.Scratch), 0o700); err != nil {
		return nil, err
	}
	return d, d.Exclusively(func() error {
		if err := d.sweep(); err != nil {
			return err
		}
		if err := d.alive.Lock(); err != nil {
			return err
		}
		return os.Mkdir(d.Scratch, 0o700)
	})
}

// Exclusively calls do while no other process is in this method for the directory.
func (d *Dir) Exclusively(do func() error) error {
	guard := flock.New(filepath.Join(d.Path, "scratch", "guard"))
	if err := guard.Lock(); err != nil {
		return err
	}
	return errors.Join(do(), guard.Close())
}

func (d *Dir) sweep() error {
	parent := filepath.Dir(d.Scratch)
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		process, isLock := strings.CutSuffix(entry.Name(), lockSuffix)
		if !isLock || len(process) != len(d.Process) {
			continue
		}
		lock := flock.New(filepath.Join(parent, entry.Name()))
		if free, _ := lock.TryLock(); free {
			d.Dead = append(d.Dead, process)
			_ = remove(lock) // its child may still be writing, and then the next sweep does it
		}
	}
	return err
}

// remove removes a scratch folder and then its lock, which the caller holds.
func remove(lock *flock.Flock) error {
	if err := errors.Join(os.RemoveAll(strings.TrimSuffix(lock.Path(), lockSuffix)), lock.Close()); err != nil {
		return err
	}
	return os.RemoveAll(lock.Path())
}

// Close removes the scratch folder.
func (d *Dir) Close() error { return remove(d.alive) }
