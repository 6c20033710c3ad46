package server

import (
	"bytes"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/hjlearn/hjlearn/problems"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// builtins returns pairs of a name and its source, in the manual's order.
func builtins(context.Context, struct{}) (pairs [][2]string, _ error) {
	for _, source := range problems.Builtins() {
		pairs = append(pairs, [2]string{source.Name, source.Text})
	}
	return pairs, nil
}

// problemFiles returns the maps and fields that came with a job.
func (p *process) problemFiles(ctx context.Context, request struct{ Name string }) (map[string][]byte, error) {
	if err := jobName.check("name", request.Name); err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	if _, err := p.store.Copy(ctx, pb.ArtifactName(request.Name, pb.ProblemFiles), &encoded); err != nil {
		return nil, err
	}
	problem := new(pb.Problem)
	err := proto.Unmarshal(encoded.Bytes(), problem)
	return problem.GetFiles(), err
}

type followRequest struct {
	Name  string `json:"name"`
	After int64  `json:"after"`
}

type followReply struct {
	Job     message   `json:"job"`
	Report  string    `json:"report"`
	Metrics []message `json:"metrics"`
	After   int64     `json:"after"` // for the next request
}

// followJob is polled, since a browser allows a server only six open connections for all its tabs.
func (p *process) followJob(ctx context.Context, request followRequest) (reply followReply, err error) {
	const most = 2000
	found, err := p.jobs.GetJob(ctx, &pb.GetJobRequest{Name: request.Name})
	if err != nil {
		return reply, err
	}
	events, err := p.store.Events(ctx, request.Name, request.After, most)
	reply = followReply{Job: message{found}, Metrics: []message{}, After: request.After + int64(len(events))}
	if p.Describe != nil {
		reply.Report = p.Describe(found)
	}
	for _, encoded := range events {
		event := new(pb.Event)
		if err := proto.Unmarshal(encoded, event); err != nil {
			return reply, err
		}
		if m := event.GetMetrics(); len(m.GetLosses()) > 0 {
			reply.Metrics = append(reply.Metrics, message{&pb.Metrics{Step: m.GetStep(), Losses: m.GetLosses()}})
		}
	}
	return reply, err
}
