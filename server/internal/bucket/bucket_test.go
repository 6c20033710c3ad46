package bucket

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/iotest"
)

func TestFolder(t *testing.T) { testBucket(t, "file://"+t.TempDir()) }

func TestS3(t *testing.T) {
	location := os.Getenv("HJLEARN_TEST_S3")
	if location == "" {
		t.Skip("HJLEARN_TEST_S3 is not the s3:// URL of a bucket to write to")
	}
	testBucket(t, location)
}

func testBucket(t *testing.T, location string) {
	ctx, dir := t.Context(), "test/"+rand.Text()
	b, err := Open(ctx, location)
	if err != nil {
		t.Fatal(err)
	}
	const missing = "(missing)"
	holds := func(key string, offset int64, want string) {
		t.Helper()
		got := []byte(missing)
		file, err := b.Open(ctx, dir+key, offset)
		if err == nil {
			got, err = io.ReadAll(file)
			_ = file.Close()
		}
		if string(got) != want || err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s holds %.20q (%v), want %.20q", key, got, err, want)
		}
	}
	succeeds := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	large := strings.Repeat("0123456789", 2<<20) // which S3 takes in parts
	for key, content := range map[string]string{"/a/kept": large, "/a/stray": "stray", "/ab/other": "other"} {
		succeeds(b.Put(ctx, dir+key, strings.NewReader(content)))
	}
	if b.Put(ctx, dir+"/a/kept", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe))) == nil {
		t.Error("a broken file was accepted")
	}
	succeeds(b.Prune(ctx, dir+"/a", dir+"/a/kept"))
	holds("/a/kept", 3, large[3:])
	holds("/a/stray", 0, missing)
	holds("/ab/other", 0, "other")
	for range 2 {
		succeeds(b.Delete(ctx, dir+"/ab/other"))
		succeeds(b.Prune(ctx, dir+"/a"))
	}
	holds("/a/kept", 0, missing)
	holds("/ab/other", 0, missing)
}
