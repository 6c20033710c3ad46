package cli

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// pretendGPU is the CPU under a GPU's name.
type pretendGPU struct{ cpu.Device }

func (pretendGPU) Name() string { return "cuda (pretend)" }

// TestMain lets the test binary stand in for both commands, under their names.
func TestMain(m *testing.M) {
	var app App
	switch filepath.Base(os.Args[0]) {
	case "hjlearn":
	case "hjlearn-cuda":
		app.OpenGPU = func() (kernels.Device, error) {
			_, _ = os.Stdout.WriteString(os.Getenv("GPU_NOISE"))
			if reason := os.Getenv("GPU_FAULT"); reason != "" {
				return nil, errors.New(reason)
			}
			return pretendGPU{cpu.New()}, nil
		}
	default:
		os.Exit(m.Run())
	}
	os.Exit(app.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// install makes the named commands the only ones on PATH.
func install(t *testing.T, names ...string) {
	t.Helper()
	dir := t.TempDir()
	self, err := os.Executable()
	for _, name := range names {
		err = errors.Join(err, os.Symlink(self, filepath.Join(dir, name)))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

// signalled runs hjlearn in a process of its own, and signals it once it has made a step.
func signalled(t *testing.T, signal os.Signal, args ...string) result {
	t.Helper()
	cmd := exec.Command("hjlearn", args...)
	pipe, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	stderr := bufio.NewReader(pipe)
	_, _ = stderr.ReadString('[')
	_ = cmd.Process.Signal(signal)
	rest, _ := io.ReadAll(stderr)
	_ = cmd.Wait()
	return result{stderr: string(rest), status: cmd.ProcessState.ExitCode()}
}

var small = []string{"--width", "16", "--depth", "2", "--batch", "128"}

func trainArgs(output string, more ...string) []string {
	return slices.Concat([]string{"train", "dubins", "-o", output}, small, more)
}

// endless is a run that a signal is sure to find unfinished.
const endless = "--steps=10000000"

// soonAfter returns the flag that ends a checkpoint's run after 50 more steps.
func soonAfter(t *testing.T, checkpoint string) string {
	t.Helper()
	file, err := modelfile.Load(checkpoint)
	if err != nil {
		t.Fatal(err)
	}
	return "--steps=" + strconv.Itoa(file.LastRun().Steps+50)
}

func TestCtrlCLeavesAUsableModelAndResumeGoesOn(t *testing.T) {
	install(t, "hjlearn", "hjlearn-cuda")
	for _, device := range []string{"cpu", "cuda"} {
		path := filepath.Join(t.TempDir(), "m.safetensors")
		stopped := signalled(t, os.Interrupt, trainArgs(path, endless, "--device", device)...)
		stopped.failsWith(t, "interrupted", path+" holds", "--resume")
		answer := run(t, "x,y,theta\n0.5,0,0\n", "eval", path, "-").succeeds(t)
		if stopped.status != job.ExitInterrupted || records(t, answer.stdout)[0]["in_domain"] != "false" {
			t.Errorf("%s: status %d, and the untrained horizon gave %q", device, stopped.status, answer.stdout)
		}
		run(t, "", "tune", path, "-o", path+"2").failsWith(t, "not finished")
		run(t, "", "train", "air3d", "-o", path, "--resume").failsWith(t, "another problem")
		run(t, "", "train", "dubins", "-o", path, "--resume", "--set", "radius=0.3").failsWith(t, "parameters")
		run(t, "", "train", "dubins", "-o", path, "--resume", "--width", "8").failsWith(t, "another width")
		resumed := run(t, "", "train", "dubins", "-o", path, "--resume", soonAfter(t, path), "--json")
		mentions(t, resumed.stderr, "from step")
		if files, _ := os.ReadDir(filepath.Dir(path)); decode[jobReport](t, resumed).Steps <= 50 || len(files) != 1 {
			t.Errorf("%s: resuming gave %s and left %v", device, resumed.stdout, files)
		}
	}
}

func TestAFinishedModelOutlivesAStoppedRun(t *testing.T) {
	install(t, "hjlearn")
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		path := trainedModel(t)
		before := readFile(t, path)
		signalled(t, signal, trainArgs(path, endless)...)
		if readFile(t, path) != before {
			t.Errorf("%v changed the finished model", signal)
		}
		run(t, "x,y,theta\n0.5,0,0\n", "eval", path+".checkpoint", "-").succeeds(t)
		run(t, "", trainArgs(path, "--resume", soonAfter(t, path+".checkpoint"))...).succeeds(t)
		if readFile(t, path) == before {
			t.Errorf("after %v, resuming did not replace the model", signal)
		}
	}
}

func TestAnotherStoppedRunIsNotReplaced(t *testing.T) {
	install(t, "hjlearn")
	path := filepath.Join(t.TempDir(), "m.safetensors")
	signalled(t, os.Interrupt, trainArgs(path, endless)...)
	first := readFile(t, path)
	mentions(t, signalled(t, os.Interrupt, trainArgs(path, endless, "--seed=2")...).stderr, path+".checkpoint holds")
	if readFile(t, path) != first {
		t.Error("the first run was lost")
	}
}

func TestAPoorModelSaysSoWhereverItIsUsed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.safetensors")
	mentions(t, run(t, "", "train", "drone", "-o", path, "--steps=5", "--device=cpu").succeeds(t).stdout, "POOR", "calls safe fail")
	mentions(t, run(t, "v,z,k\n0,1,12\n", "eval", path, "-").succeeds(t).stderr, "POOR", "calls safe fail")
}

func TestAForgottenResumeLosesNoLongRun(t *testing.T) {
	path := trainedModel(t)
	file, err := modelfile.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	file.Runs[0].Progress, file.Runs[0].Elapsed = 0.5, time.Hour
	if err := file.Save(path + ".checkpoint"); err != nil {
		t.Fatal(err)
	}
	run(t, "", trainArgs(path)...).failsWith(t, "1h0m0s of unfinished training", "--resume")
}

func TestChoosingTheDevice(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.safetensors")
	on := func(device string) result {
		return run(t, "", trainArgs(path, "--steps=30", "--json", "--device", device)...)
	}
	chooses := func(r result, want string) {
		t.Helper()
		if got := decode[jobReport](t, r).Device; got != want || !strings.Contains(r.stderr, "dubins on "+want) {
			t.Errorf("ran on %s, want %s; it said %q", got, want, r.stderr)
		}
	}
	install(t)
	chooses(on("auto"), "cpu")
	local := readFile(t, path)
	on("cuda").failsWith(t, "make gpu")

	install(t, "hjlearn-cuda")
	t.Setenv("GPU_NOISE", "a library's chatter\n")
	chooses(on("cpu"), "cpu")
	chooses(on("auto"), "cuda")
	if readFile(t, path) != local {
		t.Error("the child process trained another model")
	}
	t.Setenv("GPU_NOISE", "")
	run(t, "", "train", "dubins", "-o", path, "--set", "nothing=1").failsWith(t, "nothing", "radius")
	run(t, "", "bench", "--width", "-1").failsWith(t, "width must be")

	t.Setenv("GPU_FAULT", "the driver is too old")
	on("cuda").failsWith(t, "the driver is too old")
	fallback := on("auto")
	chooses(fallback, "cpu")
	mentions(t, fallback.stderr, "Using the CPU", "the driver is too old")
}

func TestBadJobsAreRefusedAndTouchNothing(t *testing.T) {
	path := writeFile(t, "precious", "precious")
	problem := writeFile(t, "p.star", "x = state('x', 0, 1)\ndynamics({x: x**2})\n")
	for want, args := range map[string][]string{
		"choose from fast, accurate, paper": {"train", "air3d", "--preset", "quick"},
		"choose from mean, sup":             {"train", "air3d", "--loss", "max"},
		"choose from auto, cpu, cuda":       {"train", "air3d", "--device", "gpu"},
		"budget must be above 0":            {"train", "air3d", "--budget", "0s"},
		"steps must be at least 1":          {"train", "air3d", "--steps", "0"},
		"batch must be from 1":              {"train", "air3d", "--batch", "-5"},
		"not enough memory":                 {"train", "air3d", "--width", "65536", "--depth", "64"},
		"name=number":                       {"train", "air3d", "--set", "speed"},
		"nothing to resume":                 {"train", "air3d", "--resume", "-o", path + "2"},
		"cannot write":                      {"train", "air3d", "-o", path + "/below"},
		"replace the problem file":          {"train", problem, "-o", problem},
		"p.star:2:":                         {"train", problem},
		"truncated":                         {"tune", writeFile(t, "cut", readFile(t, trainedModel(t))[:5000])},
		"can ruin a model":                  {"tune", path, "--preset", "paper"},
	} {
		run(t, "", slices.Insert(args, 2, "-o", path)...).failsWith(t, want)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); readFile(t, path) != "precious" || len(files) != 1 {
		t.Errorf("the folder now holds %v", files)
	}
}

func TestTuningKeepsOnlyABetterModel(t *testing.T) {
	path := train(t, "dubins", "--width", "24", "--depth", "3", "--batch", "256", "--steps", "250")
	tuned := path + "2"
	better := decode[jobReport](t, run(t, "", "tune", path, "-o", tuned, "--steps", "1000", "--batch", "512", "--json"))
	before, after := exactScore(t, path), exactScore(t, tuned)
	if !better.Tuning.Changed || after.MaxError >= before.MaxError || after.MSE > before.MSE {
		t.Errorf("tuning reported %+v, and took the true errors from %+v to %+v", better.Tuning, before, after)
	}
	// Single samples make so noisy a gradient that tuning can only do harm.
	worse := run(t, "", "tune", tuned, "-o", path, "--steps", "150", "--batch", "1").succeeds(t)
	mentions(t, worse.stdout, "nothing better", "unchanged")
	if readFile(t, path) != readFile(t, tuned) {
		t.Error("the model changed although tuning found nothing better")
	}
	mentions(t, run(t, "", "tune", tuned, "-o", path, "--preset", "paper", "--steps", "200", "--batch", "64").succeeds(t).stdout, "WORSE")
	if literal := exactScore(t, path); literal.MSE <= after.MSE {
		t.Errorf("the literal method is known to do harm here, yet gave %+v", literal)
	}
}

type trueErrors struct {
	MSE       float64 `json:"mse"`
	MaxError  float64 `json:"max_error"`
	WrongSign float64 `json:"wrong_sign"`
}

func exactScore(t *testing.T, path string) trueErrors {
	t.Helper()
	return decode[trueErrors](t, run(t, "", "score", path, "exact", "--json"))
}

func TestBenchAndSelftestReport(t *testing.T) {
	install(t)
	bench := decode[benchReport](t, run(t, "", append([]string{"bench", "--json"}, small...)...))
	if len(bench.Steps) != 1 || bench.Steps[0].Preset != "paper" || bench.Steps[0].Width != 16 || !(bench.Steps[0].Milliseconds > 0) {
		t.Errorf("bench gave %+v", bench)
	}
	if r := decode[selftestReport](t, run(t, "", "selftest", "--json")); r.Passed == 0 || len(r.Failures) > 0 {
		t.Errorf("selftest gave %+v", r)
	}
}

func TestTrainNamesItsOutputButReplacesNothingUnasked(t *testing.T) {
	t.Chdir(t.TempDir())
	args := append([]string{"train", "air3d", "--steps=5", "--device=cpu"}, small...)
	run(t, "", args...).succeeds(t)
	first := readFile(t, "air3d.safetensors")
	mentions(t, run(t, "", append(args, "--seed=2")...).stderr, "air3d.safetensors exists")
	if readFile(t, "air3d.safetensors") != first {
		t.Error("the model was replaced")
	}
}
