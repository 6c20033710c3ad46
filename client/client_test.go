package client_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hjlearn/hjlearn/client"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// The tests of package server use this client against real processes. Here are the faults that those cannot time.

// flaky breaks each call after a little progress.
type flaky struct {
	pb.UnimplementedJobsServer
	requestIDs chan string
}

var (
	errAway = status.Error(codes.Unavailable, "away")
	content = []byte("a model")
)

func (f flaky) CreateJob(_ context.Context, request *pb.CreateJobRequest) (*pb.Job, error) {
	select {
	case f.requestIDs <- request.GetRequestId():
	default:
	}
	return nil, errAway
}

func (flaky) DownloadArtifact(request *pb.DownloadArtifactRequest, stream grpc.ServerStreamingServer[pb.DownloadArtifactResponse]) error {
	rest := content[request.GetOffset():]
	chunk := &pb.DownloadArtifactResponse{Artifact: &pb.Artifact{Sha256: fmt.Sprintf("%x", sha256.Sum256(content))}, Data: rest[:min(2, len(rest))]}
	if err := stream.Send(chunk); err != nil || len(rest) == 0 {
		return err
	}
	return errAway
}

func TestCallsGoOnWhereTheyBrokeOff(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, jobs := grpc.NewServer(), flaky{requestIDs: make(chan string, 100)}
	pb.RegisterJobsServer(server, jobs)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	c, err := client.New(listener.Addr().String(), client.Options{Patience: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.Close() }()
	// Even a client's first call is repeated, since it may have made a job.
	if _, err := c.Submit(t.Context(), nil); status.Code(err) != codes.Unavailable {
		t.Errorf("Submit gave %v", err)
	}
	var ids []string
	for len(jobs.requestIDs) > 0 {
		ids = append(ids, <-jobs.requestIDs)
	}
	var got bytes.Buffer
	if err := c.Download(t.Context(), "jobs/a", &got); err != nil || !bytes.Equal(got.Bytes(), content) {
		t.Errorf("downloaded %q (%v)", &got, err)
	}
	if len(ids) < 2 || len(slices.Compact(ids)) != 1 || ids[0] == "" {
		t.Errorf("the request's ids were %q", ids)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for address, options := range map[string]client.Options{
		"": {}, "http://localhost:50051": {}, "localhost": {Token: "two\nlines"}, "localhost:1": {Certificate: []byte{}},
	} {
		if _, err := client.New(address, options); err == nil {
			t.Errorf("%q with %+v was accepted", address, options)
		}
	}
}

func TestItLinksNeitherTrainingNorTheServer(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !bytes.Contains(packages, []byte("google.golang.org/grpc\n")) {
		t.Fatalf("go list gave %q (%v)", packages, err)
	}
	if heavy := regexp.MustCompile(`.*(gorgonia|starlark|river|sql|hjlearn/(server|kernels|model|problems)).*`).FindAll(packages, -1); heavy != nil {
		t.Errorf("it links %s", heavy)
	}
}
