//go:build linux

package store

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/bucket"
	"github.com/hjlearn/hjlearn/server/internal/pgtest"
)

type fixture struct {
	*Store
	t   *testing.T
	ctx context.Context
}

// onBoth runs a test on an empty store in each database.
func onBoth(t *testing.T, test func(*testing.T, fixture)) {
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			config := Config{Dir: t.TempDir(), Lease: time.Hour, Log: slog.New(slog.DiscardHandler)}
			config.Bucket, _ = bucket.Open(t.Context(), config.Dir)
			if database == "postgres" {
				config.Database = pgtest.Start(t).URL
			}
			s, err := Open(t.Context(), config)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = s.Close() })
			test(t, fixture{s, t, t.Context()})
		})
	}
}

func (f fixture) is(err, want error) {
	f.t.Helper()
	if !errors.Is(err, want) {
		f.t.Fatalf("got %v, want %v", err, want)
	}
}

func (f fixture) create() string {
	f.t.Helper()
	job, err := f.Create(f.ctx, &pb.CreateJobRequest{Spec: new(pb.JobSpec)}, "cpu", nil)
	f.is(err, nil)
	return job.GetName()
}

func (f fixture) job(name string) *pb.Job {
	f.t.Helper()
	job, err := f.Get(f.ctx, name)
	f.is(err, nil)
	return job
}

func (f fixture) ticket(name string) int64 {
	f.t.Helper()
	tickets, err := query(f.ctx, f.database, column[int64], "SELECT ticket FROM jobs WHERE id = $1", jobID(name))
	f.is(err, nil)
	return tickets[0]
}

func (f fixture) start(name string) *Attempt {
	f.t.Helper()
	attempt, err := f.claim(f.ctx, name, f.ticket(name), "process")
	f.is(err, nil)
	return attempt
}

func (f fixture) recovers(want int) {
	f.t.Helper()
	if expired, err := f.Recover(f.ctx); expired != want || err != nil {
		f.t.Fatalf("%d leases expired (%v), want %d", expired, err, want)
	}
}

func (f fixture) file(name, content string) string {
	path := filepath.Join(f.t.TempDir(), name)
	f.is(os.WriteFile(path, []byte(content), 0o600), nil)
	return path
}

func checkpointAt(step int32) *pb.Event {
	return &pb.Event{News: &pb.Event_Checkpoint{Checkpoint: &pb.Checkpoint{Step: step}}}
}

func result() *pb.Event  { return &pb.Event{News: &pb.Event_Result{Result: new(pb.Result)}} }
func metrics() *pb.Event { return &pb.Event{News: &pb.Event_Metrics{Metrics: new(pb.Metrics)}} }

func TestOnlyTheLatestAttemptCanWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		name := f.create()
		old := f.start(name)
		_, err := f.claim(f.ctx, name, old.ticket, "another")
		f.is(err, ErrStale)
		f.recovers(0)
		f.is(f.Retire(f.ctx, "process"), nil)
		f.recovers(1)
		latest := f.start(name)
		for _, finished := range []bool{false, true} {
			if finished {
				f.is(latest.Succeed(f.ctx, result(), []string{f.file(pb.ModelFile, "right")}), nil)
				f.is(latest.Fail(f.ctx, "twice"), ErrStale)
			}
			f.is(old.Renew(f.ctx), ErrStale)
			f.is(old.Record(f.ctx, metrics()), ErrStale)
			f.is(old.Checkpoint(f.ctx, checkpointAt(1), f.file(pb.CheckpointFile, "wrong")), ErrStale)
			f.is(old.Succeed(f.ctx, result(), []string{f.file(pb.ModelFile, "wrong")}), ErrStale)
			f.is(old.Release(f.ctx, "", false), ErrStale)
		}
		var model strings.Builder
		if _, err := f.Copy(f.ctx, name, &model); err != nil || model.String() != "right" || f.job(name).GetLastSequence() != 6 {
			t.Errorf("the model is %q (%v) of %v", &model, err, f.job(name))
		}
	})
}

