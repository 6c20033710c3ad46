package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/grid"
	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

func (a App) solveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "solve PROBLEM -o MODEL",
		Short: "Solve a problem of few states on a grid",
		Long: "Solve an avoid, reach or forward problem of few states on a grid, and measure the error against coarser grids.\n" +
			"The result is a model like any other, and a reference to score learned ones against.",
		Example: "  hjlearn solve air3d --nodes 101,101,64 -o grid.safetensors\n  hjlearn score air3d.safetensors grid.safetensors",
		Args:    takes("PROBLEM"),
	}
	var o grid.Options
	flags, set, output, show := cmd.Flags(), setFlag(cmd), outputFlag(cmd), jsonFlag(cmd)
	flags.IntSliceVar(&o.Nodes, "nodes", nil, "nodes for each state, or one count for all, margins included (default about half a million in all)")
	flags.Float64Var(&o.Margin, "margin", grid.DefaultMargin, "how far the grid reaches beyond both ends of a range, as a share of its length")
	flags.IntVar(&o.Slices, "slices", 0, "times at which the value is kept (default 33, or more if it swings between them)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		path, err := output(args[0])
		if err != nil {
			return err
		}
		s, err := traceFor(path, args[0], set)
		if err != nil {
			return err
		}
		ctx, stop := interruptible(cmd)
		defer stop()
		watcher, began, drawn := newWatcher(cmd.ErrOrStderr()), time.Now(), time.Now().Add(time.Second)
		solution, err := grid.Solve(ctx, cpu.New(), s, o, func(share float64) {
			if time.Since(drawn) > time.Second/5 {
				drawn = time.Now()
				watcher.bar(share, time.Duration(min(float64(time.Since(began))*(1-share)/share, 1e18)), "")
			}
		})
		if watcher.endLine(); ctx.Err() != nil {
			return fmt.Errorf("%w; %s was not written", job.ErrInterrupted, path)
		} else if err != nil {
			return err
		}
		if err := solution.File.Save(path); err != nil {
			return err
		}
		var settling *SettlingReport
		if found := solution.File.Settling; found != nil {
			settling = &SettlingReport{found.Settled, solution.File.System.Horizon, found.Largest}
		}
		return show(solveReport{
			Model: path, Seconds: time.Since(a.began).Seconds(), Nodes: solution.File.Grid.Axes.Counts(), Steps: solution.Steps,
			Spacing: solution.Spacing, Edge: solution.Edge, Faults: solution.File.Faults, SettlingReport: settling,
		})
	}
	return cmd
}

type solveReport struct {
	Model   string    `json:"model"`
	Seconds float64   `json:"seconds"`
	Nodes   []int     `json:"nodes"`
	Steps   int       `json:"steps"`
	Spacing grid.Gap  `json:"spacing_error"`
	Edge    *grid.Gap `json:"edge_error"`
	Faults  []string  `json:"faults,omitempty"`
	*SettlingReport
}

func (r solveReport) text() string {
	gap := func(g *grid.Gap) string {
		if g == nil {
			return "unknown, as the problem is not finite further out, or is much faster there"
		}
		return fmt.Sprintf("RMS %.2g, worst %.2g, other sign on %.3f %%", g.RMS, g.Worst, 100*g.WrongSign)
	}
	return fmt.Sprintf("Wrote %s: %s nodes, %d time steps, %.1f s.\n", r.Model, grid.Spell(r.Nodes), r.Steps, r.Seconds) +
		fmt.Sprintf("change with twice the spacing  %s\n", gap(&r.Spacing)) +
		fmt.Sprintf("change with a wider margin     %s\n", gap(r.Edge)) + r.settlingText() + poorLine(r.Faults)
}
