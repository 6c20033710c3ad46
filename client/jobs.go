package client

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"iter"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// Submit queues a job. However often the request has to be repeated, it makes one job.
func (c *Client) Submit(ctx context.Context, spec *pb.JobSpec) (*pb.Job, error) {
	return c.Resume(ctx, spec, "")
}

// Resume is Submit for a job that goes on from a checkpoint: a cancelled job's, or an uploaded one.
func (c *Client) Resume(ctx context.Context, spec *pb.JobSpec, checkpoint string) (*pb.Job, error) {
	return ask(ctx, c, c.jobs.CreateJob, &pb.CreateJobRequest{Spec: spec, Resume: checkpoint, RequestId: rand.Text()})
}

// Job returns a job as it stands.
func (c *Client) Job(ctx context.Context, name string) (*pb.Job, error) {
	return ask(ctx, c, c.jobs.GetJob, &pb.GetJobRequest{Name: name})
}

// Jobs yields the jobs in a state, or with 0 all of them, newest first. An error ends it.
func (c *Client) Jobs(ctx context.Context, state pb.JobState) iter.Seq2[*pb.Job, error] {
	return func(yield func(*pb.Job, error) bool) {
		for request := (&pb.ListJobsRequest{State: state}); ; request.PageSize = 500 {
			page, err := ask(ctx, c, c.jobs.ListJobs, request)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, job := range page.GetJobs() {
				if !yield(job, nil) {
					return
				}
			}
			if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
				return
			}
		}
	}
}

// Cancel asks a job to stop, and returns at once. The job keeps its last checkpoint.
func (c *Client) Cancel(ctx context.Context, name string) (*pb.Job, error) {
	return ask(ctx, c, c.jobs.CancelJob, &pb.CancelJobRequest{Name: name})
}

// Delete removes a job that is over, with its events and files.
func (c *Client) Delete(ctx context.Context, name string) error {
	_, err := ask(ctx, c, c.jobs.DeleteJob, &pb.DeleteJobRequest{Name: name})
	return err
}

// Watch yields a job's events after the given sequence (0 for all), each once and in order, until
// the job is over. It reconnects by itself. An error ends it; a job that fails is not an error.
func (c *Client) Watch(ctx context.Context, name string, after int64) iter.Seq2[*pb.Event, error] {
	return func(yield func(*pb.Event, error) bool) {
		seen := after
		err := c.retry(ctx, func(ctx context.Context, alive func()) error {
			stream, err := c.jobs.WatchJob(ctx, &pb.WatchJobRequest{Name: name, AfterSequence: seen})
			if err != nil {
				return err
			}
			if header, _ := stream.Header(); header != nil { // a queued job may have no news for hours
				alive()
			}
			for {
				event, err := stream.Recv()
				if errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				if seen = event.GetSequence(); !yield(event, nil) {
					return nil
				}
			}
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// Wait returns a job once it is over, in whichever final state.
func (c *Client) Wait(ctx context.Context, name string) (*pb.Job, error) {
	job, err := c.Job(ctx, name)
	if err != nil || job.GetState().Final() {
		return job, err
	}
	for _, err := range c.Watch(ctx, name, job.GetLastSequence()) {
		if err != nil {
			return nil, err
		}
	}
	return c.Job(ctx, name)
}
