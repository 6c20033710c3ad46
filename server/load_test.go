//go:build linux

package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/hjlearn/hjlearn/client"
	"github.com/hjlearn/hjlearn/model"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/bucket"
	"github.com/hjlearn/hjlearn/server/internal/pgtest"
	"github.com/hjlearn/hjlearn/server/internal/store"
)

// peakMegabytes returns the most memory that a process has held.
func peakMegabytes(t testing.TB, p *process) float64 {
	_, line, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))(t)), "VmHWM:")
	var kibibytes float64
	must(fmt.Sscan(line, &kibibytes))(t)
	return kibibytes * 1024 / 1e6
}

// longJob leaves a queued job in a data directory with more events than a connection can buffer,
// so that a watcher which does not read blocks the server's side at once.
func longJob(t testing.TB, data string, spec *pb.JobSpec) (name string) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	files := must(bucket.Open(ctx, filepath.Join(data, "files")))(t)
	s := must(store.Open(ctx, store.Config{Dir: data, Bucket: files, Lease: time.Minute, Log: slog.New(slog.DiscardHandler)}))(t)
	defer func() { _ = s.Close() }()
	name = must(s.Create(ctx, &pb.CreateJobRequest{Spec: spec}, "cpu", nil))(t).GetName()
	var err error
	check(t, s.Work(ctx, "earlier", map[string]int{"cpu": 1}, func(ctx context.Context, attempt *store.Attempt) {
		losses := slices.Repeat([]*pb.Loss{{Name: "residual", Value: 1}}, 8) // as large as real metrics with a verdict
		for range 1200 {
			err = errors.Join(err, attempt.Record(ctx, &pb.Event{News: &pb.Event_Metrics{Metrics: &pb.Metrics{Losses: losses}}}))
		}
		stop()
	}))
	check(t, errors.Join(err, s.Retire(t.Context(), "earlier")))
	return name
}

// stall opens watches that never read, each on its own connection.
func (s *served) stall(name string, count int) {
	for range count {
		connection := must(grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithStaticStreamWindowSize(1<<16)))(s.t)
		s.t.Cleanup(func() { _ = connection.Close() })
		stream := must(pb.NewJobsClient(connection).WatchJob(s.t.Context(), &pb.WatchJobRequest{Name: name}))(s.t)
		must(stream.Header())(s.t)
	}
}

// crowd has a job watched from its first event, and returns it once the readers have seen it end.
func crowd(t testing.TB, spec *pb.JobSpec, readers, stalled int) (*served, *pb.Job) {
	data, web := t.TempDir(), freeAddress(t)
	name := longJob(t, data, spec)
	s := serveIn(t, data, nil, "--cpu-slots=0", "--http", web)
	s.stall(name, stalled)
	var reading errgroup.Group
	var caughtUp sync.WaitGroup
	stored := s.job(name).GetLastSequence()
	for range readers {
		c := connect(t, s.address, client.Options{})
		caughtUp.Add(1)
		reading.Go(func() error {
			arrive := sync.OnceFunc(caughtUp.Done)
			defer arrive()
			var last *pb.Event
			for event, err := range c.Watch(t.Context(), name, 0) {
				if err != nil || event.GetSequence() != last.GetSequence()+1 {
					return fmt.Errorf("after %v came %v: %w", last, event, err)
				}
				if last = event; last.GetSequence() == stored {
					arrive()
				}
			}
			if last.GetState().GetState() != pb.JobState_SUCCEEDED {
				return fmt.Errorf("a watch ended with %v", last)
			}
			return nil
		})
	}
	caughtUp.Wait()
	// Only now may the job run, in a second process, so that its time is that with watchers and not of their arrival.
	serveIn(t, data, nil)
	check(t, reading.Wait())
	ended := s.ends(name, pb.JobState_SUCCEEDED)
	eventually(t, "only the stalled watchers are left, blocked", func() bool {
		return strings.Contains(get(t, http.DefaultClient, "http://"+web+"/metrics"), fmt.Sprintf("\nhjlearn_watchers %d\n", stalled))
	})
	return s, ended
}

func TestStalledWatchersHoldUpNeitherTheJobNorOthersNorAStop(t *testing.T) {
	s, _ := crowd(t, tiny(3000), 20, 20)
	if status := s.stop(os.Interrupt); status != 0 {
		t.Errorf("the server ended with %d", status)
	}
}

