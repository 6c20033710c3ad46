package server

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// detachFiles replaces a problem's files by their checksums, and returns them. They are kept as an
// artifact, so that the database's rows, and every reply that holds the spec, stay small.
func detachFiles(problem *pb.Problem) map[string][]byte {
	if problem == nil {
		return nil
	}
	files := problem.Files
	problem.Files, problem.FileSha256 = nil, map[string]string{}
	for name, content := range files {
		sum := sha256.Sum256(content)
		problem.FileSha256[name] = hex.EncodeToString(sum[:])
	}
	return files
}

// Unmarshal counts a problem's parameters and files first. Messages may be large for the files'
// sake, and millions of small entries would take many times their size.
func (c passingCodec) Unmarshal(data mem.BufferSlice, message any) error {
	const specField, problemField, most = 1, 1, 1 << 18
	if _, ok := message.(*pb.CreateJobRequest); ok && data.Len() > most && countFields(data.Materialize(), specField, problemField) > most {
		return fmt.Errorf("spec.problem has more than %d params and files", most)
	}
	return c.CodecV2.Unmarshal(data, message)
}

// countFields counts within the messages at a path of field numbers, as far as they are well formed.
func countFields(encoded []byte, path ...protowire.Number) (count int) {
	for {
		number, kind, length := protowire.ConsumeField(encoded)
		switch {
		case length < 0:
			return count
		case len(path) == 0:
			count++
		case number == path[0] && kind == protowire.BytesType:
			_, _, tag := protowire.ConsumeTag(encoded)
			inner, _ := protowire.ConsumeBytes(encoded[tag:])
			count += countFields(inner, path[1:]...)
		}
		encoded = encoded[length:]
	}
}

// keep adds a problem's files to those that the job begins with.
func (in *inputs) keep(files map[string][]byte) error {
	encoded, err := proto.Marshal(&pb.Problem{Files: files})
	if err != nil {
		return err
	}
	path, err := in.add(pb.ProblemFiles)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o600)
}
