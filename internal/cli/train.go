package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/problems"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

func (a App) trainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "train PROBLEM [-o MODEL]",
		Short:   "Learn a problem's value function",
		Example: "  hjlearn train air3d -o air3d.safetensors\n  hjlearn train robot.star --set mass=2 --budget 60s -o robot.safetensors",
		Args:    takes("PROBLEM"),
	}
	spec, set := new(pb.JobSpec), setFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&spec.Preset, "preset", "", "fast (the default), accurate, or paper for the published recipe")
	flags.StringVar(&spec.Loss, "loss", "", "mean (the default), or sup to train on each batch's worst sample")
	flags.StringVar(&spec.From, "from", "", "start from this model of a similar problem, such as the same with another map or parameter")
	flags.Int32Var(&spec.Width, "width", 0, "units in each sine layer")
	flags.Int32Var(&spec.Depth, "depth", 0, "sine layers")
	flags.StringVar(&spec.Method, "method", "", "for minimize: closed-loop, trajectories or points (default: the best by validation)")
	flags.StringVar(&spec.Model, "model", "", "for minimize: polynomial or network (default: the best by validation)")
	flags.StringVar(&spec.Basis, "basis", "", "the polynomial's terms: tensor, or cross for the hyperbolic cross")
	flags.Int32Var(&spec.Degree, "degree", 0, "the polynomial's degree")
	flags.Int32Var(&spec.Sobolev, "sobolev", 0, "1 (the default) or 2: the order of the norm in which the polynomials are orthonormal")
	run := a.jobFlags(cmd, spec)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		problem, err := findProblem(args[0], set)
		if err != nil {
			return err
		}
		if err := nameOutput(cmd, args[0]); err != nil {
			return err
		}
		if sameFile(args[0], cmd.Flag("output").Value.String()) {
			return fmt.Errorf("the output would replace the problem file %s; name another with -o", args[0])
		}
		if err := spareFiles(cmd.Flag("output").Value.String(), args[0], slices.Collect(maps.Keys(problem.Problem.GetFiles()))); err != nil {
			return err
		}
		spec.Subject = problem
		return run()
	}
	return cmd
}

func (a App) tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune MODEL -o MODEL2",
		Short: "Lower a model's worst error by sup-norm fine-tuning",
		Long: "Lower a model's worst error by sup-norm fine-tuning. The result is kept only if fresh rollouts show\n" +
			"a smaller worst error and no larger a mean squared error; otherwise the model is written unchanged.",
		Args: takes("MODEL"),
	}
	spec := new(pb.JobSpec)
	cmd.Flags().StringVar(&spec.Preset, "preset", "", "fast (the default), accurate, or paper for the literal method, which can ruin a model and keeps whatever it gets")
	run := a.jobFlags(cmd, spec)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if spec.GetPreset() == "paper" && sameFile(args[0], cmd.Flag("output").Value.String()) {
			return fmt.Errorf("--preset paper can ruin a model, so it does not replace %s; name another with -o", args[0])
		}
		spec.Subject = &pb.JobSpec_Tune{Tune: args[0]}
		return run()
	}
	return cmd
}

func findProblem(nameOrPath string, set params) (*pb.JobSpec_Problem, error) {
	source, err := problems.Find(nameOrPath)
	if err != nil {
		return nil, err
	}
	files, err := problems.Gather(source, set)
	return &pb.JobSpec_Problem{Problem: &pb.Problem{Origin: &pb.Problem_Source{Source: source.Text}, Filename: source.Name, Params: set, Files: files}}, err
}

func seedFlag(cmd *cobra.Command) *uint64 {
	return cmd.Flags().Uint64("seed", 1, "selects the random numbers")
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// jobFlags adds the flags of training and tuning, and returns the function that runs the job.
func (a App) jobFlags(cmd *cobra.Command, spec *pb.JobSpec) func() error {
	place, flags := job.Place{Began: a.began}, cmd.Flags()
	flags.StringVarP(&place.Output, "output", "o", "", "the model file to write")
	flags.BoolVar(&place.Resume, "resume", false, "go on with an interrupted run")
	flags.Int32Var(&spec.Steps, "steps", 0, "training steps")
	flags.Int32Var(&spec.Batch, "batch", 0, "samples in each step")
	budget := flags.Duration("budget", 0, "end within this computing time, such as 30s or 5m, with sizes to suit")
	launcher, curves := a.launcherFlags(cmd, spec), newCurvesFlag(cmd)
	return func() error {
		if place.Output == "" && (!*launcher.detach || place.Resume) {
			return fmt.Errorf("name the model file to write; usage: %s", cmd.UseLine())
		}
		if flags.Changed("budget") {
			spec.Budget = durationpb.New(*budget)
		}
		if err := curves.check(cmd, spec, place.Output, *launcher.detach); err != nil {
			return err
		}
		watcher, err := launcher.launch(place)
		curves.draw(cmd, watcher)
		if watcher == nil || err != nil {
			return err
		}
		if took := watcher.result.GetElapsed().AsDuration(); *budget > 0 && took > *budget {
			notef(cmd, "Note: that took %.2f s, which is over the budget.", took.Seconds())
		}
		return launcher.show(newJobReport(watcher.started, watcher.result, place.Output))
	}
}
