//go:build gpu

package nvrtc

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cuda/internal/plan"
	"github.com/hjlearn/hjlearn/kernels/kerneltest"
)

func useToolkit(t *testing.T) {
	t.Helper()
	if os.Getenv("CUDA_HOME") == "" {
		t.Skip("CUDA_HOME is unset, so the real NVRTC may be absent: run make test-gpu-code")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

// collector is a device that only gathers the routines of every module offered to it.
type collector struct{ kernels.Module }

func (*collector) Name() string { return "cuda (collector)" }

func (c *collector) Load(m *kernels.Module) (kernels.Machine, error) {
	c.Routines = append(c.Routines, m.Routines...)
	return nil, errors.ErrUnsupported
}

func TestEveryCaseCompiles(t *testing.T) {
	useToolkit(t)
	var all collector
	for _, c := range kerneltest.Cases() {
		if _, err := c.Run(&all); !errors.Is(err, errors.ErrUnsupported) {
			t.Fatalf("%s: %v", c.Name, err)
		}
	}
	p, err := plan.New(&all.Module)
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
