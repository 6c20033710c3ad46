package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// Place is where and when a job runs, which its spec does not say. Its methods are the rules for
// a job's files, which hold whether the work is done here or on a server.
type Place struct {
	Output string    `json:"-"` // the path of the model, which JSON would spoil unless it is UTF-8
	Resume bool      // whether to go on from an earlier attempt's checkpoint
	Began  time.Time // the budget counts from here
	// Served marks a server's job. It gives interim verdicts, and its checkpoint never becomes the output.
	Served bool
}

// Checkpoint returns the path of the run's checkpoint.
func (p Place) Checkpoint() string { return p.Output + ".checkpoint" }

// Check reports whether a job may write here. It keeps a forgotten --resume from throwing away
// more than a little work.
func (p Place) Check() error {
	const little = time.Minute
	if err := atomicfile.Check(p.Output); err != nil || p.Resume {
		return err
	}
	for _, path := range []string{p.Checkpoint(), p.Output} {
		if old, err := modelfile.Load(path); err == nil && old.LastRun().Elapsed > little {
			return fmt.Errorf("%s holds %v of unfinished training; add --resume to go on, or delete it to start afresh",
				path, old.LastRun().Elapsed.Round(time.Second))
		}
	}
	return nil
}

// Saved returns the path of the file to resume from.
func (p Place) Saved() (string, error) {
	for _, path := range []string{p.Checkpoint(), p.Output} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path, err
		}
	}
	return "", fmt.Errorf("there is nothing to resume at %s; leave out --resume to start afresh", p.Output)
}

// DropCheckpoint is for a job whose output has been written.
func (p Place) DropCheckpoint() error {
	if err := os.Remove(p.Checkpoint()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Interrupted returns the ErrInterrupted of a job that has left a checkpoint. It makes training's
// checkpoint the output, unless that holds anything but an earlier state of this run.
func (p Place) Interrupted(spec *pb.JobSpec) error {
	kept := p.Checkpoint()
	if p.Served || certifies(spec) {
		return ErrInterrupted
	}
	if start := StartModel(spec); start != nil {
		return fmt.Errorf("%w; %s is as it was, and the same command with --resume goes on from %s", ErrInterrupted, *start, kept)
	}
	old, err := modelfile.Load(p.Output)
	if (errors.Is(err, fs.ErrNotExist) || err == nil && p.Resume && !old.Finished()) && os.Rename(kept, p.Output) == nil {
		kept = p.Output
	}
	return fmt.Errorf("%w; %s holds the model so far, and the same command with --resume goes on", ErrInterrupted, kept)
}
