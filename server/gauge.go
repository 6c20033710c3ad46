package server

import "sync/atomic"

// queueGauge bounds the queue's length by the last count and the requests that it may have missed,
// as counting for each request would take time in proportion to the queue.
type queueGauge struct {
	begun, settled atomic.Int64 // requests, ever
	offset         atomic.Int64 // the last count, less the requests settled before it
}

// add returns the length with one more job. Call settle once that is stored or refused.
func (g *queueGauge) add() (length int, settle func()) {
	return int(g.begun.Add(1) + g.offset.Load()), func() { g.settled.Add(1) }
}

func (g *queueGauge) recount(count func() (int, error)) error {
	settled := g.settled.Load()
	length, err := count()
	if err == nil {
		g.offset.Store(int64(length) - settled)
	}
	return err
}
