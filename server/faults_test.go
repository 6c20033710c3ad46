//go:build linux

package server_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// followed is a job with a watcher that has to get through all that the trial does.
type followed struct {
	name   string
	seed   int
	events chan []*pb.Event
}

// trial submits jobs, and in the end holds them to unbroken local runs.
type trial struct {
	*served
	steps int32
	jobs  []followed
}

const trialSeeds = 2

func (tr *trial) add() {
	spec, seed := tiny(tr.steps), 1+len(tr.jobs)%trialSeeds
	spec.Seed = new(uint64(seed))
	f := followed{tr.submit(spec), seed, make(chan []*pb.Event, 1)}
	tr.jobs = append(tr.jobs, f)
	go func() {
		events, _ := watchAll(tr.t.Context(), tr.Client, f.name, 0) // an error shows as missing events
		f.events <- events
	}()
}

func (tr *trial) unfinished() (count int) {
	for _, f := range tr.jobs {
		if len(f.events) == 0 {
			count++
		}
	}
	return count
}

// judge returns the number of attempts, and of those that went on from a checkpoint.
func (tr *trial) judge() (attempts, resumes int) {
	t := tr.t
	unbroken := map[int][]byte{}
	for _, f := range tr.jobs {
		if unbroken[f.seed] == nil {
			unbroken[f.seed] = trainedHere(t, tr.steps, fmt.Sprint("--seed=", f.seed))
		}
		attempts += int(tr.ends(f.name, pb.JobState_SUCCEEDED).GetAttempt())
		stored := must(watchAll(t.Context(), tr.Client, f.name, 0))(t)
		resumes += checkHistory(t, f.name, stored)
		if live := <-f.events; !slices.EqualFunc(live, stored, func(a, b *pb.Event) bool { return proto.Equal(a, b) }) {
			t.Errorf("%s: its watcher saw %d events, which are not the %d stored", f.name, len(live), len(stored))
		}
		if !bytes.Equal(tr.download(f.name), unbroken[f.seed]) {
			t.Errorf("%s differs from an unbroken run", f.name)
		}
	}
	if listed := len(must(tr.api.ListJobs(t.Context(), &pb.ListJobsRequest{PageSize: 500}))(t).GetJobs()); listed != len(tr.jobs) {
		t.Errorf("%d jobs were accepted and %d are stored", len(tr.jobs), listed)
	}
	return attempts, resumes
}

// killAtRandom keeps jobs running, and kills the server, a process that runs them, or a child of that.
func killAtRandom(t *testing.T, s *served, runners []*process) {
	random := mathrand.New(mathrand.NewPCG(1, 2))
	tr := &trial{served: s, steps: int32(sized(12_000, 35_000))}
	// An orderly stop first, which gives a checkpoint in mid-run however fast the machine is.
	tr.add()
	s.trains(tr.jobs[0].name)
	for _, runner := range runners {
		runner.restart(syscall.SIGTERM)
	}
	kills := map[string]int{}
	for left := sized(6, 100); left > 0; {
		for tr.unfinished() <= len(runners)*sized(0, 1) {
			tr.add()
		}
		// Half the moments fall in the first fifth of a second, when work is being claimed and restored.
		time.Sleep(time.Duration(random.IntN([]int{200, sized(800, 5000)}[random.IntN(2)])) * time.Millisecond)
		switch runner := runners[random.IntN(len(runners))]; {
		case left%3 == 0:
			children := runner.children(job.ChildCommand)
			if len(children) == 0 || syscall.Kill(children[0], syscall.SIGKILL) != nil {
				continue
			}
			kills["child"]++
		case left%3 == 1 && runner != s.process:
			runner.restart(syscall.SIGKILL)
			kills["worker"]++
		default:
			s.restart(syscall.SIGKILL)
			kills["server"]++
		}
		left--
	}
	attempts, resumes := tr.judge()
	t.Logf("kills: %v; %d jobs took %d attempts, of which %d went on from a step after the first", kills, len(tr.jobs), attempts, resumes)
	if resumes == 0 {
		t.Error("no job was resumed, so the trial shows nothing")
	}
}

