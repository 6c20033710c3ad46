package store

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// Attempt is a worker's hold on a job. Each of its writes renews the lease, and fails with ErrStale
// once the job has been taken away, so that two attempts can never both write.
type Attempt struct {
	// Job is as it stood when it was claimed.
	Job *pb.Job
	// Crashes counts the attempts before this one that made no progress.
	Crashes int

	store       *Store
	ticket      int64
	cancelling  atomic.Bool
	sequence    atomic.Int64
	lastMetrics time.Time
}

func (s *Store) claim(ctx context.Context, name string, ticket int64, process string) (a *Attempt, err error) {
	a = &Attempt{store: s, ticket: ticket}
	if a.Job, err = s.Get(ctx, name); err != nil {
		return nil, err
	}
	var claimed *pb.Job
	err = s.evenIfFull(func() (err error) {
		claimed, err = s.update(ctx, name, func(r *record) error {
			if r.ticket != ticket || r.job.GetState() != pb.JobState_QUEUED {
				return ErrStale
			}
			r.job.Attempt++
			r.worker, r.leaseEnd, a.Crashes = process, r.now+s.config.Lease.Milliseconds(), int(r.crashes)
			return r.enter(pb.JobState_RUNNING, "")
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	claimed.Spec, a.Job = a.Job.GetSpec(), claimed
	return a, nil
}

func (a *Attempt) update(ctx context.Context, change func(*record) error) error {
	job, err := a.store.update(ctx, a.Job.GetName(), func(r *record) error {
		if r.ticket != a.ticket || !r.running() {
			return ErrStale
		}
		r.leaseEnd = r.now + a.store.config.Lease.Milliseconds()
		return change(r)
	})
	if errors.Is(err, ErrNotFound) {
		return ErrStale
	} else if err != nil {
		return err
	}
	if job.GetState() == pb.JobState_CANCELLING {
		a.cancelling.Store(true)
	}
	a.sequence.Store(job.GetLastSequence())
	return nil
}

// Cancelling reports whether a write has found that the job is to stop.
func (a *Attempt) Cancelling() bool { return a.cancelling.Load() }

// Renew keeps the lease. It alone may be called while another method runs.
func (a *Attempt) Renew(ctx context.Context) error {
	return a.update(ctx, func(*record) error { return nil })
}

// After about seven hours of events, metrics are kept less often, which bounds a job's size.
const (
	denseEvents    = 100_000
	sparseInterval = 10 * time.Second
)

// Record stores an event. It fails once the disk has filled, so that the job does not use up the reserve.
func (a *Attempt) Record(ctx context.Context, event *pb.Event) error {
	if err := a.store.CheckRoom(); err != nil {
		return err
	}
	if event.GetMetrics() != nil {
		if a.sequence.Load() >= denseEvents && time.Since(a.lastMetrics) < sparseInterval {
			return nil
		}
		a.lastMetrics = time.Now()
	}
	return a.update(ctx, func(r *record) error {
		r.add(event)
		return nil
	})
}

// Checkpoint stores the file at a path as the job's checkpoint, with the event that announces it.
func (a *Attempt) Checkpoint(ctx context.Context, event *pb.Event, path string) error {
	saved, err := a.store.putJobFile(ctx, a.Job.GetName(), path)
	if err != nil {
		return err
	}
	var old *pb.Artifact
	err = a.update(ctx, func(r *record) error {
		old = r.takeArtifact(filepath.Base(path))
		r.job.Artifacts = append(r.job.Artifacts, saved)
		r.add(event)
		return nil
	})
	if err == nil && old != nil && !proto.Equal(old, saved) {
		_ = a.store.config.Bucket.Delete(ctx, key(old)) // or else it goes when the job ends
	}
	return err
}

// takeArtifact removes a file from the job's list, and returns it.
func (r *record) takeArtifact(file string) *pb.Artifact {
	taken := r.job.Artifact(file)
	r.job.Artifacts = slices.DeleteFunc(r.job.Artifacts, func(a *pb.Artifact) bool { return a == taken })
	return taken
}

// Succeed ends the job with its result and the files at the paths, all at once.
func (a *Attempt) Succeed(ctx context.Context, result *pb.Event, paths []string) error {
	files, err := a.store.putJobFiles(ctx, a.Job.GetName(), paths)
	if err != nil {
		return err
	}
	return a.end(ctx, func(r *record) error {
		r.takeArtifact(pb.CheckpointFile)
		r.job.Artifacts = append(r.job.Artifacts, files...)
		r.add(result)
		return r.enter(pb.JobState_SUCCEEDED, "")
	})
}

// Fail ends the job for a reason that another attempt would meet too.
func (a *Attempt) Fail(ctx context.Context, reason string) error {
	return a.end(ctx, func(r *record) error { return r.enter(pb.JobState_FAILED, reason) })
}

// Release gives the job back to the queue, unless it is to be cancelled or has crashed too often.
func (a *Attempt) Release(ctx context.Context, reason string, crashed bool) error {
	return a.end(ctx, func(r *record) error { return r.release(reason, crashed) })
}

func (a *Attempt) end(ctx context.Context, change func(*record) error) error {
	return a.store.evenIfFull(func() error { return a.update(ctx, change) })
}
