// Package metrics holds what a process tells Prometheus. No label names a job.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics are the instruments of one process.
type Metrics struct {
	Registry *prometheus.Registry

	Jobs, StepsPerSecond                         *prometheus.GaugeVec
	Watchers                                     prometheus.Gauge
	QueueSeconds, CheckpointSeconds              prometheus.Histogram
	ExpiredLeases, ChildCrashes, RefusedRequests prometheus.Counter
	RPCs                                         *prometheus.CounterVec
	RPCSeconds                                   *prometheus.HistogramVec
}

// New returns instruments in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("hjlearn_", registry))
	seconds := func(name, help string, shortest float64) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(shortest, 4, 10)}
	}
	return &Metrics{
		Registry:          registry,
		Jobs:              add.NewGaugeVec(prometheus.GaugeOpts{Name: "jobs", Help: "Stored jobs."}, []string{"state"}),
		StepsPerSecond:    add.NewGaugeVec(prometheus.GaugeOpts{Name: "steps_per_second", Help: "Speed of the job in a slot; 0 if it is idle."}, []string{"slot"}),
		Watchers:          add.NewGauge(prometheus.GaugeOpts{Name: "watchers", Help: "Open WatchJob calls."}),
		QueueSeconds:      add.NewHistogram(seconds("queue_wait_seconds", "Time from a job's creation to its first start.", 0.1)),
		CheckpointSeconds: add.NewHistogram(seconds("checkpoint_seconds", "Time to store a checkpoint.", 0.001)),
		ExpiredLeases:     add.NewCounter(prometheus.CounterOpts{Name: "expired_leases_total", Help: "Jobs taken from a worker that had gone."}),
		ChildCrashes:      add.NewCounter(prometheus.CounterOpts{Name: "child_crashes_total", Help: "Attempts that ended without an answer."}),
		RefusedRequests:   add.NewCounter(prometheus.CounterOpts{Name: "refused_requests_total", Help: "Requests without the right token."}),
		RPCs:              add.NewCounterVec(prometheus.CounterOpts{Name: "rpcs_total", Help: "Finished calls."}, []string{"method", "code"}),
		RPCSeconds:        add.NewHistogramVec(seconds("rpc_seconds", "Duration of calls.", 0.00025), []string{"method"}),
	}
}