func BenchmarkWatchers(b *testing.B) {
	for _, c := range []struct{ readers, stalled int }{{1, 0}, {1, 1000}, {500, 500}, {1000, 0}} {
		b.Run(fmt.Sprintf("reading=%d/stalled=%d", c.readers, c.stalled), func(b *testing.B) {
			for b.Loop() {
				s, ended := crowd(b, &pb.JobSpec{Subject: builtin("air3d")}, c.readers, c.stalled)
				b.ReportMetric(peakMegabytes(b, s.process), "server-MB")
				b.ReportMetric(ended.GetResult().GetElapsed().AsDuration().Seconds(), "training-s")
			}
		})
	}
}

// reportLatency reports the median and the 99th percentile of what call returns.
func reportLatency(b *testing.B, count int, call func(i int) time.Duration) {
	var took []time.Duration
	for b.Loop() {
		for range count {
			took = append(took, call(len(took)))
		}
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds()*1e3, "p50-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1e3, "p99-ms")
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// BenchmarkStoredJobs times calls with 10,000 jobs stored, half of them queued behind one that trains on every core.
func BenchmarkStoredJobs(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			var flags []string
			if database == "postgres" {
				flags = []string{"--database", pgtest.Start(b).URL}
			}
			s := serve(b, flags...)
			s.trains(s.submit(&pb.JobSpec{Subject: builtin("air3d"), Steps: endless}))
			for i := range 10_000 {
				if name := s.submit(&pb.JobSpec{Subject: builtin("air3d")}); i%2 == 0 {
					must(s.Cancel(b.Context(), name))(b)
				}
			}
			run := func(name string, call func(i int) error) {
				b.Run(name, func(b *testing.B) {
					reportLatency(b, 1000, func(i int) time.Duration { return timed(func() { check(b, call(i)) }) })
				})
			}
			run("CreateJob", func(i int) error {
				return errorOf(s.Submit(b.Context(), &pb.JobSpec{Subject: builtin("air3d"), Seed: new(uint64(i))}))
			})
			run("CreateJobOfANewProblem", func(i int) error {
				problem := builtin("air3d")
				problem.Problem.Params = map[string]float64{"radius": 0.25 + 1e-6*float64(i)}
				return errorOf(s.Submit(b.Context(), &pb.JobSpec{Subject: problem}))
			})
			run("ListJobs", func(i int) error {
				return errorOf(s.api.ListJobs(b.Context(), &pb.ListJobsRequest{State: pb.JobState(i % 7)}))
			})
			run("ListJobs500", func(int) error { return errorOf(s.api.ListJobs(b.Context(), &pb.ListJobsRequest{PageSize: 500})) })
		})
	}
}

func BenchmarkSubmitToFirstMetric(b *testing.B) {
	measure := func(b *testing.B, s *served) {
		reportLatency(b, 20, func(int) time.Duration {
			time.Sleep(200 * time.Millisecond) // so that the server is idle
			began, name := time.Now(), s.submit(&pb.JobSpec{Subject: builtin("air3d")})
			for event, err := range s.Watch(b.Context(), name, 0) {
				if check(b, err); event.GetMetrics().GetStep() > 0 {
					break
				}
			}
			took := time.Since(began)
			must(s.Cancel(b.Context(), name))(b)
			s.ends(name, pb.JobState_CANCELLED)
			return took
		})
	}
	b.Run("sqlite", func(b *testing.B) { measure(b, serve(b)) })
	b.Run("fleet", func(b *testing.B) { measure(b, startFleet(b, 1).served) })
}

// BenchmarkEvaluate compares the client with the model package on every core, for a model of the default size.
func BenchmarkEvaluate(b *testing.B) {
	const rows = 1_000_000
	s := serve(b)
	name := s.ends(s.submit(&pb.JobSpec{Subject: builtin("air3d"), Steps: 20}), pb.JobState_SUCCEEDED).GetName()
	local := must(model.Read(bytes.NewReader(s.download(name))))(b)
	states, times := uniform(3*rows), uniform(rows)
	rate := func(name string, evaluate func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				evaluate()
			}
			b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "states/s")
		})
	}
	rate("in-process", func() {
		var cores sync.WaitGroup
		share := rows / runtime.GOMAXPROCS(0)
		for core := range runtime.GOMAXPROCS(0) {
			cores.Go(func() {
				local.NewEvaluator().EvaluateAll(times[core*share:][:share], states[3*core*share:][:3*share], func(int, *model.Answer) {})
			})
		}
		cores.Wait()
	})
	rate("client", func() { must(s.Evaluate(b.Context(), name, states, times))(b) })
	b.Run("one-state", func(b *testing.B) {
		reportLatency(b, 1000, func(int) time.Duration {
			return timed(func() { must(s.Evaluate(b.Context(), name, states[:3], nil))(b) })
		})
	})
}
