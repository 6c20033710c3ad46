package server

import (
	"context"
	"errors"
	"net"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/store"
)

const (
	// lastCalls is how long calls may take to end when the process stops.
	lastCalls = 2 * time.Second
	// strangerTime is how long a call without the token may take.
	strangerTime = 5 * time.Second
)

func (p *process) serveGRPC(ctx context.Context, listener net.Listener) error {
	options := []grpc.ServerOption{
		grpc.InTapHandle(p.admit),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
			err = p.observe(ctx, info.FullMethod, func() (err error) {
				reply, err = handler(ctx, request)
				return err
			})
			return reply, err
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return p.observe(stream.Context(), info.FullMethod, func() error { return handler(service, stream) })
		}),
		grpc.ForceServerCodecV2(passingCodec{encoding.GetCodecV2(proto.Name)}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second}),
		grpc.ConnectionTimeout(20 * time.Second),
		grpc.MaxConcurrentStreams(2 * maxWatchers),
		grpc.MaxRecvMsgSize(job.MaxSpecBytes),
		grpc.MaxHeaderListSize(16 << 10),
	}
	if p.access.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(p.access.tls)))
	}
	server := grpc.NewServer(options...)
	pb.RegisterJobsServer(server, p.jobs)
	pb.RegisterModelsServer(server, p.models)
	healthpb.RegisterHealthServer(server, p.health)
	if err := registerReflection(server); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() {
		p.health.Shutdown()
		defer time.AfterFunc(lastCalls, server.Stop).Stop()
		server.GracefulStop()
	})
	if err := server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// admit comes before a call's method is looked up or its body read, so that all refusals are alike.
func (p *process) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	if p.access.admits(strings.Join(call.Header.Get("authorization"), ",")) {
		return ctx, nil
	}
	if call.FullMethodName == healthpb.Health_Check_FullMethodName {
		// Or else anyone could hold memory for ever, with requests that never end.
		ctx, cancel := context.WithTimeout(ctx, strangerTime)
		context.AfterFunc(ctx, cancel)
		return ctx, nil
	}
	p.metrics.RefusedRequests.Inc()
	return nil, status.Error(codes.Unauthenticated, "the token is missing or wrong")
}

// observe counts and times a call, and gives its error a status.
func (p *process) observe(ctx context.Context, method string, call func() error) (err error) {
	began := time.Now()
	defer func() {
		p.metrics.RPCs.WithLabelValues(method, status.Code(err).String()).Inc()
		p.metrics.RPCSeconds.WithLabelValues(method).Observe(time.Since(began).Seconds())
	}()
	defer p.survive(method, &err)
	return p.withStatus(ctx, method, call())
}

// survive turns a panic into a call's error. Each goroutine of a call must defer it.
func (p *process) survive(method string, err *error) {
	if cause := recover(); cause != nil {
		p.Log.Error("a call panicked", "method", method, "cause", cause, "stack", string(debug.Stack()))
		*err = status.Error(codes.Internal, "the server has a bug; its log has the details")
	}
}

var storeCodes = map[error]codes.Code{
	store.ErrNotFound: codes.NotFound,
	store.ErrConflict: codes.AlreadyExists,
	store.ErrNotOver:  codes.FailedPrecondition,
	store.ErrNoModel:  codes.FailedPrecondition,
	store.ErrDamaged:  codes.DataLoss,
}

func (p *process) withStatus(ctx context.Context, method string, err error) error {
	if _, has := status.FromError(err); has {
		return err
	}
	for cause, code := range storeCodes {
		if errors.Is(err, cause) {
			return status.Error(code, err.Error())
		}
	}
	if ctx.Err() != nil {
		return status.FromContextError(ctx.Err()).Err()
	}
	// Other errors may name the server's paths and hosts, so only the log gets them.
	p.Log.Error("a call failed", "method", method, "error", err)
	if store.IsFull(err) {
		return status.Error(codes.ResourceExhausted, store.ErrFull.Error())
	}
	return status.Error(codes.Unavailable, "the server cannot use its database or files; its log has the cause")
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}
