package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/problems"
)

type problemSummary struct {
	Name    string      `json:"name"`
	Kind    system.Kind `json:"kind"`
	States  []string    `json:"states"`
	Summary string      `json:"summary"`
}

func summarize(s *system.System) problemSummary {
	summary, _, _ := strings.Cut(strings.TrimSpace(s.Doc), "\n")
	return problemSummary{s.Name, s.Kind, s.StateNames(), summary}
}

type problemList struct {
	Problems []problemSummary `json:"problems"`
}

func (l problemList) text() string {
	const format = "%-20s %6v  %-8s %s\n"
	text := fmt.Sprintf(format, "name", "states", "kind", "summary")
	for _, p := range l.Problems {
		text += fmt.Sprintf(format, p.Name, len(p.States), p.Kind, p.Summary)
	}
	return text
}

type problemSource struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

func (s problemSource) text() string { return s.Source }

func problemsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "problems [NAME]",
		Short:   "List the built-in problems, or print one's source to start from",
		Example: "  hjlearn problems\n  hjlearn problems dubins > robot.star",
		Args:    cobra.MaximumNArgs(1),
	}
	show := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 {
			source, err := problems.Builtin(args[0])
			if err != nil {
				return err
			}
			return show(problemSource{source.Name, source.Text})
		}
		var list problemList
		for _, source := range problems.Builtins() {
			s, err := problems.Trace(source, nil)
			if err != nil {
				return err
			}
			list.Problems = append(list.Problems, summarize(s))
		}
		return show(list)
	}
	return cmd
}
