package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/job"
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
		Long: "Run the model's control, against its worst disturbance if there is one, from each row of a table, and give each path's cost as CSV.\n" +
			"With --filter, the problem's nominal controller drives, and the model only guards it.\n" +
			"TABLE has a column for each state and may have t, the time-to-go; - is standard input.",
		Example: "  hjlearn simulate air3d.safetensors starts.csv --paths paths.csv > costs.csv",
	}
	filter := newFilterFlags(cmd)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		return takes("MODEL", "TABLE")(cmd, filter.takeMethod(args))
	}
	paths := cmd.Flags().String("paths", "", "a CSV file to write the trajectories to")
	tolerance := cmd.Flags().Float64("tolerance", simulationTolerance, "for minimize: the relative error allowed in each step")
	var name string
	deviceFlag(cmd, &name)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		args = filter.takeMethod(args)
		if err := filter.check(); err != nil {
			return err
		}
		if filter.given() && name == job.CUDA {
			return errors.New("--filter runs on the CPU, as it does on a robot; leave out --device")
		} else if filter.given() && name == job.Auto {
			name = job.CPU
		}
		if inRange := 1e-13 <= *tolerance && *tolerance <= 1e-3; !inRange {
			return errors.New("--tolerance must be from 1e-13 to 1e-3")
		}
		if cmd.Flags().Changed("paths") {
			if err := checkPathsFile(cmd, *paths, args); err != nil {
				return err
			}
		}
		// To die of a closed pipe would lose the paths, and look like a crash of hjlearn-cuda.
		signal.Ignore(syscall.SIGPIPE)
		return a.onDevice(cmd, name, func(device kernels.Device) error {
			return withTable(cmd, args, func(m loadedModel, reader *table.Reader) error {
				if cmd.Flags().Changed("tolerance") && m.Kind() != model.Minimize {
					return errors.New("--tolerance is for minimize models; the others take steps of a fixed length")
				}
				s := simulation{cmd: cmd, device: device, model: m, loop: &reachLoop{}}
				if filter.given() {
					var err error
					if s.loop, err = filter.loop(m); err != nil {
						return err
					}
				} else if m.Kind() == model.Minimize {
					s.loop = &feedbackLoop{tolerance: *tolerance}
				}
				if *paths == "" {
					return unlessClosed(s.run(cmd.Context(), reader))
				}
				if err := spareNamesakes(*paths, filesOf(m.file.System)); err != nil {
					return err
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

	loop     closedLoop
	capacity int // the number of starts that it was sized for

	rows, outside int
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
		if err := s.simulate(ctx, chunk); err != nil {
			return err
		}
		text.Reset()
		text.Header(chunk, s.loop.columns())
		times := chunk.Times
		if filtered, ok := s.loop.(*filterLoop); ok {
			times = filtered.lookAhead(times)
		}
		evaluator.EvaluateAll(times, chunk.States, func(row int, answer *model.Answer) {
			text.Input(chunk, row)
			s.loop.report(&text, row, answer.InDomain)
			text.EndRow()
			if s.rows++; !answer.InDomain {
				s.outside++
			}
		})
		// The paths are still wanted when nobody reads the costs.
		if _, err := s.cmd.OutOrStdout().Write(text.Bytes()); err != nil && (s.paths == nil || unlessClosed(err) != nil) {
			return err
		}
	}
	noteOutside(s.cmd, s.outside, s.rows)
	s.loop.conclude(s.cmd, s.rows)
	return ctx.Err()
}

func (s *simulation) simulate(ctx context.Context, chunk *table.Chunk) error {
	if chunk.Len() == 0 {
		return nil
	}
	// The first chunk sizes the simulator, unless a slow pipe made it a poor guide.
	if chunk.Len() > 4*s.capacity {
		if err := s.release(); err != nil {
			return err
		}
		if err := s.loop.open(s.device, s.model.file, chunk.Len()); err != nil {
			return err
		}
		s.capacity = chunk.Len()
	}
	if s.paths == nil {
		return s.loop.run(ctx, chunk, nil)
	}
	var text table.Text
	states := len(s.model.States())
	return s.loop.run(ctx, chunk, func(row int, path [][]float64) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		text.Reset()
		for _, point := range path {
			text.Int(chunk.First + row + 1)
			text.Coordinates(point[0])
			text.Coordinates(point[1 : 1+states]...)
			text.Floats(point[1+states:]...)
			text.EndRow()
		}
		_, err := s.paths.Write(text.Bytes())
		return err
	})
}

func (s *simulation) release() error {
	if s.capacity == 0 {
		return nil
	}
	s.capacity = 0
	return s.loop.Close()
}
