package cli

import (
	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/kernels"
)

func (a App) childCommand() *cobra.Command {
	return &cobra.Command{
		Use:    job.ChildCommand + " OUTPUT PLACE",
		Hidden: true,
		Args:   takes("OUTPUT", "PLACE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			device := job.CUDA
			if a.OpenGPU == nil {
				device = job.CPU
			}
			return a.onDevice(cmd, device, func(device kernels.Device) error { return job.ServeChild(device, args) })
		},
	}
}

func checkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    job.CheckerCommand,
		Hidden: true,
		Args:   takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return job.ServeChecker(cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
