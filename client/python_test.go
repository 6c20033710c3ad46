package client_test

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/hjlearn/hjlearn/internal/pythontest"
)

func TestThePythonExampleTrainsAndEvaluates(t *testing.T) {
	stubs := t.TempDir()
	protos, _ := filepath.Glob("../proto/hjlearn/v1/*.proto") // the pattern is sound
	pythontest.Run(t, ".", append([]string{"-m", "grpc_tools.protoc", "-I../proto", "--python_out=" + stubs, "--grpc_python_out=" + stubs}, protos...)...)
	t.Setenv("PYTHONPATH", stubs)
	printed := pythontest.Run(t, ".", "../examples/python/train_on_server.py")

	var value, pedal float64
	_, err := fmt.Sscanf(printed, "value %g with the pedal at %g", &value, &pedal)
	if left := 60 - 2 - 25.0*25/(2*8); err != nil || math.Abs(value-left) > 3 || pedal != -8 {
		t.Errorf("it printed %q, and full braking leaves %g", printed, left)
	}
}
