package cli

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/hjlearn/hjlearn/internal/pythontest"
)

func TestExportWritesTheFormatOfTheExtension(t *testing.T) {
	const stored = "../../testdata/format1/certified.safetensors"
	path := filepath.Join(t.TempDir(), "My Car.C")
	mentions(t, run(t, "", "export", stored, "-o", path).succeeds(t).stdout, "my_car_evaluate")
	mentions(t, readFile(t, path), "#define MY_CAR_CERTIFIED_LEVEL")
	report := decode[exportReport](t, run(t, "", "export", stored, "-o", path+".npz", "--nodes", "4", "--slices", "2", "--json"))
	mentions(t, report.Summary, "4×4×4 nodes at 2 time")

	run(t, "", "export", stored, "-o", path+".h5").failsWith(t, ".onnx, .c, .npz, .mat")
	run(t, "", "export", stored).failsWith(t, "name the file")
	run(t, "", "export", path, "-o", path+".onnx").failsWith(t, "not an hjlearn model")
}

func TestThePythonExampleRunsAnExport(t *testing.T) {
	const stored = "../../testdata/format1/air3d.safetensors"
	path := filepath.Join(t.TempDir(), "air3d.onnx")
	run(t, "", "export", stored, "-o", path).succeeds(t)
	want := records(t, run(t, "x,y,theta\n0.9,0.1,3.14\n", "eval", stored, "-").succeeds(t).stdout)[0]
	printed := pythontest.Run(t, ".", "../../examples/python/run_onnx.py", path, "0.9", "0.1", "3.14")
	var value float64
	if _, err := fmt.Sscanf(printed, "value %g", &value); err != nil || math.Abs(value-want.number(t, "value")) > 1e-5 {
		t.Errorf("it printed %q for %v", printed, want)
	}
	mentions(t, printed, "{'u': "+want["u"])
}
