//go:build linux

package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

func TestJobsOnAServerGiveWhatTheyDoHere(t *testing.T) {
	s, dir := serve(t), t.TempDir()
	trained, tuned := filepath.Join(dir, "trained"), filepath.Join(dir, "tuned")
	outcome := func(path string, args ...string) (report map[string]json.RawMessage, model []byte) {
		check(t, json.Unmarshal([]byte(hjlearn(t, append(args, "-o", path, "--json")...)), &report))
		delete(report, "seconds")
		return report, must(os.ReadFile(path))(t)
	}
	for _, c := range []struct {
		path string
		args []string
	}{
		{trained, trainTiny(300, "--set", "radius=0.3", "--seed=7")}, {tuned, []string{"tune", trained, "--steps=100", "--batch=64"}},
		{filepath.Join(dir, "law"), []string{"train", "obstacle", "--steps=100", "--batch=64", "--method=points"}},
		{tuned, []string{"train", "dubins", "--from", trained, "--steps=30"}},
		{tuned, []string{"certify", trained, "--epsilon=0.05"}},
	} {
		there, theirs := outcome(c.path, append(c.args, "--server", s.address)...)
		here, ours := outcome(c.path, c.args...)
		if !reflect.DeepEqual(here, there) || !bytes.Equal(ours, theirs) {
			t.Errorf("%v gave %s here and %s there, or other models", c.args, here, there)
		}
	}
	if left := must(os.ReadDir(filepath.Join(s.data, "files", "models")))(t); len(left) > 0 {
		t.Errorf("tune left the uploads %v", left)
	}
	fails(t, trainTiny(10, "-o", trained, "--server", s.address, "--preset=quick"), "hjlearn: invalid spec: preset")
	fails(t, trainTiny(10, "-o", trained+"/below", "--server", s.address), "cannot write")
	fails(t, trainTiny(10, "-o", trained, "--server", s.address, "--width=65536", "--depth=64"), "failed: ", "not enough memory")
	fails(t, trainTiny(10, "-o", trained, "--server", freeAddress(t)), "cannot use the server")
	fails(t, trainTiny(10, "--detach"), "--server")
}

func TestCtrlCCancelsAndResumeGoesOnThroughARestart(t *testing.T) {
	s, path := serve(t), filepath.Join(t.TempDir(), "model")
	train := spawn(t, nil, trainTiny(endless, "-o", path, "--server", s.address)...).says("% ")
	s.restart(syscall.SIGTERM)
	train.says("from step")
	if status := train.stop(os.Interrupt); status != job.ExitInterrupted {
		t.Errorf("Ctrl-C gave status %d", status)
	}
	mentions(t, train.stderr.String(), "Lost the server", "Back in the queue", path+" holds the model so far")
	mentions(t, hjlearn(t, "jobs", "list", "--server", s.address), "cancelled")

	reached := must(modelfile.Load(path))(t).LastRun().Steps
	resumed := spawn(t, nil, trainTiny(int32(reached)+50, "-o", path, "--resume", "--server", s.address)...)
	resumed.says(fmt.Sprint("from step ", reached))
	if files := filepath.Dir(path); resumed.wait() != 0 || !must(modelfile.Load(path))(t).Finished() || len(must(os.ReadDir(files))(t)) != 1 {
		t.Errorf("resuming left %v", must(os.ReadDir(files))(t))
	}
}

func TestJobsCommands(t *testing.T) {
	s, path := serve(t), filepath.Join(t.TempDir(), "model")
	args := func(args ...string) []string { return append([]string{"jobs", "--server", s.address}, args...) }
	detach := func(args ...string) string {
		return strings.TrimSpace(hjlearn(t, append(args, "--detach", "--server", s.address)...))
	}
	done := detach(trainTiny(50)...)
	mentions(t, hjlearn(t, args("watch", done)...), "succeeded, POOR", "Verdict from")
	hjlearn(t, args("download", strings.TrimPrefix(done, "jobs/"), "-o", path)...)
	if !bytes.Equal(must(os.ReadFile(path))(t), s.download(done)) {
		t.Error("the download is wrong")
	}
	s.ends(detach("tune", done, "--steps=5", "--batch=64"), pb.JobState_SUCCEEDED)

	mentions(t, hjlearn(t, args("watch", detach("certify", done, "--epsilon=0.2"))...), "succeeded", "Certified the states", "with the certificate")
	fails(t, []string{"certify", done, "--beta=2", "--server", s.address}, "invalid spec: beta")

	running := detach(trainTiny(endless)...)
	if watch := spawn(t, nil, args("watch", running)...).says("% "); watch.stop(os.Interrupt) != job.ExitInterrupted {
		t.Error("Ctrl-C did not end watch")
	}
	mentions(t, hjlearn(t, args("get", running)...), "running", "steps a second")
	fails(t, args("delete", running), "cancel it first")
	mentions(t, hjlearn(t, args("cancel", running)...), "cancelled", "--checkpoint")
	fails(t, args("watch", running), "was cancelled")
	hjlearn(t, args("download", running, "--checkpoint", "-o", path)...)
	if must(modelfile.Load(path))(t).Finished() {
		t.Error("the checkpoint is a finished model")
	}
	hjlearn(t, args("delete", done)...)
	var list struct {
		Jobs []struct{ Name, State string }
	}
	check(t, json.Unmarshal([]byte(hjlearn(t, args("list", "--json")...)), &list))
	if len(list.Jobs) != 3 || list.Jobs[0].Name != running || list.Jobs[0].State != "CANCELLED" {
		t.Errorf("the list is %+v", list)
	}
	fails(t, args("get", done), "does not exist")
	fails(t, args("list", "--state", "done"), "succeeded")
}
