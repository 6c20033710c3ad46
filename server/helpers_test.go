//go:build linux

package server_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hjlearn/hjlearn/client"
	"github.com/hjlearn/hjlearn/internal/cli"
	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/pgtest"
)

var soak = flag.Bool("soak", false, "run the fault trials whole")

// sized returns the size of a trial.
func sized(short, whole int) int {
	if *soak {
		return whole
	}
	return short
}

const asCommand = "HJLEARN_TEST_AS_COMMAND"

// gate names a file that a pretended GPU waits for before it opens. If that says hang, its job removes it and hangs.
const gate, hang = "HJLEARN_TEST_GATE", "hang"

// pretendGPU is the CPU under the name of the card that it was given.
type pretendGPU struct{ cpu.Device }

func (pretendGPU) Name() string {
	if order, _ := os.ReadFile(os.Getenv(gate)); string(order) == hang {
		_ = os.Remove(os.Getenv(gate))
		time.Sleep(time.Hour)
	}
	return "cuda (pretend " + os.Getenv("CUDA_VISIBLE_DEVICES") + ")"
}

// TestMain lets the test binary stand in for both commands, so that servers, workers and their children are real processes.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	var app cli.App
	if filepath.Base(os.Args[0]) == "hjlearn-cuda" {
		app.OpenGPU = func() (kernels.Device, error) {
			for os.Getenv(gate) != "" && errorOf(os.Stat(os.Getenv(gate))) != nil {
				time.Sleep(10 * time.Millisecond)
			}
			return pretendGPU{cpu.New()}, nil
		}
	}
	os.Exit(app.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

// refused checks an error's code and words.
func refused(t testing.TB, err error, code codes.Code, words ...string) {
	t.Helper()
	if status.Code(err) != code {
		t.Errorf("got %v, want %v with %q", err, code, words)
		return
	}
	mentions(t, err.Error(), words...)
}

func errorOf[T any](_ T, err error) error { return err }

// patience is how long to wait for what must happen. A loaded machine can starve a job for
// minutes, so it is all of go test's -timeout but the time to explain a failure.
func patience(t testing.TB) time.Duration {
	if test, ok := t.(*testing.T); ok {
		if deadline, ok := test.Deadline(); ok {
			return time.Until(deadline) * 9 / 10
		}
	}
	return time.Hour
}

// eventually waits for something that must happen.
func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for end := time.Now().Add(patience(t)); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// transcript is what a process has printed so far.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (tr *transcript) Write(text []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(text)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

// process is a run of hjlearn, which ends with its test.
type process struct {
	t              testing.TB
	env, args      []string
	cmd            *exec.Cmd
	stdout, stderr *transcript
	ended          chan struct{}
}

func spawn(t testing.TB, env []string, args ...string) *process {
	t.Helper()
	p := &process{t: t, env: env, args: args}
	t.Cleanup(func() {
		p.stop(syscall.SIGTERM)
		if log := p.stderr.String(); t.Failed() {
			t.Logf("%v said:\n%s", args, log[max(0, len(log)-4000):])
		}
	})
	p.start()
	return p
}

func (p *process) start() {
	p.t.Helper()
	cmd, ended := exec.Command(must(os.Executable())(p.t), p.args...), make(chan struct{})
	p.cmd, p.ended, p.stdout, p.stderr = cmd, ended, new(transcript), new(transcript)
	cmd.Env = append([]string{asCommand + "=1"}, p.env...) // nothing of the user's, such as a GPU on PATH or a fleet's address
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.stdout, p.stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(p.t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
}

// wait returns the exit status.
func (p *process) wait() int {
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) stop(signal os.Signal) int {
	_ = p.cmd.Process.Signal(signal)
	return p.wait()
}

// says waits for words on standard error.
func (p *process) says(words string) *process {
	p.t.Helper()
	eventually(p.t, "it says "+words, func() bool {
		select {
		case <-p.ended:
			if !strings.Contains(p.stderr.String(), words) {
				p.t.Fatalf("%v ended without saying %q", p.args, words)
			}
		default:
		}
		return strings.Contains(p.stderr.String(), words)
	})
	return p
}

const ready = "msg=ready"

func (p *process) restart(signal os.Signal) {
	p.t.Helper()
	p.stop(signal)
	p.start()
	p.says(ready)
}

// children returns the processes that it has started with a subcommand.
func (p *process) children(subcommand string) (pids []int) {
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		status, _ := os.ReadFile(path)
		if !bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", p.cmd.Process.Pid)) {
			continue
		}
		if line, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline")); bytes.Contains(line, []byte(subcommand)) {
			var pid int
			_, _ = fmt.Sscanf(path, "/proc/%d", &pid)
			pids = append(pids, pid)
		}
	}
	return pids
}

