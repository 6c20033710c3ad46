package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// Create queues a job for a device, with the files at the paths as its first artifacts. If the
// request has been made before, it returns that job.
func (s *Store) Create(ctx context.Context, request *pb.CreateJobRequest, device string, paths []string) (*pb.Job, error) {
	encoded, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	id := newID()
	job := &pb.Job{Name: "jobs/" + id}
	if err = s.CheckRoom(); err == nil {
		job.Artifacts, err = s.putJobFiles(ctx, job.GetName(), paths)
	}
	if err == nil {
		err = s.write(ctx, func(tx transaction) error {
			r := &record{store: s, tx: tx, id: id, device: device, job: job}
			if err := tx.QueryRowContext(tx.ctx, "SELECT "+s.now).Scan(&r.now); err != nil {
				return err
			}
			job.CreateTime = r.time()
			if err := r.enter(pb.JobState_QUEUED, ""); err != nil {
				return err
			}
			if err := r.save(); err != nil {
				return err
			}
			return tx.exec("INSERT INTO requests VALUES ($1, NULLIF($2, ''), $3)", id, request.GetRequestId(), encoded)
		})
	}
	if err == nil {
		s.config.Log.Info("job queued", "job", job.GetName(), "device", device)
		return withSpec(job, proto.CloneOf(request), device), nil
	}
	// A commit that reports an error may have happened all the same.
	ctx = context.WithoutCancel(ctx)
	if _, absent := s.Get(ctx, job.GetName()); errors.Is(absent, ErrNotFound) {
		s.dropStrayFiles(ctx, &pb.Job{Name: job.GetName()})
	}
	if twin, conflict := s.Repeated(ctx, request); twin != nil || errors.Is(conflict, ErrConflict) {
		return twin, conflict
	}
	return nil, err
}

// CheckRoom returns ErrFull while the disk has no room for new work.
func (s *Store) CheckRoom() error { return s.reserve.restore() }

func withSpec(job *pb.Job, request *pb.CreateJobRequest, device string) *pb.Job {
	job.Spec = request.GetSpec()
	job.Spec.Device = device
	return job
}

const selectJobs = "SELECT status, request, device FROM jobs JOIN requests ON job = id "

// stored is a job with the request as it was made.
type stored struct {
	status  *pb.Job
	request *pb.CreateJobRequest
	device  string
	size    int
}

func scanJob(rows *sql.Rows) (stored, error) {
	s := stored{status: new(pb.Job), request: new(pb.CreateJobRequest)}
	var status, request []byte
	if err := rows.Scan(&status, &request, &s.device); err != nil {
		return s, err
	}
	s.size = len(status) + len(request)
	return s, errors.Join(proto.Unmarshal(status, s.status), proto.Unmarshal(request, s.request))
}

func (s stored) job() *pb.Job { return withSpec(s.status, s.request, s.device) }

// Repeated returns the job that an earlier request with this id made, or nil.
func (s *Store) Repeated(ctx context.Context, request *pb.CreateJobRequest) (*pb.Job, error) {
	id := request.GetRequestId()
	if id == "" {
		return nil, nil
	}
	found, err := query(ctx, s.database, scanJob, selectJobs+"WHERE request_id = $1", id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if !proto.Equal(found[0].request, request) {
		return nil, fmt.Errorf("request_id %q %w, which made %s", id, ErrConflict, found[0].status.GetName())
	}
	return found[0].job(), nil
}

// Get returns a job.
func (s *Store) Get(ctx context.Context, name string) (*pb.Job, error) {
	found, err := query(ctx, s.database, scanJob, selectJobs+"WHERE id = $1", jobID(name))
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, notFound(name)
	}
	return found[0].job(), nil
}

