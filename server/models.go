package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/model"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/store"
)

const (
	maxModelBytes = 256 << 20
	maxUploads    = 10_000
	// cacheBytes is the size of the files whose models are kept for Evaluate.
	cacheBytes = 64 << 20
	// evaluatingBytes bounds the requests and replies of all the calls of Evaluate in progress.
	evaluatingBytes = 512 << 20
)

type modelsService struct {
	pb.UnimplementedModelsServer
	*process
	cores      *semaphore.Weighted
	parsing    *semaphore.Weighted // in bytes of files, as reading one takes several times its size
	evaluating *semaphore.Weighted // in bytes

	mu          sync.Mutex
	cache       map[string]loaded // by checksum
	cachedBytes int64
}

// loaded is a model with the parts of its file that the public package keeps to itself.
type loaded struct {
	*model.Model
	file *modelfile.File
}

func newModelsService(p *process) *modelsService {
	return &modelsService{
		process: p, cache: map[string]loaded{},
		cores: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))), parsing: semaphore.NewWeighted(maxModelBytes),
		evaluating: semaphore.NewWeighted(evaluatingBytes),
	}
}

// holding calls do with a share of a limit, which it gives back even after a panic.
func holding(ctx context.Context, limit *semaphore.Weighted, share int64, do func()) error {
	if err := limit.Acquire(ctx, share); err != nil {
		return err
	}
	defer limit.Release(share)
	do()
	return nil
}

func (s *modelsService) UploadModel(stream grpc.ClientStreamingServer[pb.UploadModelRequest, pb.Artifact]) error {
	ctx := stream.Context()
	uploads, err := s.store.Uploads(ctx)
	if err := errors.Join(err, s.store.CheckRoom()); err != nil {
		return err
	}
	if len(uploads) >= maxUploads {
		return status.Errorf(codes.ResourceExhausted, "the server holds %d uploads already; delete some", maxUploads)
	}
	file, err := os.CreateTemp(s.dir.Scratch, "upload")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	size, err := receive(stream, file)
	if err != nil {
		return err
	}
	var mistake error
	if err := holding(ctx, s.parsing, size, func() { _, mistake = model.Read(io.NewSectionReader(file, 0, size)) }); err != nil {
		return err
	} else if mistake != nil {
		return invalid("%s", store.Printable(strings.ReplaceAll(mistake.Error(), file.Name(), "the upload")))
	}
	upload, err := s.store.Upload(ctx, file.Name())
	if err != nil {
		return err
	}
	return stream.SendAndClose(upload)
}

func receive(stream grpc.ClientStreamingServer[pb.UploadModelRequest, pb.Artifact], w io.Writer) (size int64, err error) {
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return size, nil
		} else if err != nil {
			return 0, err
		}
		if size += int64(len(chunk.GetData())); size > maxModelBytes {
			return 0, invalid("the model file is larger than %d MiB", maxModelBytes>>20)
		}
		if _, err := w.Write(chunk.GetData()); err != nil {
			return 0, err
		}
	}
}

func (s *modelsService) ListModels(ctx context.Context, _ *pb.ListModelsRequest) (*pb.ListModelsResponse, error) {
	uploads, err := s.store.Uploads(ctx)
	return &pb.ListModelsResponse{Models: uploads}, err
}

func (s *modelsService) DeleteModel(ctx context.Context, request *pb.DeleteModelRequest) (*emptypb.Empty, error) {
	if err := uploadName.check("name", request.GetName()); err != nil {
		return nil, err
	}
	return new(emptypb.Empty), s.store.DeleteUpload(ctx, request.GetName())
}

func (s *modelsService) GetModel(ctx context.Context, request *pb.GetModelRequest) (*pb.Model, error) {
	artifact, m, err := s.load(ctx, "name", request.GetName())
	if err != nil {
		return nil, err
	}
	described := &pb.Model{
		Artifact: artifact, Problem: m.Name(), Kind: string(m.Kind()), Horizon: m.Horizon(),
		Controls: m.Controls(), Disturbances: m.Disturbances(), MaxRows: int32(shapeOf(m.Model).maxRows()), Warnings: warnings(m.Model),
	}
	_, described.Certified = m.Certificate()
	for _, state := range m.States() {
		described.States = append(described.States, state.Name)
	}
	return described, nil
}

func warnings(m *model.Model) (warnings []string) {
	if !m.Finished() {
		warnings = append(warnings, "the model is unfinished")
	}
	for _, fault := range m.Faults() {
		warnings = append(warnings, "the model is poor: "+fault)
	}
	return warnings
}

// load returns the model that a request's field names.
func (s *modelsService) load(ctx context.Context, field, name string) (*pb.Artifact, loaded, error) {
	if err := fileName.check(field, name); err != nil {
		return nil, loaded{}, err
	}
	artifact, err := s.store.Artifact(ctx, name)
	if err != nil {
		return nil, loaded{}, err
	}
	if m := s.cached(artifact); m.Model != nil {
		return artifact, m, nil
	}
	weight := min(artifact.GetSize(), maxModelBytes)
	if err := s.parsing.Acquire(ctx, weight); err != nil {
		return nil, loaded{}, err
	}
	defer s.parsing.Release(weight)
	var content bytes.Buffer
	if artifact, err = s.store.Copy(ctx, name, &content); err != nil {
		return nil, loaded{}, err
	}
	file, err := modelfile.Read(&content)
	if err != nil {
		return nil, loaded{}, invalid("%s: %s: %v", field, name, err)
	}
	m := loaded{model.Of(file), file}
	s.remember(artifact, m)
	return artifact, m, nil
}

func (s *modelsService) cached(artifact *pb.Artifact) loaded {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cache[artifact.GetSha256()]
}

// remember starts afresh when the cache is full, since loading again costs little more than a batch.
func (s *modelsService) remember(artifact *pb.Artifact, m loaded) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cachedBytes += artifact.GetSize(); s.cachedBytes > cacheBytes {
		clear(s.cache)
		s.cachedBytes = artifact.GetSize()
	}
	s.cache[artifact.GetSha256()] = m
}
