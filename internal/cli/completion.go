package cli

import (
	"maps"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/deepreach"
	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/problems"
)

// version is the module's, which Go takes from the tag or commit.
func version() string {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		module = info.Main.Version
	}
	return module + " " + runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH
}

// addCompletions teaches a shell the built-in problems and the words that flags take.
func addCompletions(root *cobra.Command) {
	choices := maps.Clone(job.Choices)
	choices["form"] = []string{string(deepreach.Plain), string(deepreach.Diff), string(deepreach.Exact)}
	for _, cmd := range root.Commands() {
		if usage := strings.Fields(cmd.Use); len(usage) > 1 && slices.Contains([]string{"PROBLEM", "[PROBLEM]", "[NAME]"}, usage[1]) {
			cmd.ValidArgsFunction = completeProblem
		}
		// Registering fails only where the command has no such flag.
		_ = cmd.RegisterFlagCompletionFunc("problem", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return completeProblem(cmd, nil, typed)
		})
		for name, words := range choices {
			_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

// completeProblem offers built-in names and problem files. If none fits, the shell offers any file.
func completeProblem(_ *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names, _ = filepath.Glob("*.star") // the pattern is sound
	for _, source := range problems.Builtins() {
		names = append(names, source.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
}
