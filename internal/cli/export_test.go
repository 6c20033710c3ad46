package cli

import (
	"path/filepath"
	"testing"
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
