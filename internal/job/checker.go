package job

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/types/known/wrapperspb"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// CheckerCommand is the subcommand that calls ServeChecker.
const CheckerCommand = "check-specs"

// What checking one spec may take. Starlark's own limit on steps bounds neither.
const (
	checkTime   = 8 * time.Second
	checkMemory = 2 << 30
)

// Mistake is what is wrong with a spec, as opposed to a failure to check it.
type Mistake string

func (m Mistake) Error() string { return string(m) }

// Checker runs Check in a child process with limits on time and memory. It keeps the process
// while all goes well, since starting one takes longer than most checks. It is not safe for concurrent use.
type Checker struct {
	Binary string

	child   *exec.Cmd
	specs   io.Writer
	answers *bufio.Reader
	said    head
}

var outOfMemory = regexp.MustCompile(`out of memory|cannot allocate memory|stack exceeds|pthread_create failed`)

// Check returns a Mistake if the spec has one.
func (c *Checker) Check(ctx context.Context, spec *pb.JobSpec) error {
	kept := c.child != nil
	if !kept {
		if err := c.start(); err != nil {
			return err
		}
	}
	limited, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	child, began := c.child, time.Now()
	spare := context.AfterFunc(limited, func() { _ = child.Process.Kill() })
	answer := new(wrapperspb.StringValue)
	_, err := protodelim.MarshalTo(c.specs, spec)
	if err == nil {
		err = protodelim.UnmarshalFrom(c.answers, answer)
	}
	if !spare() || err != nil || time.Since(began) > time.Second { // a long check may have left it large
		c.Close()
	}
	if err == nil && answer.GetValue() == "" {
		return nil
	} else if err == nil {
		return Mistake(answer.GetValue())
	}
	said := c.said.String()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return Mistake(fmt.Sprintf("problem: it takes more than %v to trace; look for a loop that does too much, or a very large map", checkTime))
	case said == "" && kept: // it may have been killed while it waited
		return c.Check(ctx, spec)
	case said == "" || outOfMemory.MatchString(said): // the system kills without a word
		return Mistake(fmt.Sprintf("problem: it takes too much memory to trace (at most %d GiB); look for a list or string that keeps growing", checkMemory>>30))
	case child.ProcessState.ExitCode() == ExitFailed:
		return fmt.Errorf("the process that checks specs failed: %s", said)
	}
	cause, _, _ := strings.Cut(said, "\n")
	return Mistake("problem: tracing it crashed, which is a bug in hjlearn: " + cause)
}

func (c *Checker) start() error {
	child := exec.Command(c.Binary, CheckerCommand)
	c.said = head{}
	child.Stderr = &c.said
	specs, err := child.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	makeExpendable(child.Process.Pid)
	c.child, c.specs, c.answers = child, specs, bufio.NewReader(answers)
	return nil
}

// Close ends the child. A later Check starts another.
func (c *Checker) Close() {
	if c.child != nil {
		_ = c.child.Process.Kill()
		_ = c.child.Wait()
		c.child = nil
	}
}

// ServeChecker is the child's side of a Checker. It answers each spec with its mistake, or an empty string.
func ServeChecker(in io.Reader, out io.Writer) error {
	if err := limitMemory(checkMemory); err != nil {
		return err
	}
	debug.SetMemoryLimit(checkMemory / 2) // so that garbage does not count
	for specs := bufio.NewReader(in); ; {
		spec := new(pb.JobSpec)
		if err := readSpec(specs, spec); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		orphaned := time.AfterFunc(2*checkTime, func() { os.Exit(ExitFailed) }) // a live parent would have killed us
		var mistake head
		if err := Check(spec); err != nil {
			_, _ = io.WriteString(&mistake, err.Error())
		}
		orphaned.Stop()
		if _, err := protodelim.MarshalTo(out, wrapperspb.String(strings.ToValidUTF8(mistake.String(), "?"))); err != nil {
			return err
		}
	}
}
