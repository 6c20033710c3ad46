package job

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// A job can run in a child process, so that a CUDA fault ends the job and nothing else.
//
// The child is started as `BINARY run-job OUTPUT RESUME BEGAN`. Messages are length-delimited. It
// sends events on descriptor 3, since libraries print to standard output: an empty one once its
// device is open, and then the job's. It reads the spec from standard input, and stops as if
// interrupted when that closes. It explains a failure on standard error.

// ChildCommand is the subcommand that calls ServeChild.
const ChildCommand = "run-job"

const gpuBinary = "hjlearn-cuda"

var (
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

// Probe returns an ErrNoGPU unless the binary can open its device.
func Probe(binary string) error { return RunChild(context.Background(), binary, nil, Place{}, nil) }

// RunChild is Run in a child process, on that binary's own device. With no spec it only opens the device.
func RunChild(ctx context.Context, binary string, spec *pb.JobSpec, place Place, emit func(*pb.Event)) error {
	child := exec.Command(binary, ChildCommand, "--", place.Output, strconv.FormatBool(place.Resume), place.Began.Format(time.RFC3339Nano))
	var said bytes.Buffer
	child.Stdout, child.Stderr = &said, &said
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
	if err := errors.Join(child.Start(), childEnd.Close()); err != nil {
		return NoGPU(err.Error())
	}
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
	reason := strings.TrimPrefix(strings.TrimSpace(said.String()), "hjlearn: ")
	switch {
	case !opened:
		return NoGPU(fmt.Sprintf("%s could not open one (%s); check that `nvidia-smi` lists a card", gpuBinary, reason))
	case err == nil:
		return nil
	case strings.HasPrefix(reason, ErrInterrupted.Error()):
		return fmt.Errorf("%w%s", ErrInterrupted, strings.TrimPrefix(reason, ErrInterrupted.Error()))
	case child.ProcessState.ExitCode() == 1:
		return errors.New(reason)
	}
	return fmt.Errorf("%s ended with %w: %s", gpuBinary, err, reason)
}

// ServeChild is the child's side of RunChild.
func ServeChild(device kernels.Device, args []string) error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM) // the parent gets a terminal's signals too, and passes them on
	began, err := time.Parse(time.RFC3339Nano, args[2])
	if err != nil {
		return err
	}
	events := os.NewFile(3, "events")
	emit := func(event *pb.Event) { _, _ = protodelim.MarshalTo(events, event) } // a parent that is gone has closed stdin too
	emit(new(pb.Event))
	stdin, spec := bufio.NewReader(os.Stdin), new(pb.JobSpec)
	if err := protodelim.UnmarshalFrom(stdin, spec); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		stop()
	}()
	return Run(ctx, device, spec, Place{Output: args[0], Resume: args[1] == "true", Began: began}, emit)
}
