package job

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/problems"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// A job can run in a child process, so that a CUDA fault ends the job and nothing else.
//
// The child is started as `BINARY run-job OUTPUT PLACE`, the last in JSON. Messages are length-delimited. It
// sends events on descriptor 3, since libraries print to standard output: an empty one once its
// device is open, and then the job's. It reads the spec from standard input, and stops as if
// interrupted when that closes, or at once if it is a server's and that has died. It explains a failure
// on standard error.

// ChildCommand is the subcommand that calls ServeChild.
const ChildCommand = "run-job"

// The exit statuses of a command that has explained itself.
const (
	ExitFailed      = 1
	ExitInterrupted = 130
)

const gpuBinary = "hjlearn-cuda"

var (
	// ErrCrashed reports a child that ended without a verdict on the job, so that another attempt may do better.
	ErrCrashed = errors.New("the job's process crashed")
	// ErrNoGPU reports that no GPU could be opened, so that nothing was run.
	ErrNoGPU = errors.New("no GPU")
	// ErrNotInstalled is the ErrNoGPU of a machine without hjlearn-cuda.
	ErrNotInstalled = NoGPU(gpuBinary + " is neither beside hjlearn nor on PATH; build it with `make gpu`")
)

// NoGPU returns an ErrNoGPU with a reason.
func NoGPU(reason string) error { return fmt.Errorf("%w: %s", ErrNoGPU, reason) }

// FindGPUBinary returns the path of hjlearn-cuda.
func FindGPUBinary() (string, error) {
	self, _ := os.Executable()
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), gpuBinary), gpuBinary} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", ErrNotInstalled
}

// Child is a binary that runs jobs on its own device.
type Child struct {
	Binary string
	Dir    string        // its working directory, if not ours
	Env    []string      // added to our environment
	Grace  time.Duration // how long it may take to stop before it is killed; 0 waits for ever
	// Background gives it a lower priority than ours, and keeps a terminal's signals from it.
	Background bool
}

// Probe returns an ErrNoGPU unless the child can open its device.
func (c Child) Probe() error { return c.Run(context.Background(), nil, Place{}, nil) }

// Run is the function Run in a child process. With no spec it only opens the device.
func (c Child) Run(ctx context.Context, spec *pb.JobSpec, place Place, emit func(*pb.Event)) error {
	rest, err := json.Marshal(place)
	if err != nil {
		return err
	}
	child := exec.Command(c.Binary, ChildCommand, "--", place.Output, string(rest))
	var said head
	child.Dir, child.Env, child.Stdout, child.Stderr = c.Dir, append(os.Environ(), c.Env...), &said, &said
	stdin, err := child.StdinPipe()
	if err != nil {
		return err
	}
	pipe, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = pipe.Close() }()
	child.ExtraFiles = []*os.File{childEnd}
	start := (*exec.Cmd).Start
	if c.Background {
		start = startInBackground
	}
	if err := errors.Join(start(child), childEnd.Close()); err != nil {
		return c.unopened(err.Error())
	}
	defer context.AfterFunc(ctx, func() {
		if c.Grace > 0 {
			time.AfterFunc(c.Grace, func() { _ = child.Process.Kill() }) // harmless once it has been waited for
		}
	})()
	events := bufio.NewReader(pipe)
	opened := protodelim.UnmarshalFrom(events, new(pb.Event)) == nil
	if opened && spec != nil {
		_, _ = protodelim.MarshalTo(stdin, spec) // if the child has died, Wait says why
		defer context.AfterFunc(ctx, func() { _ = stdin.Close() })()
		for event := new(pb.Event); protodelim.UnmarshalFrom(events, event) == nil; event = new(pb.Event) {
			emit(event)
		}
	}
	_ = stdin.Close()
	err = child.Wait()
	reason := strings.TrimPrefix(said.String(), "hjlearn: ")
	switch status := child.ProcessState.ExitCode(); {
	case !opened:
		return c.unopened(cmp.Or(reason, fmt.Sprint(err)))
	case err == nil:
		return nil
	case status == ExitInterrupted:
		return fmt.Errorf("%w%s", ErrInterrupted, strings.TrimPrefix(reason, ErrInterrupted.Error()))
	case status == ExitFailed:
		for _, full := range []error{syscall.ENOSPC, syscall.EDQUOT} { // which a server must recognise
			if before, ok := strings.CutSuffix(reason, full.Error()); ok {
				return fmt.Errorf("%s%w", before, full)
			}
		}
		return errors.New(reason)
	}
	return fmt.Errorf("%w (%s)", ErrCrashed, strings.TrimSpace(err.Error()+"\n"+reason))
}

// unopened explains a child that never came to open its device.
func (c Child) unopened(reason string) error {
	if filepath.Base(c.Binary) != gpuBinary {
		return fmt.Errorf("%w (%s)", ErrCrashed, reason)
	}
	return NoGPU(fmt.Sprintf("%s could not open one (%s); check that `nvidia-smi` lists a card", gpuBinary, reason))
}

// head keeps the start of what a child says, which is where a crash names its cause.
type head struct{ kept []byte }

func (h *head) Write(text []byte) (int, error) {
	const most = 4096
	h.kept = append(h.kept, text[:min(len(text), most-len(h.kept))]...)
	return len(text), nil
}

func (h *head) String() string { return strings.TrimSpace(string(h.kept)) }

// MaxSpecBytes bounds a spec with its problem's files.
const MaxSpecBytes = problems.MaxFileBytes + 2<<20

func readSpec(from *bufio.Reader, spec *pb.JobSpec) error {
	return protodelim.UnmarshalOptions{MaxSize: MaxSpecBytes}.UnmarshalFrom(from, spec)
}

// ServeChild is the child's side of Child.Run.
func ServeChild(device kernels.Device, args []string) error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM) // the parent gets a terminal's signals too, and passes them on
	place := Place{Output: args[0]}
	if err := json.Unmarshal([]byte(args[1]), &place); err != nil {
		return err
	}
	parent, events := os.Getppid(), os.NewFile(3, "events")
	emit := func(event *pb.Event) { _, _ = protodelim.MarshalTo(events, event) } // a parent that is gone has closed stdin too
	emit(new(pb.Event))
	stdin, spec := bufio.NewReader(os.Stdin), new(pb.JobSpec)
	if err := readSpec(stdin, spec); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		stop()
		// Nobody would store an orphan's checkpoint, or kill it in a long step, and its device is wanted for the next attempt.
		for ; place.Served; time.Sleep(50 * time.Millisecond) {
			if os.Getppid() != parent {
				os.Exit(ExitInterrupted)
			}
		}
	}()
	return Run(ctx, device, spec, place, emit)
}
