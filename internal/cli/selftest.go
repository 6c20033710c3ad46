package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/kerneltest"
)

type selftestReport struct {
	Device     string   `json:"device"`
	Passed     int      `json:"passed"`
	Failures   []string `json:"failures"`
	WorstError float64  `json:"worst_error"`
}

func (r selftestReport) text() string {
	return fmt.Sprintf("%s%s: %d cases passed, %d failed; worst relative error of those passed %.2g\n",
		strings.Join(append(r.Failures, ""), "\n"), r.Device, r.Passed, len(r.Failures), r.WorstError)
}

func (a App) selftestCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "selftest", Short: "Hold every operation of a device against the reference", Args: takes()}
	var name string
	deviceFlag(cmd, &name)
	show := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		return a.onDevice(cmd, name, func(device kernels.Device) error {
			r := selftestReport{Device: device.Name(), Failures: []string{}}
			for _, c := range kerneltest.Cases() {
				if strings.HasPrefix(device.Name(), job.CUDA) {
					c = c.WithTF32()
				}
				if worst, err := c.Run(device); err != nil {
					r.Failures = append(r.Failures, fmt.Sprintf("FAIL %s: %v", c.Name, err))
				} else {
					r.Passed, r.WorstError = r.Passed+1, max(r.WorstError, worst)
				}
			}
			if err := show(r); err != nil || len(r.Failures) == 0 {
				return err
			}
			return fmt.Errorf("%s gives wrong results; do not train on it", r.Device)
		})
	}
	return cmd
}
