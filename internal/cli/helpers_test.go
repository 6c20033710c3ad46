package cli

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// result is what a command line did.
type result struct {
	stdout, stderr string
	status         int
}

// run runs a command line of hjlearn.
func run(t testing.TB, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	status := App{}.Main(args, strings.NewReader(stdin), &stdout, &stderr)
	return result{stdout.String(), stderr.String(), status}
}

// succeeds ends the test unless the command succeeded.
func (r result) succeeds(t testing.TB) result {
	t.Helper()
	if r.status != 0 {
		t.Fatalf("exit status %d: %s", r.status, r.stderr)
	}
	return r
}

// failsWith checks that the command failed with a message that has all the words.
func (r result) failsWith(t testing.TB, words ...string) {
	t.Helper()
	if r.status == 0 {
		t.Errorf("the command succeeded, and printed %q", r.stdout)
	}
	mentions(t, r.stderr, words...)
}

func mentions(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

// decode returns the JSON that a successful command printed.
func decode[T any](t testing.TB, r result) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.succeeds(t).stdout), &value); err != nil {
		t.Fatalf("%v in %q", err, r.stdout)
	}
	return value
}

// record is a row of CSV, by the names of its columns.
type record map[string]string

func records(t testing.TB, text string) []record {
	t.Helper()
	lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(lines) == 0 {
		t.Fatalf("%q is not CSV: %v", text, err)
	}
	rows := make([]record, len(lines)-1)
	for i, cells := range lines[1:] {
		rows[i] = record{}
		for column, name := range lines[0] {
			rows[i][name] = cells[column]
		}
	}
	return rows
}

func (r record) number(t testing.TB, column string) float64 {
	t.Helper()
	number, err := strconv.ParseFloat(r[column], 64)
	if err != nil {
		t.Fatalf("column %s of %v: %v", column, r, err)
	}
	return number
}

// writeFile returns the path of a new file in a folder of its own.
func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// train returns the path of a model that was trained with the given problem and flags.
func train(t testing.TB, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.safetensors")
	run(t, "", append([]string{"train", "--device", "cpu", "-o", path}, args...)...).succeeds(t)
	return path
}

var trained struct {
	sync.Mutex
	content string
}

// trainedModel returns the path of the test's own copy of a rough model of air3d, which is trained once.
func trainedModel(t testing.TB) string {
	t.Helper()
	trained.Lock()
	defer trained.Unlock()
	if trained.content == "" {
		trained.content = readFile(t, train(t, "air3d", "--steps", "500", "--width", "64", "--batch", "256"))
	}
	return writeFile(t, "air3d.safetensors", trained.content)
}
