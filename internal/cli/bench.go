package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

type benchReport struct {
	Device string         `json:"device"`
	Steps  []job.StepTime `json:"steps"`
}

func (r benchReport) text() string {
	text := fmt.Sprintf("%s\n%-9s %6s %6s %7s %10s\n", r.Device, "preset", "width", "depth", "batch", "ms/step")
	for _, s := range r.Steps {
		text += fmt.Sprintf("%-9s %6d %6d %7d %10.3f\n", s.Preset, s.Width, s.Depth, s.Batch, s.Milliseconds)
	}
	return text
}

func (a App) benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench [PROBLEM]",
		Short: "Time a training step at fixed shapes",
		Long: "Time a whole training step (sampling, losses, gradient, optimiser and any rollouts) of a problem, by default air3d.\n" +
			"Without --preset, --width, --depth or --batch it times a fixed list of shapes.",
		Args: cobra.MaximumNArgs(1),
	}
	chosen, set, flags := new(pb.JobSpec), setFlag(cmd), cmd.Flags()
	flags.StringVar(&chosen.Preset, "preset", "", "fast, accurate or paper (the default with a size)")
	flags.Int32Var(&chosen.Width, "width", 0, "units in each sine layer")
	flags.Int32Var(&chosen.Depth, "depth", 0, "sine layers")
	flags.Int32Var(&chosen.Batch, "batch", 0, "samples in each step")
	deviceFlag(cmd, &chosen.Device)
	seed, show := seedFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		problem, err := findProblem(append(args, "air3d")[0], set)
		if err != nil {
			return err
		}
		specs := []*pb.JobSpec{{Preset: "fast"}, {Preset: "accurate"}, {Preset: "paper", Width: 128, Batch: 16384}, {Preset: "paper", Width: 256, Batch: 16384}}
		if chosen.GetPreset() != "" || chosen.GetWidth()|chosen.GetDepth()|chosen.GetBatch() != 0 {
			chosen.Preset = cmp.Or(chosen.GetPreset(), "paper")
			specs = []*pb.JobSpec{chosen}
		}
		return a.onDevice(cmd, chosen.GetDevice(), func(device kernels.Device) error {
			r := benchReport{Device: device.Name()}
			for _, spec := range specs {
				spec.Subject, spec.Seed = problem, seed
				step, err := job.TimeStep(device, spec)
				if err != nil {
					return err
				}
				r.Steps = append(r.Steps, step)
			}
			return show(r)
		})
	}
	return cmd
}
