package cpu

import (
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// slot returns where a table starts.
func (p *batchPlan[T]) slot(t kernels.Table) int {
	if t.At == 0 {
		return noSlot
	}
	return p.columns[t.At]
}

func (p *batchPlan[T]) addTo(sums ...*sum[T]) {
	for _, s := range sums {
		if !slices.Contains(p.addsTo, s) {
			p.addsTo = append(p.addsTo, s)
		}
	}
}

func (p *batchPlan[T]) forward(stage kernels.Forward, following []kernels.Backward) func(*block[T]) {
	n, curved := p.network(stage), slices.ContainsFunc(following, kernels.Backward.HasQ)
	p.reads = append(p.reads, n)
	output, slope, features := p.columns[stage.Output], p.slot(stage.Slope), p.slot(stage.Features)
	return func(b *block[T]) {
		n.sweepers[b.worker].forward(n.weights, b.column(output), b.table(slope), b.table(features), curved)
	}
}

func (p *batchPlan[T]) backward(stage kernels.Backward, forward kernels.Forward, following []kernels.Backward) func(*block[T]) {
	n, again := p.network(forward), slices.ContainsFunc(following, kernels.Backward.HasQ)
	layers := p.gradient(forward.Network, stage.Gradient)
	p.addTo(layers...)
	alpha, q, pull, features := p.columns[stage.Alpha], p.slot(stage.Q), p.slot(stage.Pull), p.slot(forward.Features)
	return func(b *block[T]) {
		gradient := make([]simd.Matrix[T], 0, 16) // stays on the stack
		for _, layer := range layers {
			gradient = append(gradient, layer.partials[b.shard])
		}
		n.sweepers[b.worker].backward(n.weights, gradient, b.column(alpha), b.table(q), b.table(pull), b.table(features), again)
	}
}

// linear computes Outᵀ = Weightsᵀ·Inᵀ, whose vectors run along the rows of the block.
func (p *batchPlan[T]) linear(stage kernels.Linear) func(*block[T]) {
	in, out, weights := p.slot(stage.In), p.slot(stage.Out), p.view(stage.Weights).T()
	zeros := simd.NewMatrix[T](1, maxPlainRows).Repeat(0)
	return func(b *block[T]) {
		p.kernels.Product(b.file.Row(out), zeros, weights, b.file.Row(in), stage.Out.Columns, b.rows, stage.In.Columns)
	}
}

func (p *batchPlan[T]) outer(stage kernels.Outer) func(*block[T]) {
	sum, left, right := p.sum(stage.Sum), p.slot(stage.A), p.slot(stage.B)
	p.addTo(sum)
	stride := simd.Stride(sum.Columns)
	p.spare = max(p.spare, stride)
	return func(b *block[T]) {
		byRows := simd.Matrix[T]{Data: b.file.Row(p.slots).Data, Stride: stride}
		assign(byRows.View(), b.table(right), b.rows, sum.Columns)
		partial := sum.partials[b.shard]
		p.kernels.Product(partial, partial, b.table(left).T(), byRows, sum.Rows, sum.Columns, b.rows)
	}
}
