//go:build linux

package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/grpc/codes"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/hjlearn/hjlearn/client"
	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

func TestAJobTrainsAsALocalRunDoes(t *testing.T) {
	s := serve(t)
	name := s.submit(tiny(500))
	events := must(watchAll(t.Context(), s.Client, name, 0))(t)
	checkHistory(t, name, events)
	ended := s.job(name)
	if m := ended.GetMetrics(); m.GetStep() != 500 || len(m.GetLosses()) == 0 || m.GetCurriculumTime() == 0 || m.GetStepsPerSecond() == 0 ||
		ended.GetLastSequence() != int64(len(events)) || ended.GetSpec().GetDevice() != "cpu" || len(ended.GetArtifacts()) != 1 {
		t.Errorf("the job ended as %v", ended)
	}
	model := s.download(name)
	if !bytes.Equal(model, trainedHere(t, 500)) {
		t.Error("the model differs from a local one")
	}
	for _, after := range []int{3, len(events)} {
		if rest := must(watchAll(t.Context(), s.Client, name, int64(after)))(t); len(rest) != len(events)-after {
			t.Errorf("after %d of %d events came %d", after, len(events), len(rest))
		}
	}
	refused(t, errorOf(watchAll(t.Context(), s.Client, name, 1000)), codes.InvalidArgument, "after_sequence")
	tail := must(s.api.DownloadArtifact(t.Context(), &pb.DownloadArtifactRequest{Name: name, Offset: 100}))(t)
	if !bytes.Equal(must(tail.Recv())(t).GetData(), model[100:]) {
		t.Error("a download from an offset is wrong")
	}

	// Damage in the bucket reaches neither a file nor a job.
	stored := must(filepath.Glob(filepath.Join(s.data, "files", name, "*")))(t)
	model[len(model)-1]++
	check(t, os.WriteFile(stored[0], model, 0o600))
	path := filepath.Join(t.TempDir(), "model")
	if err := s.DownloadFile(t.Context(), name, path); !errors.Is(err, client.ErrChecksum) || errorOf(os.Stat(path)) == nil {
		t.Errorf("downloading a damaged file gave %v", err)
	}
	refused(t, errorOf(s.Submit(t.Context(), tuning(name))), codes.DataLoss, name)

	check(t, s.Delete(t.Context(), name))
	refused(t, errorOf(s.Job(t.Context(), name)), codes.NotFound, name)
	if left := must(os.ReadDir(filepath.Join(s.data, "files", "jobs")))(t); len(left) > 0 {
		t.Errorf("deleting left %v", left)
	}
}

func TestMetricsKeepComingWhileAJobIsSilent(t *testing.T) {
	open := filepath.Join(t.TempDir(), "open")
	check(t, os.WriteFile(open, nil, 0o600))
	s := serveGPUs(t, "0", gate+"="+open)
	check(t, os.Remove(open))
	name := s.submit(tiny(endless))
	eventually(t, "it is said to be starting", func() bool { return s.job(name).GetMetrics().GetPhase() == pb.PhaseStarting })
	check(t, os.WriteFile(open, nil, 0o600))
	s.trains(name)

	child := s.child()
	check(t, syscall.Kill(child, syscall.SIGSTOP))
	defer func() { _ = syscall.Kill(child, syscall.SIGCONT) }()
	var last *pb.Job
	eventually(t, "its metrics are repeated", func() bool {
		before := last
		last = s.job(name)
		return last.GetLastSequence() > before.GetLastSequence() && last.GetMetrics().GetStep() > 0 && proto.Equal(last.GetMetrics(), before.GetMetrics())
	})
}

func TestCancellingKeepsACheckpointToGoOnFrom(t *testing.T) {
	s, ctx := serve(t), t.Context()
	running, queued := s.submit(tiny(endless)), s.submit(tiny(endless))
	eventually(t, "there is an interim verdict", func() bool { return s.job(running).GetMetrics().GetVerdict().GetSamples() > 0 })
	refused(t, s.Delete(ctx, running), codes.FailedPrecondition, "cancel it first")
	refused(t, s.Download(ctx, running, io.Discard), codes.FailedPrecondition, "RUNNING")
	if got := must(s.Cancel(ctx, queued))(t); got.GetState() != pb.JobState_CANCELLED || got.GetAttempt() != 0 {
		t.Errorf("the queued job is %v", got)
	}
	must(s.Cancel(ctx, running))(t)
	stopped := s.ends(running, pb.JobState_CANCELLED)
	if again := must(s.Cancel(ctx, running))(t); !proto.Equal(again, stopped) {
		t.Errorf("cancelling again changed the job to %v", again)
	}
	checkpoint := stopped.Artifact(pb.CheckpointFile).GetName()
	mentions(t, fmt.Sprint(must(s.Model(ctx, checkpoint))(t).GetWarnings()), "unfinished")
	refused(t, errorOf(s.Submit(ctx, tuning(checkpoint))), codes.InvalidArgument, checkpoint+" is not finished")

	reached := stopped.GetMetrics().GetStep()
	resumed := s.ends(must(s.Resume(ctx, tiny(reached+5000), running))(t).GetName(), pb.JobState_SUCCEEDED)
	if from := resumed.GetStarted().GetStep(); from < reached {
		t.Errorf("it went on from step %d, and had reached %d", from, reached)
	}
	other := tiny(endless)
	other.Width = 8
	failed := s.ends(must(s.Resume(ctx, other, running))(t).GetName(), pb.JobState_FAILED)
	if mentions(t, failed.GetError(), "another width"); failed.GetAttempt() != 1 || strings.Contains(failed.GetError(), s.data) {
		t.Errorf("the failure was repeated, or names a path: %v", failed)
	}
}