func TestCrashesEndAJobOnlyIfItMakesNoProgress(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		name := f.create()
		for i := range int32(2*maxCrashes - 1) {
			attempt := f.start(name)
			f.is(attempt.Checkpoint(f.ctx, checkpointAt(min(i/(maxCrashes-1), 1)), f.file(pb.CheckpointFile, string(i))), nil)
			if files, _ := os.ReadDir(filepath.Join(f.config.Dir, name)); len(files) != 1 {
				t.Fatalf("the bucket holds %v", files)
			}
			f.is(attempt.Release(f.ctx, "boom", true), nil)
		}
		if job := f.job(name); job.GetState() != pb.JobState_FAILED || !strings.HasSuffix(job.GetError(), "boom") || job.Artifact(pb.CheckpointFile) == nil {
			t.Errorf("the job is %v", job)
		}
	})
}

func TestACancelledJobStaysSoWhenItsWorkerDies(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		name := f.create()
		attempt := f.start(name)
		_, err := f.Cancel(f.ctx, name)
		f.is(errors.Join(err, attempt.Renew(f.ctx), f.Retire(f.ctx, "process")), nil)
		f.recovers(1)
		if state := f.job(name).GetState(); !attempt.Cancelling() || state != pb.JobState_CANCELLED {
			t.Errorf("the job is %v, and its attempt knew of it: %v", state, attempt.Cancelling())
		}
	})
}

func TestATicketTakenButNeverClaimedIsReplacedAndKeepsItsTurn(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		names := []string{f.create(), f.create(), f.create()}
		f.is(f.write(f.ctx, func(tx transaction) error {
			return tx.exec("UPDATE river_job SET state = 'running' WHERE id = $1", f.ticket(names[0]))
		}), nil)
		f.recovers(0)
		ctx, stop := context.WithTimeout(f.ctx, time.Minute)
		defer stop()
		var order []string
		f.is(f.Work(ctx, "process", map[string]int{"cpu": 1}, func(_ context.Context, a *Attempt) {
			_ = a.Fail(f.ctx, "done")
			if order = append(order, a.Job.GetName()); len(order) == len(names) {
				stop()
			}
		}), nil)
		if left, err := query(f.ctx, f.database, column[int], "SELECT id FROM river_job"); !slices.Equal(order, names) || len(left) > 0 || err != nil {
			t.Errorf("%v ran as %v, and left the tickets %v (%v)", names, order, left, err)
		}
	})
}

func TestConcurrentWritersLeaveNoGapAndLongJobsAreThinned(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		name := f.create()
		attempt := f.start(name)
		var others sync.WaitGroup
		for range 20 {
			others.Go(func() { _, _ = f.Cancel(f.ctx, name) })
			others.Go(func() { _ = attempt.Renew(f.ctx) })
			f.is(attempt.Record(f.ctx, metrics()), nil)
		}
		others.Wait()
		attempt.sequence.Store(denseEvents)
		f.is(attempt.Record(f.ctx, metrics()), nil)
		const want = 3 + 20 // queued, running and cancelling, and the metrics but for the last
		events, err := f.Events(f.ctx, name, 0, 100)
		last := new(pb.Event)
		if err != nil || len(events) != want || proto.Unmarshal(events[want-1], last) != nil || last.GetSequence() != want {
			t.Errorf("got %d events up to %v (%v)", len(events), last, err)
		}
	})
}

func TestOpenRefusesAnotherBucketAndANewerFormat(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		refuses := func(config Config, want string) {
			if _, err := Open(f.ctx, config); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		other := f.config
		other.Bucket, _ = bucket.Open(f.ctx, t.TempDir())
		refuses(other, "another bucket")
		f.is(f.write(f.ctx, func(tx transaction) error {
			return tx.exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (1000, TRUE)")
		}), nil)
		refuses(f.config, "upgrade hjlearn")
	})
}
