package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writing(text string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, _ = io.WriteString(w, strings.Repeat(text, 1<<17))
		return result
	}
}

func TestOnlyACompleteFileReplacesTheOldOne(t *testing.T) {
	dir := t.TempDir()
	path, link, broken := filepath.Join(dir, "file"), filepath.Join(dir, "link"), errors.New("broken")
	if err := errors.Join(os.WriteFile(path, []byte("a"), 0o600), os.Symlink(path, link), Check(link)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		text, want string
		result     error
	}{{"b", "a", broken}, {"c", "c", nil}} {
		err := Write(link, writing(c.text, c.result))
		content, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		entries, _ := os.ReadDir(dir)
		if !errors.Is(err, c.result) || string(content[:1]) != c.want || info.Mode().Perm() != 0o600 || len(entries) != 2 {
			t.Errorf("writing %s: error %v, content %.1s, mode %v, %d files", c.text, err, content, info.Mode(), len(entries))
		}
	}
}

func TestErrorsNameTheCallersPath(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "file"), os.DevNull} {
		if err := Check(path); err == nil || !strings.Contains(err.Error(), "cannot write "+path+": ") {
			t.Errorf("Check(%s) = %v", path, err)
		}
	}
}
