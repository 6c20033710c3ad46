//go:build gpu

package nvrtc

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cuda/internal/plan"
	"github.com/hjlearn/hjlearn/kernels/kerneltest"
	"github.com/hjlearn/hjlearn/problems"
)

func useToolkit(t *testing.T) {
	t.Helper()
	if os.Getenv("CUDA_HOME") == "" {
		t.Skip("CUDA_HOME is unset, so the real NVRTC may be absent: run make test-gpu-code")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

// collector is a device that only gathers the routines of every module of its precision.
type collector struct{ kernels.Module }

func (*collector) Name() string { return "cuda (collector)" }

func (c *collector) Load(m *kernels.Module) (kernels.Machine, error) {
	if m.Double == c.Double {
		c.Routines = append(c.Routines, m.Routines...)
	}
	return nil, errors.ErrUnsupported
}

func TestEveryCaseCompiles(t *testing.T) {
	useToolkit(t)
	for _, double := range []bool{false, true} {
		all := collector{kernels.Module{Double: double}}
		for _, c := range kerneltest.Cases() {
			if _, err := c.Run(&all); !errors.Is(err, errors.ErrUnsupported) {
				t.Fatalf("%s: %v", c.Name, err)
			}
		}
		all.compile(t)
	}
}

func TestTrainingAndRolloutsCompile(t *testing.T) {
	useToolkit(t)
	for _, name := range []string{"air3d", "publisher"} { // the commonest, and the one with most operands
		source, err := problems.Builtin(name)
		if err != nil {
			t.Fatal(err)
		}
		s, err := problems.Trace(source, nil)
		if err != nil {
			t.Fatal(err)
		}
		run, err := reach.NewTraining(nil, s, reach.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var all collector
		_, training := run.TimeStep(&all)
		_, simulation := reach.NewSimulator(&all, run.File, 1000)
		if !errors.Is(training, errors.ErrUnsupported) || !errors.Is(simulation, errors.ErrUnsupported) {
			t.Fatal(training, simulation)
		}
		all.compile(t)
	}
}

func (c *collector) compile(t *testing.T) {
	t.Helper()
	p, err := plan.New(&c.Module)
	if err != nil {
		t.Fatal(err)
	}
	for _, architecture := range []string{"sm_89", "sm_90"} {
		cubin, err := Compile(p.Source, architecture)
		if err != nil {
			t.Fatal(err)
		}
		file, err := elf.NewFile(bytes.NewReader(cubin))
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range p.Kernels {
			if file.Section(".text."+name) == nil {
				t.Errorf("the code for %s lacks kernel %s", architecture, name)
			}
		}
	}
}

func TestFailuresSayWhatToDo(t *testing.T) {
	useToolkit(t)
	for _, test := range []struct{ source, architecture, want string }{
		{"", "sm_9999", "a CUDA toolkit that supports this GPU"},
		{"__global__ void f() { misspelt(); }", "sm_89", `"misspelt" is undefined`},
	} {
		if _, err := Compile(test.source, test.architecture); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