func TestFaultKillsOnSQLite(t *testing.T) {
	s := serveIn(t, t.TempDir(), []string{oneCore})
	killAtRandom(t, s, []*process{s.process})
}

func TestFaultKillsInAFleet(t *testing.T) {
	f := startFleet(t, 2)
	killAtRandom(t, f.served, f.workers)
}

func TestFaultPostgresRestartsMidway(t *testing.T) {
	f := startFleet(t, 3)
	tr := &trial{served: f.served, steps: 2000}
	count := sized(9, 60)
	for range count {
		tr.add()
	}
	eventually(t, "a third or more are done", func() bool { return tr.unfinished() <= count-sized(3, 30) })
	f.postgres.Stop()
	f.says("cannot use the store")
	eventually(t, "the server is unhealthy", func() bool { return spawn(t, nil, "health", "--server", f.address).wait() == 1 })
	time.Sleep(time.Duration(sized(0, 5)) * time.Second)
	cut := tr.unfinished()
	f.postgres.Resume()
	tr.add()
	attempts, _ := tr.judge()
	t.Logf("%d jobs took %d attempts; %d were unfinished at the restart", len(tr.jobs), attempts, cut)
	hjlearn(t, "health", "--server", f.address)
}

func TestFaultAFrozenWorkerLosesItsJobAndCannotFinishIt(t *testing.T) {
	f := startFleet(t, 1, "--lease=2s")
	tr := &trial{served: f.served, steps: 12_000}
	tr.add()
	f.trains(tr.jobs[0].name)
	frozen := f.workers[0]
	check(t, frozen.cmd.Process.Signal(syscall.SIGSTOP))
	defer func() { _ = frozen.cmd.Process.Signal(syscall.SIGCONT) }()
	spawn(t, frozen.env, append(slices.Clone(frozen.args), "--data", t.TempDir(), "--lease=1m")...).says("job started")
	check(t, frozen.cmd.Process.Signal(syscall.SIGCONT))
	frozen.says("job was taken away")
	tr.judge()
}

func TestFaultAKilledServerLeavesNoChildThoughThatCannotStop(t *testing.T) {
	open := filepath.Join(t.TempDir(), "open")
	check(t, os.WriteFile(open, nil, 0o600))
	s := serveGPUs(t, "0", gate+"="+open)
	check(t, os.WriteFile(open, []byte(hang), 0o600))
	s.submit(tiny(endless))
	eventually(t, "it hangs", func() bool { return errorOf(os.Stat(open)) != nil })
	child := must(os.FindProcess(s.child()))(t)
	defer func() { _ = child.Kill() }()
	s.stop(syscall.SIGKILL)
	eventually(t, "the child has ended", func() bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", child.Pid)) // a zombie's is empty
		return len(line) == 0
	})
}

func TestFaultAFullDiskFailsTheJobAndLeavesTheStoreSound(t *testing.T) {
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=32m"); err != nil {
		t.Skipf("a small disk cannot be mounted: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	s := serveIn(t, filepath.Join(disk, "data"), nil)
	earlier, spare := s.submit(tiny(50)), s.submit(tiny(50))
	s.ends(spare, pb.JobState_SUCCEEDED)
	model := s.download(earlier)
	running, queued := s.submit(tiny(endless)), s.submit(tiny(50))
	s.trains(running)

	filler := must(os.Create(filepath.Join(disk, "filler")))(t)
	_, _ = io.Copy(filler, rand.Reader)
	check(t, filler.Close())
	for _, name := range []string{running, queued} {
		mentions(t, s.ends(name, pb.JobState_FAILED).GetError(), "disk is full")
	}
	refused(t, errorOf(s.Submit(t.Context(), tiny(50))), codes.ResourceExhausted, "disk is full")
	refused(t, errorOf(s.Upload(t.Context(), bytes.NewReader(model))), codes.ResourceExhausted, "disk is full")
	s.restart(syscall.SIGKILL)
	check(t, s.Delete(t.Context(), spare))

	check(t, os.Remove(filler.Name()))
	if again := s.ends(s.submit(tiny(50)), pb.JobState_SUCCEEDED); !bytes.Equal(s.download(again.GetName()), model) || !bytes.Equal(s.download(earlier), model) {
		t.Error("a model from before or after the full disk is wrong")
	}
}
