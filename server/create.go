package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/store"
)

func (s *jobsService) CreateJob(ctx context.Context, request *pb.CreateJobRequest) (*pb.Job, error) {
	sent := detachFiles(request.GetSpec().GetProblem())
	if err := checkEnvelope(request); err != nil {
		return nil, err
	}
	if !request.GetValidateOnly() {
		if earlier, err := s.store.Repeated(ctx, request); earlier != nil || err != nil {
			return earlier, err
		}
	}
	// The spec is checked with paths of our own choosing in place of the names of models.
	spec := proto.CloneOf(request.GetSpec())
	files := &inputs{process: s.process}
	defer files.remove()
	var err error
	if start := job.StartModel(spec); start != nil {
		*start, err = files.fetch(ctx, "spec."+job.StartField(spec), *start, pb.StartFile)
	}
	if name := request.GetResume(); name != "" && err == nil {
		if jobName.check("", name) == nil {
			name = pb.ArtifactName(name, pb.CheckpointFile)
		}
		_, err = files.fetch(ctx, "resume", name, pb.CheckpointFile)
	}
	if len(sent) > 0 && err == nil {
		spec.GetProblem().Files, err = sent, files.keep(sent)
	}
	if err == nil {
		err = s.checker.check(ctx, spec)
	}
	if mistake, ok := errors.AsType[job.Mistake](err); ok {
		return nil, invalid("invalid spec: %s", store.Printable(strings.NewReplacer(files.aliases...).Replace(string(mistake))))
	} else if err != nil {
		return nil, err
	}
	device, err := s.chooseDevice(ctx, spec.GetDevice())
	if err != nil {
		return nil, err
	}
	if request.GetValidateOnly() {
		request.Spec.Device = device
		return &pb.Job{Spec: request.GetSpec()}, nil
	}
	length, settle := s.queue.add()
	defer settle()
	if length > s.MaxQueued {
		return nil, status.Errorf(codes.ResourceExhausted, "the queue is full, with %d jobs; try again later", s.MaxQueued)
	}
	return s.store.Create(ctx, request, device, files.paths)
}

// checkEnvelope refuses what could not be stored or shown, whatever the kind of job.
func checkEnvelope(request *pb.CreateJobRequest) error {
	const maxSpec, maxID, maxFilename = 1 << 20, 128, 4096
	spec, filename := request.GetSpec(), request.GetSpec().GetProblem().GetFilename()
	switch {
	case spec == nil:
		return invalid(`spec is missing; the least is {"spec": {"problem": {"builtin": "air3d"}}}`)
	case proto.Size(request) > maxSpec:
		return invalid("spec is larger than %d KiB", maxSpec>>10)
	case len(request.GetRequestId()) > maxID || !visibleASCII(request.GetRequestId()):
		return invalid("request_id must be at most %d ASCII characters without spaces", maxID)
	case len(filename) > maxFilename || store.Printable(filename) != filename || strings.ContainsAny(filename, "\n\t"):
		return invalid("spec.problem.filename must be one line of at most %d bytes", maxFilename)
	}
	// JSON has no place for a malformed duration, nor for the fields of a newer client, which must not be ignored.
	known := new(pb.CreateJobRequest)
	text, err := protojson.Marshal(request)
	if err == nil {
		err = protojson.Unmarshal(text, known)
	}
	if err != nil {
		return invalid("invalid spec: %v", err)
	}
	if proto.Size(known) != proto.Size(request) {
		return invalid("spec has fields that this server does not know; upgrade the server")
	}
	return nil
}

// chooseDevice never gives the CPU to a job that asked for a GPU. A job for the CPU may wait for a fleet's first worker.
func (s *jobsService) chooseDevice(ctx context.Context, wanted string) (string, error) {
	devices, err := s.store.Devices(ctx)
	switch gpu := slices.Contains(devices, job.CUDA); {
	case err != nil:
		return "", err
	case wanted == job.CUDA && !gpu:
		return "", status.Error(codes.FailedPrecondition, `spec.device is "cuda", and this server has no worker with a GPU`)
	case wanted == job.CPU && gpu && !slices.Contains(devices, job.CPU):
		return "", status.Error(codes.FailedPrecondition, `spec.device is "cpu", and this server's workers run jobs only on GPUs`)
	case wanted != job.CPU && gpu:
		return job.CUDA, nil
	}
	return job.CPU, nil
}

// inputs are the files that a new job begins with. It gets copies, so that the originals can be deleted.
type inputs struct {
	*process
	folder  string
	paths   []string
	aliases []string // each path, and then the name that the client knows it by
}

// add returns the path at which to write one more file.
func (in *inputs) add(file string) (path string, err error) {
	if in.folder == "" {
		if in.folder, err = os.MkdirTemp(in.dir.Scratch, "inputs"); err != nil {
			return "", err
		}
	}
	path = filepath.Join(in.folder, file)
	in.paths = append(in.paths, path)
	return path, nil
}

func (in *inputs) fetch(ctx context.Context, field, name, file string) (path string, err error) {
	if err := fileName.check(field, name); err != nil {
		return "", err
	}
	if path, err = in.add(file); err != nil {
		return "", err
	}
	in.aliases = append(in.aliases, path, name)
	if err := in.store.Fetch(ctx, name, path); errors.Is(err, store.ErrNotFound) {
		return "", invalid("%s: %v", field, err)
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", field, err)
	}
	return path, nil
}

func (in *inputs) remove() { _ = os.RemoveAll(in.folder) }
