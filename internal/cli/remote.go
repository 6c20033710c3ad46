package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/hjlearn/hjlearn/client"
	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// run is job.Run on the server: it leaves the same files, and the end of ctx stops the job.
func (r *remote) run(ctx context.Context, spec *pb.JobSpec, place job.Place, w *watcher) error {
	if err := place.Check(); err != nil {
		return err
	}
	r.say = w.say
	// Stopping takes further calls, so they outlive ctx. A second Ctrl-C ends the process.
	calls := context.WithoutCancel(ctx)
	return r.with(func(c *client.Client) error {
		submitted, err := submit(calls, c, spec, place)
		if err != nil {
			return err
		}
		name := submitted.GetName()
		w.say(fmt.Sprintf("Queued %s on %s.", name, r.address))
		err = follow(ctx, c, name, 0, w)
		if err != nil && ctx.Err() != nil {
			w.say("Cancelling " + name + "; another Ctrl-C leaves at once.")
			_, err = c.Cancel(calls, name)
		}
		var ended *pb.Job
		if err == nil {
			ended, err = c.Wait(calls, name)
		}
		if ended.GetState() == pb.JobState_CANCELLED && ctx.Err() == nil {
			w.say("Someone has cancelled " + name + ".")
		}
		if err == nil {
			w.started, w.result = ended.GetStarted(), ended.GetResult()
			err = collect(calls, c, ended, place)
		}
		switch kept := ended.Artifact(pb.CheckpointFile) != nil; {
		case err != nil:
			return fmt.Errorf("%w; `hjlearn jobs get %s` tells what became of the job", err, name)
		case ended.GetState() == pb.JobState_CANCELLED && kept:
			return place.Interrupted(spec)
		case ended.GetState() == pb.JobState_CANCELLED:
			return fmt.Errorf("%w before %s had anything to keep", job.ErrInterrupted, name)
		}
		return failure(ended)
	})
}

// submit uploads the files that a job needs, and queues it.
func submit(ctx context.Context, c *client.Client, spec *pb.JobSpec, place job.Place) (_ *pb.Job, err error) {
	var uploads []string
	defer func() {
		for _, name := range uploads {
			_ = c.DeleteModel(ctx, name) // the job has its own copy, and a leftover does no harm
		}
	}()
	upload := func(path string) (string, error) {
		name, err := c.UploadFile(ctx, path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		uploads = append(uploads, name)
		return name, nil
	}
	spec = proto.CloneOf(spec)
	if start := job.StartModel(spec); start != nil && !onServer(*start) {
		if *start, err = upload(*start); err != nil {
			return nil, err
		}
	}
	var checkpoint string
	if place.Resume {
		if checkpoint, err = place.Saved(); err == nil {
			checkpoint, err = upload(checkpoint)
		}
		if err != nil {
			return nil, err
		}
	}
	return c.Resume(ctx, spec, checkpoint)
}

// onServer reports whether an argument is a model's name on a server, and no file here.
func onServer(model string) bool {
	_, err := os.Stat(model)
	return err != nil && (strings.HasPrefix(model, "jobs/") || strings.HasPrefix(model, "models/"))
}

// follow shows a job's events until it is over.
func follow(ctx context.Context, c *client.Client, name string, after int64, w *watcher) error {
	for event, err := range c.Watch(ctx, name, after) {
		if err != nil {
			return err
		}
		if event.GetMetrics().GetPhase() != pb.PhaseStarting { // a local run draws no bar yet
			w.see(event)
		}
	}
	return nil
}

// collect downloads what a job that is over has left.
func collect(ctx context.Context, c *client.Client, ended *pb.Job, place job.Place) error {
	if ended.GetState() == pb.JobState_SUCCEEDED {
		if err := c.DownloadFile(ctx, ended.GetName(), place.Output); err != nil {
			return err
		}
		return place.DropCheckpoint()
	}
	if checkpoint := ended.Artifact(pb.CheckpointFile); checkpoint != nil && ended.GetState() == pb.JobState_CANCELLED {
		return c.DownloadFile(ctx, checkpoint.GetName(), place.Checkpoint())
	}
	return nil
}

// failure returns why a job that is over did not succeed, or nil.
func failure(ended *pb.Job) error {
	switch ended.GetState() {
	case pb.JobState_FAILED:
		return fmt.Errorf("%s failed: %s", ended.GetName(), ended.GetError())
	case pb.JobState_CANCELLED:
		return fmt.Errorf("%s was cancelled", ended.GetName())
	}
	return nil
}

// detach queues a job and leaves it.
func (r *remote) detach(ctx context.Context, spec *pb.JobSpec, place job.Place, show func(report) error) error {
	switch {
	case r.address == "":
		return errors.New("--detach leaves a job on a server; name one with --server")
	case place.Output != "" && !place.Resume:
		return errors.New("--detach writes no model; leave out -o, and fetch it later with `hjlearn jobs download`")
	}
	return r.with(func(c *client.Client) error {
		submitted, err := submit(ctx, c, spec, place)
		if err != nil {
			return err
		}
		return show(nameReport{submitted.GetName(), submitted.GetName() + "\n"})
	})
}
