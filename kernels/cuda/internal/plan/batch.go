package plan

import (
	"errors"

	"github.com/hjlearn/hjlearn/kernels"
)

// batchPlanner takes all rows through one stage before the next.
type batchPlanner struct {
	*planner
	rows     int
	tangents bool    // the Backward has a Q
	network  *sweeps // of the last Forward
}

func (p *planner) batch(batch kernels.Batch) []Step {
	if batch.Rows == 0 {
		return nil
	}
	b := batchPlanner{planner: p, rows: batch.Rows}
	for _, stage := range batch.Stages {
		if backward, ok := stage.(kernels.Backward); ok {
			b.tangents = backward.Q.At != 0
		}
	}
	return b.stages(batch.Stages)
}

func (b *batchPlanner) stages(stages []kernels.Stage) (steps []Step) {
	for _, stage := range stages {
		switch stage := stage.(type) {
		case kernels.Map:
			steps = append(steps, b.mapOnce(stage))
		case kernels.Forward:
			if b.forked {
				b.fail(errors.New("a Parallel holds a Forward"))
			}
			b.freeScratch()
			b.network = b.newSweeps(stage)
			steps = append(steps, b.network.forward()...)
		case kernels.Backward:
			if b.network == nil || b.tangents && b.network.Slope.At == 0 {
				b.fail(errors.New("a Backward lacks its Forward, or the Slope for its Q"))
				return nil
			}
			steps = append(steps, b.network.backward(stage)...)
		case kernels.Loop:
			steps = append(steps, b.loop(stage))
		default:
			b.fail(errors.New("a GPU cannot run Linear and Outer stages yet"))
		}
	}
	return steps
}

// loop unrolls into launches, unless it holds only Maps and so can run inside one kernel.
func (b *batchPlanner) loop(loop kernels.Loop) Step {
	var maps []kernels.Map
	for _, stage := range loop.Stages {
		m, ok := stage.(kernels.Map)
		if !ok {
			return Repeat{Times: loop.Times, Steps: b.stages(loop.Stages)}
		}
		maps = append(maps, m)
	}
	return b.mapLoop(maps, loop.Times)
}
