package server

import (
	"context"
	"crypto/sha256"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// checker checks a few specs at a time, and remembers those that passed.
type checker struct {
	idle chan *job.Checker

	mu     sync.Mutex
	passed map[[sha256.Size]byte]bool
}

func newChecker(binary string) *checker {
	const processes = 2 // so that one endless script holds nobody up
	c := &checker{idle: make(chan *job.Checker, processes), passed: map[[sha256.Size]byte]bool{}}
	for range processes {
		c.idle <- &job.Checker{Binary: binary}
	}
	return c
}

func (c *checker) check(ctx context.Context, spec *pb.JobSpec) error {
	const remembered = 4096
	unseeded := proto.CloneOf(spec)
	unseeded.Seed = nil
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(unseeded)
	if err != nil {
		return err
	}
	key := sha256.Sum256(encoded)
	c.mu.Lock()
	passed := c.passed[key]
	c.mu.Unlock()
	if passed {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case child := <-c.idle:
		err = child.Check(ctx, spec)
		c.idle <- child
	}
	if err == nil && job.StartModel(spec) == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.passed) >= remembered {
			clear(c.passed)
		}
		c.passed[key] = true
	}
	return err
}

func (c *checker) close() {
	for range cap(c.idle) {
		(<-c.idle).Close()
	}
}
