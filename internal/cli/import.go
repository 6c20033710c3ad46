package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/deepreach"
	"github.com/hjlearn/hjlearn/internal/pth"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE.pth --problem PROBLEM -o MODEL",
		Short: "Make a model of a DeepReach checkpoint",
		Long: "Make a model of a DeepReach checkpoint, which is read as data and runs nothing.\n" +
			"Settings that you leave out are those of upstream's usual ones under which the network best solves the problem.",
		Example: "  hjlearn import model_final.pth --problem air3d -o air3d.safetensors",
		Args:    takes("FILE.pth"),
	}
	flags, set, output, show := cmd.Flags(), setFlag(cmd), outputFlag(cmd), jsonFlag(cmd)
	problem := flags.String("problem", "", "the problem that the network was trained on")
	form := flags.String("form", "", "how the output y gives the value: plain (S·y + mean), diff (S·y + ℓ) or exact (S·t·y + ℓ)")
	optional := func(name, usage string) func() *float64 {
		number := flags.Float64(name, 0, usage)
		return func() *float64 {
			if !flags.Changed(name) {
				return nil
			}
			return number
		}
	}
	valueScale := optional("value-scale", "S, which is upstream's value_var/0.02 (usually 25 or 50)")
	valueMean := optional("value-mean", "the plain form's mean (usually 0.25)")
	angleScale := optional("angle-scale", "what each angle is divided by (usually 3.7699 or 3.1416)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *problem == "" {
			return errors.New("a checkpoint does not record its problem; name it with --problem")
		}
		path, err := output(args[0], *problem)
		if err != nil {
			return err
		}
		s, err := traceFor(path, *problem, set)
		if err != nil {
			return err
		}
		tensors, err := pth.Load(args[0])
		if err != nil {
			return err
		}
		choices := deepreach.Choices{Form: deepreach.Form(*form), ValueScale: valueScale(), ValueMean: valueMean(), AngleScale: angleScale()}
		reading, err := deepreach.Import(cpu.New(), tensors, s, choices)
		if err != nil {
			return fmt.Errorf("cannot import %s: %w", args[0], err)
		}
		if err := reading.File.Save(path); err != nil {
			return err
		}
		return show(importReport{path, reading, reading.File.Faults})
	}
	return cmd
}

type importReport struct {
	Model string `json:"model"`
	*deepreach.Reading
	Faults []string `json:"faults,omitempty"`
}

func (r importReport) text() string {
	angles := fmt.Sprintf("divided by %.5g", r.AngleScale)
	if r.AngleScale == 0 {
		angles = "as sine and cosine"
	}
	net, doubt := r.File.Network, ""
	if r.Misfit.Residual > deepreach.DoubtfulResidual {
		doubt = ", which is high: check the problem's parameters"
	}
	return fmt.Sprintf("Wrote %s: %d sine layers of %d.\n", r.Model, net.Depth, net.Width) +
		fmt.Sprintf("form            %s, with scale %g and mean %g\n", r.Form, r.ValueScale, r.ValueMean) +
		fmt.Sprintf("angles          %s\n", angles) +
		fmt.Sprintf("error at t = 0  %.1f %% of ℓ's spread\n", 100*r.Misfit.Boundary) +
		fmt.Sprintf("residual        %.1f %% of an untrained model's%s\n", 100*r.Misfit.Residual, doubt) + poorLine(r.Faults)
}
