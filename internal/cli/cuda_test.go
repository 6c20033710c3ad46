package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestCommandsOnCUDA needs the built binaries, and a card or the emulator.
func TestCommandsOnCUDA(t *testing.T) {
	binary := os.Getenv("HJLEARN_BINARY")
	if binary == "" {
		t.Skip("HJLEARN_BINARY does not name an hjlearn with hjlearn-cuda beside it; `make test-gpu-commands` sets it")
	}
	onCUDA := func(args ...string) result {
		t.Helper()
		var stdout, stderr strings.Builder
		cmd := exec.Command(binary, append(args, "--device", "cuda")...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		_ = cmd.Run()
		return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}.succeeds(t)
	}
	if r := decode[selftestReport](t, onCUDA("selftest", "--json")); !strings.HasPrefix(r.Device, "cuda") || r.Passed == 0 {
		t.Errorf("selftest gave %+v", r)
	}
	path, flags := filepath.Join(t.TempDir(), "m.safetensors"), []string{"dubins", "--width=24", "--depth=3", "--batch=256", "--steps=600"}
	report := decode[jobReport](t, onCUDA(append([]string{"train", "-o", path, "--json"}, flags...)...))
	// Rounding sends the devices along different paths, which end about as far apart as two seeds do.
	if got, want := exactScore(t, path), exactScore(t, train(t, flags...)); report.Device != "cuda" || got.MSE > 2*want.MSE {
		t.Errorf("%s reached %+v, and the CPU %+v", report.Hardware, got, want)
	}
	starts := writeFile(t, "starts.csv", "x,y,theta\n0.3,-0.4,1.5\n")
	if cost := records(t, onCUDA("simulate", path, starts).stdout)[0].number(t, "cost"); cost < 0.15 || cost > 0.156 {
		t.Errorf("the rollout costs %v, and the best possible is 0.1558", cost)
	}
	onCUDA("tune", path, "-o", path+"2", "--steps=20", "--batch=128")
	onCUDA("train", "air3d", "-o", path, "--preset=paper", "--loss=sup", "--steps=24", "--width=16", "--batch=200")
}
