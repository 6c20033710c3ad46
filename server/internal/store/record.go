package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// record is a job's row, locked in a transaction. Every change to a job is made through one.
type record struct {
	store *Store
	tx    transaction
	now   int64

	id, device, worker      string
	ticket, leaseEnd        int64
	crashes, checkpointStep int32
	job                     *pb.Job // without its spec
	added                   []*pb.Event
}

func notFound(name string) error { return fmt.Errorf("%s %w", name, ErrNotFound) }

func jobID(name string) string { return strings.TrimPrefix(name, "jobs/") }

// update applies a change to the job of that name, and returns the job without its spec.
func (s *Store) update(ctx context.Context, name string, change func(*record) error) (*pb.Job, error) {
	r := &record{store: s, id: jobID(name), job: new(pb.Job)}
	err := s.write(ctx, func(tx transaction) error {
		r.tx = tx
		var status []byte
		err := tx.QueryRowContext(tx.ctx,
			"SELECT "+s.now+", device, worker, ticket, lease_end, crashes, checkpoint_step, status FROM jobs WHERE id = $1"+s.forUpdate, r.id,
		).Scan(&r.now, &r.device, &r.worker, &r.ticket, &r.leaseEnd, &r.crashes, &r.checkpointStep, &status)
		if errors.Is(err, sql.ErrNoRows) {
			return notFound(name)
		} else if err != nil {
			return err
		}
		if err := proto.Unmarshal(status, r.job); err != nil {
			return err
		}
		if err := change(r); err != nil {
			return err
		}
		return r.save()
	})
	if err != nil {
		return nil, err
	}
	if len(r.added) > 0 && s.config.Changed != nil {
		s.config.Changed(name)
	}
	if r.job.GetState().Final() && r.job.GetAttempt() > 0 {
		s.dropStrayFiles(ctx, r.job)
	}
	return r.job, nil
}

func (r *record) save() error {
	status, err := proto.Marshal(r.job)
	if err != nil {
		return err
	}
	err = r.tx.exec(`INSERT INTO jobs (id, state, device, ticket, worker, lease_end, crashes, checkpoint_step, updated, status)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) DO UPDATE
		SET state = $2, ticket = $4, worker = $5, lease_end = $6, crashes = $7, checkpoint_step = $8, updated = $9, status = $10`,
		r.id, int32(r.job.GetState()), r.device, r.ticket, r.worker, r.leaseEnd, r.crashes, r.checkpointStep, r.now, status)
	if err != nil {
		return err
	}
	for _, event := range r.added {
		encoded, err := proto.Marshal(event)
		if err != nil {
			return err
		}
		if err := r.tx.exec("INSERT INTO events VALUES ($1, $2, $3)", r.id, event.GetSequence(), encoded); err != nil {
			return err
		}
	}
	return nil
}

func (r *record) time() *timestamppb.Timestamp { return timestamppb.New(time.UnixMilli(r.now)) }

// add numbers an event, and keeps its news in the job.
func (r *record) add(event *pb.Event) {
	job := r.job
	job.LastSequence++
	event.Sequence, event.Time, event.Attempt = job.GetLastSequence(), r.time(), job.GetAttempt()
	r.added = append(r.added, event)
	switch news := event.GetNews().(type) {
	case *pb.Event_Started:
		job.Started = news.Started
		job.Started.Problem = Printable(news.Started.GetProblem()) // an uploaded model chooses its own
	case *pb.Event_Metrics:
		job.Metrics = news.Metrics
	case *pb.Event_Result:
		job.Result = news.Result
	case *pb.Event_Checkpoint:
		if step := news.Checkpoint.GetStep(); step > r.checkpointStep {
			r.checkpointStep, r.crashes = step, 0
		}
	}
}

// enter changes the job's state, and its ticket to suit.
func (r *record) enter(state pb.JobState, reason string) error {
	reason = Printable(reason)
	r.job.State = state
	r.add(&pb.Event{News: &pb.Event_State{State: &pb.StateChange{State: state, Reason: reason}}})
	if state == pb.JobState_FAILED {
		r.job.Error = reason
	}
	switch {
	case state == pb.JobState_QUEUED:
		return r.issueTicket()
	case state.Final():
		r.job.EndTime = r.time()
		return r.dropTicket()
	}
	return nil
}

func (r *record) running() bool {
	return r.job.GetState() == pb.JobState_RUNNING || r.job.GetState() == pb.JobState_CANCELLING
}

// maxCrashes ends a job that brings down whatever runs it. It is generous, since the fault may be the machine's.
const maxCrashes = 20

// release ends an attempt that has not ended its job.
func (r *record) release(reason string, crashed bool) error {
	if crashed {
		r.crashes++
	}
	switch {
	case r.job.GetState() == pb.JobState_CANCELLING:
		return r.enter(pb.JobState_CANCELLED, "")
	case r.crashes >= maxCrashes:
		return r.enter(pb.JobState_FAILED, fmt.Sprintf("%d attempts in a row made no progress; the last: %s", r.crashes, reason))
	}
	return r.enter(pb.JobState_QUEUED, reason)
}

// Printable makes text that a script may have chosen fit for protobuf, and for another user's terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
