package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/certify"
	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/internal/system"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

func (a App) certifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "certify MODEL",
		Short: "Find a set of states of which, with high confidence, almost none fail",
		Long: "Choose a level of the value, and show on fresh rollouts that, with confidence 1 - beta, at most the share\n" +
			"epsilon of the states beyond it fail under the model's controller. It fails if there is no such level.",
		Example: "  hjlearn certify air3d.safetensors -o air3d.safetensors",
		Args:    takes("MODEL"),
	}
	flags := cmd.Flags()
	spec := &pb.JobSpec{
		Epsilon: flags.Float64("epsilon", certify.DefaultEpsilon, "the share of the set that may fail"),
		Beta:    flags.Float64("beta", certify.DefaultBeta, "the chance of a false certificate"),
	}
	output := flags.StringP("output", "o", "", "write the model with its certificate to this file, which may be MODEL")
	flags.Int32Var(&spec.Steps, "steps", 0, "steps in each rollout, over which the control is held (default: the fewest that resolve the dynamics)")
	launcher := a.launcherFlags(cmd, spec)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		spec.Subject = &pb.JobSpec_Certify{Certify: args[0]}
		place := job.Place{Output: *output, Began: a.began}
		if *output == "" && !*launcher.detach { // a job always writes its model
			folder, err := os.MkdirTemp("", "hjlearn-certify")
			if err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(folder) }()
			place.Output = filepath.Join(folder, pb.ModelFile)
		}
		w, err := launcher.launch(place)
		switch {
		case w == nil:
			return err
		case err == nil:
			return launcher.show(newCertifyReport(w.started, w.result.GetCertificate(), w.result.GetElapsed().AsDuration(), *output))
		case w.refused != nil:
			return errors.Join(err, launcher.show(newCertifyReport(w.started, w.refused, time.Since(a.began), "")))
		}
		return err
	}
	return cmd
}

type certifyReport struct {
	Certified          bool     `json:"certified"`
	Level              float64  `json:"level"`
	Epsilon            float64  `json:"epsilon"`
	Beta               float64  `json:"beta"`
	Volume             float64  `json:"volume"`
	ClaimedVolume      float64  `json:"claimed_volume"`
	ClaimedFailureRate float64  `json:"claimed_failure_rate"`
	Samples            int32    `json:"samples"`
	Failures           int32    `json:"failures"`
	Attempts           int32    `json:"attempts"`
	Horizon            float64  `json:"horizon"`
	Step               float64  `json:"step"`
	Opponents          []string `json:"opponents,omitempty"`
	Model              string   `json:"model,omitempty"`
	runReport

	kind system.Kind
}

func newCertifyReport(started *pb.Started, c *pb.Certificate, took time.Duration, output string) certifyReport {
	return certifyReport{
		Certified: c.GetCertified(), Level: c.GetLevel(), Epsilon: c.GetEpsilon(), Beta: c.GetBeta(),
		Volume: c.GetVolume(), ClaimedVolume: c.GetClaimedVolume(), ClaimedFailureRate: c.GetClaimedFailureRate(),
		Samples: c.GetSamples(), Failures: c.GetFailures(), Attempts: c.GetAttempts(),
		Horizon: c.GetHorizon(), Step: c.GetStep(), Opponents: c.GetOpponents(),
		Model: output, runReport: newRunReport(started, took), kind: system.Kind(c.GetKind()),
	}
}

func (r certifyReport) text() string {
	if !r.Certified {
		return "" // the error says it all
	}
	side := fmt.Sprintf("above %.4g", r.Level)
	if r.kind != system.Avoid {
		side = fmt.Sprintf("below %.4g", 0-r.Level)
	}
	text := fmt.Sprintf("Certified the states whose value at t = %g is %s, in %.1f s on %s.\n", r.Horizon, side, r.Seconds, r.Hardware) +
		fmt.Sprintf("  %6.2f %% of the domain is certified\n", 100*r.Volume) +
		fmt.Sprintf("  %6.2f %% is claimed by the model, and %.2g %% of that fails\n", 100*r.ClaimedVolume, 100*r.ClaimedFailureRate) +
		fmt.Sprintf("  %d of %d fresh rollouts from the certified set fail, at attempt %d\n", r.Failures, r.Samples, r.Attempts) +
		fmt.Sprintf("With confidence 1 - %g, at most %.3g %% of that set fails within the horizon under the model's control, renewed every %.3g.\n",
			r.Beta, 100*r.Epsilon, r.Step)
	if len(r.Opponents) > 0 {
		text += "That holds against these opponents only: " + strings.Join(r.Opponents, ", and ") + ". A stronger one may exist.\n"
	}
	if r.kind == system.Forward {
		text += "So those states can be reached. That says nothing of the others: it is no bound on where the state can be.\n"
	}
	if r.Model == "" {
		return text + "The certificate was not stored; -o writes the model with it.\n"
	}
	return text + "Wrote " + r.Model + " with the certificate.\n"
}
