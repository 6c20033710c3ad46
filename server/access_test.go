//go:build linux

package server_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/hjlearn/hjlearn/client"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
	"github.com/hjlearn/hjlearn/server/internal/pgtest"
)

// get returns the status and the body. The headers are names and values in turn.
func get(t testing.TB, c *http.Client, url string, headers ...string) string {
	t.Helper()
	return fetch(t, c, http.MethodGet, url, "", headers...)
}

func fetch(t testing.TB, c *http.Client, method, url, body string, headers ...string) string {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))(t)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response := must(c.Do(request))(t)
	defer func() { _ = response.Body.Close() }()
	return fmt.Sprintf("%s\n%s", response.Status, must(io.ReadAll(response.Body))(t))
}

func TestAnExposedServerMakesAndRequiresItsCredentials(t *testing.T) {
	data, port, web, ctx := t.TempDir(), pgtest.FreePort(t), freeAddress(t), t.Context()
	check(t, os.Chmod(data, 0o755))
	p := spawn(t, nil, "serve", "--listen", fmt.Sprint(":", port), "--http", web, "--data", data).says(ready)
	tokenFile, certFile := filepath.Join(data, "token"), filepath.Join(data, "cert.pem")
	token, certificate := strings.TrimSpace(string(must(os.ReadFile(tokenFile))(t))), must(os.ReadFile(certFile))(t)
	address := fmt.Sprint("127.0.0.2:", port) // which the certificate does not name
	hjlearn(t, trainTiny(20, "-o", filepath.Join(t.TempDir(), "m"), "--server", address, "--token-file", tokenFile, "--cert", certFile)...)
	hjlearn(t, "health", "--server", address, "--cert", certFile)
	fails(t, []string{"jobs", "list", "--server", address, "--cert", certFile}, "--token-file")
	fails(t, []string{"jobs", "list", "--server", address, "--token-file", tokenFile}, "--cert")

	answers := map[string]bool{}
	for _, wrong := range []string{"", token[1:], token + "A"} {
		c := connect(t, address, client.Options{Token: wrong, Certificate: certificate})
		reflection := must(reflectionpb.NewServerReflectionClient(c.Connection()).ServerReflectionInfo(ctx))(t)
		for _, err := range []error{
			errorOf(c.Submit(ctx, tiny(1))), errorOf(c.Submit(ctx, nil)), errorOf(watchAll(ctx, c, "jobs/none", 0)),
			errorOf(c.Upload(ctx, strings.NewReader("x"))), errorOf(c.Model(ctx, "models/none")), errorOf(reflection.Recv()),
			c.Connection().Invoke(ctx, "/no.Such/Method", new(pb.Job), new(pb.Job)),
		} {
			refused(t, err, codes.Unauthenticated)
			answers[fmt.Sprint(err)] = true
		}
	}
	if len(answers) != 1 {
		t.Errorf("a wrong token can tell calls apart: %v", answers)
	}

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	mentions(t, get(t, browser, "https://"+web+"/healthz"), "200")
	mentions(t, get(t, browser, "https://"+web+"/metrics"), "401")
	mentions(t, get(t, browser, "https://"+web+"/metrics", "Authorization", "Bearer "+token), `hjlearn_jobs{state="succeeded"} 1`, "hjlearn_refused_requests_total 23")

	said := p.stdout.String() + p.stderr.String()
	if mentions(t, said, tokenFile, "-authority hjlearn", fmt.Sprintf("--server HOST:%d --cert cert.pem --token-file token", port)); strings.Contains(said, token) {
		t.Error("the token is in the log")
	}
	for _, entry := range must(os.ReadDir(data))(t) {
		if mode := must(entry.Info())(t).Mode(); mode&fs.ModePerm&0o077 != 0 && entry.Name() != "reserve" {
			t.Errorf("%s has mode %v", entry.Name(), mode)
		}
	}
	p.restart(syscall.SIGTERM)
	hjlearn(t, "jobs", "list", "--server", address, "--token-file", tokenFile, "--cert", certFile)

	// An exposed HTTP listener is enough to close gRPC, and its certificate is another.
	impostor := serve(t, "--http", ":0")
	refused(t, errorOf(impostor.Job(ctx, "jobs/none")), codes.Unavailable)
	refused(t, errorOf(connect(t, impostor.address, client.Options{Token: token, Certificate: certificate}).Job(ctx, "jobs/none")), codes.Unavailable, "certificate")
}

func TestAStrangerCannotKeepAHealthCheckOpen(t *testing.T) {
	t.Parallel()
	token := filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(token, []byte("a-token-that-is-long-enough"), 0o600))
	ctx, cancel := context.WithCancel(t.Context()) // a deadline would be passed on to the server
	defer cancel()
	defer time.AfterFunc(patience(t), cancel).Stop()
	stream := must(serve(t, "--token-file", token).Connection().NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, healthpb.Health_Check_FullMethodName))(t)
	refused(t, stream.RecvMsg(new(healthpb.HealthCheckResponse)), codes.DeadlineExceeded)
}

func TestOtherSitesCannotUseALoopbackServer(t *testing.T) {
	web := freeAddress(t)
	serve(t, "--http", web)
	url := "http://" + web + "/metrics"
	mentions(t, get(t, http.DefaultClient, url), "200", "hjlearn_watchers")
	mentions(t, get(t, http.DefaultClient, url, "Host", "localhost:1", "Origin", "http://localhost:1", "Sec-Fetch-Site", "same-origin"), "200")
	for _, headers := range [][]string{
		{"Host", "rebound.example"}, {"Origin", "http://other.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
	} {
		mentions(t, get(t, http.DefaultClient, url, headers...), "403")
	}
}

func TestBadSettingsAreExplainedWithoutSecrets(t *testing.T) {
	data, short := t.TempDir(), filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(short, []byte("hunter2\n"), 0o600))
	nobodyHome := freeAddress(t)
	for want, flags := range map[string][]string{
		"at least 16":        {"--token-file", short},
		"and its key":        {"--tls-cert", short},
		"postgres:// URL":    {"--database", "mysql://me:hunter2@" + nobodyHome},
		"cannot be read":     {"--database", "postgres://me:hunter2%@" + nobodyHome},
		"connection refused": {"--database", "postgres://me:hunter2@" + nobodyHome + "/db"},
		"a bucket is":        {"--bucket", "ftp://me:hunter2@" + nobodyHome},
		"at least 1s":        {"--lease", "0"},
	} {
		if said := fails(t, append([]string{"serve", "--listen", "127.0.0.1:0", "--data", data}, flags...), want); strings.Contains(said, "hunter2") {
			t.Errorf("%q holds a secret", said)
		}
	}
	fails(t, []string{"worker", "--data", data}, "--database")
}