const tooSlow = "more than 8s"

func TestInvalidSpecsAreRefusedByFieldAndQueueNothing(t *testing.T) {
	s := serve(t)
	with := func(change func(*pb.JobSpec)) *pb.JobSpec {
		spec := tiny(10)
		change(spec)
		return spec
	}
	local := filepath.Join(s.data, "model")
	check(t, os.WriteFile(local, trainedHere(t, 10), 0o600))
	for _, c := range []struct {
		spec *pb.JobSpec
		want string
	}{
		{nil, "spec is missing"},
		{new(pb.JobSpec), "no problem"},
		{&pb.JobSpec{Subject: builtin("air4d")}, `problem: there is no built-in problem "air4d"`},
		{with(func(s *pb.JobSpec) { s.Width = -1 }), "width must be"},
		{with(func(s *pb.JobSpec) { s.Steps = math.MaxInt32 }), "steps must be"},
		{with(func(s *pb.JobSpec) { s.Preset = "quick" }), `preset "quick"`},
		{with(func(s *pb.JobSpec) { s.Device = "gpu" }), `device "gpu"`},
		{with(func(s *pb.JobSpec) { s.Budget = durationpb.New(-1) }), "budget must be"},
		{with(func(s *pb.JobSpec) { s.Budget = &durationpb.Duration{Seconds: 9, Nanos: -1} }), "Duration"},
		{with(func(s *pb.JobSpec) { s.GetProblem().Params = map[string]float64{"nothing": 1} }), `no parameter "nothing"`},
		{with(func(s *pb.JobSpec) { s.GetProblem().Params = map[string]float64{"radius": math.NaN()} }), "radius"},
		{with(func(s *pb.JobSpec) { s.GetProblem().Filename = "\x1b[2J" }), "filename"},
		{with(func(s *pb.JobSpec) {
			s.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 999, protowire.VarintType), 1))
		}), "upgrade the server"},
		{script("x = state('x', 0, 1)\ndynamics({x: x**2})"), "problem.star:2:"},
		{script(`fail("\x1b[2J")`), "\ufffd[2J"},
		{script(`load("` + local + `", "x")`), "problem.star:1:"},
		{script(strings.Repeat("#", 2<<20)), "larger than"},
		{tuning(local), "spec.tune must be"},
		{tuning("models/../../model"), "spec.tune must be"},
		{tuning("jobs/x/artifacts/../../../../model"), "spec.tune must be"},
		{tuning(""), "spec.tune must be"},
		{tuning("models/none"), "spec.tune: models/none does not exist"},
	} {
		refused(t, errorOf(s.Submit(t.Context(), c.spec)), codes.InvalidArgument, c.want)
	}
	for source, want := range map[string]string{
		"for i in range(1000000):\n  for j in range(1000000):\n    pass": "still running",
		"x = [[0] * 1000000000 for i in range(100)]":                     "memory",
	} {
		err := errorOf(s.Submit(t.Context(), script(source)))
		if strings.Contains(fmt.Sprint(err), tooSlow) { // on a loaded machine, the time runs out first
			want = tooSlow
		}
		refused(t, err, codes.InvalidArgument, want)
	}
	refused(t, errorOf(s.Resume(t.Context(), tiny(10), local)), codes.InvalidArgument, "resume must be")
	refused(t, s.Download(t.Context(), "../jobs.sqlite", io.Discard), codes.InvalidArgument, "name must be")
	refused(t, errorOf(s.Submit(t.Context(), with(func(s *pb.JobSpec) { s.Device = "cuda" }))), codes.FailedPrecondition, "GPU")
	if checked := must(s.api.CreateJob(t.Context(), &pb.CreateJobRequest{Spec: tiny(10), ValidateOnly: true}))(t); checked.GetName() != "" {
		t.Errorf("validate_only made %v", checked)
	}
	for job, err := range s.Jobs(t.Context(), 0) {
		t.Errorf("the server holds %v (%v)", job, err)
	}
	for _, pid := range s.children(job.CheckerCommand) {
		check(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	s.ends(s.submit(tiny(11)), pb.JobState_SUCCEEDED)
}

func TestAScriptThatIsSlowInFewStepsIsCutOffAndHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	s, answer := serve(t), make(chan error, 1)
	go func() {
		answer <- errorOf(s.Submit(t.Context(), script("x = list(range(1000000))\nfor i in range(100000):\n  y = -1 in x")))
	}()
	eventually(t, "it is being checked", func() bool { return len(s.children(job.CheckerCommand)) > 0 })
	if s.submit(tiny(10)); len(answer) > 0 {
		t.Error("a good spec had to wait for the bad one")
	}
	refused(t, <-answer, codes.InvalidArgument, tooSlow)
}

