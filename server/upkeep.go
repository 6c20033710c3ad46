package server

import (
	"context"
	"errors"
	"slices"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// beat is the time between renewals of a lease, and between looks for those that have run out.
func (p *process) beat() time.Duration { return min(time.Second, p.Lease/4) }

func every(ctx context.Context, interval time.Duration, do func(context.Context)) error {
	for tick := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
			do(ctx)
		}
	}
}

// upkeep is every process's share in keeping the fleet going. It also finds whether the store is healthy.
func (p *process) upkeep(ctx context.Context) {
	var devices []string
	for _, slot := range p.slots {
		devices = append(devices, slot.Device)
	}
	announcing := p.store.Announce(ctx, p.dir.Process, slices.Compact(devices))
	expired, recovering := p.store.Recover(ctx)
	if expired > 0 {
		p.metrics.ExpiredLeases.Add(float64(expired))
		p.Log.Warn("took jobs from a worker that has gone", "jobs", expired)
	}
	var counting error
	if p.Listen != "" {
		counting = p.queue.recount(func() (int, error) { return p.store.Count(ctx, pb.JobState_QUEUED) })
	}
	status := healthpb.HealthCheckResponse_SERVING
	if err := errors.Join(announcing, recovering, counting); err != nil && ctx.Err() == nil {
		p.Log.Error("cannot use the store", "error", err)
		status = healthpb.HealthCheckResponse_NOT_SERVING
	}
	for _, service := range []string{"", pb.Jobs_ServiceDesc.ServiceName, pb.Models_ServiceDesc.ServiceName} {
		p.health.SetServingStatus(service, status)
	}
}

func (p *process) retire(ctx context.Context, processes ...string) {
	for _, process := range processes {
		if err := p.store.Retire(ctx, process); err != nil {
			p.Log.Warn("cannot end a process's leases, which will run out instead", "error", err)
		}
	}
}

func (p *process) expire(ctx context.Context) {
	if err := p.store.Expire(ctx, p.Retain); err != nil && ctx.Err() == nil {
		p.Log.Warn("cannot delete old jobs", "error", err)
	}
}
