package server

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hjlearn/hjlearn/model"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// shape counts a model's coordinates.
type shape struct{ states, controls, disturbances int }

func shapeOf(m *model.Model) shape {
	return shape{len(m.States()), len(m.Controls()), len(m.Disturbances())}
}

// replyBytes is the size of one row's answer.
func (s shape) replyBytes() int { return 8*(1+s.states+s.controls+s.disturbances) + 2 }

// maxRows keeps a reply, which is larger than its request, within what any gRPC client accepts.
func (s shape) maxRows() int { return (4<<20 - 64<<10) / s.replyBytes() }

// reserve takes memory for a call's rows. It does not wait, as a waiting call would hold its request.
func (s *modelsService) reserve(size shape, rows int) (release func(), err error) {
	bytes := int64(rows * (8*(1+size.states) + size.replyBytes()))
	if !s.evaluating.TryAcquire(bytes) {
		return nil, status.Errorf(codes.Unavailable, "the calls of Evaluate in progress hold %d MiB already; try again", evaluatingBytes>>20)
	}
	return func() { s.evaluating.Release(bytes) }, nil
}

func (s *modelsService) Evaluate(ctx context.Context, request *pb.EvaluateRequest) (*pb.EvaluateResponse, error) {
	_, m, err := s.load(ctx, "model", request.GetModel())
	if err != nil {
		return nil, err
	}
	size, states := shapeOf(m.Model), request.GetStates()
	times, err := timesFor(request, size, m.Horizon())
	if err != nil {
		return nil, err
	}
	rows := len(times)
	release, err := s.reserve(size, rows)
	if err != nil {
		return nil, err
	}
	defer release()
	reply := &pb.EvaluateResponse{
		Values: make([]float64, rows), Gradients: make([]float64, rows*size.states), InDomain: make([]bool, rows),
		Controls: make([]float64, rows*size.controls), Disturbances: make([]float64, rows*size.disturbances), Warnings: warnings(m.Model),
	}
	if _, ok := m.Certificate(); ok {
		reply.Certified = make([]bool, rows)
	}
	// Calls take turns on the cores a block at a time, so a large batch does not hold up a small one.
	const block = 960
	var taken atomic.Int64
	var group errgroup.Group
	for range min(runtime.GOMAXPROCS(0), (rows+block-1)/block) {
		group.Go(func() (err error) {
			defer s.survive(pb.Models_Evaluate_FullMethodName, &err)
			evaluator := m.NewEvaluator()
			for err == nil {
				first := int(taken.Add(block)) - block
				if first >= rows {
					break
				}
				end := min(first+block, rows)
				err = holding(ctx, s.cores, 1, func() {
					evaluator.EvaluateAll(times[first:end], states[first*size.states:end*size.states], func(i int, answer *model.Answer) {
						row := first + i
						reply.Values[row], reply.InDomain[row] = answer.Value, answer.InDomain
						if answer.Certified {
							reply.Certified[row] = true
						}
						copy(reply.Gradients[row*size.states:], answer.Gradient)
						copy(reply.Controls[row*size.controls:], answer.Control)
						copy(reply.Disturbances[row*size.disturbances:], answer.Disturbance)
					})
				})
			}
			return err
		})
	}
	return reply, group.Wait()
}

// timesFor checks a request's numbers, and returns a time for each of its states.
func timesFor(request *pb.EvaluateRequest, size shape, horizon float64) ([]float64, error) {
	states, times := request.GetStates(), request.GetTimes()
	rows := len(states) / size.states
	notFinite := func(x float64) bool { return math.IsNaN(x - x) }
	if i := slices.IndexFunc(states, notFinite); i >= 0 {
		return nil, invalid("states has %v in row %d, counting from 0", states[i], i/size.states)
	}
	switch {
	case len(states)%size.states != 0:
		return nil, invalid("states has %d numbers, which is not a multiple of the model's %d", len(states), size.states)
	case rows > size.maxRows():
		return nil, invalid("states has %d rows, and one call takes at most %d for this model", rows, size.maxRows())
	case slices.ContainsFunc(times, notFinite):
		return nil, invalid("times must be finite")
	case len(times) == 0:
		return slices.Repeat([]float64{horizon}, rows), nil
	case len(times) == 1:
		return slices.Repeat(times, rows), nil
	case len(times) != rows:
		return nil, invalid("times has %d numbers for %d states; give one for each, one for all, or none", len(times), rows)
	}
	return times, nil
}
