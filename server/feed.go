package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/store"
)

// feeds has a feed for each job that is being watched.
type feeds struct {
	mu    sync.Mutex
	byJob map[string]*feed
}

func newFeeds() *feeds { return &feeds{byJob: map[string]*feed{}} }

// feed reads a job's new events once for all its watchers.
type feed struct {
	store    *store.Store
	job      string
	watchers int // under feeds.mu
	woken    chan struct{}
	stop     context.CancelFunc
	latest   atomic.Pointer[edition]
}

// edition is what a feed knows at one time. It does not change.
type edition struct {
	recent     [][]byte // encoded events, up to and including last
	last       int64
	gone       error // set if the job has been deleted
	superseded chan struct{}
}

func (all *feeds) join(source *store.Store, job *pb.Job) (f *feed, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f = all.byJob[job.GetName()]; f == nil {
		ctx, stop := context.WithCancel(context.Background())
		f = &feed{store: source, job: job.GetName(), woken: make(chan struct{}, 1), stop: stop}
		f.latest.Store(&edition{last: job.GetLastSequence(), superseded: make(chan struct{})})
		all.byJob[f.job] = f
		go f.poll(ctx)
	}
	f.watchers++
	return f, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if f.watchers--; f.watchers == 0 {
			f.stop()
			delete(all.byJob, f.job)
		}
	}
}

// wake says that this process has added events to a job.
func (all *feeds) wake(job string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f := all.byJob[job]; f != nil {
		select {
		case f.woken <- struct{}{}:
		default:
		}
	}
}

// poll also finds the events of other processes, and looks less often while there are none.
// It waits out a failure of the database.
func (f *feed) poll(ctx context.Context) {
	const soon, late = 100 * time.Millisecond, time.Second
	for lastNews := time.Now(); ; {
		old := f.latest.Load()
		events, err := f.store.Events(ctx, f.job, old.last, eventPage)
		if gone := errors.Is(err, store.ErrNotFound); gone || err == nil && len(events) > 0 {
			recent := slices.Concat(old.recent, events)
			f.latest.Store(&edition{recent[max(0, len(recent)-eventPage):], old.last + int64(len(events)), err, make(chan struct{})})
			close(old.superseded)
			if lastNews = time.Now(); gone {
				return
			} else if len(events) == eventPage {
				continue
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-f.woken:
		case <-time.After(min(max(soon, time.Since(lastNews)/10), late)):
		}
	}
}

// next waits for events after a sequence. A watcher that has fallen behind reads the store itself.
func (f *feed) next(ctx context.Context, after int64) ([][]byte, error) {
	for {
		e := f.latest.Load()
		switch unseen := e.last - after; {
		case unseen > int64(len(e.recent)):
			events, err := f.store.Events(ctx, f.job, after, eventPage)
			if err == nil && len(events) == 0 {
				err = fmt.Errorf("the database has lost the events of %s after %d", f.job, after)
			}
			return events, err
		case unseen > 0:
			return e.recent[int64(len(e.recent))-unseen:], nil
		case e.gone != nil:
			return nil, e.gone
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-e.superseded:
		}
	}
}