// hjlearn runs a command that must succeed, and returns what it printed.
func hjlearn(t testing.TB, args ...string) string {
	t.Helper()
	p := spawn(t, nil, args...)
	if status := p.wait(); status != 0 {
		t.Fatalf("%v ended with %d: %s", args, status, p.stderr)
	}
	return p.stdout.String()
}

// fails runs a command that must fail with a message that has all the words, and returns that.
func fails(t testing.TB, args []string, words ...string) string {
	t.Helper()
	p := spawn(t, nil, args...)
	if status := p.wait(); status != 1 {
		t.Errorf("%v ended with %d", args, status)
	}
	mentions(t, p.stderr.String(), words...)
	return p.stderr.String()
}

// served is a server with a client.
type served struct {
	*process
	*client.Client
	api           pb.JobsClient
	address, data string
}

func freeAddress(t testing.TB) string { return fmt.Sprint("127.0.0.1:", pgtest.FreePort(t)) }

func serve(t testing.TB, flags ...string) *served { return serveIn(t, t.TempDir(), nil, flags...) }

func serveIn(t testing.TB, data string, env []string, flags ...string) *served {
	t.Helper()
	s := &served{address: freeAddress(t), data: data}
	s.process = spawn(t, env, append([]string{"serve", "--listen", s.address, "--data", data}, flags...)...).says(ready)
	s.Client = connect(t, s.address, client.Options{})
	s.api = pb.NewJobsClient(s.Connection())
	return s
}

// serveGPUs starts a server with pretended cards.
func serveGPUs(t testing.TB, cards string, env ...string) *served {
	t.Helper()
	bin := t.TempDir()
	check(t, os.Symlink(must(os.Executable())(t), filepath.Join(bin, "hjlearn-cuda")))
	return serveIn(t, t.TempDir(), append(env, "PATH="+bin, "CUDA_VISIBLE_DEVICES="+cards, oneCore))
}

func connect(t testing.TB, address string, options client.Options) *client.Client {
	t.Helper()
	c := must(client.New(address, options))(t)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// fleet is a server without slots and its workers, each with a data directory of its own.
type fleet struct {
	*served
	postgres *pgtest.Cluster
	workers  []*process
}

func startFleet(t testing.TB, workers int, flags ...string) *fleet {
	t.Helper()
	f := &fleet{postgres: pgtest.Start(t)}
	flags = append([]string{"--database", f.postgres.URL, "--bucket", t.TempDir()}, flags...)
	for range workers { // all at once, so that they race to create the tables
		f.workers = append(f.workers, spawn(t, []string{oneCore}, append([]string{"worker", "--data", t.TempDir()}, flags...)...))
	}
	f.served = serve(t, append(flags, "--cpu-slots=0")...)
	for _, worker := range f.workers {
		worker.says(ready)
	}
	return f
}

const oneCore = "GOMAXPROCS=1"

// endless is a number of steps that no test waits for.
const endless = 16_000_000

// tiny returns a spec that takes about a second for each 10,000 steps.
func tiny(steps int32) *pb.JobSpec {
	return &pb.JobSpec{Subject: builtin("dubins"), Width: 16, Depth: 2, Batch: 128, Steps: steps}
}

// trainTiny returns the command for the same job.
func trainTiny(steps int32, flags ...string) []string {
	return append([]string{"train", "dubins", "--width=16", "--depth=2", "--batch=128", fmt.Sprint("--steps=", steps)}, flags...)
}

// trainedHere returns the file that a local run of tiny writes.
func trainedHere(t testing.TB, steps int32, flags ...string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "local")
	hjlearn(t, trainTiny(steps, append(flags, "-o", path)...)...)
	return must(os.ReadFile(path))(t)
}

