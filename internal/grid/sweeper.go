package grid

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// blockNodes is how many nodes a core takes at a time.
const blockNodes = 1024

// column gives one of a program's inputs for the nodes from first on, as many as scratch could hold.
type column func(scratch []float32, first int) []float32

func stored(values []float32) column {
	return func(scratch []float32, first int) []float32 { return values[first:][:len(scratch)] }
}

// repeating returns a column with a period, which is all that it stores: a short one stays in cache.
func repeating(period int, at func(node int) float32) column {
	values := make([]float32, period+blockNodes)
	for node := range values {
		values[node] = at(node % period)
	}
	return func(scratch []float32, first int) []float32 { return values[first%period:][:len(scratch)] }
}

// sweeper runs a program at every node of a grid. Each core has a machine that holds one block,
// so the grid needs no ghost nodes and is bounded by memory alone.
type sweeper struct {
	machines []kernels.Machine
	routine  kernels.Routine
	scalars  kernels.Addr
	in, out  []kernels.Operand
}

// newSweeper takes a program whose first inputs are some scalars.
func newSweeper(device cpu.Device, p *program.Program, scalars int) (*sweeper, error) {
	var m kernels.Module
	s := &sweeper{scalars: m.Alloc(scalars), in: m.Table(blockNodes, p.Inputs-scalars).Operands(), out: m.Table(blockNodes, len(p.Outputs)).Operands()}
	var in []kernels.Operand
	for i := range scalars {
		in = append(in, kernels.Operand{Source: kernels.Scalar, At: s.scalars.Plus(i)})
	}
	s.routine = m.Record(kernels.Batch{Rows: blockNodes, Stages: []kernels.Stage{kernels.Map{Program: p, In: append(in, s.in...), Out: s.out}}})
	for range device.Cores {
		machine, err := cpu.Device{Kernels: device.Kernels, Cores: 1}.Load(&m)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.machines = append(s.machines, machine)
	}
	return s, nil
}

func (s *sweeper) Close() (err error) {
	for _, machine := range s.machines {
		err = errors.Join(err, machine.Close())
	}
	return err
}

// sweep fills the outputs, which have a number for each node.
func (s *sweeper) sweep(ctx context.Context, scalars []float32, in []column, out ...[]float32) error {
	var taken atomic.Int64
	var group errgroup.Group
	nodes := len(out[0])
	for _, machine := range s.machines[:min(len(s.machines), 1+nodes/blockNodes)] {
		group.Go(func() error {
			scratch, err := make([]float32, blockNodes), machine.Write(s.scalars, scalars)
			for err == nil {
				first := int(taken.Add(blockNodes)) - blockNodes
				if first >= nodes {
					break
				}
				count := min(blockNodes, nodes-first)
				for i, input := range in {
					err = errors.Join(err, machine.Write(s.in[i].At, input(scratch[:count], first)))
				}
				err = errors.Join(err, machine.Run(s.routine, 1), ctx.Err())
				for i, output := range out {
					err = errors.Join(err, machine.Read(output[first:][:count], s.out[i].At))
				}
			}
			return err
		})
	}
	return group.Wait()
}
