package client_test

import (
	"context"
	"log"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/hjlearn/hjlearn/internal/cli"
	"github.com/hjlearn/hjlearn/server"
)

// TestMain runs a server for the examples, whose children are this binary.
func TestMain(m *testing.M) {
	const asCommand = "HJLEARN_TEST_AS_COMMAND"
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.App{}.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	data, err := os.MkdirTemp("", "hjlearn")
	if err == nil {
		ctx, stop := context.WithCancel(context.Background())
		err = server.Run(ctx, server.Config{
			Listen: "127.0.0.1:0", Data: data, CPUSlots: 1, MaxQueued: 10, Lease: time.Minute, Log: slog.New(slog.DiscardHandler),
			Ready: func(e server.Endpoints) {
				defer stop()
				_, _ = os.Setenv(asCommand, "1"), os.Setenv("HJLEARN_SERVER", e.GRPC.String())
				m.Run()
			},
		})
		_ = os.RemoveAll(data)
	}
	if err != nil {
		log.Fatal(err)
	}
}