func TestARepeatedRequestMakesOneJobAndPagesHoldEachJobOnce(t *testing.T) {
	s, ctx := serve(t, "--cpu-slots=0"), t.Context()
	request := &pb.CreateJobRequest{Spec: tiny(10), RequestId: "once"}
	names := make([]string, 8)
	var all sync.WaitGroup
	for i := range names {
		all.Go(func() {
			job, _ := s.api.CreateJob(ctx, request)
			names[i] = job.GetName()
		})
	}
	all.Wait()
	if names = slices.Compact(names); len(names) != 1 || names[0] == "" {
		t.Fatalf("the request made %q", names)
	}
	refused(t, errorOf(s.api.CreateJob(ctx, &pb.CreateJobRequest{Spec: tiny(11), RequestId: "once"})), codes.AlreadyExists, names[0])

	// Together these are more than a reply may hold.
	large := script(hjlearn(t, "problems", "dubins") + strings.Repeat("#", 200<<10))
	for i := range 80 {
		names = append(names, s.submit([]*pb.JobSpec{large, tiny(10)}[min(i/25, 1)]))
	}
	must(s.Cancel(ctx, names[3]))(t)
	listed := func(state pb.JobState) (names []string) {
		for job, err := range s.Jobs(ctx, state) {
			check(t, err)
			names = append(names, job.GetName())
		}
		slices.Reverse(names)
		return names
	}
	if all, cancelled := listed(0), listed(pb.JobState_CANCELLED); !slices.Equal(all, names) || !slices.Equal(cancelled, names[3:4]) {
		t.Errorf("listed %q, and as cancelled %q; want %q", all, cancelled, names)
	}
	token := must(s.api.ListJobs(ctx, new(pb.ListJobsRequest)))(t).GetNextPageToken()
	refused(t, errorOf(s.api.ListJobs(ctx, &pb.ListJobsRequest{PageToken: token, State: pb.JobState_QUEUED})), codes.InvalidArgument, "page_token")
}

func TestTheQueueHasALimitAndOldJobsCanExpire(t *testing.T) {
	s := serve(t, "--cpu-slots=0", "--max-queued=1", "--retain=1ms", "--lease=1s")
	name := s.submit(tiny(10))
	refused(t, errorOf(s.Submit(t.Context(), tiny(10))), codes.ResourceExhausted, "queue is full")
	_, _ = s.Cancel(t.Context(), name) // it may have expired by the time of the reply
	eventually(t, "it is deleted", func() bool { return errorOf(s.Job(t.Context(), name)) != nil })
	eventually(t, "there is room", func() bool { return errorOf(s.Submit(t.Context(), tiny(10))) == nil })
}

func TestEachGPUHasASlotBesideTheCPU(t *testing.T) {
	s := serveGPUs(t, "3,5")
	var devices []string
	for _, device := range []string{"auto", "cuda", "cpu"} {
		spec := tiny(endless)
		spec.Device = device
		name := s.submit(spec)
		s.trains(name)
		devices = append(devices, s.job(name).GetStarted().GetDevice())
	}
	if !slices.Equal(devices[:2], []string{"cuda (pretend 3)", "cuda (pretend 5)"}) || !strings.HasPrefix(devices[2], "cpu") {
		t.Errorf("the jobs ran on %q", devices)
	}
}

func TestReflectionGivesTheCompiledAPIWithItsComments(t *testing.T) {
	stream := must(reflectionpb.NewServerReflectionClient(serve(t).Connection()).ServerReflectionInfo(t.Context()))(t)
	for _, compiled := range []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(pb.File_hjlearn_v1_job_proto),
		protodesc.ToFileDescriptorProto(pb.File_hjlearn_v1_jobs_proto),
		protodesc.ToFileDescriptorProto(pb.File_hjlearn_v1_models_proto),
	} {
		check(t, stream.Send(&reflectionpb.ServerReflectionRequest{
			MessageRequest: &reflectionpb.ServerReflectionRequest_FileByFilename{FileByFilename: compiled.GetName()},
		}))
		file := new(descriptorpb.FileDescriptorProto)
		check(t, proto.Unmarshal(must(stream.Recv())(t).GetFileDescriptorResponse().GetFileDescriptorProto()[0], file))
		mentions(t, file.GetSourceCodeInfo().String(), "leading_comments")
		if file.SourceCodeInfo = nil; !proto.Equal(file, compiled) {
			t.Errorf("reflection has an old %s; run `make generate`", file.GetName())
		}
	}
}
