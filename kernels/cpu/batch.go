package cpu

import (
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// block is a worker's place in a Batch.
type block struct {
	worker, shard int
	row, rows     int
	iteration     int
}

// plainBlockRows is the block size of a Batch that has no network.
const plainBlockRows = 256

// batchPlan is a Batch being compiled.
type batchPlan struct {
	*machine
	rows, blockRows int
	network         *network
	forward         *kernels.Forward
	backward        *kernels.Backward
	after           []func()
}

func forwardOf(stages []kernels.Stage) *kernels.Forward {
	for _, stage := range stages {
		if forward, ok := stage.(kernels.Forward); ok {
			return &forward
		}
		if loop, ok := stage.(kernels.Loop); ok && forwardOf(loop.Stages) != nil {
			return forwardOf(loop.Stages)
		}
	}
	return nil
}

// batch splits the rows into blocks, and the blocks into shards that each sum their own gradient.
// The split depends on the shapes alone.
func (m *machine) batch(op kernels.Batch, each scheduler) func() {
	p := &batchPlan{machine: m, rows: op.Rows, blockRows: plainBlockRows, forward: forwardOf(op.Stages)}
	for _, stage := range op.Stages {
		if backward, ok := stage.(kernels.Backward); ok {
			p.backward = &backward
		}
	}
	if p.forward != nil {
		p.blockRows = blockRows(p.forward.Network)
	}
	blocks := (op.Rows + p.blockRows - 1) / p.blockRows
	shards := blocks
	if p.backward != nil {
		p.network = m.network(p.forward)
		shards = min(blocks, maxShards(p.forward.Network))
		p.network.reserve(shards)
		p.after = append(p.after, m.collect(p.network, shards, p.backward.Gradient))
	}
	var networks []*network
	run := p.stages(op.Stages, 1, &networks)
	task := func(worker, shard int) {
		if p.backward != nil {
			clear(p.network.partials[shard].all)
		}
		for i := shard * blocks / shards; i < (shard+1)*blocks/shards; i++ {
			row := i * p.blockRows
			run(block{worker: worker, shard: shard, row: row, rows: min(p.blockRows, op.Rows-row)})
		}
	}
	return func() {
		for _, n := range networks {
			m.refresh(n)
		}
		each(shards, task)
		for _, f := range p.after {
			f()
		}
	}
}

// stages compiles stages that run the given number of times, and lists the networks that they read.
func (p *batchPlan) stages(stages []kernels.Stage, times int, networks *[]*network) func(block) {
	steps := make([]func(block), len(stages))
	for i, stage := range stages {
		switch stage := stage.(type) {
		case kernels.Map:
			steps[i] = p.mapStage(stage, p.blockRows)
			p.noteWrites(stage.Out, times)
		case kernels.Forward:
			n := p.machine.network(&stage)
			*networks = append(*networks, n)
			curved := p.backward != nil && p.backward.Q.At != 0
			steps[i] = func(b block) {
				n.sweepers[b.worker].forward(n.weights, p.column(stage.Output, b), p.table(stage.Slope, b), p.table(stage.Features, b), curved)
			}
		case kernels.Backward:
			n := p.network
			steps[i] = func(b block) {
				n.sweepers[b.worker].backward(n.weights, n.partials[b.shard].layers,
					p.column(stage.Alpha, b), p.table(stage.Q, b), p.table(p.forward.Features, b))
			}
		case kernels.Loop:
			body := p.stages(stage.Stages, stage.Times, networks)
			steps[i] = func(b block) {
				for b.iteration = range stage.Times {
					body(b)
				}
			}
		}
	}
	return func(b block) {
		for _, step := range steps {
			step(b)
		}
	}
}

// noteWrites tells the machine, after each run, the span of memory that the columns cover.
func (p *batchPlan) noteWrites(columns []kernels.Operand, times int) {
	var starts []kernels.Addr
	for _, column := range columns {
		starts = append(starts, column.At, column.At.Plus(column.Stride*(times-1)))
	}
	if len(starts) > 0 {
		from, to := slices.Min(starts), slices.Max(starts).Plus(p.rows)
		p.after = append(p.after, func() { p.wrote(from, int(to-from)) })
	}
}

func (m *machine) column(at kernels.Addr, b block) []float32 {
	return m.memory[at.Plus(b.row):][:b.rows]
}

func (m *machine) table(t kernels.Table, b block) simd.View {
	if t.At == 0 {
		return simd.View{}
	}
	return simd.View{Data: m.memory[t.At.Plus(b.row):], Row: 1, Column: t.Rows}
}
