package cli

import (
	"runtime"
	"strings"
	"testing"
)

func TestAShellCanCompleteProblemsAndChoices(t *testing.T) {
	t.Chdir("../../examples")
	for line, want := range map[string]string{
		"train dub":                 "dubins\ndubins_reach_avoid\n:",
		"check bi":                  "bicycle.star\n:",
		"check ../":                 ":0",
		"import x.pth --problem ai": "air3d\n:",
		"train air3d --preset ":     "fast\naccurate\npaper\n:",
		"exp":                       "export\t",
	} {
		if got := run(t, "", strings.Split("__complete "+line, " ")...).succeeds(t).stdout; !strings.HasPrefix(got, want) {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
	mentions(t, run(t, "", "completion", "bash").succeeds(t).stdout, "__start_hjlearn")
	mentions(t, run(t, "", "--version").succeeds(t).stdout, "hjlearn version ", runtime.Version())
}
