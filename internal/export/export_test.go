package export

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/pythontest"
)

func must[T any](t testing.TB, value T, err error) T {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	return must(t, content, err)
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	must(t, 0, os.WriteFile(path, content, 0o600))
}

func doubles(t *testing.T, content []byte) []float64 {
	t.Helper()
	numbers := make([]float64, len(content)/8)
	return must(t, numbers, binary.Read(bytes.NewReader(content), binary.LittleEndian, numbers))
}

// points returns the rows (t, state) as bytes.
func (s *subject) points() (content []byte) {
	n := len(s.states) / len(s.times)
	for row, t := range s.times {
		content, _ = binary.Append(content, binary.LittleEndian, append([]float64{t}, s.states[row*n:][:n]...))
	}
	return content
}

func (s *subject) checkNames(t *testing.T, got []byte) {
	t.Helper()
	if want := strings.Join(s.file.System.StateNames(), "|"); string(got) != want {
		t.Errorf("%s: got the names %q, want %q", s.name, got, want)
	}
}

func python(t *testing.T, folder, script string) {
	t.Helper()
	pythontest.Run(t, folder, "-c", string(read(t, "testdata/"+script)))
}

func TestONNXRuntimeAgrees(t *testing.T) {
	folder, all := t.TempDir(), subjects(t)
	for _, s := range all {
		s.save(t, folder, ".onnx")
		write(t, filepath.Join(folder, s.name+".points"), s.points())
	}
	python(t, folder, "onnx_answers.py")
	for _, s := range all {
		s.compare(t, doubles(t, read(t, filepath.Join(folder, s.name+".answers"))))
		s.checkNames(t, read(t, filepath.Join(folder, s.name+".names")))
	}
}

// driver answers for the rows on its standard input, and prints the states' names as errors.
const driver = `#include <stdio.h>
#define NAME_HEADER
#include "name.c"
int main(void) {
  double row[1 + NAME_STATES];
  for (int i = 0; i < NAME_STATES; i++) fprintf(stderr, "%s%s", i ? "|" : "", name_names[i]);
  while (fread(row, sizeof row, 1, stdin) == 1) {
    name_answer a = name_evaluate(ARGUMENTS);
    double truth = a.in_domain;
    fwrite(&a, sizeof a.value, 1 + NAME_STATES + NAME_CONTROLS + NAME_DISTURBANCES, stdout);
    fwrite(&truth, sizeof truth, 1, stdout);
#ifdef NAME_CERTIFIED_LEVEL
    truth = a.certified;
    fwrite(&truth, sizeof truth, 1, stdout);
#endif
  }
  return 0;
}
`

func compile(t *testing.T, folder string, args ...string) ([]byte, error) {
	t.Helper()
	cmd := exec.Command("gcc", append([]string{"-Wall", "-Wextra", "-pedantic", "-Werror"}, args...)...)
	if cmd.Dir = folder; cmd.Err != nil {
		t.Skip("gcc is not installed")
	}
	return cmd.CombinedOutput()
}

func TestCompiledCAgrees(t *testing.T) {
	folder := t.TempDir()
	for _, s := range subjects(t) {
		arguments := "row[0], row + 1"
		if s.file.Law != nil {
			arguments = "row + 1"
		}
		spell := strings.NewReplacer("NAME", strings.ToUpper(s.name), "name_", s.name+"_", "name.c", s.name+".c", "ARGUMENTS", arguments)
		write(t, filepath.Join(folder, "driver.c"), []byte(spell.Replace(driver)))
		if output, err := compile(t, folder, "-std=c99", "driver.c", s.save(t, folder, ".c"), "-lm"); err != nil {
			t.Fatalf("%s: %s", s.name, output)
		}
		var names bytes.Buffer
		cmd := exec.Command(filepath.Join(folder, "a.out"))
		cmd.Stdin, cmd.Stderr = bytes.NewReader(s.points()), &names
		output, err := cmd.Output()
		s.compare(t, doubles(t, must(t, output, err)))
		s.checkNames(t, names.Bytes())
	}
	if output, _ := compile(t, folder, "-fsyntax-only", "-ffast-math", "air3d.c"); !bytes.Contains(output, []byte("without -ffast-math")) {
		t.Errorf("with -ffast-math, gcc says %q", output)
	}
}

