package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hjlearn/hjlearn/client"
)

// remote is the flags that say how to reach a server.
type remote struct {
	address, tokenFile, certificate string
	// say tells the user that the server is away.
	say func(line string)
}

func serverFlags(cmd *cobra.Command, defaultAddress string) *remote {
	r := &remote{say: func(line string) { notef(cmd, "%s", line) }}
	flags := cmd.PersistentFlags()
	flags.StringVar(&r.address, "server", defaultAddress, "the `host:port` of an hjlearn server")
	flags.StringVar(&r.tokenFile, "token-file", "", "a `file` with the server's token; by default the token is $HJLEARN_TOKEN")
	flags.StringVar(&r.certificate, "cert", "", "a `file` with the server's certificate (default $HJLEARN_CERT)")
	return r
}

// with connects for as long as use takes, and puts the server's errors into plain words.
func (r *remote) with(use func(*client.Client) error) (err error) {
	options := client.Options{
		Token: os.Getenv("HJLEARN_TOKEN"),
		OnRetry: func(reason error) {
			r.say(fmt.Sprintf("Lost the server (%s); trying again.", status.Convert(reason).Message()))
		},
	}
	if r.tokenFile != "" {
		token, err := os.ReadFile(r.tokenFile)
		if err != nil {
			return err
		}
		options.Token = string(token)
	}
	if path := cmp.Or(r.certificate, os.Getenv("HJLEARN_CERT")); path != "" {
		if options.Certificate, err = os.ReadFile(path); err != nil {
			return err
		}
	}
	c, err := client.New(r.address, options)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	return r.explain(use(c))
}

type statusError interface {
	error
	GRPCStatus() *status.Status
}

func (r *remote) explain(err error) error {
	cause, ok := errors.AsType[statusError](err)
	if !ok {
		return err
	}
	plain := cause.GRPCStatus().Message()
	switch status.Code(cause) {
	case codes.Unauthenticated:
		plain += "; give the server's with --token-file or HJLEARN_TOKEN"
	case codes.Unavailable:
		plain = fmt.Sprintf("cannot use the server at %s (%s); check that it runs and, if it has TLS, that --cert names its certificate", r.address, plain)
	}
	return errors.New(strings.Replace(err.Error(), cause.Error(), plain, 1))
}
