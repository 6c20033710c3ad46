package cli

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/client"
	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/plot"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// history is a job's metrics, one for each step that was reported.
type history []*pb.Metrics

// add drops what the new metrics supersede: repeats, and the steps that a resumed job makes again.
func (h *history) add(m *pb.Metrics) {
	if len(m.GetLosses()) == 0 {
		return
	}
	for len(*h) > 0 && (*h)[len(*h)-1].GetStep() >= m.GetStep() {
		*h = (*h)[:len(*h)-1]
	}
	*h = append(*h, m)
}

// draw writes a curve for each loss.
func (h history) draw(path string, format plot.Format, title string) error {
	if len(h) == 0 {
		return errors.New("the job has reported no losses, so there are no curves to draw")
	}
	panel := plot.Panel{Title: title, X: plot.Axis{Label: "step"}, Y: plot.Axis{Label: "loss", Log: true}}
	for _, m := range h {
		for _, loss := range m.GetLosses() {
			i := slices.IndexFunc(panel.Series, func(s plot.Series) bool { return s.Name == loss.GetName() })
			if i < 0 {
				i = len(panel.Series)
				panel.Series = append(panel.Series, plot.Series{Name: loss.GetName(), Colour: 1 + i, Style: plot.Curve})
			}
			s := &panel.Series[i]
			s.X, s.Y = append(s.X, float64(m.GetStep())), append(s.Y, loss.GetValue())
			panel.Y.Log = panel.Y.Log && !(loss.GetValue() < 0) // a running cost may be negative
		}
	}
	return atomicfile.Write(path, func(w io.Writer) error { return plot.Figure(w, format, 1, []plot.Panel{panel}) })
}

// curvesFlag is --curves, which draws the losses of a command's job.
type curvesFlag struct {
	path   string
	format plot.Format
}

func newCurvesFlag(cmd *cobra.Command) *curvesFlag {
	c := new(curvesFlag)
	cmd.Flags().StringVar(&c.path, "curves", "", "draw the losses in this .png or .svg `file`")
	return c
}

// check comes before the job, which may be long.
func (c *curvesFlag) check(cmd *cobra.Command, spec *pb.JobSpec, output string, detach bool) (err error) {
	if !cmd.Flags().Changed("curves") {
		return nil
	} else if detach {
		return errors.New("--detach leaves before there are curves; `hjlearn jobs curves` draws them later")
	}
	c.format, err = checkPicture(cmd, c.path, append(cmd.Flags().Args(), output)...)
	files := slices.Collect(maps.Keys(spec.GetProblem().GetFiles()))
	if tuned, missing := modelfile.Load(spec.GetTune()); missing == nil { // any other trouble is for the job to report
		files = filesOf(tuned.System)
	}
	return cmp.Or(err, spareNamesakes(c.path, files))
}

// draw also serves a job that failed or was stopped. A picture is no reason to hide the job's own result.
func (c *curvesFlag) draw(cmd *cobra.Command, w *watcher) {
	if c.path == "" || w == nil || w.started == nil {
		return
	}
	if err := w.history.draw(c.path, c.format, w.started.GetProblem()); err != nil {
		notef(cmd, "Note: %s was not written: %v.", c.path, err)
	}
}

func curvesCommand(server *remote) *cobra.Command {
	var output string
	cmd := jobCommand(server, "curves", "Draw a job's losses so far", func(cmd *cobra.Command, c *client.Client, name string) (report, error) {
		format, err := checkPicture(cmd, output)
		if err != nil {
			return nil, err
		}
		found, err := c.Job(cmd.Context(), name)
		if err != nil {
			return nil, err
		}
		if err := spareNamesakes(output, slices.Collect(maps.Keys(found.GetSpec().GetProblem().GetFileSha256()))); err != nil {
			return nil, err
		}
		var h history
		for event, err := range c.Watch(cmd.Context(), name, 0) {
			if err != nil {
				return nil, err
			}
			if h.add(event.GetMetrics()); event.GetSequence() >= found.GetLastSequence() {
				break
			}
		}
		return nameReport{output, "Wrote " + output + ".\n"}, h.draw(output, format, cmp.Or(found.GetStarted().GetProblem(), name))
	})
	cmd.Use += " -o FILE"
	cmd.Flags().StringVarP(&output, "output", "o", "", "the picture to write, ending in .png or .svg")
	return cmd
}
