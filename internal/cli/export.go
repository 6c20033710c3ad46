package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/export"
	"github.com/hjlearn/hjlearn/internal/job"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export MODEL -o FILE",
		Short: "Write a model as ONNX, as C, or as a grid for NumPy or MATLAB",
		Long: "Write a model in the format that FILE's extension names:\n" +
			"  .onnx  the value, its gradient and the best inputs, from raw states\n" +
			"  .c     the same as one C99 file, which needs only the maths library\n" +
			"  .npz   the values on a grid, as hj_reachability lays them out\n" +
			"  .mat   the values on a grid, as helperOC lays them out",
		Example: "  hjlearn export air3d.safetensors -o air3d.c\n  hjlearn export air3d.safetensors --nodes 101,101,64 --slices 1 -o air3d.mat",
		Args:    takes("MODEL"),
	}
	var o export.Options
	flags, output, show := cmd.Flags(), outputFlag(cmd), jsonFlag(cmd)
	flags.Lookup("output").Usage = "the file to write: " + strings.Join(export.Extensions, ", ")
	flags.BoolVar(&o.Double, "double", false, "for .onnx: take and give float64 (default only if float32 cannot resolve a state's range)")
	flags.IntSliceVar(&o.Nodes, "nodes", nil, "for grids: nodes for each state, or one count for all (default a grid model's own, or up to 140,000 in all)")
	flags.IntVar(&o.Slices, "slices", 0, "for grids: times from 0 to the horizon, or 1 for the horizon alone (default a grid model's own, or 11)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		path, err := output(args[0])
		if err != nil {
			return err
		}
		in, err := openFile(args[0])
		if err != nil {
			return err
		}
		defer in.close()
		m, err := readModel(cmd, in)
		if err != nil {
			return err
		}
		ctx, stop := interruptible(cmd)
		defer stop()
		summary, err := export.Save(ctx, path, m.file, m.Model, o)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("%w; %s was not written", job.ErrInterrupted, path)
		} else if err != nil {
			return err
		}
		return show(exportReport{path, summary})
	}
	return cmd
}

type exportReport struct {
	File    string `json:"file"`
	Summary string `json:"summary"`
}

func (r exportReport) text() string { return fmt.Sprintf("Wrote %s: %s.\n", r.File, r.Summary) }
