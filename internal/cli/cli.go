// Package cli is the command line of both binaries: flags and printing.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/kernels"
)

// App is one of the two binaries.
type App struct {
	// OpenGPU is nil in hjlearn, which leaves GPU work to hjlearn-cuda.
	OpenGPU func() (kernels.Device, error)

	args  []string
	began time.Time
}

// Main runs a command line and returns its exit status.
func (a App) Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a.args, a.began = args, time.Now()
	root := &cobra.Command{
		Use:           "hjlearn",
		Short:         "Learn value functions for control systems",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(
		problemsCommand(), checkCommand(), a.trainCommand(), a.tuneCommand(), a.certifyCommand(), a.solveCommand(), importCommand(),
		evalCommand(), a.simulateCommand(), scoreCommand(), plotCommand(), exportCommand(),
		a.serveCommand(), a.workerCommand(), jobsCommand(), healthCommand(),
		a.studyCommand(), a.benchCommand(), a.selftestCommand(), a.childCommand(), checkerCommand(),
	)
	addCompletions(root)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.Execute()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[reported](err); ok {
		return int(status)
	}
	_, _ = fmt.Fprintln(stderr, "hjlearn:", err)
	if errors.Is(err, job.ErrInterrupted) {
		return job.ExitInterrupted
	}
	return job.ExitFailed
}

// reported is the exit status of a failure that has been explained already.
type reported int

func (r reported) Error() string { return fmt.Sprint("exit status ", int(r)) }

// takes checks that a command has one argument for each of the names.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != len(names) {
			return fmt.Errorf("%s takes %d argument(s) and got %d; usage: %s", cmd.Name(), len(names), len(args), cmd.UseLine())
		}
		return nil
	}
}

// params is the flag --set name=value, which may be repeated.
type params map[string]float64

func setFlag(cmd *cobra.Command) params {
	p := params{}
	cmd.Flags().Var(p, "set", "set one of the problem's parameters; may be repeated")
	return p
}

func (params) String() string { return "" }
func (params) Type() string   { return "name=value" }

func (p params) Set(text string) error {
	name, number, _ := strings.Cut(text, "=")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || math.IsNaN(value-value) {
		return errors.New("write name=number, such as speed=0.5")
	}
	p[strings.TrimSpace(name)] = value
	return nil
}

// report is a command's result, which is printed as text or marshalled as JSON.
type report interface{ text() string }

// jsonFlag adds --json, and returns the function that prints the command's result.
func jsonFlag(cmd *cobra.Command) func(report) error {
	asJSON := cmd.Flags().Bool("json", false, "print the result as one JSON object")
	return func(r report) error {
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(r)
		}
		_, err := io.WriteString(cmd.OutOrStdout(), r.text())
		return err
	}
}

// interruptible returns a context that Ctrl-C or SIGTERM ends. A second signal ends the process.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// notef tells the user something on standard error.
func notef(cmd *cobra.Command, format string, args ...any) { cmd.PrintErrf(format+"\n", args...) }
