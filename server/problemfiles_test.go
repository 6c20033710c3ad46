//go:build linux

package server_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

func TestAJobReadsTheFilesSentWithItAndNoOthers(t *testing.T) {
	const source = `x = state("x", 0, 1)
dynamics({x: control("u", -1, 1)})
avoid(field("wall.csv", {x: (0, 1)}), horizon = 1)`
	s, dir := serve(t), t.TempDir()
	problem, wall := filepath.Join(dir, "p.star"), filepath.Join(dir, "wall.csv")
	check(t, os.WriteFile(problem, []byte(source), 0o600))
	// Larger than gRPC and protodelim take by default.
	check(t, os.WriteFile(wall, []byte(strings.Repeat("# "+strings.Repeat("-", 1<<16)+"\n", 80)+"-1,1,2"), 0o600))
	model := func(flags ...string) []byte {
		path := filepath.Join(t.TempDir(), "model")
		hjlearn(t, append([]string{"train", problem, "-o", path, "--steps=30", "--width=16", "--batch=64", "--device=cpu"}, flags...)...)
		return must(os.ReadFile(path))(t)
	}
	if !bytes.Equal(model("--server", s.address), model()) {
		t.Error("the server made another model")
	}
	for job, err := range s.Jobs(t.Context(), pb.JobState_SUCCEEDED) {
		check(t, err)
		if len(job.GetSpec().GetProblem().GetFileSha256()["wall.csv"]) != 64 || proto.Size(job) > 1<<14 {
			t.Errorf("the job has %d bytes, and the checksums %v", proto.Size(job), job.GetSpec().GetProblem().GetFileSha256())
		}
	}

	// The server could open this file, were it to look beside the problem's name.
	spec := script(source)
	spec.GetProblem().Filename = problem
	refused(t, errorOf(s.Submit(t.Context(), spec)), codes.InvalidArgument, `"wall.csv"`, "was not sent")
	refused(t, errorOf(s.Submit(t.Context(), script(strings.Replace(source, "wall.csv", wall, 1)))), codes.InvalidArgument, "outside the problem's folder")
	spec.GetProblem().Files = map[string][]byte{"wall.csv": []byte("1,2\n3")}
	refused(t, errorOf(s.Submit(t.Context(), spec)), codes.InvalidArgument, "wall.csv:2", "ragged")
	for i := range 1 << 18 {
		spec.GetProblem().Files[strconv.Itoa(i)] = nil
	}
	refused(t, errorOf(s.Submit(t.Context(), spec)), codes.Internal, "params and files") // gRPC's code for what a codec refuses
}
