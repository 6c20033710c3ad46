// Package client talks to `hjlearn serve`: it submits and watches jobs, and moves and evaluates models.
//
// It links gRPC and the API's messages, and nothing of the training code or the server. Errors
// from the server carry a gRPC status, which status.Code reads.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:" + defaultPort

const defaultPort = "50051"

// Options say how to reach a server. The zero value suits one on this machine.
type Options struct {
	// Token is the content of the server's token file.
	Token string
	// Certificate is the server's certificate, or its authority's, in PEM. Without one, a loopback
	// address is reached without TLS, and any other must have a certificate that the system trusts.
	Certificate []byte
	// Patience is how long a call keeps trying when a server that it has reached is away;
	// 5 minutes by default. A server that has never been reached is an error at once.
	Patience time.Duration
	// OnRetry, if set, is told each time that a call begins to wait for the server.
	OnRetry func(reason error)
}

// Client is a connection to a server. It is safe for concurrent use.
type Client struct {
	connection *grpc.ClientConn
	jobs       pb.JobsClient
	models     pb.ModelsClient
	options    Options
	reached    atomic.Bool
}

// New returns a client for the server at "host:port", or at "host" on the default port.
// It connects when it is first used.
func New(address string, options Options) (*Client, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), defaultPort
	}
	if host == "" || strings.Contains(address, "/") {
		return nil, fmt.Errorf("%q is not a server's address; write host:port, such as %s", address, DefaultAddress)
	}
	dial, err := transport(host, options.Certificate)
	if err != nil {
		return nil, err
	}
	if token := strings.TrimSpace(options.Token); strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token is not one word of ASCII; give the content of the server's token file")
	} else if token != "" {
		dial = append(dial, grpc.WithPerRPCCredentials(bearer(token)))
	}
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 100*time.Millisecond, 2*time.Second
	connection, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(host, port), append(dial,
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 10 * time.Second}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}))...)
	if err != nil {
		return nil, err
	}
	options.Patience = cmp.Or(options.Patience, 5*time.Minute)
	return &Client{connection: connection, jobs: pb.NewJobsClient(connection), models: pb.NewModelsClient(connection), options: options}, nil
}

// Close ends the connection, and any calls on it.
func (c *Client) Close() error { return c.connection.Close() }

// Connection returns the gRPC connection, for calls that have no method here.
func (c *Client) Connection() *grpc.ClientConn { return c.connection }

// transport chooses TLS for everything that could leave this machine.
func transport(host string, certificate []byte) ([]grpc.DialOption, error) {
	if certificate == nil && isLoopback(host) {
		return []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(dialLoopback)}, nil
	}
	config := new(tls.Config)
	if certificate != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(certificate) {
			return nil, errors.New("the certificate is not in PEM; give the server's cert.pem")
		}
		block, _ := pem.Decode(certificate)
		if first, err := x509.ParseCertificate(block.Bytes); err == nil && slices.Contains(first.DNSNames, pb.CertificateName) {
			config.ServerName = pb.CertificateName
		}
	}
	return []grpc.DialOption{grpc.WithTransportCredentials(credentials.NewTLS(config))}, nil
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || host == "localhost"
}

// dialLoopback does not trust a resolver to say where localhost is.
func dialLoopback(ctx context.Context, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		if to, _ := netip.ParseAddrPort(resolved); !to.Addr().IsLoopback() {
			return fmt.Errorf("%s is not on this machine, and needs TLS", resolved)
		}
		return nil
	}}
	return dialer.DialContext(ctx, "tcp", address)
}

// bearer sends a token with each call.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

// RequireTransportSecurity leaves that to transport.
func (bearer) RequireTransportSecurity() bool { return false }

// retry repeats a call while the server is unavailable. A call that streams reports each sign of
// life, which renews the patience.
func (c *Client) retry(ctx context.Context, call func(ctx context.Context, alive func()) error) error {
	var lost time.Time
	alive := func() {
		c.reached.Store(true)
		lost = time.Time{}
	}
	for {
		attempt, cancel := context.WithCancel(ctx)
		err := call(attempt, alive)
		cancel()
		if err == nil {
			alive()
		}
		if status.Code(err) != codes.Unavailable || !c.reached.Load() {
			return err
		}
		if lost.IsZero() {
			if lost = time.Now(); c.options.OnRetry != nil {
				c.options.OnRetry(err)
			}
		}
		away := time.Since(lost)
		if away > c.options.Patience {
			return err
		}
		select {
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		case <-time.After(min(50*time.Millisecond+away/4, 2*time.Second)):
		}
	}
}

// ask is retry for a call with one reply.
func ask[Request, Reply any](ctx context.Context, c *Client, method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request) (reply Reply, err error) {
	err = c.retry(ctx, func(ctx context.Context, _ func()) (err error) {
		var server peer.Peer
		// A server that took the request may have acted on it, so only its answer can settle the call.
		if reply, err = method(ctx, request, grpc.Peer(&server)); server.Addr != nil {
			c.reached.Store(true)
		}
		return err
	})
	return reply, err
}
