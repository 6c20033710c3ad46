package cli

import (
	"fmt"
	"os"
	"path/filepath"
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
			return "", fmt.Errorf("name the file to write; usage: %s", cmd.UseLine())
		}
		for _, input := range inputs {
			if sameFile(input, *path) {
				return "", fmt.Errorf("the output would replace %s; name another with -o", input)
			}
		}
		return *path, atomicfile.Check(*path)
	}
}

// nameOutput gives train an -o after its problem if it has none. Only a file that the user names is replaced.
func nameOutput(cmd *cobra.Command, problem string) error {
	given := cmd.Flags().Changed
	if given("output") || given("detach") {
		return nil
	}
	path := strings.TrimSuffix(filepath.Base(problem), filepath.Ext(problem)) + ".safetensors"
	if _, err := os.Lstat(path); err == nil && !given("resume") {
		return fmt.Errorf("%s exists; replace it with -o %[1]s, or name another file", path)
	}
	return cmd.Flags().Set("output", path)
}

// spareFiles refuses an output that would replace one of the files that a problem reads.
func spareFiles(output, problem string, files []string) error {
	for _, file := range files {
		if sameFile(filepath.Join(filepath.Dir(problem), file), output) {
			return fmt.Errorf("the output would replace %s, which the problem reads; name another with -o", file)
		}
	}
	return nil
}

// spareNamesakes is spareFiles for a model or a job, which knows its files' names but not their folder.
func spareNamesakes(output string, files []string) error {
	for _, file := range files {
		if sameFile(filepath.Join(filepath.Dir(output), filepath.Base(file)), output) {
			return fmt.Errorf("the output would replace %s, and the problem reads a file of that name; name another", output)
		}
	}
	return nil
}

func filesOf(s *system.System) (files []string) {
	for _, m := range s.Maps {
		files = append(files, m.File)
	}
	return files
}

// traceFor is traceProblem for a command that will write the output.
func traceFor(output, nameOrPath string, set params) (*system.System, error) {
	s, err := traceProblem(nameOrPath, set)
	if err != nil {
		return nil, err
	}
	return s, spareFiles(output, nameOrPath, filesOf(s))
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
