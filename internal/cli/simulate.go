package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/table"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/model"
)

// simulatedRows is how many starts are read at a time.
const simulatedRows = 8192

func (a App) simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate MODEL TABLE",
		Short: "Run the closed loop from each row of a table",
		Long: "Run the model's best control against its worst disturbance from each row of a table, and give each path's cost as CSV.\n" +
			"TABLE has a column for each state and may have t, the time-to-go; - is standard input.",
		Example: "  hjlearn simulate air3d.safetensors starts.csv --paths paths.csv > costs.csv",
		Args:    takes("MODEL", "TABLE"),
	}
	paths := cmd.Flags().String("paths", "", "a CSV file to write the trajectories to")
	var name string
	deviceFlag(cmd, &name)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if cmd.Flags().Changed("paths") {
			if err := checkPathsFile(cmd, *paths, args); err != nil {
				return err
			}
		}
		// To die of a closed pipe would lose the paths, and look like a crash of hjlearn-cuda.
		signal.Ignore(syscall.SIGPIPE)
		return a.onDevice(cmd, name, func(device kernels.Device) error {
			return withTable(cmd, args, func(m loadedModel, reader *table.Reader) error {
				s := simulation{cmd: cmd, device: device, model: m}
				if *paths == "" {
					return unlessClosed(s.run(cmd.Context(), reader))
				}
				return s.runKeepingPaths(reader, *paths)
			})
		})
	}
	return cmd
}

func checkPathsFile(cmd *cobra.Command, path string, args []string) error {
	if path == "" || path == standardInput {
		return errors.New("--paths needs the name of a file; standard output holds the costs")
	}
	target, _ := os.Stat(path)
	isTarget := func(stream any) bool {
		file, _ := stream.(*os.File)
		info, _ := file.Stat()
		return os.SameFile(target, info)
	}
	if sameFile(path, args[0]) || sameFile(path, args[1]) || isTarget(cmd.InOrStdin()) || isTarget(cmd.OutOrStdout()) {
		return fmt.Errorf("--paths would replace %s, which this command uses; name another file", path)
	}
	return nil
}

// simulation is one run of the simulate command.
type simulation struct {
	cmd    *cobra.Command
	device kernels.Device
	model  loadedModel
	paths  io.Writer // nil unless they are kept

	simulator *reach.Simulator
	capacity  int // the number of starts that it was sized for

	rows, outside, undefined int
}

// runKeepingPaths catches an interrupt, so as not to leave half a file behind.
func (s *simulation) runKeepingPaths(reader *table.Reader, path string) error {
	ctx, stop := interruptible(s.cmd)
	defer stop()
	err := atomicfile.Write(path, func(w io.Writer) error {
		s.paths = w
		columns := slices.Concat([]string{table.TimeColumn}, s.model.layout().States, s.model.Controls(), s.model.Disturbances())
		var header table.Text
		header.Strings(table.Unique("row", columns))
		header.Strings(columns...)
		header.EndRow()
		if _, err := w.Write(header.Bytes()); err != nil {
			return err
		}
		return s.run(ctx, reader)
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w; %s was not written", job.ErrInterrupted, path)
	}
	return err
}

func (s *simulation) run(ctx context.Context, reader *table.Reader) (err error) {
	defer func() { err = errors.Join(err, s.release()) }()
	evaluator := s.model.NewEvaluator()
	var text table.Text
	for chunk, err := range reader.Chunks(simulatedRows) {
		if err != nil {
			return err
		}
		outcomes, err := s.simulate(ctx, chunk)
		if err != nil {
			return err
		}
		text.Reset()
		text.Header(chunk, []string{"cost", inDomainColumn})
		evaluator.EvaluateAll(chunk.Times, chunk.States, func(row int, answer *model.Answer) {
			text.Input(chunk, row)
			text.Floats(outcomes[row].Cost)
			text.Bool(answer.InDomain)
			text.EndRow()
			s.count(outcomes[row].Cost, answer.InDomain)
		})
		// The paths are still wanted when nobody reads the costs.
		if _, err := s.cmd.OutOrStdout().Write(text.Bytes()); err != nil && (s.paths == nil || unlessClosed(err) != nil) {
			return err
		}
	}
	noteOutside(s.cmd, s.outside, s.rows)
	if s.undefined > 0 {
		notef(s.cmd, "Note: %d of %d rows have a cost of NaN, which counts as a failure: t is negative, the start is far outside the domain, "+
			"or the path came to where the dynamics or the sets are not a number.", s.undefined, s.rows)
	}
	return ctx.Err()
}

func (s *simulation) count(cost float64, inDomain bool) {
	s.rows++
	if !inDomain {
		s.outside++
	}
	if math.IsNaN(cost) {
		s.undefined++
	}
}

func (s *simulation) simulate(ctx context.Context, chunk *table.Chunk) (outcomes []reach.Outcome, err error) {
	if chunk.Len() == 0 {
		return nil, nil
	}
	// The first chunk sizes the simulator, unless a slow pipe made it a poor guide.
	if chunk.Len() > 4*s.capacity {
		if err := s.release(); err != nil {
			return nil, err
		}
		if s.simulator, err = reach.NewSimulator(s.device, s.model.file, chunk.Len()); err != nil {
			return nil, err
		}
		s.capacity = chunk.Len()
	}
	if s.paths == nil {
		return s.simulator.Run(chunk.Times, chunk.States, nil)
	}
	var text table.Text
	states := len(s.model.States())
	return s.simulator.Run(chunk.Times, chunk.States, func(row int, path reach.Path) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		text.Reset()
		for _, point := range path {
			text.Int(chunk.First + row + 1)
			text.Floats(point[0])
			text.Coordinates(point[1 : 1+states]...)
			text.Floats(point[1+states:]...)
			text.EndRow()
		}
		_, err := s.paths.Write(text.Bytes())
		return err
	})
}

func (s *simulation) release() error {
	simulator := s.simulator
	if simulator == nil {
		return nil
	}
	s.simulator = nil
	return simulator.Close()
}
