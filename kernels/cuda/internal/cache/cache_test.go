package cache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// moveCache points os.UserCacheDir below a folder, on every system.
func moveCache(t *testing.T, folder string) {
	t.Helper()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, folder)
	}
}

// builder numbers its results, so that each shows when it was built.
type builder struct{ builds int }

func (b *builder) expect(t *testing.T, want string, key ...string) {
	t.Helper()
	got, err := Get(key, func() ([]byte, error) {
		b.builds++
		return fmt.Appendf(nil, "build %d", b.builds), nil
	})
	if string(got) != want || err != nil {
		t.Errorf("Get(%q) = %q, %v; want %q", key, got, err, want)
	}
}

func TestEachKeyIsBuiltOnce(t *testing.T) {
	moveCache(t, t.TempDir())
	var b builder
	b.expect(t, "build 1", "ab", "c")
	b.expect(t, "build 2", "a", "bc")
	b.expect(t, "build 1", "ab", "c")
}

func TestFailureIsNotKept(t *testing.T) {
	moveCache(t, t.TempDir())
	if _, err := Get([]string{"key"}, func() ([]byte, error) { return nil, errors.ErrUnsupported }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want the build's error", err)
	}
	new(builder).expect(t, "build 1", "key")
}

func TestDamagedEntryIsBuiltAgain(t *testing.T) {
	moveCache(t, t.TempDir())
	var b builder
	b.expect(t, "build 1", "key")
	root, _ := os.UserCacheDir()
	entries, _ := filepath.Glob(filepath.Join(root, "hjlearn", "cuda", "*"))
	if len(entries) != 1 {
		t.Fatalf("the cache holds %q, want one entry", entries)
	}
	for i, length := range []int64{35, 0} {
		if err := os.Truncate(entries[0], length); err != nil {
			t.Fatal(err)
		}
		b.expect(t, fmt.Sprint("build ", i+2), "key")
	}
	b.expect(t, "build 3", "key")
}

func TestUnwritableFolder(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	moveCache(t, file)
	var b builder
	b.expect(t, "build 1", "key")
	b.expect(t, "build 2", "key")
}
