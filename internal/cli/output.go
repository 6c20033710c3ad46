package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/problems"
)

// outputFlag adds -o to a command that makes a model without a job. It returns the function that
// gives the path, if a model can be written there without replacing one of the command's inputs.
func outputFlag(cmd *cobra.Command) func(inputs ...string) (string, error) {
	path := cmd.Flags().StringP("output", "o", "", "the model file to write")
	return func(inputs ...string) (string, error) {
		if *path == "" {
			return "", fmt.Errorf("name the model file to write; usage: %s", cmd.UseLine())
		}
		for _, input := range inputs {
			if sameFile(input, *path) {
				return "", fmt.Errorf("the output would replace %s; name another with -o", input)
			}
		}
		return *path, atomicfile.Check(*path)
	}
}

func traceProblem(nameOrPath string, set params) (*system.System, error) {
	source, err := problems.Find(nameOrPath)
	if err != nil {
		return nil, err
	}
	return problems.Trace(source, set)
}

// poorLine ends the report on a model that has faults.
func poorLine(faults []string) string {
	if len(faults) == 0 {
		return ""
	}
	return fmt.Sprintf("This model is POOR: %s.\n", strings.Join(faults, "; "))
}
