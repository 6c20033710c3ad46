package worker

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/store"
)

// errStore marks a failure of the database or the bucket, which is not the job's fault.
var errStore = errors.New("its worker could not reach the store")

// run is one attempt in a slot.
type run struct {
	*Worker
	attempt *store.Attempt
	slot    Slot
	log     *slog.Logger
	dir     string

	shutdown  context.Context // ends when the worker is to stop
	lasting   context.Context // outlives that, for the last checkpoint
	stopChild context.CancelFunc
	trouble   error // the first write to the store that failed for good
	result    *pb.Event
}

// attend sees an attempt through to its end.
func (w *Worker) attend(ctx context.Context, slot Slot, attempt *store.Attempt) {
	claimed := attempt.Job
	r := &run{
		Worker: w, attempt: attempt, slot: slot, dir: filepath.Join(w.Dir.Scratch, slot.Name),
		log: w.Log.With("job", claimed.GetName(), "attempt", claimed.GetAttempt(), "slot", slot.Name), shutdown: ctx,
	}
	r.log.Info("job started")
	if claimed.GetAttempt() == 1 {
		w.Metrics.QueueSeconds.Observe(time.Since(claimed.GetCreateTime().AsTime()).Seconds())
	}
	var done context.CancelFunc
	r.lasting, done = context.WithCancel(context.WithoutCancel(ctx))
	defer done()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(slot.child.Grace+5*time.Second, done) })()
	var working context.Context
	working, r.stopChild = context.WithCancel(ctx)
	defer r.stopChild()
	go r.keepLease()

	err := r.work(working)
	w.Metrics.StepsPerSecond.WithLabelValues(slot.Name).Set(0)
	_ = os.RemoveAll(r.dir) // before the next write, which on a full disk needs the room
	r.conclude(err)
}

func (r *run) keepLease() {
	for beat := time.Tick(r.Beat); ; {
		select {
		case <-r.lasting.Done():
			return
		case <-beat:
		}
		if err := r.attempt.Renew(r.lasting); errors.Is(err, store.ErrStale) || r.attempt.Cancelling() {
			r.stopChild()
		}
	}
}

// work runs the child and, if that succeeds, ends the job.
func (r *run) work(ctx context.Context) error {
	claimed := r.attempt.Job
	if err := errors.Join(r.Store.CheckRoom(), os.RemoveAll(r.dir), os.Mkdir(r.dir, 0o700)); err != nil {
		return errors.Join(errStore, err)
	}
	for _, artifact := range claimed.GetArtifacts() {
		name := artifact.GetName()
		if err := r.persist(func() error { return r.Store.Fetch(r.lasting, name, filepath.Join(r.dir, path.Base(name))) }); err != nil {
			return err
		}
	}
	// The child sees only relative paths, so that its messages name none of the server's.
	spec, child := proto.CloneOf(claimed.GetSpec()), r.slot.child
	if start := job.StartModel(spec); start != nil {
		*start = pb.StartFile
	}
	if claimed.Artifact(pb.ProblemFiles) != nil {
		if err := attachFiles(spec.GetProblem(), filepath.Join(r.dir, pb.ProblemFiles)); err != nil {
			return errors.Join(errStore, err)
		}
	}
	child.Dir = r.dir
	place := job.Place{Output: pb.ModelFile, Resume: claimed.Artifact(pb.CheckpointFile) != nil, Began: time.Now(), Served: true}
	events := make(chan *pb.Event)
	var err error
	go func() {
		defer close(events)
		err = child.Run(ctx, spec, place, func(event *pb.Event) { events <- event })
	}()
	r.relayAll(events)
	switch {
	case r.trouble != nil:
		return r.trouble
	case err != nil:
		return err
	case r.result == nil:
		return errors.New("the job ended without a result")
	}
	return r.persist(r.succeed)
}

// attachFiles gives a problem back the files that the server took out of it.
func attachFiles(problem *pb.Problem, path string) error {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(encoded, problem)
}

