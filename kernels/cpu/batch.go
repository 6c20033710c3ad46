package cpu

import (
	"slices"
	"unsafe"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// block is a worker's place in a Batch.
type block[T kernels.Number] struct {
	worker, shard int
	row, rows     int
	iteration     int
	file          simd.Matrix[T] // a row for each slot: the fixed columns, then what one stage needs
}

func (b *block[T]) column(slot int) []T { return b.file.Data[slot*b.file.Stride:][:b.rows] }

// table returns the table that starts at a slot, or nothing for noSlot.
func (b *block[T]) table(slot int) simd.View[T] {
	if slot == noSlot {
		return simd.View[T]{}
	}
	return b.file.Row(slot).View().T()
}

const noSlot = -1

// batchPlan is a Batch being compiled.
type batchPlan[T kernels.Number] struct {
	*machine[T]
	rows    int
	columns map[kernels.Addr]int // the slots of the fixed columns
	slots   int                  // in all
	spare   int                  // numbers after the slots, for each row of a block
	looped  bool
	reads   []*network[T]
	addsTo  []*sum[T]
	writes  []kernels.Span
}

// batch splits the rows into blocks, and the blocks into shards that each take their own sums.
// The split depends on the shapes alone.
func (m *machine[T]) batch(op kernels.Batch, each scheduler) func(worker int) {
	if op.Rows == 0 {
		return func(int) {}
	}
	p := &batchPlan[T]{machine: m, rows: op.Rows, columns: placeColumns(flatten(op.Stages))}
	p.slots = len(p.columns)
	run := sequence(p.stages(op.Stages, 1, true))
	height := p.blockRows()
	pitch := simd.Stride(max(height, simd.Strip[T]())) // a block is a strip or less, or whole strips
	m.scratchSize = max(m.scratchSize, p.slots*pitch+p.spare*height)
	blocks := parts(op.Rows, height)
	shards := p.shards(blocks)
	collect := m.collect(p.addsTo, shards, each)
	task := func(worker, shard int) {
		for _, s := range p.addsTo {
			clear(s.partials[shard].Data)
		}
		b := &block[T]{worker: worker, shard: shard, file: simd.Matrix[T]{Data: m.scratch[worker], Stride: pitch}}
		for i := shard * blocks / shards; i < (shard+1)*blocks/shards; i++ {
			b.row, b.rows = i*height, min(height, op.Rows-i*height)
			run(b)
		}
	}
	return func(worker int) {
		for _, n := range p.reads {
			m.refresh(n)
		}
		each(worker, shards, task)
		if len(p.addsTo) > 0 {
			collect(worker)
		}
		for _, span := range p.writes {
			m.wrote(span.At, span.Len)
		}
	}
}

const (
	cacheBytes   = 32 << 10 // the first-level cache of most processors
	maxPlainRows = 256      // of a block without a network
	minBlockRows = 32
	manyShards   = 256 // enough to keep any number of cores busy
)

// blockRows suits the networks, or else keeps the slots in cache. A Loop is worth sharing among
// cores however few its rows.
func (p *batchPlan[T]) blockRows() int {
	strip := simd.Strip[T]()
	rows := min(max(cacheBytes/int(unsafe.Sizeof(T(0)))/max(p.slots, 1)/strip*strip, strip), maxPlainRows)
	if len(p.reads) > 0 {
		rows = maxPlainRows
	}
	for _, n := range p.reads {
		rows = min(rows, blockRows(n.Network))
	}
	if p.looped {
		rows = min(rows, max(p.rows/8/strip*strip, strip))
		if p.rows <= strip {
			rows = minBlockRows
		}
	}
	return rows
}

func (p *batchPlan[T]) shards(blocks int) int {
	size := 0
	for _, s := range p.addsTo {
		size += s.Len()
	}
	if size == 0 {
		return min(blocks, manyShards)
	}
	return min(blocks, maxShards(size))
}

// stages compiles stages that run the given number of times. With carry set, each brings its
// fixed columns from memory and takes them back.
func (p *batchPlan[T]) stages(stages []kernels.Stage, times int, carry bool) []func(*block[T]) {
	steps := make([]func(*block[T]), len(stages))
	var latest int // Forward
	for i, stage := range stages {
		switch stage := stage.(type) {
		case kernels.Map:
			steps[i] = p.mapStage(stage)
		case kernels.Forward:
			latest, steps[i] = i, p.forward(stage, kernels.BackwardsOf(stages[i:]))
		case kernels.Backward:
			steps[i] = p.backward(stage, stages[latest].(kernels.Forward), kernels.BackwardsOf(stages[i:]))
		case kernels.Linear:
			steps[i] = p.linear(stage)
		case kernels.Outer:
			steps[i] = p.outer(stage)
		case kernels.Loop:
			steps[i] = p.loop(stage)
			continue
		}
		p.noteWrites(stage, times)
		if carry {
			steps[i] = p.carrying(stages[i:i+1], steps[i])
		}
	}
	return steps
}

func (p *batchPlan[T]) loop(loop kernels.Loop) func(*block[T]) {
	p.looped = true
	stay := loop.Times > 0 && canStay(loop, p.rows)
	body := p.stages(loop.Stages, loop.Times, !stay)
	run := func(b *block[T]) {
		for b.iteration = range loop.Times {
			for _, step := range body {
				step(b)
			}
		}
		b.iteration = 0
	}
	if stay {
		return p.carrying(loop.Stages, run)
	}
	return run
}

// carrying surrounds the code of some stages with the copying of their fixed columns.
func (p *batchPlan[T]) carrying(stages []kernels.Stage, run func(*block[T])) func(*block[T]) {
	transfers := func(columns []kernels.Addr) (list []transfer) {
		for _, at := range columns {
			list = append(list, transfer{kernels.Operand{At: at}, p.columns[at]})
		}
		return list
	}
	read, written := traffic(stages)
	loads, stores := transfers(read), transfers(written)
	return func(b *block[T]) {
		p.load(loads, b)
		run(b)
		p.store(stores, b)
	}
}

// noteWrites adds the span of memory that a stage's results cover.
func (p *batchPlan[T]) noteWrites(stage kernels.Stage, times int) {
	_, columns := operands(stage)
	var starts []kernels.Addr
	for _, column := range columns {
		starts = append(starts, column.At, column.At.Plus(column.Stride*(times-1)))
	}
	if len(starts) > 0 {
		from, to := slices.Min(starts), slices.Max(starts).Plus(p.rows)
		p.writes = append(p.writes, kernels.Span{At: from, Len: int(to - from)})
	}
}