func builtin(name string) *pb.JobSpec_Problem {
	return &pb.JobSpec_Problem{Problem: &pb.Problem{Origin: &pb.Problem_Builtin{Builtin: name}}}
}

func script(source string) *pb.JobSpec {
	return &pb.JobSpec{Subject: &pb.JobSpec_Problem{Problem: &pb.Problem{Origin: &pb.Problem_Source{Source: source}}}}
}

func tuning(model string) *pb.JobSpec {
	return &pb.JobSpec{Subject: &pb.JobSpec_Tune{Tune: model}, Steps: 20, Batch: 64}
}

func (s *served) submit(spec *pb.JobSpec) string {
	s.t.Helper()
	return must(s.Submit(s.t.Context(), spec))(s.t).GetName()
}

func (s *served) job(name string) *pb.Job {
	s.t.Helper()
	return must(s.Job(s.t.Context(), name))(s.t)
}

// ends waits for a job, which must end in the state.
func (s *served) ends(name string, state pb.JobState) *pb.Job {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience(s.t))
	defer cancel()
	job := must(s.Wait(ctx, name))(s.t)
	if job.GetState() != state {
		s.t.Fatalf("want %v, got %v", state, job)
	}
	return job
}

// trains waits until the job's present attempt has made steps.
func (s *served) trains(name string) {
	s.t.Helper()
	eventually(s.t, name+" trains", func() bool {
		job := s.job(name)
		if job.GetState().Final() {
			s.t.Fatalf("it ended before it was seen to train: %v", job)
		}
		m := job.GetMetrics()
		return job.GetState() == pb.JobState_RUNNING && m.GetPhase() != pb.PhaseStarting && m.GetStep() > job.GetStarted().GetStep()
	})
}

// child waits for the process that runs a job.
func (s *served) child() int {
	s.t.Helper()
	var pids []int
	eventually(s.t, "there is a child", func() bool {
		pids = s.children(job.ChildCommand)
		return len(pids) > 0
	})
	return pids[0]
}

func (s *served) download(name string) []byte {
	s.t.Helper()
	var content bytes.Buffer
	check(s.t, s.Download(s.t.Context(), name, &content))
	return content.Bytes()
}

func watchAll(ctx context.Context, c *client.Client, name string, after int64) (events []*pb.Event, err error) {
	for event, err := range c.Watch(ctx, name, after) {
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
	return events, nil
}

// checkHistory holds the events of a job that succeeded to all that is promised of them. It
// returns how often the job went on from a step after the first.
func checkHistory(t testing.TB, name string, events []*pb.Event) (resumes int) {
	t.Helper()
	var results, ends int
	var checkpoint int32
	for i, event := range events {
		if event.GetSequence() != int64(i+1) {
			t.Fatalf("%s: event %d has sequence %d", name, i+1, event.GetSequence())
		}
		switch news := event.GetNews().(type) {
		case *pb.Event_Checkpoint:
			checkpoint = news.Checkpoint.GetStep()
		case *pb.Event_Started:
			if step := news.Started.GetStep(); step < checkpoint {
				t.Errorf("%s: attempt %d began at step %d, and there was a checkpoint at %d", name, event.GetAttempt(), step, checkpoint)
			} else if step > 0 {
				resumes++
			}
		case *pb.Event_Result:
			results++
		case *pb.Event_State:
			if news.State.GetState().Final() {
				ends++
			}
		}
	}
	if results != 1 || ends != 1 || events[len(events)-1].GetState().GetState() != pb.JobState_SUCCEEDED {
		t.Errorf("%s has %d results and %d ends, and its last event is %v", name, results, ends, events[len(events)-1])
	}
	return resumes
}