// List returns up to count jobs, newest first, and whether there are more. Unless they are zero,
// the jobs are in the state, and older than the one named before.
func (s *Store) List(ctx context.Context, state pb.JobState, before string, count int) (jobs []*pb.Job, more bool, err error) {
	const pageBytes = 2 << 20
	where, args := "WHERE TRUE", []any{count + 1}
	if state != 0 {
		args = append(args, int32(state))
		where += fmt.Sprintf(" AND state = $%d", len(args))
	}
	if before != "" {
		args = append(args, jobID(before))
		where += fmt.Sprintf(" AND id < $%d", len(args))
	}
	size := 0
	err = s.each(ctx, func(rows *sql.Rows) (bool, error) {
		if more = len(jobs) == count || size > pageBytes; more {
			return false, nil
		}
		found, err := scanJob(rows)
		if err == nil {
			jobs, size = append(jobs, found.job()), size+found.size
		}
		return true, err
	}, selectJobs+where+" ORDER BY id DESC LIMIT $1", args...)
	return jobs, more, err
}

// Count returns the number of jobs in a state.
func (s *Store) Count(ctx context.Context, state pb.JobState) (int, error) {
	count, err := query(ctx, s.database, column[int], "SELECT count(*) FROM jobs WHERE state = $1", int32(state))
	if err != nil {
		return 0, err
	}
	return count[0], nil
}

// Events returns up to count of a job's events after a sequence, each an encoded Event.
func (s *Store) Events(ctx context.Context, name string, after int64, count int) ([][]byte, error) {
	events, err := query(ctx, s.database, column[[]byte],
		"SELECT event FROM events WHERE job = $1 AND sequence > $2 ORDER BY sequence LIMIT $3", jobID(name), after, count)
	if err != nil || len(events) > 0 {
		return events, err
	}
	found, err := query(ctx, s.database, column[string], "SELECT id FROM jobs WHERE id = $1", jobID(name))
	if err == nil && len(found) == 0 {
		err = notFound(name)
	}
	return nil, err
}

// Cancel ends a queued job, and asks a running one to stop.
func (s *Store) Cancel(ctx context.Context, name string) (*pb.Job, error) {
	err := s.evenIfFull(func() error {
		_, err := s.update(ctx, name, func(r *record) error {
			switch r.job.GetState() {
			case pb.JobState_QUEUED:
				return r.enter(pb.JobState_CANCELLED, "")
			case pb.JobState_RUNNING:
				return r.enter(pb.JobState_CANCELLING, "")
			}
			return errUnchanged
		})
		return err
	})
	if err != nil && !errors.Is(err, errUnchanged) {
		return nil, err
	}
	return s.Get(ctx, name)
}

// Delete removes a job that is over. The files go first, so that a failure leaves a job to delete again.
func (s *Store) Delete(ctx context.Context, name string) error {
	job, err := s.Get(ctx, name)
	if err != nil {
		return err
	}
	if !job.GetState().Final() {
		return fmt.Errorf("%s %w; cancel it first", name, ErrNotOver)
	}
	if err := s.config.Bucket.Prune(context.WithoutCancel(ctx), job.GetName()); err != nil {
		return err
	}
	s.config.Log.Info("deleting a job", "job", name)
	return s.remove(ctx, "DELETE FROM jobs WHERE id = $1", jobID(name))
}

func (s *Store) remove(ctx context.Context, statement, id string) error {
	return s.evenIfFull(func() error { return s.write(ctx, func(tx transaction) error { return tx.exec(statement, id) }) })
}

// Expire deletes the jobs that have been over for that long.
func (s *Store) Expire(ctx context.Context, age time.Duration) error {
	ids, err := query(ctx, s.database, column[string], "SELECT id FROM jobs WHERE state IN ($1, $2, $3) AND updated < "+s.now+" - $4",
		int32(pb.JobState_SUCCEEDED), int32(pb.JobState_FAILED), int32(pb.JobState_CANCELLED), age.Milliseconds())
	for _, id := range ids {
		if err := s.Delete(ctx, "jobs/"+id); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return err
}
