package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/feedback"
	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/internal/study"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/problems"
)

func (a App) studyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "study PROBLEM -o FOLDER",
		Short: "Compare the three feedback methods in the paper's set-up, as tables and plots",
		Long: "Compare the three feedback methods in the set-up of Kunisch and Vásquez-Varas while one parameter of a minimize\n" +
			"problem grows. With the problem obstacle, the defaults repeat their study. The folder is brought up to date after each value.",
		Example: "  hjlearn study obstacle -o study --fast\n  hjlearn study obstacle -o study --values 1,10 --degrees 10 --steps 100",
		Args:    takes("PROBLEM"),
	}
	s, set, flags := new(feedback.Study), setFlag(cmd), cmd.Flags()
	folder := flags.StringP("output", "o", "", "the folder to write to")
	parameter := flags.String("parameter", "gamma", "the parameter to vary")
	values := flags.Float64Slice("values", []float64{1e-3, 1e-2, 0.1, 1, 10, 100, 1000}, "its values, from the easiest to the hardest")
	methods := flags.StringSlice("methods", []string{"closed-loop", "trajectories", "points"}, "the methods")
	flags.IntSliceVar(&s.Degrees, "degrees", []int{10, 20, 30, 40}, "the polynomials' degrees")
	flags.IntSliceVar(&s.Sobolevs, "sobolev", []int{1, 2}, "the orders of the Sobolev norm")
	flags.IntVar(&s.Steps, "steps", feedback.PaperSteps, "the most steps of closed-loop training for each penalty (30 with --fast); the regressions get ten times as many")
	flags.BoolVar(&s.Fast, "fast", false, "minimise the same losses by ADMM and L-BFGS, in minutes instead of hours")
	var device string
	deviceFlag(cmd, &device)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *folder == "" {
			return fmt.Errorf("name the folder to write to; usage: %s", cmd.UseLine())
		}
		if s.Fast && !flags.Changed("steps") {
			s.Steps = 30
		}
		for _, method := range *methods {
			s.Methods = append(s.Methods, feedback.Method(method))
		}
		ladder, err := traceLadder(args[0], set, *parameter, *values)
		if err != nil {
			return err
		}
		if err := s.Check(ladder[0]); err != nil {
			return err
		}
		if err := os.MkdirAll(*folder, 0o777); err != nil {
			return err
		}
		return a.onDevice(cmd, device, func(device kernels.Device) error {
			s.Device = device
			notef(cmd, "%s on %s", ladder[0].Name, device.Name())
			return runStudy(cmd, s, ladder, &study.Report{Parameter: *parameter, States: ladder[0].StateNames()}, *values, *folder)
		})
	}
	return cmd
}

// traceLadder returns the problem at each value of a parameter.
func traceLadder(name string, set params, parameter string, values []float64) (ladder []*system.System, err error) {
	source, err := problems.Find(name)
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		all := maps.Clone(set)
		all[parameter] = value
		s, err := problems.Trace(source, all)
		switch {
		case err != nil:
			return nil, err
		case s.Kind != system.Minimize:
			return nil, fmt.Errorf("study is for minimize problems, and the goal of %s is %s", s.Name, s.Kind)
		case slices.Contains(values[:i], value):
			return nil, fmt.Errorf("--values has %g twice", value)
		case i > 0 && !slices.Equal(s.StateNames(), ladder[0].StateNames()):
			return nil, fmt.Errorf("%s changes the states; vary a parameter that keeps them", parameter)
		}
		ladder = append(ladder, s)
	}
	return ladder, nil
}

func runStudy(cmd *cobra.Command, s *feedback.Study, ladder []*system.System, report *study.Report, values []float64, folder string) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	const format = "%8v  %-12s %6v %7v %8v %8v %9v %9v %7v\n"
	out := cmd.OutOrStdout()
	_, _ = fmt.Fprintf(out, format, report.Parameter, "method", "degree", "sobolev", "penalty", "seconds", "nmae", "nmrse", "escaped")
	for i, problem := range ladder {
		err := s.Climb(ctx, problem, func(f feedback.Finding) {
			report.Rows = append(report.Rows, study.Row{Rung: values[i], Finding: f})
			_, _ = fmt.Fprintf(out, format, values[i], study.Name(f.Cell), f.Degree, f.Sobolev, f.Penalty,
				fmt.Sprintf("%.2f", f.Took.Seconds()), fmt.Sprintf("%.2e", f.CostError), fmt.Sprintf("%.2e", f.ControlError), f.Escaped)
		})
		if errors.Is(err, context.Canceled) {
			err = fmt.Errorf("%w; %s holds whatever was finished", job.ErrInterrupted, folder)
		}
		if len(report.Rows) > 1 { // the first is the LQR law's
			err = cmp.Or(report.Write(folder), err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