// relayAll repeats the latest metrics while the child has no new ones, so that watchers get them
// twice a second in every phase of every kind of job.
func (r *run) relayAll(events <-chan *pb.Event) {
	const silence = 350 * time.Millisecond
	earlier := r.attempt.Job.GetMetrics()
	latest := &pb.Metrics{Phase: pb.PhaseStarting, Step: earlier.GetStep(), Progress: earlier.GetProgress()}
	repeat := time.NewTicker(silence)
	defer repeat.Stop()
	for {
		select {
		case <-repeat.C:
			r.relay(&pb.Event{News: &pb.Event_Metrics{Metrics: latest}})
		case event, more := <-events:
			if !more {
				return
			}
			if event.GetMetrics() != nil {
				latest = event.GetMetrics()
				repeat.Reset(silence)
			}
			r.relay(event)
		}
	}
}

func (r *run) relay(event *pb.Event) {
	if r.trouble != nil {
		return
	}
	switch news := event.GetNews().(type) {
	case *pb.Event_Result:
		r.result = event // for when the files are stored
	case *pb.Event_Checkpoint:
		r.trouble = r.persist(func() error { return r.checkpoint(event) })
	case *pb.Event_Metrics:
		r.Metrics.StepsPerSecond.WithLabelValues(r.slot.Name).Set(news.Metrics.GetStepsPerSecond())
		r.trouble = r.persist(func() error { return r.attempt.Record(r.lasting, event) })
	default:
		r.trouble = r.persist(func() error { return r.attempt.Record(r.lasting, event) })
	}
	if r.trouble != nil || r.attempt.Cancelling() {
		r.stopChild()
	}
}

func (r *run) checkpoint(event *pb.Event) error {
	began, file := time.Now(), filepath.Join(r.dir, pb.CheckpointFile)
	err := r.attempt.Checkpoint(r.lasting, event, file)
	if _, gone := os.Stat(file); err != nil && errors.Is(gone, fs.ErrNotExist) && !errors.Is(err, store.ErrStale) {
		return nil // the child has finished meanwhile
	}
	r.Metrics.CheckpointSeconds.Observe(time.Since(began).Seconds())
	return err
}

// succeed stores every file that the child has made.
func (r *run) succeed() error {
	entries, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && !strings.HasPrefix(name, ".") && r.attempt.Job.Artifact(name) == nil {
			paths = append(paths, filepath.Join(r.dir, name))
		}
	}
	return r.attempt.Succeed(r.lasting, r.result, paths)
}

// persist repeats a use of the store through an outage. Meanwhile the child goes on, until its pipe is full.
func (r *run) persist(use func() error) error {
	const patience = 5 * time.Minute
	for began := time.Now(); ; {
		err := use()
		if err == nil || errors.Is(err, store.ErrStale) || errors.Is(err, store.ErrDamaged) || store.IsFull(err) {
			return err
		}
		r.log.Warn("cannot use the store", "error", err)
		if time.Since(began) > patience || errors.Is(err, store.ErrNotFound) || !sleep(r.lasting, min(100*time.Millisecond+time.Since(began)/2, 5*time.Second)) {
			return errStore
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// conclude tells the store how an attempt ended. Should that fail, the lease runs out.
func (r *run) conclude(err error) {
	crashed := errors.Is(err, job.ErrCrashed) || errors.Is(err, job.ErrNoGPU)
	stopped := errors.Is(err, job.ErrInterrupted)
	var tell func() error
	switch {
	case err == nil:
		r.log.Info("job succeeded")
		return
	case errors.Is(err, store.ErrStale):
		r.log.Warn("job was taken away")
		return
	case store.IsFull(err):
		r.log.Error("job failed", "error", err)
		tell = func() error { return r.attempt.Fail(r.lasting, r.Store.NoteFull(err).Error()) }
	case stopped || crashed && r.shutdown.Err() != nil:
		r.log.Info("job stopped")
		tell = func() error { return r.attempt.Release(r.lasting, "its worker was stopped", false) }
	case crashed || errors.Is(err, errStore):
		r.log.Warn("job crashed", "error", err)
		r.Metrics.ChildCrashes.Inc()
		if !crashed {
			err = errStore // the details may name the server's paths
		}
		tell = func() error { return r.attempt.Release(r.lasting, err.Error(), true) }
		// A broken slot gives healthy ones the first pick.
		defer sleep(r.shutdown, time.Duration(r.attempt.Crashes)*200*time.Millisecond)
	default:
		r.log.Info("job failed", "error", err)
		tell = func() error { return r.attempt.Fail(r.lasting, err.Error()) }
	}
	if err := r.persist(tell); err != nil && !errors.Is(err, store.ErrStale) {
		r.log.Error("cannot record the end of the attempt", "error", err)
	}
}
