package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

func (p *process) serveHTTP(ctx context.Context, listener net.Listener) error {
	private := http.NewServeMux()
	private.Handle("GET /metrics", p.countingJobs(promhttp.HandlerFor(p.metrics.Registry, promhttp.HandlerOpts{})))
	all := http.NewServeMux()
	all.HandleFunc("GET /healthz", p.serveHealth)
	all.Handle("/", p.withToken(private))
	if p.jobs != nil {
		p.mountPage(all, private)
	}
	server := &http.Server{
		Handler: p.sameSite(all), TLSConfig: p.access.tls.Clone(), ReadHeaderTimeout: 20 * time.Second, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 16 << 10, ErrorLog: slog.NewLogLogger(p.Log.Handler(), slog.LevelDebug),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	var err error
	if server.TLSConfig != nil {
		err = server.ServeTLS(listener, "", "")
	} else {
		err = server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// sameSite keeps other sites' pages out. Without a token it also refuses names that are not this
// machine's, since a site can point its own name at 127.0.0.1.
func (p *process) sameSite(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		ip, _ := netip.ParseAddr(host)
		_, origin, _ := strings.Cut(r.Header.Get("Origin"), "://")
		site := r.Header.Get("Sec-Fetch-Site")
		followedLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
		switch {
		case p.access.tokenSum == nil && !ip.IsLoopback() && !strings.EqualFold(host, "localhost"):
			http.Error(w, "reach this server as localhost or 127.0.0.1", http.StatusForbidden)
		case r.Header.Get("Origin") != "" && origin != r.Host, strings.HasSuffix(site, "-site") && !followedLink:
			http.Error(w, "requests from other sites are refused", http.StatusForbidden)
		default:
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Content-Security-Policy", pagePolicy)
			w.Header().Set("Cache-Control", "no-store")
			next.ServeHTTP(w, r)
		}
	})
}

func (p *process) withToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.access.admits(r.Header.Get("Authorization")) {
			next.ServeHTTP(w, r)
			return
		}
		p.metrics.RefusedRequests.Inc()
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "the token is missing or wrong", http.StatusUnauthorized)
	})
}

func (p *process) serveHealth(w http.ResponseWriter, r *http.Request) {
	health, _ := p.health.Check(r.Context(), new(healthpb.HealthCheckRequest))
	if health.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = io.WriteString(w, health.GetStatus().String()+"\n")
}

// countingJobs counts a server's jobs before each scrape. Counts that cannot be had are left out.
func (p *process) countingJobs(next http.Handler) http.Handler {
	if p.Listen == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, state := range pb.JobStates() {
			label := strings.ToLower(state.String())
			if count, err := p.store.Count(r.Context(), state); err == nil {
				p.metrics.Jobs.WithLabelValues(label).Set(float64(count))
			} else {
				p.metrics.Jobs.DeleteLabelValues(label)
			}
		}
		next.ServeHTTP(w, r)
	})
}
