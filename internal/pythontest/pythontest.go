// Package pythontest runs Python for tests.
package pythontest

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Run returns what a Python command line prints. If Python or a package is missing it skips the test,
// unless HJLEARN_PYTHON names the Python to use.
func Run(t testing.TB, folder string, args ...string) string {
	t.Helper()
	named := os.Getenv("HJLEARN_PYTHON")
	var stderr strings.Builder
	cmd := exec.Command(cmp.Or(named, "python3"), args...)
	cmd.Dir, cmd.Stderr = folder, &stderr
	output, err := cmd.Output()
	if named == "" && (cmd.Err != nil || strings.Contains(stderr.String(), "ModuleNotFoundError")) {
		t.Skipf("Python or a package is missing: %v\n%s", err, &stderr)
	}
	if err != nil {
		t.Fatalf("%v\n%s%s", err, output, &stderr)
	}
	return string(output)
}
