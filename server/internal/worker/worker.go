// Package worker runs a store's jobs, each in a child process. It does not know one kind of job
// from another: it gives the child the job's files, relays its events, and stores what it writes.
package worker

import (
	"context"
	"log/slog"
	"time"

	"github.com/hjlearn/hjlearn/server/internal/datadir"
	"github.com/hjlearn/hjlearn/server/internal/metrics"
	"github.com/hjlearn/hjlearn/server/internal/store"
)

// Worker is a process's slots.
type Worker struct {
	Store   *store.Store
	Dir     *datadir.Dir
	Slots   []Slot
	Beat    time.Duration // between renewals of a lease
	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// Run works until ctx ends, and returns once its jobs have stored checkpoints and are back in the queue.
func (w *Worker) Run(ctx context.Context) error {
	if len(w.Slots) == 0 {
		return nil
	}
	counts, free := map[string]int{}, map[string]chan Slot{}
	for _, slot := range w.Slots {
		if counts[slot.Device]++; free[slot.Device] == nil {
			free[slot.Device] = make(chan Slot, len(w.Slots))
		}
		free[slot.Device] <- slot
		w.Metrics.StepsPerSecond.WithLabelValues(slot.Name).Set(0)
	}
	return w.Store.Work(ctx, w.Dir.Process, counts, func(ctx context.Context, attempt *store.Attempt) {
		slot := <-free[attempt.Job.GetSpec().GetDevice()]
		defer func() { free[slot.Device] <- slot }()
		w.attend(ctx, slot, attempt)
	})
}
