package cli

import (
	"context"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/feedback"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/table"
	"github.com/hjlearn/hjlearn/kernels"
)

// keeper takes a path, each point of which is the time-to-go, the state and the inputs.
type keeper func(row int, path [][]float64) error

// closedLoop is the part of simulate that depends on the kind of model.
type closedLoop interface {
	columns() []string
	open(device kernels.Device, file *modelfile.File, rows int) error
	run(ctx context.Context, chunk *table.Chunk, keep keeper) error // keep may be nil
	// report adds the cells of a row of the last run.
	report(text *table.Text, row int, inDomain bool)
	// conclude tells the user of what the reports should not be left to show alone.
	conclude(cmd *cobra.Command, rows int)
	Close() error
}

type reachLoop struct {
	reach.Paths
	outcomes  []reach.Outcome
	undefined int
}

func (*reachLoop) columns() []string { return []string{"cost", inDomainColumn} }

func (l *reachLoop) open(device kernels.Device, file *modelfile.File, rows int) (err error) {
	l.Paths, err = reach.OpenPaths(device, file, rows)
	return err
}

func (l *reachLoop) run(_ context.Context, chunk *table.Chunk, keep keeper) (err error) {
	l.outcomes, err = l.Run(chunk.Times, chunk.States, keep)
	return err
}

func (l *reachLoop) report(text *table.Text, row int, inDomain bool) {
	text.Floats(l.outcomes[row].Cost)
	if text.Bool(inDomain); math.IsNaN(l.outcomes[row].Cost) {
		l.undefined++
	}
}

func (l *reachLoop) conclude(cmd *cobra.Command, rows int) {
	if l.undefined > 0 {
		notef(cmd, "Note: %d of %d rows have a cost of NaN, which counts as a failure: t is negative, the start is far outside the domain, "+
			"or the path came to where the dynamics or the sets are not a number.", l.undefined, rows)
	}
}

// simulationTolerance makes a cost good to about eight digits.
const simulationTolerance = 1e-8

type feedbackLoop struct {
	*feedback.Simulator
	system    *system.System
	tolerance float64
	outcomes  []feedback.Outcome
	record    feedback.Record
}

func (*feedbackLoop) columns() []string {
	return []string{"cost", inDomainColumn, "escaped", "settled"}
}

func (l *feedbackLoop) open(device kernels.Device, file *modelfile.File, rows int) (err error) {
	l.system = file.System
	l.Simulator, err = feedback.NewSimulator(device, file.System, file.Law, rows)
	return err
}

func (l *feedbackLoop) run(ctx context.Context, chunk *table.Chunk, keep keeper) error {
	together, n := chunk.Len(), len(l.system.States)
	if l.outcomes = nil; keep != nil {
		together = 256 // paths that are in memory at once
	}
	for first := 0; first < chunk.Len(); first += together {
		end := min(first+together, chunk.Len())
		result, err := l.Run(feedback.Simulation{
			Times: chunk.Times[first:end], States: chunk.States[first*n : end*n], Tolerance: l.tolerance, KeepPaths: keep != nil, Pause: ctx.Err,
		})
		if err != nil {
			return err
		}
		l.outcomes = append(l.outcomes, result.Outcomes...)
		for i, path := range result.Paths {
			points := make([][]float64, len(path))
			for k, point := range path {
				points[k] = slices.Concat([]float64{point.Left}, point.State, point.Control)
				l.system.Wrap(points[k][1:])
			}
			if err := keep(first+i, points); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *feedbackLoop) report(text *table.Text, row int, inDomain bool) {
	outcome := l.outcomes[row]
	l.record.Count(outcome)
	text.Coordinates(outcome.Cost)
	text.Bool(inDomain)
	text.Bool(outcome.Escaped)
	text.Bool(outcome.Settled)
}

func (l *feedbackLoop) conclude(cmd *cobra.Command, rows int) {
	if l.record.Escaped > 0 {
		notef(cmd, "Note: %d of %d paths left the states that the model covers. Their cost is +Inf if they blew up or took too many steps to follow, and NaN if t is negative.", l.record.Escaped, rows)
	}
	if l.record.Unsettled > 0 {
		notef(cmd, "Note: %d of %d paths had not settled when their time was up.", l.record.Unsettled, rows)
	}
}
