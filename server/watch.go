package server

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

const (
	maxWatchers = 5000
	// eventPage is how many events a watcher holds at a time, and so what a stalled one costs.
	eventPage = 64
)

// WatchJob only reads the store, so no watcher can hold up a job.
func (s *jobsService) WatchJob(request *pb.WatchJobRequest, stream grpc.ServerStreamingServer[pb.Event]) error {
	name, after := request.GetName(), request.GetAfterSequence()
	if err := jobName.check("name", name); err != nil {
		return err
	}
	defer s.watchers.Add(-1)
	if s.watchers.Add(1) > maxWatchers {
		return status.Errorf(codes.ResourceExhausted, "the server has %d watchers already; try again later", maxWatchers)
	}
	s.metrics.Watchers.Inc()
	defer s.metrics.Watchers.Dec()
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()

	job, err := s.store.Get(ctx, name)
	switch {
	case err != nil:
	case after < 0 || after > job.GetLastSequence():
		err = invalid("after_sequence must be from 0 to %d, the sequence of the latest event", job.GetLastSequence())
	case after < job.GetLastSequence() || !job.GetState().Final():
		err = s.follow(ctx, job, after, stream)
	}
	if err != nil && s.stopping.Err() != nil {
		return status.Error(codes.Unavailable, "the server is stopping")
	}
	return err
}

func (s *jobsService) follow(ctx context.Context, job *pb.Job, after int64, stream grpc.ServerStreamingServer[pb.Event]) error {
	if err := stream.SendHeader(nil); err != nil { // tells the client that it is connected
		return err
	}
	feed, leave := s.feeds.join(s.store, job)
	defer leave()
	for {
		events, err := feed.next(ctx, after)
		if err != nil {
			return err
		}
		for _, event := range events {
			if after++; after%eventPage == 0 {
				err = flushEncoded(ctx, stream, event)
			} else {
				err = sendEncoded(stream, event)
			}
			if err != nil {
				return err
			}
		}
		last := new(pb.Event)
		if err := proto.Unmarshal(events[len(events)-1], last); err != nil || last.GetState().GetState().Final() {
			return err
		}
	}
}
