package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/client"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server"
)

func (a App) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run jobs for other people and machines, over gRPC",
		Long: "Run jobs for other people and machines, over gRPC. It needs no set-up. On an address that is not loopback it\n" +
			"requires a token and TLS, makes both on its first start, and prints the client's command.",
		Example: "  hjlearn serve --http 127.0.0.1:8080\n  hjlearn serve --listen :50051 --http :50052 --data /var/lib/hjlearn",
		Args:    takes(),
	}
	config, flags := new(server.Config), cmd.Flags()
	flags.StringVar(&config.Listen, "listen", client.DefaultAddress, "the `address` for gRPC")
	flags.IntVar(&config.MaxQueued, "max-queued", 100_000, "the most jobs that may wait")
	flags.DurationVar(&config.Retain, "retain", 0, "delete jobs and their models this long after they end, such as 720h (default never)")
	run := a.processFlags(cmd, config)
	cmd.RunE = func(*cobra.Command, []string) error {
		if config.Listen == "" {
			return errors.New("--listen needs an address, such as " + client.DefaultAddress)
		}
		config.Ready = func(e server.Endpoints) { _, _ = io.WriteString(cmd.OutOrStdout(), clientCommands(e)+pageAddress(e)) }
		config.Describe = func(j *pb.Job) string { return jobStatus{j}.text() }
		return run()
	}
	return cmd
}

func (a App) workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "worker --database URL --bucket URL",
		Short:   "Run a fleet's jobs on this machine",
		Example: "  hjlearn worker --database postgres://hjlearn@db/hjlearn --bucket s3://models",
		Args:    takes(),
	}
	config := new(server.Config)
	run := a.processFlags(cmd, config)
	cmd.RunE = func(*cobra.Command, []string) error {
		if cmp.Or(config.Database, os.Getenv(databaseVariable)) == "" {
			return errors.New("a worker needs its fleet's --database; `hjlearn serve` runs jobs by itself")
		}
		return run()
	}
	return cmd
}

// databaseVariable keeps a password off the command line, which other users can read.
const databaseVariable = "HJLEARN_DATABASE"

// processFlags adds the flags that servers and workers share, and returns the function that runs one.
func (a App) processFlags(cmd *cobra.Command, config *server.Config) func() error {
	flags := cmd.Flags()
	flags.StringVar(&config.HTTP, "http", "", "an `address` for /metrics, /healthz and a server's web page (default none)")
	flags.StringVar(&config.Data, "data", defaultData(), "the data `directory`")
	flags.StringVar(&config.Database, "database", "", "a fleet's postgres:// `URL` (default $"+databaseVariable+", or else SQLite in the data directory)")
	flags.StringVar(&config.Bucket, "bucket", "", "a fleet's s3:// `URL` or shared folder (default $HJLEARN_BUCKET, or else a folder in the data directory)")
	flags.IntVar(&config.CPUSlots, "cpu-slots", 1, "jobs at a time on the CPU; each GPU runs one more")
	flags.DurationVar(&config.Lease, "lease", 30*time.Second, "how long this process may be silent before its jobs go to another")
	flags.StringVar(&config.TokenFile, "token-file", "", "a `file` with the token that clients must give")
	flags.StringVar(&config.CertFile, "tls-cert", "", "a `file` with the TLS certificate")
	flags.StringVar(&config.KeyFile, "tls-key", "", "a `file` with its key")
	asJSON := flags.Bool("log-json", false, "write the log as JSON lines")
	return func() error {
		if a.OpenGPU != nil {
			return fmt.Errorf("run `hjlearn %s`, which starts this binary for each GPU job", cmd.Name())
		}
		config.Database = cmp.Or(config.Database, os.Getenv(databaseVariable))
		config.Bucket = cmp.Or(config.Bucket, os.Getenv("HJLEARN_BUCKET"))
		config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		if *asJSON {
			config.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
		}
		ctx, stop := interruptible(cmd)
		defer stop()
		return server.Run(ctx, *config)
	}
}

func defaultData() string {
	if base := os.Getenv("XDG_DATA_HOME"); base != "" {
		return filepath.Join(base, "hjlearn")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "share", "hjlearn")
	}
	return ""
}

func dialable(bound net.Addr) string {
	if tcp := bound.(*net.TCPAddr); tcp.IP.IsUnspecified() {
		return fmt.Sprint("HOST:", tcp.Port)
	}
	return bound.String()
}

func pageAddress(e server.Endpoints) string {
	switch {
	case e.HTTP == nil:
		return "For the web page, add --http 127.0.0.1:8080.\n"
	case e.CertFile != "":
		return "The web page is at https://" + dialable(e.HTTP) + "/\n"
	}
	return "The web page is at http://" + dialable(e.HTTP) + "/\n"
}

// clientCommands says how to use a server. It names the token's file, since this text ends up in logs.
func clientCommands(e server.Endpoints) string {
	address := dialable(e.GRPC)
	train, grpcurl := "hjlearn train air3d -o air3d.safetensors --server "+address, "grpcurl -plaintext"
	var files []string
	if e.CertFile != "" {
		files, train, grpcurl = append(files, e.CertFile), train+" --cert cert.pem", "grpcurl -cacert cert.pem"
	}
	if e.Authority != "" {
		grpcurl += " -authority " + e.Authority
	}
	if e.TokenFile != "" {
		files, train = append(files, e.TokenFile), train+" --token-file token"
		grpcurl = `TOKEN=$(cat token) ` + grpcurl + ` -expand-headers -H 'authorization: Bearer ${TOKEN}'`
	}
	lead := "Try:"
	if len(files) > 0 {
		lead = "Copy " + strings.Join(files, " and ") + " to a client, and try:"
	}
	return fmt.Sprintf("Serving on %s. %s\n  %s\n  %s %s describe hjlearn.v1.Jobs\n", e.GRPC, lead, train, grpcurl, address)
}
