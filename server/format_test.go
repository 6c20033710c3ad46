//go:build linux

package server_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/pgtest"
)

// testdata/database1 holds the data directories, and the dump, of two servers with format 1 that
// were killed at work. It must never be made again: a later format gets a folder of its own.
func TestDatabasesOfFormat1GoOn(t *testing.T) {
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			data := t.TempDir()
			check(t, os.CopyFS(data, os.DirFS("../testdata/database1/"+database)))
			var flags []string
			if database == "postgres" {
				url := pgtest.Start(t).URL
				check(t, exec.Command(filepath.Join(os.Getenv("HJLEARN_POSTGRES"), "psql"), "-v", "ON_ERROR_STOP=1", "-f", filepath.Join(data, "dump.sql"), url).Run())
				flags = []string{"--database", url}
			}
			s, ctx := serveIn(t, data, nil, flags...), t.Context()
			jobs := must(s.api.ListJobs(ctx, new(pb.ListJobsRequest)))(t).GetJobs()
			if len(jobs) != 4 {
				t.Fatalf("it holds %v", jobs)
			}
			queued, running, cancelled, succeeded := jobs[0].GetName(), jobs[1].GetName(), jobs[2].GetName(), jobs[3].GetName()
			if again := s.ends(running, pb.JobState_SUCCEEDED); again.GetAttempt() != 2 {
				t.Errorf("the job that was running ended as %v", again)
			}
			for _, name := range []string{queued, running, succeeded} {
				s.ends(name, pb.JobState_SUCCEEDED)
				checkHistory(t, name, must(watchAll(ctx, s.Client, name, 0))(t))
			}
			must(s.Model(ctx, s.ends(cancelled, pb.JobState_CANCELLED).Artifact(pb.CheckpointFile).GetName()))(t)
			uploads := must(pb.NewModelsClient(s.Connection()).ListModels(ctx, new(pb.ListModelsRequest)))(t).GetModels()
			if len(uploads) != 1 || !slices.Equal(s.download(uploads[0].GetName()), s.download(succeeded)) {
				t.Errorf("the uploads %v are not the first job's model", uploads)
			}
		})
	}
}
