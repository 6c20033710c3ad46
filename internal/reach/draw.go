package reach

import (
	"errors"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/certify"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels"
)

// A state is a function of the seed, its stream and its index alone, on every device.
const (
	drawnRows     = 1 << 15 // in a block
	streamBlocks  = 1 << 21 // so that the blocks of 8 streams have numbers up to kernels.MaxCount
	drawerStreams = 1 << 31 // the first of the device's streams, far from training's
)

// drawer draws uniform states on a device, and scores them.
type drawer struct {
	*learner
	machine kernels.Machine
	block   kernels.Addr
	points  kernels.Table // the score, then the state
	run     kernels.Routine
	columns []float32 // the points of the last block
}

func newDrawer(device kernels.Device, file *modelfile.File, seed uint64) (d *drawer, err error) {
	d = &drawer{learner: newLearner(file, seed)}
	s := d.system
	d.block, d.points = d.Alloc(1), d.Table(drawnRows, 1+len(s.States))
	forward := d.forward(drawnRows, false)

	draw, x := graph.NewStage(), make([]expr, len(s.States))
	for i, state := range s.States {
		share := draw.Read(kernels.Operand{Source: kernels.Uniform, At: d.block, Stream: drawerStreams + uint32(i)})
		x[i] = share.Scale(2).Shift(-1).Scale(state.Radius())
	}
	d.place(draw, d.points.Operands(), forward, draw.Const(s.Horizon), graph.Project(s, fromOffsets(s, x)))

	score := graph.NewStage()
	t, x := d.recall(score, d.points.Operands())
	value := score.Call(d.net.Readout, []expr{t}, x, []expr{score.Column(forward.Output)}, score.Vars(d.net.Inputs))[0]
	score.Write(d.points.At, value.Scale(s.Kind.Sign()))

	d.run = d.Record(kernels.Batch{Rows: drawnRows, Stages: []kernels.Stage{draw.Map(), forward, score.Map()}})
	d.columns = make([]float32, d.points.Len())
	d.machine, err = d.load(device)
	return d, err
}

// draw replaces the points by those of a block of a stream.
func (d *drawer) draw(stream certify.Stream, block int) error {
	if block >= streamBlocks {
		return errors.New("too few of the states that were drawn lie in the set")
	}
	return errors.Join(
		d.machine.Write(d.block, []float32{float32(int(stream)*streamBlocks + block)}),
		d.machine.Run(d.run, 1), d.machine.Read(d.columns, d.points.At),
	)
}

func (d *drawer) score(row int) float64 { return float64(d.columns[row]) }

func (d *drawer) appendState(states []float64, row int) []float64 {
	for i, state := range d.system.States {
		states = append(states, state.Centre()+float64(d.columns[(1+i)*drawnRows+row]))
	}
	return states
}
