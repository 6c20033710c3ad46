package cli

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// cudaRunner needs the built binaries, and a card or the emulator.
func cudaRunner(t *testing.T) func(args ...string) result {
	binary := os.Getenv("HJLEARN_BINARY")
	if binary == "" {
		t.Skip("HJLEARN_BINARY does not name an hjlearn with hjlearn-cuda beside it; `make test-gpu-commands` sets it")
	}
	return func(args ...string) result {
		t.Helper()
		var stdout, stderr strings.Builder
		cmd := exec.Command(binary, append(args, "--device", "cuda")...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		_ = cmd.Run()
		return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}.succeeds(t)
	}
}

func TestCommandsOnCUDA(t *testing.T) {
	onCUDA := cudaRunner(t)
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
	// Both devices draw the same states, so only rounding parts their certificates.
	certify := []string{"certify", path, "--epsilon=0.02", "--beta=0.01", "--json"}
	got, want := decode[certifyReport](t, onCUDA(certify...)), decode[certifyReport](t, run(t, "", append(certify, "--device=cpu")...))
	if !got.Certified || got.Device != "cuda" || math.Abs(got.Volume-want.Volume) > 0.005 || math.Abs(got.ClaimedVolume-want.ClaimedVolume) > 1e-4 {
		t.Errorf("CUDA certified %+v, and the CPU %+v", got, want)
	}
	onCUDA("tune", path, "-o", path+"2", "--steps=20", "--batch=128")
	onCUDA("train", "air3d", "-o", path, "--preset=paper", "--loss=sup", "--steps=24", "--width=16", "--batch=200")
}

func TestFeedbackOnCUDA(t *testing.T) {
	onCUDA, path := cudaRunner(t), filepath.Join(t.TempDir(), "m.safetensors")
	problem := writeFile(t, "cubic.star", "x = state('x', -2, 2)\nu = control('u')\ndynamics({x: u - x * x * x})\nminimize(x * x + u * u, horizon = 6)")
	for _, flags := range [][]string{{"--width=16", "--depth=2", "--steps=200"}, {"--degree=8", "--steps=3"}} {
		report := decode[jobReport](t, onCUDA(append([]string{"train", problem, "-o", path, "--json", "--batch=32", "--method=closed-loop"}, flags...)...))
		if v := report.Verdict; report.Device != "cuda" || math.Abs(v.Gap) > 0.005 || v.LQR.Cost < 1.02*v.Cost {
			t.Errorf("%v on %s: %+v", flags, report.Hardware, v.FeedbackVerdict)
		}
	}
	starts := writeFile(t, "starts.csv", "x\n1.5\n")
	got, want := onCUDA("simulate", path, starts), run(t, "", "simulate", path, starts, "--device=cpu").succeeds(t)
	if math.Abs(records(t, got.stdout)[0].number(t, "cost")-records(t, want.stdout)[0].number(t, "cost")) > 1e-8 {
		t.Errorf("CUDA gives %s and the CPU %s", got.stdout, want.stdout)
	}
}
