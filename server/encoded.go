package server

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
)

// encoded is a message that needs no marshalling, so that watchers can share its bytes.
type encoded struct{ mem.Buffer }

// passingCodec is a codec that also takes encoded messages.
type passingCodec struct{ encoding.CodecV2 }

func (c passingCodec) Marshal(message any) (mem.BufferSlice, error) {
	if e, ok := message.(encoded); ok {
		return mem.BufferSlice{e.Buffer}, nil
	}
	return c.CodecV2.Marshal(message)
}

// sendEncoded queues a message. gRPC would queue hundreds of them for a client that does not read.
func sendEncoded(stream grpc.ServerStream, message []byte) error {
	return stream.SendMsg(encoded{mem.SliceBuffer(message)})
}

// flushEncoded sends a message, and waits until it and all before it have left gRPC's queue.
func flushEncoded(ctx context.Context, stream grpc.ServerStream, message []byte) error {
	size := len(message) + 1
	for mem.IsBelowBufferPoolingThreshold(size) { // only a larger buffer is handed back
		size *= 2
	}
	lent, returned := append(make([]byte, 0, size), message...), make(receipt)
	if err := stream.SendMsg(encoded{mem.NewBuffer(&lent, returned)}); err != nil {
		return err
	}
	select {
	case <-returned:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// receipt is the pool of one buffer. It is closed when gRPC hands that back.
type receipt chan struct{}

func (receipt) Get(length int) *[]byte { return new(make([]byte, length)) }
func (r receipt) Put(*[]byte)          { close(r) }
