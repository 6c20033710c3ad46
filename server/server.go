// Package server runs hjlearn's gRPC services, and the workers that do their jobs.
//
// Jobs run in children of the running binary, so that binary must be hjlearn.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/health"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/bucket"
	"github.com/hjlearn/hjlearn/server/internal/datadir"
	"github.com/hjlearn/hjlearn/server/internal/metrics"
	"github.com/hjlearn/hjlearn/server/internal/store"
	"github.com/hjlearn/hjlearn/server/internal/worker"
)

// Config describes a process: a server, or without Listen a worker.
type Config struct {
	Listen string // the address for gRPC, if any
	HTTP   string // the address for metrics, health and a server's web page, if any
	Data   string // the data directory

	Database string // a postgres:// URL; by default SQLite in the data directory
	Bucket   string // an s3:// URL or a shared folder; by default a folder in the data directory

	// Files with the token, and with the TLS certificate and its key. An address that is not
	// loopback needs all three, and those not given are made in the data directory.
	TokenFile, CertFile, KeyFile string

	CPUSlots  int           // jobs at a time on the CPU
	MaxQueued int           // jobs that may wait
	Lease     time.Duration // how long a worker may be silent before its jobs go to another
	Retain    time.Duration // how long a job is kept once it is over; 0 keeps it until it is deleted

	Log *slog.Logger
	// Ready, if set, is called once the process accepts requests.
	Ready func(Endpoints)
	// Describe, if set, puts a job's state and results into words for the web page.
	Describe func(*pb.Job) string
}

// Endpoints say how to reach a process. What it lacks is empty.
type Endpoints struct {
	GRPC, HTTP          net.Addr
	TokenFile, CertFile string
	// Authority is the name that a client must expect of the certificate, if that is not the host's.
	Authority string
}

func (c Config) check() error {
	switch {
	case c.CPUSlots < 0 || c.CPUSlots > 1024:
		return errors.New("the CPU's slots must be from 0 to 1024")
	case c.Lease < time.Second:
		return errors.New("the lease must be at least 1s")
	case c.Retain < 0:
		return errors.New("the time to retain jobs cannot be negative")
	case c.Listen != "" && c.MaxQueued < 1:
		return errors.New("the queue must hold at least 1 job")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("give both the TLS certificate and its key, or neither")
	case c.Data == "":
		return errors.New("name a data directory")
	}
	return nil
}

// process is what the parts of a server or a worker share.
type process struct {
	Config
	binary  string
	dir     *datadir.Dir
	store   *store.Store
	slots   []worker.Slot
	access  access
	feeds   *feeds
	metrics *metrics.Metrics
	health  *health.Server
	queue   queueGauge
	jobs    *jobsService // nil in a worker, like the next
	models  *modelsService
}

// Run serves and works until ctx ends. Running jobs then store a checkpoint, and go back to the queue.
func Run(ctx context.Context, config Config) (err error) {
	if err := config.check(); err != nil {
		return err
	}
	p := &process{Config: config, metrics: metrics.New(), health: health.NewServer(), feeds: newFeeds()}
	if p.binary, err = os.Executable(); err != nil {
		return err
	}
	var endpoints Endpoints
	grpcListener, err := listen(p.Listen, &endpoints.GRPC)
	if err != nil {
		return err
	}
	defer closeListener(grpcListener)
	httpListener, err := listen(p.HTTP, &endpoints.HTTP)
	if err != nil {
		return err
	}
	defer closeListener(httpListener)
	if p.dir, err = datadir.Open(p.Data); err != nil {
		return fmt.Errorf("the data directory: %w", err)
	}
	defer func() { _ = p.dir.Close() }() // the next process clears up what this cannot
	if err := p.dir.Exclusively(func() error { return p.open(ctx, &endpoints) }); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.store.Close()) }()
	if p.slots = worker.FindSlots(p.binary, p.CPUSlots, p.Log); len(p.slots) == 0 && p.Listen == "" {
		return errors.New("this worker has neither a GPU nor a slot for the CPU")
	}
	p.retire(ctx, p.dir.Dead...)
	defer p.retire(ctx, p.dir.Process)
	p.upkeep(ctx)

	group, ctx := errgroup.WithContext(ctx)
	if grpcListener != nil {
		p.jobs, p.models = &jobsService{process: p, checker: newChecker(p.binary), stopping: ctx}, newModelsService(p)
		defer p.jobs.checker.close()
		group.Go(func() error { return p.serveGRPC(ctx, grpcListener) })
	}
	if httpListener != nil {
		group.Go(func() error { return p.serveHTTP(ctx, httpListener) })
	}
	w := worker.Worker{Store: p.store, Dir: p.dir, Slots: p.slots, Beat: p.beat(), Log: p.Log, Metrics: p.metrics}
	group.Go(func() error { return w.Run(ctx) })
	group.Go(func() error { return every(ctx, p.beat(), p.upkeep) })
	if p.Retain > 0 {
		group.Go(func() error { return every(ctx, min(max(p.Retain, p.beat()), time.Minute), p.expire) })
	}
	p.logReady(ctx, endpoints)
	if p.Ready != nil {
		p.Ready(endpoints)
	}
	return group.Wait()
}

func (p *process) logReady(ctx context.Context, e Endpoints) {
	var slots []string
	for _, slot := range p.slots {
		slots = append(slots, slot.Name)
	}
	address := func(key string, bound net.Addr) slog.Attr {
		if bound == nil {
			return slog.Attr{}
		}
		return slog.String(key, bound.String())
	}
	p.Log.LogAttrs(ctx, slog.LevelInfo, "ready", address("grpc", e.GRPC), address("http", e.HTTP),
		slog.String("slots", strings.Join(slots, ",")), slog.String("data", p.dir.Path), slog.String("token_file", e.TokenFile))
}

// open finds or makes the credentials and the store.
func (p *process) open(ctx context.Context, endpoints *Endpoints) (err error) {
	if p.access, err = p.openAccess(endpoints); err != nil {
		return err
	}
	if p.Bucket == "" {
		p.Bucket = filepath.Join(p.dir.Path, "files")
	}
	files, err := bucket.Open(ctx, p.Bucket)
	if err != nil {
		return err
	}
	p.store, err = store.Open(ctx, store.Config{
		Database: p.Database, Dir: p.dir.Path, Bucket: files, Lease: p.Lease, Log: p.Log, Changed: p.feeds.wake,
	})
	return err
}

func listen(address string, bound *net.Addr) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", address)
	if err == nil {
		*bound = listener.Addr()
	}
	return listener, err
}

func closeListener(listener net.Listener) {
	if listener != nil {
		_ = listener.Close()
	}
}
