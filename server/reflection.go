package server

import (
	_ "embed"

	"google.golang.org/grpc"
	"google.golang.org/grpc/reflection"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// descriptors are the API's files with their comments, which generated code leaves out.
// `make generate` writes them.
//
//go:embed descriptors.binpb
var descriptors []byte

// commented finds the API's files with comments, and all others as they were compiled.
type commented struct{ api protoregistry.Files }

func (c *commented) FindFileByPath(path string) (protoreflect.FileDescriptor, error) {
	if file, err := c.api.FindFileByPath(path); err == nil {
		return file, nil
	}
	return protoregistry.GlobalFiles.FindFileByPath(path)
}

func (c *commented) FindDescriptorByName(name protoreflect.FullName) (protoreflect.Descriptor, error) {
	if descriptor, err := c.api.FindDescriptorByName(name); err == nil {
		return descriptor, nil
	}
	return protoregistry.GlobalFiles.FindDescriptorByName(name)
}

func registerReflection(server *grpc.Server) error {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(descriptors, &set); err != nil {
		return err
	}
	resolver := new(commented)
	for _, encoded := range set.GetFile() {
		file, err := protodesc.NewFile(encoded, resolver)
		if err != nil {
			return err
		}
		if err := resolver.api.RegisterFile(file); err != nil {
			return err
		}
	}
	options := reflection.ServerOptions{Services: server, DescriptorResolver: resolver}
	reflectionv1.RegisterServerReflectionServer(server, reflection.NewServerV1(options))
	reflectionv1alpha.RegisterServerReflectionServer(server, reflection.NewServer(options)) // for older clients
	return nil
}
