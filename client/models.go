package client

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// Model describes an uploaded model, or with "jobs/ID" a job's.
func (c *Client) Model(ctx context.Context, name string) (*pb.Model, error) {
	return ask(ctx, c, c.models.GetModel, &pb.GetModelRequest{Name: name})
}

// DeleteModel removes an uploaded model.
func (c *Client) DeleteModel(ctx context.Context, name string) error {
	_, err := ask(ctx, c, c.models.DeleteModel, &pb.DeleteModelRequest{Name: name})
	return err
}

// Evaluate answers for any number of states, given one after the other. There may be a time-to-go
// for each state, one for all, or none for the horizon.
func (c *Client) Evaluate(ctx context.Context, model string, states, times []float64) (*pb.EvaluateResponse, error) {
	const (
		small    = 1024 // numbers that fit one call, whatever the model
		inFlight = 4    // so that sending and computing overlap
	)
	if len(states) <= small {
		return ask(ctx, c, c.models.Evaluate, &pb.EvaluateRequest{Model: model, States: states, Times: times})
	}
	m, err := c.Model(ctx, model)
	if err != nil {
		return nil, err
	}
	n, controls, disturbances := len(m.GetStates()), len(m.GetControls()), len(m.GetDisturbances())
	rows := len(states) / n
	if len(states)%n != 0 || len(times) > 1 && len(times) != rows {
		return nil, fmt.Errorf("%d numbers and %d times are not whole states of %d with a time for each", len(states), len(times), n)
	}
	all := &pb.EvaluateResponse{
		Values: make([]float64, rows), Gradients: make([]float64, rows*n), InDomain: make([]bool, rows),
		Controls: make([]float64, rows*controls), Disturbances: make([]float64, rows*disturbances), Warnings: m.GetWarnings(),
	}
	if m.GetCertified() {
		all.Certified = make([]bool, rows)
	}
	batch := max(1, int(m.GetMaxRows())/inFlight)
	group, batchCtx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for first := 0; first < rows && batchCtx.Err() == nil; first += batch {
		end := min(first+batch, rows)
		request := &pb.EvaluateRequest{Model: model, States: states[first*n : end*n], Times: times}
		if len(times) > 1 {
			request.Times = times[first:end]
		}
		group.Go(func() error {
			part, err := ask(batchCtx, c, c.models.Evaluate, request)
			if err != nil {
				return fmt.Errorf("in the batch from row %d: %w", first, err)
			}
			copy(all.Values[first:], part.GetValues())
			copy(all.Gradients[first*n:], part.GetGradients())
			copy(all.Controls[first*controls:], part.GetControls())
			copy(all.Disturbances[first*disturbances:], part.GetDisturbances())
			copy(all.InDomain[first:], part.GetInDomain())
			if all.Certified != nil {
				copy(all.Certified[first:], part.GetCertified())
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return all, nil
}