func TestAnyFileNameGivesACName(t *testing.T) {
	for name, want := range map[string]string{"My Car-2": "my_car_2", "3d": "model_3d", "θ": "model", "__x": "x"} {
		if c, err := newC(load(t, "format2/riccati"), name); err != nil || c.Prefix != want {
			t.Errorf("%q gives %q and %v", name, c.Prefix, err)
		}
	}
}

func TestNumPyAndSciPyReadTheGrids(t *testing.T) {
	folder := t.TempDir()
	all := slices.DeleteFunc(subjects(t), func(s *subject) bool { return s.name == "operations" })
	for i, s := range all {
		if s.file.Grid == nil {
			s.options.Nodes = []int{5, 4, 3, 2, 2, 2}[:len(s.model.States())]
		}
		if s.file.Grid == nil && s.file.Law == nil {
			s.options.Slices = 3 - 2*(i%2)
		}
		if s.name == "rough" {
			s.file.System.States[0].Name = awkward
		}
		s.save(t, folder, ".npz")
		s.save(t, folder, ".mat")
	}
	python(t, folder, "grid_rows.py")
	for _, s := range all {
		for _, extension := range []string{".npz", ".mat"} {
			path, evaluator := filepath.Join(folder, s.name+extension), s.model.NewEvaluator()
			rows := slices.Collect(slices.Chunk(doubles(t, read(t, path+".rows")), 2+len(s.model.States())))
			for _, row := range rows {
				last := len(row) - 1
				want := evaluator.Evaluate(row[0], row[1:last])
				if s.options.Nodes != nil && !s.file.System.OnMaps(make([]float64, s.file.System.ExtentRegisters()), row[0], row[1:last]) {
					if !math.IsNaN(row[last]) {
						t.Fatalf("%s has the row %v beyond its map", path, row)
					}
				} else if !(math.Abs(row[last]-want.Value) <= s.tolerance*max(1, math.Abs(want.Value))) {
					t.Fatalf("%s has the row %v, and the value there is %v", path, row, want.Value)
				}
			}
			if last := rows[len(rows)-1][0]; s.file.Law == nil && last != s.model.Horizon() {
				t.Errorf("%s ends at the time %v", path, last)
			}
			if grid := s.file.Grid; grid != nil && len(rows) != len(grid.Values) {
				t.Errorf("%s has %d values of the model's %d", path, len(rows), len(grid.Values))
			}
			s.checkNames(t, read(t, path+".names"))
		}
	}
}

func TestWhatCannotBeExportedIsRefusedAndLosesNothing(t *testing.T) {
	air3d, law, large := newSubject(t, "", load(t, "format1/air3d")), newSubject(t, "", load(t, "format2/riccati")), roughGrid(t)
	large.file.Grid.Values = make([]float32, maxCNumbers+1)
	stopped, stop := context.WithCancel(context.Background())
	stop()
	for _, c := range []struct {
		subject   *subject
		extension string
		options   Options
		want      string
	}{
		{air3d, ".h5", Options{}, ".onnx, .c, .npz, .mat"},
		{air3d, "", Options{}, ".onnx, .c, .npz, .mat"},
		{air3d, ".c", Options{Double: true}, "is for .onnx"},
		{air3d, ".ONNX", Options{Slices: 2}, "are for .npz"},
		{air3d, ".npz", Options{Nodes: []int{5, 5}}, "x, y, theta"},
		{air3d, ".npz", Options{Nodes: []int{1}}, "at least 2"},
		{air3d, ".mat", Options{Nodes: []int{1 << 40}}, "the limit is"},
		{air3d, ".mat", Options{Slices: -1}, "--slices must"},
		{law, ".mat", Options{Slices: 2}, "does not depend on time"},
		{everyOperation(t), ".npz", Options{}, "unit sphere"},
		{large, ".c", Options{}, "fewer --nodes"},
		{air3d, ".npz", Options{}, context.Canceled.Error()},
	} {
		path := filepath.Join(t.TempDir(), "old"+c.extension)
		write(t, path, []byte("old"))
		_, err := Save(stopped, path, c.subject.file, c.subject.model, c.options)
		if !strings.Contains(fmt.Sprint(err), c.want) || string(read(t, path)) != "old" {
			t.Errorf("%s with %+v: got %v, want %q", c.extension, c.options, err, c.want)
		}
	}
}
