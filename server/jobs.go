package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/store"
)

type jobsService struct {
	pb.UnimplementedJobsServer
	*process
	checker  *checker
	stopping context.Context
	watchers atomic.Int64
}

func (s *jobsService) GetJob(ctx context.Context, request *pb.GetJobRequest) (*pb.Job, error) {
	if err := jobName.check("name", request.GetName()); err != nil {
		return nil, err
	}
	return s.store.Get(ctx, request.GetName())
}

func (s *jobsService) CancelJob(ctx context.Context, request *pb.CancelJobRequest) (*pb.Job, error) {
	if err := jobName.check("name", request.GetName()); err != nil {
		return nil, err
	}
	return s.store.Cancel(ctx, request.GetName())
}

func (s *jobsService) DeleteJob(ctx context.Context, request *pb.DeleteJobRequest) (*emptypb.Empty, error) {
	if err := jobName.check("name", request.GetName()); err != nil {
		return nil, err
	}
	return new(emptypb.Empty), s.store.Delete(ctx, request.GetName())
}

func (s *jobsService) ListJobs(ctx context.Context, request *pb.ListJobsRequest) (*pb.ListJobsResponse, error) {
	const usual, most = 50, 500
	state := request.GetState()
	if request.GetPageSize() < 0 {
		return nil, invalid("page_size cannot be negative")
	}
	if state != 0 && !slices.Contains(pb.JobStates(), state) {
		return nil, invalid("state must be one of %v", pb.JobStates())
	}
	// A token is the filter and the last job's name.
	filter := state.String() + " "
	token, err := base64.RawURLEncoding.DecodeString(request.GetPageToken())
	before, same := strings.CutPrefix(string(token), filter)
	if request.GetPageToken() != "" && (err != nil || !same || jobName.check("", before) != nil) {
		return nil, invalid("page_token is not from a listing with this state")
	}
	jobs, more, err := s.store.List(ctx, state, before, int(min(cmp.Or(request.GetPageSize(), usual), most)))
	page := &pb.ListJobsResponse{Jobs: jobs}
	if more {
		page.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(filter + jobs[len(jobs)-1].GetName()))
	}
	return page, err
}

func (s *jobsService) DownloadArtifact(request *pb.DownloadArtifactRequest, stream grpc.ServerStreamingServer[pb.DownloadArtifactResponse]) error {
	name, offset := request.GetName(), request.GetOffset()
	if err := fileName.check("name", name); err != nil {
		return err
	}
	if offset < 0 {
		return invalid("offset cannot be negative")
	}
	artifact, content, err := s.store.Read(stream.Context(), name, offset)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	left := artifact.GetSize() - offset
	if left < 0 {
		return status.Errorf(codes.OutOfRange, "offset %d is past the end of %s, which has %d bytes", offset, name, artifact.GetSize())
	}
	for ; artifact != nil || left > 0; artifact = nil {
		data := make([]byte, min(left, pb.ChunkSize))
		if _, err := io.ReadFull(content, data); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("%s %w", name, store.ErrDamaged)
		} else if err != nil {
			return err
		}
		if err := stream.Send(&pb.DownloadArtifactResponse{Artifact: artifact, Data: data}); err != nil {
			return err
		}
		left -= int64(len(data))
	}
	return nil
}
