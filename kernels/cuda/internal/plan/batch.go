package plan

import (
	"errors"
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
)

// batchPlanner takes all rows through one stage, or one run of Maps, before the next.
type batchPlanner struct {
	*planner
	rows int
}

func (p *planner) batch(batch kernels.Batch) []Step {
	if batch.Rows == 0 {
		return nil
	}
	b := batchPlanner{planner: p, rows: batch.Rows}
	return b.stages(batch.Stages)
}

func (b *batchPlanner) stages(stages []kernels.Stage) (steps []Step) {
	var network *sweeps // of the latest Forward
	for i := 0; i < len(stages); i++ {
		switch stage := stages[i].(type) {
		case kernels.Map:
			maps := leadingMaps(stages[i:])
			steps = append(steps, b.mapsOnce(maps))
			i += len(maps) - 1
		case kernels.Forward:
			if b.forked {
				b.fail(errors.New("a Parallel holds a Forward"))
			}
			b.freeScratch()
			network = b.newSweeps(stage, slices.ContainsFunc(kernels.BackwardsOf(stages[i:]), kernels.Backward.HasQ))
			steps = append(steps, network.forward()...)
		case kernels.Backward:
			if network == nil || stage.HasQ() && network.Slope.At == 0 {
				b.fail(errors.New("a Backward lacks its Forward, or the Slope for its Q"))
				return nil
			}
			steps = append(steps, network.backward(stage)...)
		case kernels.Linear:
			steps = append(steps, b.gemm(Gemm{C: b.tableView(stage.Out), A: b.tableView(stage.In), B: view(stage.Weights)}))
		case kernels.Outer:
			steps = append(steps, b.gemm(Gemm{C: view(stage.Sum), A: b.tableView(stage.A).transposed(), B: b.tableView(stage.B), Accumulate: true}))
		case kernels.Loop:
			steps = append(steps, b.loop(stage))
		}
	}
	return steps
}

func leadingMaps(stages []kernels.Stage) (maps []kernels.Map) {
	for _, stage := range stages {
		m, ok := stage.(kernels.Map)
		if !ok {
			break
		}
		maps = append(maps, m)
	}
	return maps
}

// loop unrolls into launches, unless it holds only Maps and so can run inside one kernel.
func (b *batchPlanner) loop(loop kernels.Loop) Step {
	if maps := leadingMaps(loop.Stages); len(maps) == len(loop.Stages) {
		return b.mapLoop(maps, loop.Times)
	}
	return Repeat{Times: loop.Times, Steps: b.stages(loop.Stages)}
}
