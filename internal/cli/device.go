package cli

import (
	"errors"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

func deviceFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "device", job.Auto, "auto, cpu or cuda")
}

// onDevice runs a command that is not a job on the named device. For the GPU, hjlearn hands the
// whole command line to hjlearn-cuda.
func (a App) onDevice(cmd *cobra.Command, name string, local func(kernels.Device) error) error {
	return a.dispatch(cmd, name, local, func(binary string) error {
		if err := (job.Child{Binary: binary}).Probe(); err != nil {
			return err
		}
		child := exec.Command(binary, a.args...)
		child.Stdin, child.Stdout, child.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
		err := child.Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
			return reported(exit.ExitCode())
		}
		return err
	})
}

// dispatch calls local with the named device, or remote if that is a GPU which only hjlearn-cuda can open.
func (a App) dispatch(cmd *cobra.Command, name string, local func(kernels.Device) error, remote func(binary string) error) error {
	if err := job.CheckDevice(name); err != nil {
		return err
	}
	if name == job.CPU {
		return local(cpu.New())
	}
	err := a.onGPU(local, remote)
	if name == job.CUDA || !errors.Is(err, job.ErrNoGPU) {
		return err
	}
	if !errors.Is(err, job.ErrNotInstalled) {
		notef(cmd, "Using the CPU: %v", err)
	}
	return local(cpu.New())
}

func (a App) onGPU(local func(kernels.Device) error, remote func(binary string) error) error {
	if a.OpenGPU == nil {
		binary, err := job.FindGPUBinary()
		if err != nil {
			return err
		}
		return remote(binary)
	}
	device, err := a.OpenGPU()
	if err != nil {
		return job.NoGPU(err.Error())
	}
	return local(device)
}
