package store

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// ticketArgs is all that River knows of a job.
type ticketArgs struct {
	Job string `json:"job"`
}

func (ticketArgs) Kind() string { return "job" }

func (s *Store) riverConfig() *river.Config {
	return &river.Config{
		Logger:            slog.New(warningsOnly{s.config.Log.Handler()}),
		JobTimeout:        -1, // leases tell whether a worker is alive
		FetchCooldown:     5 * time.Millisecond,
		FetchPollInterval: 250 * time.Millisecond,
	}
}

// warningsOnly drops River's account of its routine.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

// issueTicket replaces the job's ticket. One that has had a turn goes to the front of the queue.
func (r *record) issueTicket() error {
	options := &river.InsertOpts{Queue: r.device, MaxAttempts: 1, Priority: 2}
	if r.ticket != 0 {
		options.Priority = 1
		if err := r.dropTicket(); err != nil {
			return err
		}
	}
	issued, err := r.store.tickets.InsertTx(r.tx.ctx, r.tx.Tx, ticketArgs{r.job.GetName()}, options)
	if err == nil {
		r.ticket = issued.Job.ID
	}
	return err
}

// dropTicket goes past River's API, which will not remove a job that it believes to be running.
func (r *record) dropTicket() error {
	return r.tx.exec("DELETE FROM river_job WHERE id = $1", r.ticket)
}

// Work claims jobs for a process and calls run for each, with at most slots[device] at a time.
// When ctx ends, so do the contexts of those calls, and Work returns once they have.
func (s *Store) Work(ctx context.Context, process string, slots map[string]int, run func(context.Context, *Attempt)) error {
	config := s.riverConfig()
	config.Workers, config.Queues = river.NewWorkers(), map[string]river.QueueConfig{}
	for device, count := range slots {
		config.Queues[device] = river.QueueConfig{MaxWorkers: count}
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, ticket *river.Job[ticketArgs]) error {
		attempt, err := s.claim(ctx, ticket.Args.Job, ticket.ID, process)
		if err == nil {
			run(ctx, attempt)
		} else if !errors.Is(err, ErrStale) && !errors.Is(err, ErrNotFound) {
			s.config.Log.Warn("cannot claim a job", "job", ticket.Args.Job, "error", err)
		}
		return nil // Recover, and not River, decides on another attempt
	}))
	client, err := river.NewClient(s.driver, config)
	if err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	if err := client.Start(lasting); err != nil {
		return err
	}
	<-ctx.Done()
	return client.StopAndCancel(lasting)
}

var errUnchanged = errors.New("nothing to change")

// Recover puts jobs whose worker has gone back in the queue, and returns how many were running.
func (s *Store) Recover(ctx context.Context) (expired int, err error) {
	// The second kind was taken from River by a worker that never claimed it. The "+ 0" keeps
	// the database from reading the whole queue to find those.
	type lost struct {
		id     string
		ticket int64
	}
	jobs, err := query(ctx, s.database, func(rows *sql.Rows) (job lost, err error) {
		err = rows.Scan(&job.id, &job.ticket)
		return job, err
	}, `SELECT id, ticket FROM jobs WHERE state IN ($1, $2) AND lease_end < `+s.now+`
		UNION ALL SELECT id, ticket FROM jobs WHERE state + 0 = $3 AND ticket IN
		(SELECT id FROM river_job WHERE state IN ('running', 'completed', 'discarded', 'cancelled'))`,
		int32(pb.JobState_RUNNING), int32(pb.JobState_CANCELLING), int32(pb.JobState_QUEUED))
	for _, job := range jobs {
		var wasRunning bool
		_, failure := s.update(ctx, "jobs/"+job.id, func(r *record) error {
			switch wasRunning = r.running(); {
			case r.ticket != job.ticket:
			case r.job.GetState() == pb.JobState_QUEUED:
				return r.issueTicket()
			case wasRunning && r.leaseEnd < r.now:
				return r.release("its worker has gone", true)
			}
			return errUnchanged
		})
		if failure == nil && wasRunning {
			expired++
		} else if !errors.Is(failure, errUnchanged) && !errors.Is(failure, ErrNotFound) {
			err = errors.Join(err, failure)
		}
	}
	return expired, err
}
