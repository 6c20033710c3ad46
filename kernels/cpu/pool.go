package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// pool shares numbered tasks among the cores. A training step has several phases of some tens of
// microseconds, less than it takes to wake a thread, so idle workers poll briefly before they sleep.
type pool struct {
	workers int
	current atomic.Pointer[phase]
	mutex   sync.Mutex
	wake    sync.Cond
}

type phase struct {
	task       func(worker, i int) // nil ends the workers
	count      int64
	next, done atomic.Int64
}

const pollTime = 200 * time.Microsecond

func newPool(workers int) *pool {
	p := &pool{workers: workers}
	p.wake.L = &p.mutex
	for worker := 1; worker < workers; worker++ {
		go func() {
			for ph := p.await(nil); ph.task != nil; ph = p.await(ph) {
				p.work(ph, worker)
			}
		}()
	}
	return p
}

// await returns the phase after the given one.
func (p *pool) await(last *phase) *phase {
	p.until(func() bool { return p.current.Load() != last })
	return p.current.Load()
}

// until returns once the condition holds. Whoever makes it hold calls signal.
func (p *pool) until(condition func() bool) {
	for began := time.Now(); time.Since(began) < pollTime; runtime.Gosched() {
		for range 100 {
			if condition() {
				return
			}
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for !condition() {
		p.wake.Wait()
	}
}

func (p *pool) signal() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.wake.Broadcast()
}

func (p *pool) work(ph *phase, worker int) {
	for i := ph.next.Add(1); i <= ph.count; i = ph.next.Add(1) {
		simd.WithoutSubnormals(func() { ph.task(worker, int(i-1)) })
		if ph.done.Add(1) == ph.count && worker != 0 {
			p.signal()
		}
	}
}

// each runs task(worker, i) for every i below count, and returns when all have ended.
// The caller is worker 0.
func (p *pool) each(count int, task func(worker, i int)) {
	if count == 1 {
		simd.WithoutSubnormals(func() { task(0, 0) })
		return
	}
	ph := &phase{task: task, count: int64(count)}
	p.current.Store(ph)
	p.signal()
	p.work(ph, 0)
	p.until(func() bool { return ph.done.Load() == ph.count })
}

func (p *pool) close() {
	p.current.Store(&phase{})
	p.signal()
}
